"""A map from any learner, fitted once or to bootstrap resamples."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from ...data.samples import Samples
from ...data.writer import check_format
from ...errors import ScorpanError
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...learn.applicability import Applicability
from ...learn.bootstrap import BootstrapMethod
from ...learn.learners import Explanation, LearnerOptions
from ...learn.scales import ScaleChoice, ScaledMethod, ScaledPredictor
from ...prediction.predictor import Sites
from ...prediction.transforms import Transform
from ..mapping.layers import TILE_SIZE, Layer
from ..mapping.maps import MapRequest, MapResult, map_model
from ..mapping.model import Model, fit_model
from ..preparation.covariates import CovariateLayers, prepare_covariates
from .applicability import (
    ApplicabilitySurvey,
    applicability_layers,
    survey_applicability,
    warn_of_unseen_classes,
)

_SLOW_SECONDS = 0.2
_FAR_BEYOND = 0.25  # Of the range of the samples' values.


@dataclass(frozen=True)
class BootstrapExtras:
    """What to make besides the map. `survey` finds the applicability even without its raster."""

    ci_lower: PathLike | None = None
    ci_upper: PathLike | None = None
    realisations: PathLike | None = None
    rules: PathLike | None = None
    applicability: PathLike | None = None
    dissimilarity: PathLike | None = None
    survey: bool = False


@dataclass(frozen=True)
class BootstrapMap:
    map: MapResult
    options: LearnerOptions
    predictor: ScaledPredictor
    explanation: Explanation
    survey: ApplicabilitySurvey | None


def map_with_bootstrap(
    samples: Samples,
    layers: CovariateLayers,
    request: MapRequest,
    options: LearnerOptions | None = None,
    scales: ScaleChoice | None = None,
    extras: BootstrapExtras | None = None,
    job: Job | None = None,
) -> BootstrapMap:
    """Fit, validate and map the mean of the fits, with intervals that include residual error."""
    options, extras, job = options or LearnerOptions(), extras or BootstrapExtras(), job or Job()
    if (extras.ci_lower or extras.ci_upper) and options.bootstraps < 2:
        raise ScorpanError("One fit has no confidence interval. Raise BOOTSTRAPS, to 50 or so.")
    if extras.realisations:
        check_format(extras.realisations, options.bootstraps)
    with job:
        cells = np.clip(request.area.grid.cells / 1e5, 1, 1000)
        preparing, fitting, mapping, surveying = job.split(cells / 20, 1, cells + 10, 0.5)
        method = ScaledMethod(BootstrapMethod(options), scales or ScaleChoice())
        covariates = prepare_covariates(layers, preparing)
        model = fit_model(samples, method, covariates, request.transform, fitting)
        warn_of_unseen_classes(layers, model.training.sites, request.area, preparing)
        predictor = cast(ScaledPredictor, model.predictor.inner)
        response = model.predictor.transform.label(samples.name)
        explanation = predictor.inner.learner.explain(predictor.inner.fits, response, fitting)
        if extras.rules:
            text = explanation.text or f"LEARNER={options.learner} has no rules or equation."
            job.stage(extras.rules).write_text(text + "\n", encoding="utf-8")
        own_layers = _own_layers(model, request.confidence, max(options.bootstraps, 1), extras)
        applicability, survey = None, None
        if extras.applicability or extras.dissimilarity or extras.survey:
            applicability = _applicability(model.training.sites, predictor, options.seed)
            own_layers += applicability_layers(
                applicability, extras.applicability, extras.dissimilarity
            )
        made = map_model(model, request, mapping, own_layers, _tile_size(model))
        _warn_of_extrapolation(made, job)
        if applicability:
            survey = survey_applicability(
                applicability, model.locator, request.area, made.previews, surveying
            )
    return BootstrapMap(made, options, predictor, explanation, survey)


def _applicability(sites: Sites, predictor: ScaledPredictor, seed: int) -> Applicability:
    """Not every learner has an importance, so the covariates in use weigh the same."""
    weights = np.isin(np.arange(len(sites.columns)), predictor.chosen.columns)
    return Applicability.of(sites, weights.astype(float), seed)


def _warn_of_extrapolation(made: MapResult, job: Job) -> None:
    if "mean" not in made.previews:
        return
    values, mapped = made.model.samples.values, made.previews["mean"].picture
    mapped, margin = mapped[~np.isnan(mapped)], _FAR_BEYOND * np.ptp(values)
    is_far = (mapped < values.min() - margin) | (mapped > values.max() + margin)
    if is_far.any():
        job.warn(
            f"The map runs from about {mapped.min():.4g} to {mapped.max():.4g}, far beyond the "
            f"samples' {values.min():.4g} to {values.max():.4g}: the learner extrapolates. Map "
            "only the area of APPLICABILITY, or use a TRANSFORM or LEARNER=forest."
        )


def _own_layers(
    model: Model, confidence: float, count: int, extras: BootstrapExtras
) -> list[Layer]:
    name, transform, tail = model.samples.name, model.predictor.transform, (100 - confidence) / 200
    layers = []
    for end, path, level in (
        ("lower", extras.ci_lower, tail),
        ("upper", extras.ci_upper, 1 - tail),
    ):
        if path:
            band = f"{name}, {end} {confidence:g}% confidence limit"
            layers.append(Layer(f"ci_{end}", path, (band,), partial(_as_maps, transform, level)))
    if extras.realisations:
        bands = tuple(f"{name}, fit {number + 1}" for number in range(count))
        layers.append(
            Layer("realisations", extras.realisations, bands, partial(_as_maps, transform, None))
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
