"""Empirical variograms from all pairs of samples, with gstat's lags and estimators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from ..errors import ScorpanError
from ..jobs.job import Job
from .subsets import compact_groups

ESTIMATORS = ("classical", "cressie")
CUTOFF_FRACTION = 0.33333  # Of the samples' diagonal: gstat's value, not a third.
_GROUP_SIZE = 220
# A pair on a boundary belongs to the lag below it, whatever the rounding.
_SHRINK = 1 - 1e-9


@dataclass(frozen=True)
class Lags:
    """`count` equal lags (lower, upper] as far as `cutoff`, or the given `boundaries` from 0."""

    cutoff: float | None = None
    count: int = 15
    estimator: str = "classical"
    boundaries: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.estimator not in ESTIMATORS:
            raise ScorpanError(f"'{self.estimator}' is not an estimator: {', '.join(ESTIMATORS)}.")
        if self.count < 1 or not (self.cutoff is None or self.cutoff > 0):
            raise ScorpanError("CUTOFF and LAGS must be more than 0. Leave CUTOFF empty if unsure.")

    def edges(self, xy: np.ndarray) -> np.ndarray:
        if self.boundaries:
            return np.array(self.boundaries, dtype=float)
        return np.linspace(0, self.cutoff or CUTOFF_FRACTION * diagonal(xy), self.count + 1)


@dataclass(frozen=True)
class EmpiricalVariogram:
    """The lags that hold pairs. `distance` is the mean over a lag's pairs."""

    pairs: np.ndarray
    distance: np.ndarray
    semivariance: np.ndarray
    lag: np.ndarray  # Counted from 0, among `edges`.
    edges: np.ndarray
    azimuth: float | None = None  # None for all directions together.


def diagonal(xy: np.ndarray) -> float:
    return float(np.hypot(*np.ptp(xy, axis=0)))


def empirical_variogram(
    xy: np.ndarray, values: np.ndarray, job: Job, lags: Lags | None = None
) -> EmpiricalVariogram:
    """Classical: mean(dz^2) / 2. Cressie and Hawkins (1980): mean(sqrt|dz|)^4 / 2, over
    0.457 + 0.494 / pairs.
    """
    return directional_variograms(xy, values, job, lags, directions=0)[0]


def directional_variograms(
    xy: np.ndarray,
    values: np.ndarray,
    job: Job,
    lags: Lags | None = None,
    directions: int = 8,
    tolerance: float | None = None,
) -> list[EmpiricalVariogram]:
    """First all directions together, then each of `directions` azimuths, evenly from north.

    A direction takes the pairs within `tolerance` degrees; by default each pair counts once.
    """
    lags = lags or Lags()
    edges = lags.edges(xy)
    azimuths = np.arange(directions) * 180 / max(directions, 1)
    cuts, members = _sectors(azimuths, tolerance or 90 / max(directions, 1))
    sums = _Pairs(xy, values, lags, edges, cuts).sums(job)
    by_direction = [(None, sums.sum(axis=1))]
    by_direction += [(float(one), sums[:, own].sum(axis=1)) for one, own in zip(azimuths, members)]
    return [_estimate(*totals, lags.estimator, edges, azimuth) for azimuth, totals in by_direction]


def _sectors(azimuths: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The angles that cut the half circle into sectors, and which sectors each direction has."""
    reach = tolerance + 1e-7  # A pair on the border of two directions counts in both.
    cuts = np.sort(np.concatenate([azimuths - reach, azimuths + reach]) % 180)
    middles = (np.append(0, cuts) + np.append(cuts, 180)) / 2
    return cuts, np.abs((middles - azimuths[:, None] + 90) % 180 - 90) <= reach


def _estimate(
    pairs: np.ndarray,
    distances: np.ndarray,
    contrasts: np.ndarray,
    estimator: str,
    edges: np.ndarray,
    azimuth: float | None,
) -> EmpiricalVariogram:
    used = np.flatnonzero(pairs)
    pairs = pairs[used]
    mean = contrasts[used] / pairs
    semivariance = mean / 2 if estimator == "classical" else mean**4 / (0.914 + 0.988 / pairs)
    distance = distances[used] / pairs
    return EmpiricalVariogram(pairs.astype(np.int64), distance, semivariance, used, edges, azimuth)


class _Pairs:
    """Walks over pairs of compact groups of samples, and skips those beyond the cutoff."""

    def __init__(
        self, xy: np.ndarray, values: np.ndarray, lags: Lags, edges: np.ndarray, cuts: np.ndarray
    ) -> None:
        self._lags, self._cuts, self._count = lags, np.radians(cuts), len(edges) - 1
        self._unit = edges[-1] / self._count / _SHRINK  # In it, a distance's floor is its lag.
        self._edges = edges[1:] / edges[-1] * self._count
        groups = compact_groups(xy, -(-len(xy) // _GROUP_SIZE))
        self._xy = [(xy[group] - xy[0]) / self._unit for group in groups]
        self._values = [np.asarray(values[group], dtype=float)[:, None] for group in groups]
        self._low = np.array([part.min(axis=0) for part in self._xy])
        self._high = np.array([part.max(axis=0) for part in self._xy])

    def sums(self, job: Job) -> np.ndarray:
        """Of pairs, distances and contrasts, shaped (3, sectors, lags)."""
        sums = np.sum(list(job.map(partial(self._from, job), range(len(self._xy)))), axis=0)
        sums[1] *= self._unit
        return sums.reshape(3, self._count + 1, -1)[:, :-1].transpose(0, 2, 1)

    def _from(self, job: Job, first: int) -> np.ndarray:
        gaps = np.maximum(
            self._low[first:] - self._high[first], self._low[first] - self._high[first:]
        )
        near = first + np.flatnonzero(np.hypot(*np.maximum(gaps, 0).T) < self._count)
        job.check()
        size = (self._count + 1) * (len(self._cuts) + 1)
        sums = np.zeros((3, size))
        for second in near.tolist():
            bins, *weights = self._between(first, second)
            for total, weight in zip(sums, (None, *weights)):
                total += np.bincount(bins, weight, size)
        return sums

    def _between(self, first: int, second: int) -> Sequence[np.ndarray]:
        """The bin, distance and contrast of each pair. The last lag gathers what does not count."""
        here, there = self._xy[first], self._xy[second]
        distances = cdist(here, there, "sqeuclidean")
        np.minimum(np.sqrt(distances, out=distances), self._count, out=distances)
        if self._lags.boundaries:
            bins = np.searchsorted(self._edges, distances, side="right")
        else:
            bins = distances.astype(np.intp)
        if first == second:
            bins[np.tri(len(here), dtype=bool)] = self._count
        if len(self._cuts):
            angles = np.arctan2(here[:, :1] - there[:, 0], here[:, 1:] - there[:, 1])
            angles += np.pi * (angles < 0)
            bins = bins * (len(self._cuts) + 1) + np.searchsorted(self._cuts, angles)
        contrasts = self._values[first] - self._values[second].T
        if self._lags.estimator == "classical":
            contrasts *= contrasts
        else:
            contrasts = np.sqrt(np.abs(contrasts))
        return bins.ravel(), distances.ravel(), contrasts.ravel()
