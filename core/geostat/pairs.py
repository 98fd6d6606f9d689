"""Sums over all pairs of samples, by lag and by sector of direction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..jobs.job import Job
from .distances import distances
from .subsets import compact_groups

_GROUP_SIZE = 220
# A pair on a boundary belongs to the lag below it, whatever the rounding.
_SHRINK = 1 - 1e-9


class Pairs:
    """Walks over pairs of compact groups of samples, and skips those beyond the last lag.

    Lags are (lower, upper] between `edges`. `cuts` are azimuths that divide 0 to 180 degrees.
    """

    def __init__(
        self,
        xy: np.ndarray,
        values: np.ndarray,
        edges: np.ndarray,
        contrast: Callable[[np.ndarray, np.ndarray], np.ndarray],
        cuts: Sequence[float] | np.ndarray = (),
    ) -> None:
        self._contrast, self._cuts, self._count = contrast, np.radians(cuts), len(edges) - 1
        self._unit = edges[-1] / self._count / _SHRINK  # In it, a distance's floor is its lag.
        self._edges = edges[1:] / edges[-1] * self._count
        self._are_equal = np.allclose(np.diff(edges), edges[1], rtol=1e-12, atol=0)
        groups = compact_groups(xy, -(-len(xy) // _GROUP_SIZE))
        self._xy = [(xy[group] - xy[0]) / self._unit for group in groups]
        self._values = [np.asarray(values[group], dtype=float) for group in groups]
        self._low = np.array([part.min(axis=0) for part in self._xy])
        self._high = np.array([part.max(axis=0) for part in self._xy])

    def sums(self, job: Job) -> np.ndarray:
        """Of pairs, distances and contrasts, shaped (3, sectors, lags)."""
        sums = np.sum(list(job.map(partial(self._from, job), range(len(self._xy)))), axis=0)
        sums[1] *= self._unit
        return sums.reshape(3, self._count + 1, -1)[:, :-1].transpose(0, 2, 1)

    def _from(self, job: Job, first: int) -> np.ndarray:
        low, high = self._low[first:], self._high[first:]
        gaps = np.maximum(np.maximum(low - high[0], low[0] - high), 0)
        near = first + np.flatnonzero(np.hypot(*gaps.T) < self._count)
        job.check()
        size = (self._count + 1) * (len(self._cuts) + 1)
        sums = np.zeros((3, size))
        for second in near.tolist():
            bins, *weights = self._between(first, second)
            for total, weight in zip(sums, (None, *weights)):
                total += np.bincount(bins, weight, size)
        return sums

    def _between(self, first: int, second: int) -> Sequence[np.ndarray]:
        """The bin, distance and contrast of each pair. A last lag gathers what does not count."""
        here, there = self._xy[first], self._xy[second]
        apart = distances(here, there)
        np.minimum(apart, self._count, out=apart)
        if self._are_equal:
            bins = apart.astype(np.intp)
        else:
            bins = np.searchsorted(self._edges, apart, side="right")
        if first == second:
            bins[np.tri(len(here), dtype=bool)] = self._count
        if len(self._cuts):
            angles = np.arctan2(here[:, :1] - there[:, 0], here[:, 1:] - there[:, 1])
            angles += np.pi * (angles < 0)
            bins = bins * (len(self._cuts) + 1) + np.searchsorted(self._cuts, angles)
        contrasts = self._contrast(self._values[first][:, None], self._values[second])
        return bins.ravel(), apart.ravel(), contrasts.ravel()
