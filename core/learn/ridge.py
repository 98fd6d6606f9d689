"""Learners that are linear in some terms made from the covariates, with a ridge penalty."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from ..jobs.checkpoints import checked
from ..jobs.job import Job
from ..limits import Limit
from .learners import BaseLearner

TERMS = Limit("terms", 2500, "Use fewer covariates or scales, or another LEARNER.")
DESIGN = Limit("terms times samples", 50_000_000, "Use fewer covariates, or another LEARNER.")
# Too small to matter, except that it shares an effect between covariates that are copies.
LEAST_PENALTY = 1e-8
_MOST_PENALTY = 1e8
_UPDATES = 25
_CELLS_AT_ONCE = 1_000_000
_PRODUCTS_AT_ONCE = 10_000_000_000


class RidgeLearner(BaseLearner):
    """A fit is the intercept, followed by a coefficient for each term."""

    penalties: np.ndarray

    @abstractmethod
    def terms(self, features: np.ndarray) -> np.ndarray:
        """Shaped (n, terms), each of about unit size."""

    def tune(self, groups: np.ndarray, job: Job) -> None:
        """Give each group of terms the penalty that makes the samples most likely.

        The update is MacKay's (1992): noise variance times the group's degrees of freedom, over
        the sum of its squared coefficients.
        """
        design, values = self.design - self.design.mean(axis=0), self.training.values
        values = (values - values.mean()) / (values.std() or 1)
        gram, moments = _gram(design), design.T @ values
        self.penalties = np.ones(len(groups))
        for _ in range(_UPDATES):
            job.check()
            inverse = np.linalg.inv(gram + np.diag(self.penalties))
            slopes, freedom = inverse @ moments, 1 - self.penalties * np.diag(inverse)
            noise = np.sum((values - design @ slopes) ** 2) / max(
                len(values) - 1 - freedom.sum(), 1
            )
            sizes = np.maximum(np.bincount(groups, slopes**2), 1e-30)
            wanted = noise * np.bincount(groups, freedom) / sizes
            self.penalties = np.clip(wanted, 1e3 * LEAST_PENALTY, _MOST_PENALTY)[groups]

    @cached_property
    def design(self) -> np.ndarray:
        """The samples' terms."""
        features = self.training.sites.features
        count = self.terms(features[:1]).shape[1]
        TERMS.check(count, "The model")
        DESIGN.check(count * len(features), "The model")
        return np.vstack([self.terms(part) for part in _parts(features, count)])

    def fit(self, rows: np.ndarray, seed: int, job: Job) -> np.ndarray:
        rows, times = np.unique(rows, return_counts=True)
        design, values = self.design[rows], self.training.values[rows]
        centre, mean = times @ design / times.sum(), times @ values / times.sum()
        roots, unit = np.sqrt(times), self.penalties**-0.5
        design -= centre
        design *= roots[:, None]
        design *= unit
        values = (values - mean) * roots
        if len(rows) < len(unit):  # The same solution, from the smaller system.
            slopes = design.T @ np.linalg.solve(_gram(design.T) + np.eye(len(rows)), values)
        else:
            slopes = np.linalg.solve(_gram(design) + np.eye(len(unit)), design.T @ values)
        return np.r_[mean - centre @ (slopes * unit), slopes * unit]

    def predict(self, fits: Sequence[np.ndarray], features: np.ndarray) -> np.ndarray:
        return weighted_sums(fits, self.terms, features)


def weighted_sums(
    fits: Sequence[np.ndarray], terms: Callable[[np.ndarray], np.ndarray], features: np.ndarray
) -> np.ndarray:
    """Each fit's intercept plus its weighted terms, which are made once for all the fits."""
    weights = np.array(fits)
    parts = _parts(features, weights.shape[1])
    return weights[:, :1] + np.hstack([weights[:, 1:] @ terms(part).T for part in parts])


def _parts(features: np.ndarray, terms: int) -> Iterator[np.ndarray]:
    return checked(np.array_split(features, len(features) * terms // _CELLS_AT_ONCE + 1))


def _gram(design: np.ndarray) -> np.ndarray:
    """design' design, in steps that are short enough for a cancel."""
    parts = np.array_split(design, design.size * design.shape[1] // _PRODUCTS_AT_ONCE + 1)
    return reduce(np.add, (part.T @ part for part in checked(parts)))
