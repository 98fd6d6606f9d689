"""A map as an uncertain variable, so that its own error can be propagated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geostat.averages import BlockPredictor
from ..geostat.kriging import KrigingPredictor, Solver
from ..geostat.models import Variogram
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..prediction.distributions import Distribution
from ..prediction.predictor import Sites, Training
from ..prediction.transforms import BackTransformed
from ..uncertainty.error_correlogram import combined, held_out_correlogram, short_range
from ..uncertainty.names import expression_name
from . import variable_file
from .layers import Layer
from .mapping import MapRequest
from .model import Model
from .variable_file import companion, correlogram_content, reference


def export_uncertainty(model: Model, request: MapRequest, job: Job) -> list[Layer]:
    """Stage the file, and give the rasters that it needs from the pass over the tiles."""
    path = request.files.uncertainty or ""
    name = _name(request.name or model.samples.name, job)
    predictor, transform = model.predictor.inner, model.predictor.transform
    label = transform.label(model.samples.name)
    raster = companion(path, "map")
    points = predictor.solver if isinstance(predictor, BlockPredictor) else None
    layers = [Layer("uncertainty", raster, (label, f"sd of {label}"), _CentreAndSpread(points))]
    if isinstance(predictor, KrigingPredictor):
        drift = companion(path, "drift") if predictor.method.drift.external else None
        dependence = variable_file.kriging_content(
            predictor.method, predictor.variogram, predictor.training, model.locator.frame, drift
        )
        if drift:
            bands = tuple(column.name for column in predictor.training.sites.columns)
            layers.append(Layer("uncertainty_drift", drift, bands, _covariates))
    else:
        dependence = _announced(_error_correlogram(model, job), job)
    parameters = {"mean": reference(raster, 0), "sd": reference(raster, 1)}
    variable_file.write_parametric(
        path, name, "normal", parameters, dependence, job, transform=transform
    )
    return layers


def export_classes(
    path: PathLike,
    name: str,
    classes: Sequence[str],
    codes: Sequence[float],
    probabilities: Callable[[Any, Sites], np.ndarray],
    job: Job,
    errors: Training,
) -> list[Layer]:
    """The same for a class map, whose `probabilities` are shaped (sites, classes).

    `errors` are the normal scores at which held-out samples would have drawn their own class.
    """
    raster = companion(path, "probabilities")
    bands = [reference(raster, index) for index in range(len(classes))]
    dependence = _announced(held_out_correlogram(errors.sites.xy, errors.values, job), job)
    variable_file.write_tabulated(path, _name(name, job), classes, codes, bands, dependence, job)
    return [Layer("uncertainty", raster, tuple(classes), probabilities)]


@dataclass(frozen=True)
class _CentreAndSpread:
    """On the scale that was modelled. `points` replaces a prediction that is for blocks."""

    points: Solver | None

    def __call__(self, found: Distribution, sites: Sites) -> np.ndarray:
        found = found.inner if isinstance(found, BackTransformed) else found
        found = found if self.points is None else self.points.predict(sites)
        return np.column_stack([found.mean, found.sd])


def _covariates(_found: Distribution, sites: Sites) -> np.ndarray:
    return sites.features


def _name(wanted: str, job: Job) -> str:
    name = expression_name(wanted)
    job.info(f"Expressions call the uncertain variable '{name}'.")
    return name


def _error_correlogram(model: Model, job: Job) -> Variogram:
    predictor, frame = model.predictor.inner, model.locator.frame

    def predict(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sites, usable = model.locator.sites(xy / frame.unit, frame.crs, job.quiet())
        mean, sd = np.full((2, len(xy)), np.nan)
        if usable.any():
            found = predictor.predict(sites.take(usable))
            mean[usable], sd[usable] = found.mean, found.sd
        return mean, sd

    xy, values = model.training.sites.xy, model.predictor.transform.forward(model.training.values)
    errors = predictor.held_out_errors  # type: ignore[attr-defined]
    return combined(held_out_correlogram(xy, errors, job), short_range(xy, values, predict, job))


def _announced(correlogram: Variogram, job: Job) -> dict[str, Any]:
    if correlogram.psill:
        job.info(
            f"The map's errors have a correlation of {correlogram.psill:.2f} at the shortest "
            f"distance, which fades over {correlogram.practical_range:,.0f} m. The uncertain "
            "variable carries it."
        )
    else:
        job.info(
            "The map's errors show no spatial correlation, so the uncertain variable's cells are "
            "independent."
        )
    return correlogram_content(correlogram)
