"""Score any raster, from any software, against independent points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ...data.area import check_meet
from ...data.raster import Raster
from ...data.samples import Samples
from ...errors import ScorpanError, counted
from ...jobs.job import Job
from ...prediction.distributions import Normal
from ...prediction.scores import Predictions, inside_intervals
from .validation import HeldOut, Validation, summarise


@dataclass(frozen=True)
class MapValidation:
    map_name: str
    validation: Validation


def validate_map(
    samples: Samples,
    prediction: Raster,
    bounds: tuple[Raster, Raster] | None = None,
    confidence: float = 90.0,
    job: Job | None = None,
) -> MapValidation:
    """Compare each point with the cell that holds it, in the first band of each raster.

    `bounds` are the lower and upper ends of the map's interval at `confidence`. The sd, and the
    coverage at other levels, are those of a normal distribution with that interval.
    """
    job = job or Job()
    rasters = [prediction, *(bounds or ())]
    values = np.full((3, len(samples)), np.nan)
    usable = np.ones(len(samples), dtype=bool)
    for row, raster in zip(values, rasters):
        job.check()
        grid = raster.grid
        check_meet(samples, grid.bounds, grid.crs, f"'{raster.name}'")
        row[:] = raster.at(samples.located_in(grid.crs), grid.crs, [0])[0]
        lost = usable & np.isnan(row)
        usable &= ~lost
        if not usable.any():
            raise ScorpanError(
                f"'{raster.name}' has no value at any of the points. They cover "
                f"{samples.describe_extent()}, and it covers {grid.describe()}."
            )
        if lost.any():
            job.warn(
                f"Left out {counted(int(lost.sum()), 'point')} where '{raster.name}' has no value "
                f"({samples.describe_rows(lost)})."
            )
    samples = samples.take(usable)
    mean, lower, upper = values[:, usable]
    if (lower > upper).any():
        raise ScorpanError(
            f"The lower bound is above the upper bound at {samples.describe_rows(lower > upper)}. "
            "Check that LOWER and UPPER are not swapped."
        )
    sd = (upper - lower) / (2 * ndtri(0.5 + confidence / 200))
    inside = inside_intervals(samples.values, Normal((lower + upper) / 2, sd)) if bounds else None
    folds = np.zeros(len(samples), dtype=int)
    held_out = HeldOut(samples, Predictions(mean, sd, lower, upper), folds, inside)
    return MapValidation(prediction.name, summarise("layer", [held_out], confidence, job))
