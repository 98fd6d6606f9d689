"""The range of terrain scales that suits a field, from its variograms."""

from __future__ import annotations

from dataclasses import dataclass

from ...data.area import check_meet
from ...data.grid import Grid
from ...data.samples import Samples
from ...geostat.distances import diagonal
from ...geostat.scale_range import MOST_SAMPLES, ScaleRange, scale_range
from ...jobs.job import Job
from ...prediction.transforms import Transform
from ...terrain.names import nearest_octave, octave_count
from .variography import one_per_place


@dataclass(frozen=True)
class ScaleRangeResult:
    """Without a sill the limits take in all scales. The octaves need a DEM."""

    label: str
    sample_count: int
    trend: str
    cutoff_fraction: float
    fits: ScaleRange
    limits: tuple[float, float]
    octaves: tuple[int, int] | None
    octave_scales: tuple[float, ...]  # The cell size of each of the DEM's octaves.


def find_scale_range(
    samples: Samples,
    transform: Transform | None = None,
    dem: Grid | None = None,
    trend: str = "linear",
    cutoff_fraction: float = 0.85,
    job: Job | None = None,
) -> ScaleRangeResult:
    job, transform = (job or Job()).status("Fitting the variograms"), transform or Transform()
    samples = one_per_place(samples, transform, job)
    scales: tuple[float, ...] = ()
    if dem is not None:
        check_meet(samples, dem.bounds, dem.crs, "the DEM")
        scales = tuple(dem.cell_metres * 2**octave for octave in range(octave_count(dem.shape)))
    if len(samples) > MOST_SAMPLES:
        job.info(f"The variograms are of {MOST_SAMPLES:,} samples from all over.")
    transform = transform.fitted(samples.values)
    fits = scale_range(samples.xy, transform.forward(samples.values), job, trend, cutoff_fraction)
    if fits.min_scale is None or fits.max_scale is None:
        job.warn(
            f"No variogram of '{samples.name}' rises to a sill within the cutoff, so the range "
            "takes in all scales. The samples are too few, or show no structure or only a trend."
        )
        limits = (scales[0], scales[-1]) if scales else (0.0, diagonal(samples.xy))
    else:
        limits = (fits.min_scale, fits.max_scale)
    octaves = None
    if scales:
        first, last = (nearest_octave(limit, scales[0], len(scales)) for limit in limits)
        octaves = (first, last)
    job.info(f"The relevant scales run from {limits[0]:.4g} m to {limits[1]:.4g} m.")
    label = transform.label(samples.name)
    return ScaleRangeResult(
        label, len(samples), trend, cutoff_fraction, fits, limits, octaves, scales
    )
