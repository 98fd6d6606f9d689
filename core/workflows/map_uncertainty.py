"""A map as an uncertain variable, so that its own error can be propagated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geostat.averages import BlockPredictor
from ..geostat.fitting import fit_variogram
from ..geostat.kriging import KrigingPredictor, Solver
from ..geostat.models import Variogram
from ..geostat.spec import VariogramSpec
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..prediction.distributions import Distribution
from ..prediction.predictor import Sites, Training
from ..prediction.transforms import BackTransformed
from ..uncertainty.names import expression_name
from ..uncertainty.variable import INDEPENDENT, correlogram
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
        errors = predictor.held_out_errors  # type: ignore[attr-defined]
        dependence = correlogram_content(_error_correlogram(model.training.sites, errors, job))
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
    errors: Training | None = None,
) -> list[Layer]:
    """The same for a class map, whose `probabilities` are shaped (sites, classes).

    `errors` are the normal scores at which held-out samples would have drawn their own class.
    """
    raster = companion(path, "probabilities")
    bands = [reference(raster, index) for index in range(len(classes))]
    model = INDEPENDENT if errors is None else _error_correlogram(errors.sites, errors.values, job)
    dependence = correlogram_content(model)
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


def _error_correlogram(sites: Sites, errors: np.ndarray, job: Job) -> Variogram:
    """Of standardised errors, whose variance is 1: the nugget is the part that is not shared."""
    known = np.isfinite(errors)
    xy, errors = sites.xy[known], errors[known]
    spec = VariogramSpec("exponential", anisotropy="none")
    fitted = fit_variogram(Training(Sites.at(xy), errors), spec, job.quiet()).variogram
    # A range beyond the samples comes with a sill that they never reach.
    reach = min(fitted.range, float(np.hypot(*np.ptp(xy, axis=0))) / 3)
    acf0 = 1 - fitted.nugget / float(fitted.semivariance(3 * reach))
    if acf0 > 0:
        job.info(
            f"The held-out errors have a correlation of {acf0:.2f} at the shortest distance, "
            f"which fades over {3 * reach:,.0f} m. The uncertain variable carries it."
        )
    else:
        job.info(
            "The held-out errors show no spatial correlation, so the uncertain variable's cells "
            "are independent. Samples cannot show correlation over less than their own spacing."
        )
    return correlogram(fitted.model, reach, acf0)
