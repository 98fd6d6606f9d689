"""Empirical variograms from all pairs of samples, with gstat's lags and estimators."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from .distances import diagonal
from .names import ESTIMATORS
from .pairs import Pairs

CUTOFF_FRACTION = 0.33333  # Of the samples' diagonal: gstat's value, not a third.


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
        cutoff = self.cutoff or CUTOFF_FRACTION * diagonal(xy)
        return np.linspace(0, cutoff or 1, self.count + 1)  # Samples at one place span nothing.


@dataclass(frozen=True)
class EmpiricalVariogram:
    """The lags that hold pairs. `distance` is the mean over a lag's pairs."""

    pairs: np.ndarray
    distance: np.ndarray
    semivariance: np.ndarray
    lag: np.ndarray  # Counted from 0, among `edges`.
    edges: np.ndarray
    azimuth: float | None = None  # None for all directions together.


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
    contrast = _squared_difference if lags.estimator == "classical" else _root_difference
    sums = Pairs(xy, values, edges, contrast, cuts).sums(job)
    parts = [_estimate(sums[:, own].sum(axis=1), lags.estimator, edges) for own in members]
    turned = [replace(part, azimuth=float(azimuth)) for part, azimuth in zip(parts, azimuths)]
    return [_estimate(sums.sum(axis=1), lags.estimator, edges), *turned]


def _squared_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    difference = first - second
    return np.square(difference, out=difference)


def _root_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(first - second))


def _sectors(azimuths: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The angles that cut the half circle into sectors, and which sectors each direction has."""
    reach = tolerance + 1e-7  # A pair on the border of two directions counts in both.
    cuts = np.sort(np.concatenate([azimuths - reach, azimuths + reach]) % 180)
    middles = (np.append(0, cuts) + np.append(cuts, 180)) / 2
    return cuts, np.abs((middles - azimuths[:, None] + 90) % 180 - 90) <= reach


def _estimate(sums: np.ndarray, estimator: str, edges: np.ndarray) -> EmpiricalVariogram:
    used = np.flatnonzero(sums[0])
    pairs = sums[0, used]
    distance, mean = sums[1:, used] / pairs
    semivariance = mean / 2 if estimator == "classical" else mean**4 / (0.914 + 0.988 / pairs)
    return EmpiricalVariogram(pairs.astype(np.int64), distance, semivariance, used, edges)
