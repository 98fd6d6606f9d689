"""What grown trees tell of themselves: importance, applicability, effects and terrain's gain."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..jobs.job import Job
from ..prediction.predictor import Sites, Training
from .applicability import Applicability
from .effects import Effect, local_effect
from .importance import Importance, permutation_importance
from .position import TerrainGain, terrain_gain
from .residual_kriging import KrigedForest
from .scales import ChosenScales, ScaledPredictor
from .trees import Trees, TreeSettings

_LEADING_COVARIATES = 6


@dataclass(frozen=True)
class ForestInsight:
    """Each part is worked out when first asked for.

    `trees` were grown on the `chosen` columns of `sites`, for `targets`: transformed values, or
    class indicators.
    """

    trees: Trees
    chosen: ChosenScales
    sites: Sites
    targets: np.ndarray
    settings: TreeSettings
    job: Job

    @classmethod
    def of(
        cls, predictor: ScaledPredictor, training: Training, settings: TreeSettings, job: Job
    ) -> ForestInsight:
        """Of a quantile forest, with or without kriged residuals, that was fitted to `training`."""
        inner = predictor.inner
        forest = inner.forest if isinstance(inner, KrigedForest) else inner
        return cls(forest.trees, predictor.chosen, training.sites, training.values, settings, job)

    @cached_property
    def importance(self) -> Importance:
        job = self.job.status("Measuring importance")
        sites = self.chosen.apply(self.sites)
        return permutation_importance(self.trees, sites, self.targets, self.settings.seed, job)

    @cached_property
    def applicability(self) -> Applicability:
        weights = self.importance.weights(self.sites.columns)
        return Applicability.of(self.sites, weights, self.settings.seed)

    def effects(self, job: Job) -> tuple[Effect, ...]:
        """Of the leading covariates, in the order of their importance."""
        sites = self.chosen.apply(self.sites)
        ranked = zip(self.importance.covariates, self.importance.losses)
        helpful = [one for one, loss in ranked if loss > 0 and one.kind != "position"]
        leading = helpful[:_LEADING_COVARIATES]
        return tuple(job.map(lambda one: local_effect(self.trees.mean, sites, one), leading))

    def terrain(self, dem_name: str, job: Job) -> TerrainGain:
        sites = self.chosen.apply(self.sites)
        terrain = [
            at
            for at, column in enumerate(sites.columns)
            if column.source == dem_name and column.octave is not None
        ]
        job.status("Comparing terrain with position")
        return terrain_gain(sites, terrain, self.targets, self.settings, job)
