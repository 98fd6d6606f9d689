"""A probability forest for classes (Malley et al. 2012), and the scores of its predictions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, ndtri

from ..jobs.job import Job
from ..limits import Limit
from ..prediction.predictor import Sites, Training
from .scales import ChosenScales, ScaleChoice
from .trees import Trees, TreeSettings, check_forest, grow_trees

# Every node of every tree holds a probability for each class.
SIZE = Limit("samples times classes times trees", 100_000_000, "Use fewer TREES, or merge classes.")
_LEAST_CHANCE = 0.005


@dataclass(frozen=True)
class ClassForest:
    """Takes sites with all columns; `trees` take `chosen.apply(sites)`."""

    trees: Trees
    chosen: ChosenScales

    def probabilities(self, sites: Sites) -> np.ndarray:
        """Shaped (n, classes)."""
        return self.trees.mean(self.chosen.apply(sites).features)

    def held_out_errors(self, training: Training) -> Training:
        """The normal score that would draw each sample's class from its out-of-bag probabilities.

        A class spans a range of scores, of which this is the middle, so the scores' spatial
        correlation is if anything too low.
        """
        found = self.trees.out_of_bag(self.chosen.apply(training.sites).features)
        middles = (found.cumsum(axis=1) - found / 2)[
            np.arange(len(found)), training.values.astype(int)
        ]
        return training.with_values(ndtri(np.clip(middles, _LEAST_CHANCE, 1 - _LEAST_CHANCE)))


@dataclass(frozen=True)
class ClassMethod:
    """The training values are numbers under `count`. A class without samples gets probability 0."""

    count: int
    trees: TreeSettings
    scales: ScaleChoice

    def check(self, samples: int) -> None:
        check_forest(samples, self.trees)
        SIZE.check(samples * self.count * self.trees.count, "The forest")

    def indicators(self, training: Training) -> np.ndarray:
        return np.eye(self.count)[training.values.astype(int)]

    def fit(self, training: Training, job: Job) -> ClassForest:
        choosing, growing = job.split(4 * (self.scales.mode == "sweep"), 1)
        targets = self.indicators(training)
        chosen = self.scales.choose(training.sites, targets, choosing)
        return ClassForest(
            grow_trees(chosen.apply(training.sites), targets, self.trees, growing), chosen
        )


def entropy(probabilities: np.ndarray) -> np.ndarray:
    """Shannon's entropy over its largest value: 0 if one class is certain, 1 if all are alike.

    >>> entropy(np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0]]))
    array([0. , 0.5])
    """
    return entr(probabilities).sum(axis=1) / np.log(probabilities.shape[1])


@dataclass(frozen=True)
class ClassScores:
    """`confusion` counts observed classes in its rows and predicted ones in its columns.

    `brier` is the mean sum of squared errors of the probabilities: 0 is perfect. `auc` is NaN
    unless there are two classes.
    """

    confusion: np.ndarray
    brier: float
    auc: float

    @classmethod
    def of(cls, observed: np.ndarray, probabilities: np.ndarray) -> ClassScores:
        count = probabilities.shape[1]
        pairs = observed * count + probabilities.argmax(axis=1)
        confusion = np.bincount(pairs, minlength=count**2).reshape(count, count)
        brier = np.sum((probabilities - np.eye(count)[observed]) ** 2) / len(observed)
        auc = _auc(probabilities[:, 1], observed == 1) if count == 2 else np.nan
        return cls(confusion, float(brier), auc)

    @classmethod
    def pooled(cls, repeats: list[ClassScores]) -> ClassScores:
        brier, auc = np.mean([(one.brier, one.auc) for one in repeats], axis=0)
        return cls(np.sum([one.confusion for one in repeats], axis=0), float(brier), float(auc))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def commonest_share(self) -> float:
        """The accuracy of always naming the commonest class."""
        return float(self.confusion.sum(axis=1).max() / self.confusion.sum())

    @property
    def kappa(self) -> float:
        """Cohen's (1960): the accuracy beyond chance, as a share of what chance leaves."""
        shares = self.confusion / self.confusion.sum()
        chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
        return (self.accuracy - chance) / (1 - chance) if chance < 1 else np.nan


def _auc(scores: np.ndarray, is_present: np.ndarray) -> float:
    """How often a presence outranks an absence; a tie counts half."""
    if is_present.all() or not is_present.any():
        return np.nan
    absent, present = np.sort(scores[~is_present]), scores[is_present]
    beaten = np.searchsorted(absent, present, "left") + np.searchsorted(absent, present, "right")
    return float(beaten.mean() / (2 * len(absent)))
