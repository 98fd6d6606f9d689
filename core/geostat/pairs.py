"""Sums over all pairs of samples, by lag and by sector of direction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from ..jobs.job import Job
from .distances import distances
from .subsets import compact_groups

_GROUP_SIZE = 100
_PAIRS_A_STEP = 200_000
# A pair on a boundary belongs to the lag below it, whatever the rounding.
_SHRINK = 1 - 1e-9


class Pairs:
    """Pairs each compact group of samples with the later samples that its last lag reaches.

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
        order, ends = np.concatenate(groups), np.cumsum(list(map(len, groups))).tolist()
        self._groups = list(map(slice, [0, *ends], ends))
        self._xy = (xy[order] - xy[0]) / self._unit
        self._values = np.asarray(values[order], dtype=float)

    def sums(self, job: Job) -> np.ndarray:
        """Of pairs, distances and contrasts, shaped (3, sectors, lags)."""
        sums = np.sum(list(job.map(partial(self._from, job), self._groups)), axis=0)
        sums[1] *= self._unit
        return sums.reshape(3, self._count + 1, -1)[:, :-1].transpose(0, 2, 1)

    def _from(self, job: Job, group: slice) -> np.ndarray:
        job.check()
        here, later = self._xy[group], self._xy[group.start :]
        middle = (here.min(axis=0) + here.max(axis=0))[None] / 2
        reach = self._count + distances(middle, here).max()
        near = group.start + np.flatnonzero(distances(middle, later)[0] <= reach)
        size = (self._count + 1) * (len(self._cuts) + 1)
        sums, ones = np.zeros((3, size)), np.ones(_PAIRS_A_STEP, np.int32)
        for others in np.array_split(near, -(-len(near) // (_PAIRS_A_STEP // len(here)))):
            bins, *weights = self._between(group, others)
            for total, weight in zip(sums, (ones[: len(bins)], *weights)):
                # As np.bincount, which is slower and keeps other threads waiting.
                total += csr_matrix((weight, bins, [0, len(bins)]), (1, size)).toarray()[0]
        return sums

    def _between(self, group: slice, others: np.ndarray) -> Sequence[np.ndarray]:
        """The bin, distance and contrast of each pair. A last lag gathers what does not count."""
        here, there = self._xy[group], self._xy[others]
        apart = distances(here, there)
        apart.clip(0, self._count, out=apart)
        bins: np.ndarray
        if self._are_equal:
            bins = apart.astype(np.int32)
        else:
            bins = np.searchsorted(self._edges, apart, side="right")
        if others[0] == group.start:
            bins[:, : len(here)][np.tri(len(here), dtype=bool)] = self._count
        if len(self._cuts):
            angles = np.arctan2(here[:, :1] - there[:, 0], here[:, 1:] - there[:, 1])
            angles += np.pi * (angles < 0)
            bins = bins * (len(self._cuts) + 1) + np.searchsorted(self._cuts, angles)
        contrasts = self._contrast(self._values[group, None], self._values[others])
        return bins.ravel(), apart.ravel(), contrasts.ravel()
