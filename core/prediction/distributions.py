"""Predictive distributions, one per site."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

_HERMITE_NODES = 24
_QUANTILE_NODES = 64
_TAIL_SCORES = 10.0


class Distribution(ABC):
    """What a predictor believes about the value at each of n sites."""

    @property
    @abstractmethod
    def mean(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def sd(self) -> np.ndarray: ...

    @abstractmethod
    def quantile(self, probability: float) -> np.ndarray: ...

    @abstractmethod
    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        """The probability of `value` or less; one value, or one for each site."""

    def interval(self, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """The central interval, with `confidence` in percent."""
        tail = (1 - confidence / 100) / 2
        return self.quantile(tail), self.quantile(1 - tail)

    def members(self) -> dict[str, Distribution]:
        """Other predictions made along the way, which validation scores on the same folds."""
        return {}

    def nodes(self) -> Iterator[tuple[np.ndarray, float]]:
        """Values and weights that stand for the distribution in an integral."""
        for index in range(_QUANTILE_NODES):
            yield self.quantile((index + 0.5) / _QUANTILE_NODES), 1 / _QUANTILE_NODES

    def moments(
        self, function: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd of a function of the value."""
        centre = function(self.mean)
        first, second = np.zeros_like(centre), np.zeros_like(centre)
        for values, weight in self.nodes():
            offset = function(values) - centre
            first += weight * offset
            second += weight * offset**2
        return centre + first, np.sqrt(np.maximum(second - first**2, 0))


@dataclass(frozen=True)
class Normal(Distribution):
    """Normal distributions. A scale of 0 is a value known exactly.

    >>> Normal(np.array([10.0]), np.array([2.0])).quantile(0.95).round(2)
    array([13.29])
    """

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def mean_only(cls, centre: np.ndarray) -> Normal:
        """The answer to `predict(spread=False)`."""
        return cls(centre, np.full(len(centre), np.nan))

    @property
    def mean(self) -> np.ndarray:
        return self.centre

    @property
    def sd(self) -> np.ndarray:
        return self.scale

    def quantile(self, probability: float) -> np.ndarray:
        return self.centre + ndtri(probability) * self.scale

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        return ndtr(_standardised(value, self.centre, self.scale))

    def nodes(self) -> Iterator[tuple[np.ndarray, float]]:
        points, weights = np.polynomial.hermite_e.hermegauss(_HERMITE_NODES)
        for point, weight in zip(points, weights / weights.sum()):
            yield self.centre + point * self.scale, weight


@dataclass(frozen=True)
class Calibrated(Distribution):
    """centre + scale x an error drawn from `errors`: sorted, held-out, standardised residuals.

    Quantiles use the (n + 1) rule of conformal prediction, so that a new sample falls inside
    an interval as often as it says. Beyond the most extreme residuals the tails are normal.
    """

    centre: np.ndarray
    scale: np.ndarray
    errors: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.centre

    @property
    def sd(self) -> np.ndarray:
        return self.scale * self._typical_error

    def quantile(self, probability: float) -> np.ndarray:
        return self.centre + self.scale * np.interp(ndtri(probability), *self._curve())

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        error = _standardised(value, self.centre, self.scale)
        scores, errors = self._curve()
        return ndtr(np.interp(error, errors, scores))

    def nodes(self) -> Iterator[tuple[np.ndarray, float]]:
        centred = self.errors - self.errors.mean()
        for group in np.array_split(centred, min(len(centred), _QUANTILE_NODES)):
            yield self.centre + self.scale * group.mean(), len(group) / len(centred)

    @property
    def _typical_error(self) -> float:
        return np.sqrt(np.mean(self.errors**2))

    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Normal scores, and the errors at them."""
        errors, tail = self.errors, _TAIL_SCORES * self._typical_error
        scores = ndtri(np.arange(1, len(errors) + 1) / (len(errors) + 1))
        return (
            np.r_[scores[0] - _TAIL_SCORES, scores, scores[-1] + _TAIL_SCORES],
            np.r_[errors[0] - tail, errors, errors[-1] + tail],
        )


def _standardised(value: float | np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    offset = value - centre
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((scale == 0) & (offset == 0), np.inf, offset / scale)
