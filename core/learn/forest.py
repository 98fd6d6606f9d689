"""The quantile regression forest (Meinshausen 2006) as a method."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ..jobs.job import Job
from ..prediction.distributions import Distribution, Normal
from ..prediction.predictor import Sites, Training
from .quantiles import KNOTS, ForestQuantiles, knots_of, rmse_of, steadied, trust_in
from .trees import PARTS, Trees, TreeSettings, grow_trees, passes
from .widening import Widening

_TREES_TO_WIDEN = 10


@dataclass(frozen=True)
class ForestMethod:
    """Without `widens`, the spread is the same however far a site is from the samples."""

    settings: TreeSettings = field(default_factory=TreeSettings)
    widens: bool = True

    def fit(self, training: Training, job: Job) -> Forest:
        growing, calibrating, widening_job = job.split(9, 1, 3 * self.widens)
        values, features = training.values, training.sites.features
        trees = grow_trees(training.sites, values, self.settings, growing)
        draws, samples = _Draws.of(trees, training, calibrating), np.arange(len(values))

        def held_out(part: slice) -> tuple[np.ndarray, np.ndarray]:
            calibrating.check()
            return draws.out_of_bag(features[part], samples[part])

        centre, knots = _joined(calibrating.map(held_out, passes(len(values))))
        rmse = rmse_of(centre, values)
        knots = steadied(knots, centre, rmse, len(trees.parts))
        widening = self._widening(training, rmse, widening_job) if self.widens else None
        factors = widening.left_out(training.sites.xy) if widening else 1.0
        out_of_bag = ForestQuantiles.calibrated(centre, centre + factors * (knots - centre), values)
        return Forest(trees, values, out_of_bag, widening, draws)

    def _widening(self, training: Training, rmse: float, job: Job) -> Widening:
        few_trees = replace(self.settings, count=_TREES_TO_WIDEN)
        trust = trust_in(self.settings.count // PARTS)

        def predict(train: np.ndarray, held: np.ndarray, part: Job) -> Normal:
            own = training.take(train)
            trees = grow_trees(own.sites, own.values, few_trees, part)
            mean, draws = _Draws.of(trees, own, part).drawn(training.sites.features[held])
            return Normal(mean, trust * draws.std(axis=0, ddof=1) + (1 - trust) * rmse)

        return Widening.learn(training, predict, self.settings.seed, job)


@dataclass(frozen=True)
class Forest:
    """`out_of_bag` predicts each training sample from the trees that never saw it."""

    trees: Trees
    observed: np.ndarray
    out_of_bag: ForestQuantiles
    widening: Widening | None
    _draws: _Draws

    @property
    def rmse(self) -> float:
        return self.out_of_bag.rmse

    @property
    def held_out_errors(self) -> np.ndarray:
        return self.out_of_bag.errors_of(self.observed)

    def predict(self, sites: Sites, *, spread: bool = True) -> Distribution:
        if spread:
            return self.quantiles(sites)
        return Normal.mean_only(self.trees.mean(sites.features))

    def quantiles(self, sites: Sites) -> ForestQuantiles:
        centre, knots = _joined(self._draws.at(sites.features[part]) for part in passes(len(sites)))
        knots = steadied(knots, centre, self.rmse, len(self.trees.parts))
        if self.widening:
            knots = centre + self.widening.at(sites.xy) * (knots - centre)
        return replace(self.out_of_bag, centre=centre, knots=knots)


@dataclass(frozen=True)
class _Draws:
    """One observed value from each tree's leaf: a sample of the forest's distribution.

    The spread of the trees' means would be far too narrow for a prediction interval.
    """

    trees: Trees
    middle: float
    offsets: tuple[np.ndarray, ...]  # By tree and leaf; from the middle, to fit in Float32.

    @classmethod
    def of(cls, trees: Trees, training: Training, job: Job) -> _Draws:
        middle = float(np.median(training.values))
        encoded, offsets = trees.encoding.apply(training.sites.features), []
        for tree in trees:
            job.check()
            drawn = np.zeros(len(tree.means), dtype=np.float32)
            # The bag is shuffled, so any one of a leaf's samples may be the last to be stored.
            drawn[tree.nodes.apply(encoded[tree.bag])] = training.values[tree.bag] - middle
            offsets.append(drawn)
        return cls(trees, middle, tuple(offsets))

    def at(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the knots of each row."""
        mean, draws = self.drawn(features)
        return mean, self._knots(draws[: PARTS * len(self.trees.parts)], PARTS)

    def drawn(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each row, and its offsets shaped (trees, rows)."""
        total = np.zeros(len(features))
        draws = np.empty((len(self.trees), len(features)), dtype=np.float32)
        for row, offsets, (tree, leaves) in zip(draws, self.offsets, self.trees.leaves(features)):
            total += tree.means.take(leaves)
            offsets.take(leaves, out=row, mode="clip")
        return total / len(draws), draws

    def out_of_bag(
        self, features: np.ndarray, samples: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        total = np.zeros(len(features))
        draws = np.empty((len(self.trees.parts), len(features)), dtype=np.float32)
        for number, (tree, rows, leaves) in enumerate(self.trees.unseen_leaves(features, samples)):
            total[rows] += tree.means.take(leaves)
            draws[number // PARTS, rows] = self.offsets[number].take(leaves)
        return total / len(draws), self._knots(draws, 1)

    def _knots(self, draws: np.ndarray, groups: int) -> np.ndarray:
        by_row = np.ascontiguousarray(draws.T).reshape(draws.shape[1], groups, -1)
        return self.middle + knots_of(by_row)


def _joined(parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    centres, knots = zip((np.empty(0), np.empty((len(KNOTS), 0))), *parts)
    return np.concatenate(centres), np.hstack(knots)
