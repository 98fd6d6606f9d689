"""Test a field for spatial autocorrelation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...data.samples import Samples
from ...errors import counted
from ...geostat.autocorrelation import (
    MOST_FOR_ALL_PAIRS,
    Correlogram,
    MoranTest,
    Weights,
    correlogram,
    moran_test,
)
from ...geostat.subsets import scattered_part
from ...jobs.job import Job
from ...prediction.transforms import Transform
from .variography import one_per_place


@dataclass(frozen=True)
class Autocorrelation:
    label: str
    weights: Weights
    test: MoranTest
    correlogram: Correlogram | None


def measure_autocorrelation(
    samples: Samples,
    weights: Weights | None = None,
    transform: Transform | None = None,
    *,
    permutations: int = 999,
    seed: int = 1,
    with_correlogram: bool = False,
    job: Job | None = None,
) -> Autocorrelation:
    job, weights, transform = job or Job(), weights or Weights(), transform or Transform()
    testing, pairing = job.status("Permuting the values").split(4, with_correlogram)
    samples = one_per_place(samples, transform, job)
    transform = transform.fitted(samples.values)
    xy, values = samples.xy, transform.forward(samples.values)
    part = np.arange(len(xy))
    if weights.kind == "inverse_distance" and len(xy) > MOST_FOR_ALL_PAIRS:
        part = scattered_part(xy, MOST_FOR_ALL_PAIRS)
        job.info(
            f"Inverse distances link every pair, so the test is of {len(part):,} samples from all "
            "over. The other weights use all the samples."
        )
    weights = weights.settled(xy)
    test = moran_test(xy[part], values[part], weights, permutations, seed, testing)
    if alone := int(np.isnan(test.lagged).sum()):
        job.warn(f"DISTANCE leaves {counted(alone, 'sample')} without a neighbour.")
    lags = correlogram(xy, values, pairing) if with_correlogram else None
    return Autocorrelation(transform.label(samples.name), weights, test, lags)
