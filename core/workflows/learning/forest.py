"""A map from a multiscale forest, with what the forest has learned and where it applies."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from ...data.samples import Samples
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...learn.effects import Effect
from ...learn.forest import ForestMethod
from ...learn.importance import Importance
from ...learn.insight import ForestInsight
from ...learn.position import TerrainGain
from ...learn.residual_kriging import KrigedForestMethod
from ...learn.scales import ScaleChoice, ScaledMethod, ScaledPredictor
from ...learn.trees import TreeSettings, check_forest
from ..mapping.maps import MapRequest, MapResult, map_model
from ..mapping.model import fit_model
from ..preparation.covariates import CovariateLayers, prepare_covariates
from .applicability import (
    ApplicabilitySurvey,
    applicability_layers,
    survey_applicability,
    warn_of_unseen_classes,
)


@dataclass(frozen=True)
class ForestOptions:
    trees: TreeSettings = field(default_factory=TreeSettings)
    scales: ScaleChoice = field(default_factory=ScaleChoice)
    krige_residuals: bool = False

    @property
    def method(self) -> ScaledMethod:
        forest = ForestMethod(self.trees)
        return ScaledMethod(
            KrigedForestMethod(forest) if self.krige_residuals else forest, self.scales
        )


@dataclass(frozen=True)
class ForestExtras:
    """What to make besides the map. `explanation` is all that the report shows."""

    applicability: PathLike | None = None
    dissimilarity: PathLike | None = None
    importance: bool = False
    explanation: bool = False


@dataclass(frozen=True)
class ForestMap:
    """What was not asked for is None or empty."""

    map: MapResult
    options: ForestOptions
    predictor: ScaledPredictor
    importance: Importance | None
    survey: ApplicabilitySurvey | None
    effects: tuple[Effect, ...]
    terrain: TerrainGain | None


def map_with_forest(
    samples: Samples,
    layers: CovariateLayers,
    request: MapRequest,
    options: ForestOptions | None = None,
    extras: ForestExtras | None = None,
    job: Job | None = None,
) -> ForestMap:
    """Fit, validate and map a quantile forest on the pyramid of a DEM and further covariates."""
    options, extras, job = options or ForestOptions(), extras or ForestExtras(), job or Job()
    check_forest(len(samples), options.trees)
    with job:
        cells = np.clip(request.area.grid.cells / 1e5, 1, 1000)
        preparing, fitting, ranking, mapping, explaining = job.split(
            cells / 20, 2, 1, cells + 8, 3 * extras.explanation
        )
        surveying, tracing, comparing = explaining.split(1, 1, 2)
        covariates = prepare_covariates(layers, preparing)
        model = fit_model(samples, options.method, covariates, request.transform, fitting)
        training = model.predictor.transform.apply(model.training)
        predictor = cast(ScaledPredictor, model.predictor.inner)
        insight = ForestInsight.of(predictor, training, options.trees, ranking)
        warn_of_unseen_classes(layers, training.sites, request.area, preparing)
        paths = extras.applicability, extras.dissimilarity
        own_layers = applicability_layers(insight.applicability, *paths) if any(paths) else []
        importance = insight.importance if extras.importance or extras.explanation else None
        made = map_model(model, request, mapping, own_layers=own_layers)
        survey, terrain = None, None
        if extras.applicability or extras.explanation:
            survey = survey_applicability(
                insight.applicability, model.locator, request.area, made.previews, surveying
            )
            job.info(f"Outside the area of applicability: {survey.share_outside:.0%} of the map.")
        effects = insight.effects(tracing) if extras.explanation else ()
        if extras.explanation and layers.dem:
            terrain = insight.terrain(layers.dem.name, comparing)
    return ForestMap(made, options, predictor, importance, survey, effects, terrain)
