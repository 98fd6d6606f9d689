"""The quantile regression forest (Meinshausen 2006) as a method."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..jobs.job import Job
from ..prediction.distributions import Distribution, Normal
from ..prediction.predictor import Sites, Training
from .quantiles import KNOTS, ForestQuantiles, knots_of, steadied
from .trees import PARTS, Trees, TreeSettings, grow_trees, passes


@dataclass(frozen=True)
class ForestMethod:
    settings: TreeSettings = field(default_factory=TreeSettings)

    def fit(self, training: Training, job: Job) -> Forest:
        growing, calibrating = job.split(9, 1)
        values, features = training.values, training.sites.features
        trees = grow_trees(training.sites, values, self.settings, growing)
        draws, samples = _Draws.of(trees, values), np.arange(len(values))

        def held_out(part: slice) -> tuple[np.ndarray, np.ndarray]:
            calibrating.check()
            return draws.out_of_bag(features[part], samples[part])

        centre, knots = _joined(calibrating.map(held_out, passes(len(values))))
        # Even a perfect fit keeps some spread, so that errors can be standardised.
        floor = 1e-6 * (values.std() or abs(values[0]) or 1.0)
        rmse = max(float(np.sqrt(np.mean((values - centre) ** 2))), floor)
        knots = steadied(knots, centre, rmse, len(trees.parts))
        return Forest(trees, values, ForestQuantiles.calibrated(centre, knots, values), rmse, draws)


@dataclass(frozen=True)
class Forest:
    """`out_of_bag` predicts each training sample from the trees that never saw it."""

    trees: Trees
    observed: np.ndarray
    out_of_bag: ForestQuantiles
    rmse: float  # Out of bag.
    _draws: _Draws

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
        return ForestQuantiles(centre, knots, self.out_of_bag.scores)


@dataclass(frozen=True)
class _Draws:
    """One observed value from each tree's leaf: a sample of the forest's distribution.

    The spread of the trees' means would be far too narrow for a prediction interval.
    """

    trees: Trees
    middle: float
    offsets: np.ndarray  # The values less their middle, so that Float32 loses nothing.

    @classmethod
    def of(cls, trees: Trees, values: np.ndarray) -> _Draws:
        middle = float(np.median(values))
        return cls(trees, middle, (values - middle).astype(np.float32))

    def at(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the knots of each row."""
        total = np.zeros(len(features))
        draws = np.empty((len(self.trees.members), len(features)), dtype=np.float32)
        for row, (tree, leaves) in zip(draws, self.trees.leaves(features)):
            total += tree.means.take(leaves)
            self.offsets.take(tree.witnesses).take(leaves, out=row, mode="clip")
        return total / len(draws), self._knots(draws[: PARTS * len(self.trees.parts)], PARTS)

    def out_of_bag(
        self, features: np.ndarray, samples: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        total = np.zeros(len(features))
        draws = np.empty((len(self.trees.parts), len(features)), dtype=np.float32)
        for turn, rows, tree, leaves in self.trees.unseen_leaves(features, samples):
            total[rows] += tree.means.take(leaves)
            draws[turn, rows] = self.offsets[tree.witnesses[leaves]]
        return total / len(draws), self._knots(draws, 1)

    def _knots(self, draws: np.ndarray, groups: int) -> np.ndarray:
        by_row = np.ascontiguousarray(draws.T).reshape(draws.shape[1], groups, -1)
        return self.middle + knots_of(by_row)


def _joined(parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    centres, knots = zip((np.empty(0), np.empty((len(KNOTS), 0))), *parts)
    return np.concatenate(centres), np.hstack(knots)
