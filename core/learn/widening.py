"""How a learner's errors grow with distance from its samples.

Out-of-bag errors are those next to other samples. Where samples are clustered or lie on
transects, most of the map is further away, and intervals from those errors are too narrow.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..data.samples import place_numbers
from ..jobs.job import Job
from ..prediction.distributions import Normal
from ..prediction.folds import Clusters, distinct_places, fold_distances
from ..prediction.predictor import Training

_FOLDS = 5
_LEVELS = 3
_FEWEST_PLACES = 15
_MOST_SEEDS = 1000


@dataclass(frozen=True)
class Widening:
    """A factor for the spread: 1 at the samples' own spacing, and rising through `factors`.

    Beyond the last of the `distances` it goes on rising as it has, up to `largest`, at which
    the model would be no better than the mean.
    """

    places: cKDTree
    distances: np.ndarray
    factors: np.ndarray
    largest: float

    @classmethod
    def learn(
        cls,
        training: Training,
        predict: Callable[[np.ndarray, np.ndarray, Job], Normal],
        seed: int,
        job: Job,
    ) -> Widening:
        """Hold out single places, then ever larger clusters, and compare the errors.

        `predict(training rows, held-out rows, job)` may be a cheap version of the learner. As
        much as its sd grows by itself, no widening is needed.
        """
        xy, values = training.sites.xy, training.values
        places, of_sample = distinct_places(xy), place_numbers(xy)
        if len(places) < _FEWEST_PLACES:
            return cls(cKDTree(places), np.ones(1), np.ones(1), 1.0)
        levels = [folds[of_sample] for folds in _ever_larger_blocks(places, seed)]
        tasks = [(level, fold) for level, folds in enumerate(levels) for fold in np.unique(folds)]
        errors, spreads = np.empty((2, len(levels), len(values)))
        parts = job.for_tasks(len(tasks))

        def hold_out(index: int) -> None:
            level, fold = tasks[index]
            held = np.flatnonzero(levels[level] == fold)
            train = np.flatnonzero(levels[level] != fold)
            found = predict(train, held, parts[index])
            errors[level, held], spreads[level, held] = values[held] - found.mean, found.sd

        list(job.map(hold_out, range(len(tasks))))
        distances = np.array([np.median(fold_distances(xy, folds)) for folds in levels])
        # Absolute errors, as a few outliers would decide a ratio of squares.
        sizes = np.abs(errors).mean(axis=1) + 1e-6 * (values.std() or 1.0)
        order = np.append(0, 1 + np.argsort(distances[1:]))
        order = order[np.append(True, distances[order[1:]] > 1.01 * distances[0])]
        unforeseen = (sizes / spreads.mean(axis=1))[order]
        factors = np.maximum.accumulate(unforeseen) / unforeseen[0]
        largest = factors[-1] * max(np.abs(values - values.mean()).mean() / sizes.max(), 1)
        return cls(cKDTree(places), distances[order], factors, float(largest))

    def at(self, xy: np.ndarray) -> np.ndarray:
        return self._factor(self.places.query(xy)[0])

    def left_out(self, xy: np.ndarray) -> np.ndarray:
        """For the samples themselves, each as far from the others as when it is held out."""
        return self._factor(self.places.query(xy, k=[2])[0][:, 0])

    def _factor(self, distances: np.ndarray) -> np.ndarray:
        known, wanted = np.log(self.distances), np.log(np.maximum(distances, self.distances[0]))
        slope = (self.factors[-1] - 1) / (np.ptp(known) or 1.0)
        beyond = slope * np.maximum(wanted - known[-1], 0)
        return np.minimum(np.interp(wanted, known, self.factors) + beyond, self.largest)


def _ever_larger_blocks(places: np.ndarray, seed: int) -> list[np.ndarray]:
    """Folds of single places, then of clusters from about three places up to a fifth of all."""
    random = np.random.default_rng(seed)
    clusters = Clusters.of(places, random, _MOST_SEEDS)
    counts = np.geomspace(min(len(places), _MOST_SEEDS) / 3, _FOLDS, _LEVELS).round().astype(int)
    groups = [np.arange(len(places)), *map(clusters.cut, dict.fromkeys(counts.tolist()))]
    dealt = [(random.permutation(group.max() + 1) % _FOLDS)[group] for group in groups]
    return [folds for folds in dealt if np.bincount(folds).max() <= len(places) - _FOLDS]
