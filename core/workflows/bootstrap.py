"""A map from any learner, fitted once or to bootstrap resamples."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from ..data.samples import Samples
from ..data.writer import check_format
from ..errors import ScorpanError
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..learn.bootstrap import BootstrapMethod
from ..learn.learners import Explanation, LearnerOptions
from ..learn.scales import ScaleChoice, ScaledMethod, ScaledPredictor
from ..prediction.predictor import Sites
from ..prediction.transforms import Transform
from .applicability import warn_of_unseen_classes
from .covariates import CovariateLayers, prepare_covariates
from .layers import TILE_SIZE, Layer
from .mapping import MapRequest, MapResult, map_model
from .model import Model, fit_model

_SLOW_SECONDS = 0.2


@dataclass(frozen=True)
class BootstrapFiles:
    """The bounds of the confidence interval of the mean, each fit's map, and the model as text."""

    ci_lower: PathLike | None = None
    ci_upper: PathLike | None = None
    realisations: PathLike | None = None
    rules: PathLike | None = None


@dataclass(frozen=True)
class BootstrapMap:
    map: MapResult
    options: LearnerOptions
    predictor: ScaledPredictor
    explanation: Explanation


def map_with_bootstrap(
    samples: Samples,
    layers: CovariateLayers,
    request: MapRequest,
    options: LearnerOptions | None = None,
    scales: ScaleChoice | None = None,
    files: BootstrapFiles | None = None,
    job: Job | None = None,
) -> BootstrapMap:
    """Fit, validate and map the mean of the fits, with intervals that include residual error."""
    options, files, job = options or LearnerOptions(), files or BootstrapFiles(), job or Job()
    if (files.ci_lower or files.ci_upper) and options.bootstraps < 2:
        raise ScorpanError("One fit has no confidence interval. Raise BOOTSTRAPS, to 50 or so.")
    if files.realisations:
        check_format(files.realisations, options.bootstraps)
    with job:
        preparing, fitting, mapping = job.split(1, 3, 26)
        method = ScaledMethod(BootstrapMethod(options), scales or ScaleChoice())
        covariates = prepare_covariates(layers, preparing)
        model = fit_model(samples, method, covariates, request.transform, fitting)
        warn_of_unseen_classes(layers, model.training.sites, request.area, preparing)
        predictor = cast(ScaledPredictor, model.predictor.inner)
        response = model.predictor.transform.label(samples.name)
        explanation = predictor.inner.learner.explain(predictor.inner.fits, response, fitting)
        if files.rules:
            text = explanation.text or f"LEARNER={options.learner} has no rules or equation."
            job.stage(files.rules).write_text(text + "\n", encoding="utf-8")
        own_layers = _own_layers(model, request.confidence, max(options.bootstraps, 1), files)
        made = map_model(model, request, mapping, own_layers, _tile_size(model))
    return BootstrapMap(made, options, predictor, explanation)


def _own_layers(model: Model, confidence: float, count: int, files: BootstrapFiles) -> list[Layer]:
    name, transform, tail = model.samples.name, model.predictor.transform, (100 - confidence) / 200
    layers = []
    for end, path, level in (("lower", files.ci_lower, tail), ("upper", files.ci_upper, 1 - tail)):
        if path:
            band = f"{name}, {end} {confidence:g}% confidence limit"
            layers.append(Layer(f"ci_{end}", path, (band,), partial(_as_maps, transform, level)))
    if files.realisations:
        bands = tuple(f"{name}, fit {number + 1}" for number in range(count))
        layers.append(
            Layer("realisations", files.realisations, bands, partial(_as_maps, transform, None))
        )
    return layers


def _as_maps(transform: Transform, level: float | None, prediction: Any, _: Sites) -> np.ndarray:
    """A percentile of the fits, or else each of them, back-transformed just as the map is."""
    bagged = prediction if transform.is_identity else prediction.inner
    centres = bagged.percentiles.fits if level is None else [bagged.percentiles.quantile(level)]
    return np.column_stack([transform.back(replace(bagged, centre=one)).mean for one in centres])


def _tile_size(model: Model) -> int:
    """Small enough for cancel to be quick. Learners differ a thousandfold in speed, so try."""
    sites, side = model.training.sites, 4
    while side < TILE_SIZE // 2:
        start = time.thread_time()
        model.predictor.predict(sites.take(np.arange(side**2) % len(sites)))
        if time.thread_time() - start > _SLOW_SECONDS:
            return side
        side *= 2
    return TILE_SIZE
