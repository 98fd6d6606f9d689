"""The job that every mapping tool shares: fit, validate, map, and predict at points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...data.area import Area
from ...data.samples import Samples
from ...data.writer import Preview, check_format
from ...errors import ScorpanError, counted
from ...jobs.job import Job
from ...jobs.staging import PathLike, check_free_space
from ...prediction.covariates import Covariates
from ...prediction.distributions import Distribution
from ...prediction.predictor import Method, SelfValidating, Sites
from ...prediction.scores import Predictions
from ...prediction.transforms import Transform
from .layers import TILE_SIZE, Layer, write_layers
from .model import Model, fit_model
from .splits import ValidationPlan
from .validation import Validation, validate


@dataclass(frozen=True)
class MapFiles:
    """Where to write each result. Only what has a path is computed."""

    mean: PathLike | None = None
    sd: PathLike | None = None
    variance: PathLike | None = None
    lower: PathLike | None = None
    upper: PathLike | None = None
    width: PathLike | None = None
    exceedance: PathLike | None = None
    uncertainty: PathLike | None = None


@dataclass(frozen=True)
class Targets:
    """Points to predict at, shaped (n, 2), with NaN for a feature that has no place."""

    xy: np.ndarray
    crs: str


@dataclass(frozen=True)
class MapRequest:
    """What to make, whatever the method. `name` is the uncertain variable's, in expressions."""

    area: Area
    files: MapFiles = field(default_factory=MapFiles)
    transform: Transform = field(default_factory=Transform)
    validation: ValidationPlan = field(default_factory=ValidationPlan)
    confidence: float = 90.0
    threshold: float | None = None
    targets: Targets | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 100:
            raise ScorpanError(f"CONFIDENCE is {self.confidence:g}. Give a percentage such as 90.")
        if self.files.exceedance and self.threshold is None:
            raise ScorpanError("The EXCEEDANCE map needs THRESHOLD, in the field's own units.")
        rasters = [path for key, path in vars(self.files).items() if path and key != "uncertainty"]
        for path in rasters:
            check_format(path)
            check_free_space(path, 4 * self.area.grid.cells * len(rasters), "The map")


@dataclass(frozen=True)
class MapResult:
    request: MapRequest
    model: Model
    validation: Validation | None
    previews: dict[str, Preview]  # By the names in MapFiles, and the keys of further layers.
    predictions: Predictions | None  # At the targets.


def make_map(
    samples: Samples,
    method: Method,
    covariates: Covariates | None,
    request: MapRequest,
    job: Job,
    tile_size: int = TILE_SIZE,
) -> MapResult:
    """Fit `method`, validate it and write what is asked for."""
    fitting, rest = job.split(1, 6)
    model = fit_model(samples, method, covariates, request.transform, fitting)
    return map_model(model, request, rest, tile_size=tile_size)


def map_model(
    model: Model,
    request: MapRequest,
    job: Job,
    own_layers: Sequence[Layer] = (),
    tile_size: int = TILE_SIZE,
) -> MapResult:
    """Validate a fitted model and write what is asked for, with `own_layers` in the same pass."""
    area, plan = request.area, request.validation
    with job:
        layers = [*_standard_layers(model.samples.name, request), *own_layers]
        folds_share = 0.5 if isinstance(model.predictor.inner, SelfValidating) else 6
        tiles_share = min(max(area.grid.cells / 1e5, 1), 100) * bool(layers)
        exporting, validating, mapping, rest = job.split(
            0.1, folds_share * (plan.scheme != "none"), tiles_share, 0.3
        )
        if request.files.uncertainty:
            from ..montecarlo.map_uncertainty import export_uncertainty

            layers += export_uncertainty(model, request, exporting)
        validation = validate(model, plan, area, request.confidence, validating)
        spread = any(layer.needs_spread for layer in layers)
        predict = partial(model.predictor.predict, spread=spread)
        mapping.status("Mapping")
        previews = write_layers(predict, layers, model.locator, area, mapping, tile_size)
        _warn_of_negatives(model, previews, job)
        return MapResult(request, model, validation, previews, _at_targets(model, request, rest))


def _standard_layers(name: str, request: MapRequest) -> list[Layer]:
    confidence, threshold = request.confidence, request.threshold or 0.0
    tail = (1 - confidence / 100) / 2
    bands: dict[str, tuple[str, Callable[[Distribution, Sites], np.ndarray]]] = {
        "mean": (name, lambda found, _: found.mean),
        "sd": (f"sd of {name}", lambda found, _: found.sd),
        "variance": (f"variance of {name}", lambda found, _: found.sd**2),
        "lower": (f"{name}, lower {confidence:g}% bound", lambda found, _: found.quantile(tail)),
        "upper": (
            f"{name}, upper {confidence:g}% bound",
            lambda found, _: found.quantile(1 - tail),
        ),
        "width": (
            f"{name}, width of the {confidence:g}% interval",
            lambda found, _: found.quantile(1 - tail) - found.quantile(tail),
        ),
        "exceedance": (f"P({name} > {threshold:g})", lambda found, _: 1 - found.cdf(threshold)),
    }
    return [
        Layer(key, path, (band,), value, needs_spread=key != "mean")
        for key, (band, value) in bands.items()
        if (path := getattr(request.files, key))
    ]


def _warn_of_negatives(model: Model, previews: dict[str, Preview], job: Job) -> None:
    """They are left as they are, since only the user knows whether the field can be negative."""
    samples = model.samples
    cells = previews["mean"].picture[0] if "mean" in previews else np.empty(0)
    if samples.values.min() >= 0 and (negative := np.sum(cells < -1e-6 * samples.values.max())):
        share = negative / np.isfinite(cells).sum()
        job.warn(
            f"No sample of '{samples.name}' is negative, but {share:.1%} of the map is, down to "
            f"{np.nanmin(cells):.3g}. TRANSFORM=sqrt or log prevents that."
        )


def _at_targets(model: Model, request: MapRequest, job: Job) -> Predictions | None:
    if request.targets is None:
        return None
    job.status("Predicting at the target points")
    found = model.predict_at(request.targets.xy, request.targets.crs, request.confidence, job)
    if missed := int(np.isnan(found.mean).sum()):
        job.warn(
            f"{counted(missed, 'target')} got no prediction, for want of a geometry, a covariate "
            "or a sample within reach."
        )
    return found
