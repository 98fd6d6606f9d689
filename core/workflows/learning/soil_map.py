"""The best map that the data allow: three methods, blended, with honest intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from ...data.samples import Samples
from ...errors import ScorpanError
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...learn.applicability import Applicability
from ...learn.blend import Blend, BlendMethod
from ...learn.importance import Importance
from ...learn.insight import ForestInsight
from ...learn.trees import check_forest
from ...optional import require
from ...prediction.transforms import skewness, suggest_transform
from ..mapping.maps import MapRequest, MapResult, map_model
from ..mapping.model import Model, fit_model
from ..preparation.covariates import CovariateLayers, prepare_covariates
from .applicability import (
    ApplicabilitySurvey,
    applicability_layers,
    survey_applicability,
    warn_of_unseen_classes,
)
from .forest import ForestOptions


@dataclass(frozen=True)
class SoilMap:
    """`importance` and `survey` are there if the map was to be explained."""

    map: MapResult
    options: ForestOptions
    blend: Blend
    importance: Importance | None
    survey: ApplicabilitySurvey | None


def make_soil_map(
    samples: Samples,
    layers: CovariateLayers,
    request: MapRequest,
    options: ForestOptions | None = None,
    *,
    applicability: PathLike | None = None,
    dissimilarity: PathLike | None = None,
    explain: bool = True,
    job: Job | None = None,
) -> SoilMap:
    """Blend kriging, the forest and regression kriging; krige alone where that is all there is.

    `explain` works out what the report shows beyond the scores.
    """
    options, job = options or ForestOptions(), job or Job()
    with job:
        preparing, fitting, weighing, mapping, surveying = job.split(1, 3, 1, 24, explain)
        model = _fit(samples, layers, request, options, preparing, fitting)
        blend = cast(Blend, model.predictor.inner)
        job.info(f"The map is {describe_blend(blend)}.")
        _advise_on_transform(model, request, job)
        if blend.forest:
            warn_of_unseen_classes(layers, model.training.sites, request.area, weighing)
        if not (explain or applicability or dissimilarity):
            return SoilMap(map_model(model, request, mapping), options, blend, None, None)
        importance, known = _applicability(model, blend, options, weighing)
        own_layers = applicability_layers(known, applicability, dissimilarity)
        made = map_model(model, request, mapping, own_layers)
        survey = survey_applicability(known, model.locator, request.area, made.previews, surveying)
        return SoilMap(made, options, blend, importance, survey)


def describe_blend(blend: Blend) -> str:
    if blend.forest is None:
        return "ordinary kriging alone"
    *first, last = (f"{name} ({weight:.0%})" for name, weight in blend.weights.items())
    return f"a blend of {', '.join(first)} and {last}"


def _fit(
    samples: Samples,
    layers: CovariateLayers,
    request: MapRequest,
    options: ForestOptions,
    preparing: Job,
    fitting: Job,
) -> Model:
    if not _can_use(layers, preparing):
        return fit_model(samples, BlendMethod(), None, request.transform, fitting)
    check_forest(len(samples), options.trees)
    covariates = prepare_covariates(layers, preparing)
    method = BlendMethod.with_forest(options.trees, options.scales)
    return fit_model(samples, method, covariates, request.transform, fitting)


def _can_use(layers: CovariateLayers, job: Job) -> bool:
    if not layers.rasters:
        job.info("Without covariates, the map is made by kriging. A DEM often improves it.")
        return False
    try:
        require("sklearn.tree", "Using them")
    except ScorpanError as error:
        job.warn(f"The map is made by kriging, without the covariates. {error}")
        return False
    return True


def _advise_on_transform(model: Model, request: MapRequest, job: Job) -> None:
    name, values = model.samples.name, model.training.values
    suggested = suggest_transform(values)
    skew = f"'{name}' is skewed (skewness {skewness(values):.1f})"
    if suggested != "none" and request.transform.kind == "automatic":
        job.info(f"{skew}, so the {suggested} transform was applied. TRANSFORM=none turns it off.")
    elif suggested != "none" and request.transform.is_identity:
        job.warn(f"{skew}. TRANSFORM={suggested} would probably give a better map.")


def _applicability(
    model: Model, blend: Blend, options: ForestOptions, job: Job
) -> tuple[Importance | None, Applicability]:
    training = model.predictor.transform.apply(model.training)
    if blend.forest is None:
        return None, Applicability.of_position(training.sites, options.trees.seed)
    insight = ForestInsight.of(blend.forest, training, options.trees, job)
    return insight.importance, insight.applicability
