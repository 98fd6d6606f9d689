"""Any learner, fitted once or to bootstrap resamples (Efron 1979), with honest intervals.

The spread of the fits only says how well their mean is known. A new sample also differs from
that mean, so the prediction interval adds the error on samples that the fits never saw:

    scale = max(sqrt(RMSE^2 + variance of the fits), widening x RMSE)

and its quantiles are those of the held-out errors, each divided by its own scale. The widening is
1 among the samples, and grows with the distance from them as the learner's errors do. Far away the
fits disagree too, so multiplying the two would count that twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..data.samples import place_numbers
from ..jobs.job import Job
from ..limits import Limit
from ..prediction.distributions import Calibrated, Distribution, Normal
from ..prediction.folds import random_folds
from ..prediction.predictor import Sites, Training
from .learners import BaseLearner, LearnerOptions, learner_class
from .widening import Widening

RESAMPLED = Limit("samples over all its fits", 20_000_000, "Use fewer BOOTSTRAPS.")
PERCENTILES = "percentiles"
INNER_FOLDS = 10  # These give the errors of a single fit.
# With fewer, some samples would be in all of them. Those beyond BOOTSTRAPS only give errors.
_FEWEST_RESAMPLES = 25
_ROWS_A_TASK = 256


@dataclass(frozen=True)
class Percentiles(Distribution):
    """The fits' own distribution, from their predictions shaped (fits, n)."""

    fits: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return _mean(self.fits)

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(_mean((self.fits - self.mean) ** 2))

    def quantile(self, probability: float) -> np.ndarray:
        rank = probability * (len(self.fits) - 1)
        below, above = self._sorted[int(rank)], self._sorted[int(np.ceil(rank))]
        return below + rank % 1 * (above - below)

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        return np.mean(self.fits <= value, axis=0)

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.sort(self.fits, axis=0)


@dataclass(frozen=True)
class Bagged(Calibrated):
    """The prediction, with the `percentiles` of the fits, which are a confidence interval."""

    percentiles: Percentiles

    def members(self) -> dict[str, Distribution]:
        return {PERCENTILES: self.percentiles} if len(self.percentiles.fits) > 1 else {}


@dataclass(frozen=True)
class Bootstrap:
    learner: BaseLearner
    fits: Sequence[Any]
    rmse: float
    held_out_errors: np.ndarray
    widening: Widening

    def predict(self, sites: Sites, *, spread: bool = True) -> Bagged:
        found = Percentiles(self.learner.predict(self.fits, sites.features))
        scale = _scale(self.rmse, found.sd, self.widening.at(sites.xy))
        return Bagged(found.mean, scale, self._sorted_errors, found)

    @cached_property
    def _sorted_errors(self) -> np.ndarray:
        return np.sort(self.held_out_errors)


@dataclass(frozen=True)
class BootstrapMethod:
    """Locations are resampled, so replicates stay together."""

    options: LearnerOptions = field(default_factory=LearnerOptions)

    def fit(self, training: Training, job: Job) -> Bootstrap:
        options, features = self.options, training.sites.features
        count = max(options.bootstraps, 1)
        RESAMPLED.check(count * len(training), "The bootstrap")
        if count == 1:
            folds = random_folds(training.sites.xy, INNER_FOLDS, options.seed)
            times = np.vstack([np.ones(len(folds), dtype=int), folds != np.unique(folds)[:, None]])
        else:
            times = self._resamples(training, max(count, _FEWEST_RESAMPLES))
        tuning, fitting, testing, blocking = job.split(1, len(times), 1, 15)
        learner = learner_class(options.learner)(training, options, tuning)
        fits = self._fit_each(learner, times, fitting)
        parts = np.array_split(features, -(-len(features) // _ROWS_A_TASK))
        predicted = np.hstack(list(testing.map(partial(learner.predict, fits), parts)))
        mean, sd = _held_out(predicted, times, count)
        rmse = float(np.sqrt(np.mean((training.values - mean) ** 2)))

        def predict(train: np.ndarray, held: np.ndarray, part: Job) -> Normal:
            (found,) = learner.predict([learner.fit(train, options.seed, part)], features[held])
            return Normal(found, np.ones(len(held)))

        widening = Widening.learn(training, predict, options.seed, blocking)
        scale = _scale(rmse, sd, widening.left_out(training.sites.xy))
        errors = (training.values - mean) / np.where(scale > 0, scale, 1)
        return Bootstrap(learner, fits[:count], rmse, errors, widening)

    def _resamples(self, training: Training, count: int) -> np.ndarray:
        """How often each sample is in each resample."""
        places = place_numbers(training.sites.xy)
        total = int(places.max()) + 1
        drawn = np.random.default_rng(self.options.seed).integers(total, size=(count, total))
        return np.array([np.bincount(one, minlength=total)[places] for one in drawn])

    def _fit_each(self, learner: BaseLearner, times: np.ndarray, job: Job) -> list[Any]:
        parts = job.split(*[1] * len(times))

        def fit(index: int) -> Any:
            rows = np.repeat(np.arange(times.shape[1]), times[index])
            return learner.fit(rows, self.options.seed * len(times) + index, parts[index])

        return list(job.map(fit, range(len(times))))


def _scale(rmse: float, sd: np.ndarray, widening: np.ndarray) -> np.ndarray:
    return np.maximum(np.hypot(rmse, sd), widening * rmse)


def _held_out(
    predicted: np.ndarray, times: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's mean and sd over up to `count` fits that never saw it."""
    unseen = times == 0
    unseen |= ~unseen.any(axis=0)  # A rare sample is in every resample.
    unseen &= np.cumsum(unseen, axis=0) <= count
    mean = np.average(predicted, axis=0, weights=unseen)
    return mean, np.sqrt(np.average((predicted - mean) ** 2, axis=0, weights=unseen))


def _mean(rows: np.ndarray) -> np.ndarray:
    """Added in order, as NumPy's own order would depend on the number of sites."""
    return sum(rows[1:], rows[0]) / len(rows)
