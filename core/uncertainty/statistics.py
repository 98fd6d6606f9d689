"""Statistics over runs, which skip the runs that have no value and count those that do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..jobs.checkpoints import checkpoint
from .design import Design

LIKELIHOODS = (
    "",
    "Less likely than not (under 50%)",
    "More likely than not (50 to 90%)",
    "Very likely (90 to 99%)",
    "Almost certain (99% or more)",
)
_CELLS_A_STRIP = 130_000


class Moments:
    """The mean, sd and Monte Carlo error of each cell, taking one run at a time, in order."""

    def __init__(self, first: np.ndarray, design: Design) -> None:
        self._design, self._runs = design, 0
        self._shift = np.nan_to_num(first)  # Sums about a typical value do not cancel.
        self.count = np.zeros(first.shape, dtype=np.int32)
        self._sum, self._squares = np.zeros((2, *first.shape))
        self._is_batched = design.batches < design.runs
        if self._is_batched:
            self._batches, self._closed_count = np.zeros((2, *first.shape), dtype=np.int32)
            self._closed_sum, self._between = np.zeros((2, *first.shape))

    def add(self, values: np.ndarray) -> None:
        offset = np.subtract(values, self._shift, dtype=float)
        missing = np.isnan(values)
        offset[missing] = 0
        self.count += ~missing
        self._sum += offset
        self._squares += np.square(offset, out=offset)
        self._runs += 1
        if self._is_batched and self._runs == self._design.batch(self._runs - 1)[1].stop:
            size = self.count - self._closed_count
            self._between += (self._sum - self._closed_sum) ** 2 / np.maximum(size, 1)
            self._batches += size > 0
            self._closed_count[...], self._closed_sum[...] = self.count, self._sum

    @property
    def mean(self) -> np.ndarray:
        return self._shift + ratio(self._sum, self.count)

    @property
    def error(self) -> np.ndarray:
        """The standard error of the mean, from the scatter of the independent batches."""
        squares, batches = (
            (self._between, self._batches) if self._is_batched else (self._squares, self.count)
        )
        return np.sqrt(ratio(self._scatter(squares), (batches - 1.0) * self.count))

    @property
    def sd(self) -> np.ndarray:
        """For independent runs this is the usual estimate, with n - 1."""
        return np.sqrt(ratio(self._scatter(self._squares), self.count) + self.error**2)

    def _scatter(self, squares: np.ndarray) -> np.ndarray:
        return np.maximum(squares - ratio(self._sum**2, self.count), 0)


class MapMoments:
    """Moments by strips of rows, so that working arrays stay small and cancel is quick."""

    def __init__(self, first: np.ndarray, design: Design) -> None:
        self._shape = first.shape
        self._strips = [(rows, Moments(first[rows], design)) for rows in strips(first.shape)]

    def add(self, values: np.ndarray) -> None:
        for rows, moments in self._strips:
            checkpoint()
            moments.add(values[rows])

    def map_of(self, statistic: Callable[[Moments], np.ndarray], kind: Any) -> np.ndarray:
        whole = np.empty(self._shape, kind)
        for rows, moments in self._strips:
            checkpoint()
            whole[rows] = statistic(moments)
        return whole


def strips(shape: tuple[int, ...]) -> list[slice]:
    """Rows of a map that are few enough to stay in the processor's cache."""
    step = max(_CELLS_A_STRIP // shape[1], 1)
    return [slice(row, min(row + step, shape[0])) for row in range(0, shape[0], step)]


@dataclass(frozen=True)
class Series:
    """Some quantities in every run, shaped (runs, quantities), with their statistics."""

    values: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    error: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, design: Design, confidence: float) -> Series:
        moments = Moments(values[0], design)
        for row in values:
            moments.add(row)
        tail = (1 - confidence / 100) / 2
        lower, upper = quantiles(values, [tail, 1 - tail])
        return cls(values, moments.mean, moments.sd, lower, upper, moments.error)

    def convergence(self, quantity: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The runs with a value, counted, and the mean and sd of one quantity up to each."""
        values = self.values[:, quantity]
        offsets = values[~np.isnan(values)] - self.mean[quantity]
        count = np.arange(1, len(offsets) + 1)
        mean = np.cumsum(offsets) / count
        variance = ratio(np.cumsum(offsets**2) - count * mean**2, count - 1)
        return count, self.mean[quantity] + mean, np.sqrt(np.maximum(variance, 0))

    def as_columns(self, prefix: str = "") -> dict[str, np.ndarray]:
        return {prefix + key: getattr(self, key) for key in ("mean", "sd", "lower", "upper")}


def quantiles(values: np.ndarray, probabilities: Sequence[float]) -> np.ndarray:
    """Of each column, interpolated as R and NumPy do, and without its NaNs.

    >>> quantiles(np.array([[1.0], [np.nan], [3.0]]), [0.5])
    array([[2.]])
    """
    ordered = np.array(values.T, order="C")
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    place = np.outer(probabilities, last)
    below, columns = np.floor(place).astype(int), np.arange(len(ordered))
    low, high = ordered[columns, below], ordered[columns, np.minimum(below + 1, last)]
    return low + (place - below) * (high - low)


def likelihood(exceedance: np.ndarray) -> np.ndarray:
    """The codes of LIKELIHOODS: the four classes of Sawicka et al. (2018)."""
    return np.where(np.isnan(exceedance), np.nan, 1 + np.digitize(exceedance, [0.5, 0.9, 0.99]))


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """NaN where the denominator is not above 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
