"""Krige samples to a map, to points and to polygons."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ...data.polygons import Polygons
from ...data.samples import Samples
from ...errors import ScorpanError
from ...geostat.averages import BlockKriging
from ...geostat.drift import Drift
from ...geostat.kriging import Kriging, KrigingPredictor
from ...geostat.names import ENGINES
from ...geostat.pykrige_engine import PyKrige, not_in_pykrige, without_patches
from ...geostat.residuals import Residuals
from ...geostat.search import Search
from ...geostat.spec import VariogramSpec
from ...jobs.job import Job
from ...prediction.covariates import Covariates
from ...prediction.predictor import Method
from ...prediction.transforms import Transform
from ..mapping.maps import MapRequest, MapResult, make_map
from .variogram_file import VariogramFile
from .variography import FittedVariogram, log_variogram, one_per_place
from .zone_means import ZoneMeans, check_zones, zone_means

_TILE_SECONDS = 0.5


@dataclass(frozen=True)
class KrigingSettings:
    """Ordinary kriging of points, unless told otherwise. `block_size` is in metres."""

    variogram: VariogramSpec | VariogramFile = field(default_factory=VariogramSpec)
    trend: str = "none"
    known_mean: float | None = None  # On the transformed scale.
    search: Search = field(default_factory=Search)
    block_size: float | None = None
    engine: str = "scorpan"

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise ScorpanError(f"'{self.engine}' is not an engine. Use {' or '.join(ENGINES)}.")


@dataclass(frozen=True)
class KrigingResult:
    settings: KrigingSettings
    map: MapResult
    predictor: KrigingPredictor
    fitted: FittedVariogram
    zones: ZoneMeans | None


def krige(
    samples: Samples,
    request: MapRequest,
    settings: KrigingSettings | None = None,
    covariates: Covariates | None = None,
    zones: Polygons | None = None,
    job: Job | None = None,
) -> KrigingResult:
    """`covariates` are an external drift, and `zones` get their means."""
    job, settings = job or Job(), settings or KrigingSettings()
    samples = one_per_place(samples, request.transform, job)
    drift = Drift(settings.trend, covariates is not None, settings.known_mean)
    given = settings.variogram
    if isinstance(given, VariogramFile):
        transform = given.transform_for(samples, request.transform, drift, job)
        kriging, spec = Kriging(given.variogram, drift, settings.search), VariogramSpec()
    else:
        transform = request.transform.fitted(samples.values)
        kriging, spec = Kriging(given, drift, settings.search), given
    _check_known_mean(settings.known_mean, samples, transform)
    request = replace(request, transform=transform)
    method = _method(kriging, settings, request, zones, job)
    if zones is not None:
        check_zones(zones, samples, request.area.grid)
    with job:
        mapping, averaging = job.split(10, 0 if zones is None else min(1 + len(zones) / 20, 30))
        tile_size = _tile_size(kriging, settings, samples, request)
        result = make_map(samples, method, covariates, request, mapping, tile_size=tile_size)
        predictor = cast(KrigingPredictor, result.model.predictor.inner)
        residuals = Residuals(predictor.training, predictor.solver.terms)
        fitted = FittedVariogram(samples.name, transform, residuals, predictor.fit, spec)
        log_variogram(fitted, job)
        job.info(f"Predictions use {predictor.describe_neighbourhood()}.")
        means = None
        if zones is not None:
            means = zone_means(zones, predictor, result.model.locator, request, averaging)
        return KrigingResult(settings, result, predictor, fitted, means)


def _method(
    kriging: Kriging,
    settings: KrigingSettings,
    request: MapRequest,
    zones: Polygons | None,
    job: Job,
) -> Method:
    if settings.engine == "pykrige":
        if settings.block_size is not None or zones is not None:
            raise not_in_pykrige("BLOCK_SIZE" if zones is None else "ZONES")
        return PyKrige(kriging)
    if settings.block_size is None:
        return kriging
    if request.validation.scheme == "layer":
        job.warn(
            "The validation points are compared with means over blocks, whose intervals are not "
            "meant to hold single samples. Expect a low coverage."
        )
    if request.files.uncertainty:
        job.info("The uncertain variable simulates points, not blocks: average it over ZONES.")
    return BlockKriging(kriging, settings.block_size, request.transform)


def _check_known_mean(mean: float | None, samples: Samples, transform: Transform) -> None:
    """A mean in the field's own units, given with a transform, would give an absurd map."""
    values = transform.forward(samples.values)
    if mean is None or transform.is_identity or abs(mean - values.mean()) <= 2 * np.ptp(values):
        return
    raise ScorpanError(
        f"KNOWN_MEAN is {mean:g}, but {transform.label(samples.name)} lies between "
        f"{values.min():.4g} and {values.max():.4g}. Give the mean of the transformed values."
    )


def _tile_size(
    kriging: Kriging, settings: KrigingSettings, samples: Samples, request: MapRequest
) -> int:
    """As large as lets a tile end, and so a cancel be heard, within about a second."""
    cell = request.area.grid.cell_metres if request.area.grid.crs else 1.0
    if settings.engine == "pykrige":
        search = without_patches(kriging.search, len(samples))
        seconds = max(4 * search.seconds_a_cell(samples.xy, cell), 1e-4)
    else:
        seconds = kriging.search.seconds_a_cell(samples.xy, cell)
    if settings.block_size:
        seconds = 4 * seconds if request.transform.is_identity else 16 * seconds + 1e-4
    return 2 ** int(np.clip(math.log2(_TILE_SECONDS / seconds) / 2, 3, 8))
