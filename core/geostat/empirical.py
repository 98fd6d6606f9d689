"""The empirical variogram."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from ..jobs.job import Job


@dataclass(frozen=True)
class EmpiricalVariogram:
    pairs: np.ndarray
    distance: np.ndarray
    semivariance: np.ndarray


def empirical_variogram(xy: np.ndarray, values: np.ndarray, job: Job) -> EmpiricalVariogram:
    cutoff = 0.33333 * np.hypot(*np.ptp(xy, axis=0))
    distances, halves = pdist(xy), pdist(values[:, None], "sqeuclidean") / 2
    near = distances <= cutoff
    lags = np.maximum(np.ceil(distances[near] / cutoff * 15).astype(int) - 1, 0)
    pairs = np.bincount(lags)
    used = pairs > 0
    distance = np.bincount(lags, distances[near])[used] / pairs[used]
    return EmpiricalVariogram(
        pairs[used], distance, np.bincount(lags, halves[near])[used] / pairs[used]
    )
