"""A map as an uncertain variable, so that its own error can be propagated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...geostat.averages import BlockPredictor
from ...geostat.kriging import KrigingPredictor, Solver
from ...geostat.models import Variogram
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...prediction.distributions import Distribution, Normal
from ...prediction.predictor import Sites
from ...prediction.transforms import BackTransformed
from ...uncertainty.error_correlogram import Predict, combined, held_out_correlogram, short_range
from ...uncertainty.matching import matching_normal
from ...uncertainty.names import expression_name
from ..mapping.layers import Layer
from ..mapping.maps import MapRequest
from ..mapping.model import Locator, Model
from . import variable_file
from .variable_file import companion, correlogram_content, reference

if TYPE_CHECKING:
    from ..learning.class_validation import ClassModel


def export_uncertainty(model: Model, request: MapRequest, job: Job) -> list[Layer]:
    """Stage the file, and give the rasters that it needs from the pass over the tiles."""
    path = request.files.uncertainty or ""
    name = _name(request.name or model.samples.name, job)
    predictor, transform = model.predictor.inner, model.predictor.transform
    label = transform.label(model.samples.name)
    raster = companion(path, "map")
    points = predictor.solver if isinstance(predictor, BlockPredictor) else None
    values = _CentreAndSpread(points) if isinstance(predictor, KrigingPredictor) else _like_normal
    layers = [Layer("uncertainty", raster, (label, f"sd of {label}"), values)]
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
    model: ClassModel,
    codes: Sequence[float],
    probabilities: Callable[[Any, Sites], np.ndarray],
    job: Job,
) -> list[Layer]:
    """The same for a class map, whose `probabilities` are shaped (sites, classes)."""
    raster, classes = companion(path, "probabilities"), model.samples.classes
    bands = [reference(raster, index) for index in range(len(classes))]
    dependence = _announced(_class_correlogram(model, job), job)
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


def _like_normal(found: Distribution, _sites: Sites) -> np.ndarray:
    found = matching_normal(found) if isinstance(found, BackTransformed) else found
    return np.column_stack([found.mean, found.sd])


def _covariates(_found: Distribution, sites: Sites) -> np.ndarray:
    return sites.features


def _name(wanted: str, job: Job) -> str:
    name = expression_name(wanted)
    job.info(f"Expressions call the uncertain variable '{name}'.")
    return name


def _error_correlogram(model: Model, job: Job) -> Variogram:
    predictor = model.predictor.inner
    predict = _anywhere(predictor.predict, model.locator, job)
    xy, values = model.training.sites.xy, model.predictor.transform.forward(model.training.values)
    errors = predictor.held_out_errors  # type: ignore[attr-defined]
    return combined(held_out_correlogram(xy, errors, job), short_range(xy, values, predict, job))


def _class_correlogram(model: ClassModel, job: Job) -> Variogram:
    """Over short distances, from the errors in the presence of the commonest class."""
    xy, values = model.training.sites.xy, model.training.values
    commonest = np.bincount(values.astype(int)).argmax()

    def presence(sites: Sites) -> Normal:
        chance = model.forest.probabilities(sites)[:, commonest]
        return Normal(chance, np.sqrt(np.maximum(chance * (1 - chance), 0)))

    predict = _anywhere(presence, model.locator, job)
    short = short_range(xy, (values == commonest).astype(float), predict, job)
    errors = model.forest.held_out_errors(model.training).values
    return combined(held_out_correlogram(xy, errors, job), short.before_threshold())


def _anywhere(at_sites: Callable[[Sites], Distribution], locator: Locator, job: Job) -> Predict:
    def predict(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sites, usable = locator.sites(xy / locator.frame.unit, locator.frame.crs, job.quiet())
        mean, sd = np.full((2, len(xy)), np.nan)
        if usable.any():
            found = at_sites(sites.take(usable))
            mean[usable], sd[usable] = found.mean, found.sd
        return mean, sd

    return predict


def _announced(correlogram: Variogram, job: Job) -> dict[str, Any]:
    if correlogram.psill:
        job.info(
            f"The map's errors have a correlation of {correlogram.psill:.2f} at the shortest "
            f"distance, which fades over {correlogram.practical_range:,.0f} m. The uncertain "
            "variable carries it."
        )
    else:
        job.warn(
            "The map's errors show no spatial correlation, so the uncertain variable's cells are "
            "independent. Averages and areas will look too certain if there are patches smaller "
            "than the gaps between the samples."
        )
    return correlogram_content(correlogram)
