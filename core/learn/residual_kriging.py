"""A forest, plus the kriging of its out-of-bag residuals."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..geostat.fitting import fit_variogram
from ..geostat.kriging import Kriging
from ..geostat.models import Variogram
from ..geostat.spec import VariogramSpec
from ..jobs.job import Job
from ..prediction.distributions import Distribution, Normal
from ..prediction.folds import leave_one_out
from ..prediction.predictor import Predictor, Sites, Training
from .forest import Forest, ForestMethod
from .quantiles import ForestQuantiles


@dataclass(frozen=True)
class KrigedForestMethod:
    """In-sample residuals would be far too small, since trees all but reproduce their samples."""

    forest: ForestMethod = field(default_factory=ForestMethod)

    def fit(self, training: Training, job: Job) -> Forest | KrigedForest:
        """The plain forest, where its residuals have no spatial structure."""
        growing, fitting, solving, validating = job.split(6, 2, 1, 1)
        forest = self.forest.fit(training, growing)
        residuals = Training(Sites.at(training.sites.xy), training.values - forest.out_of_bag.mean)
        variogram = fit_variogram(residuals, VariogramSpec(), fitting.quiet()).variogram
        if not variogram.psill:
            job.info("The forest's residuals have no spatial structure, so kriging adds nothing.")
            return forest
        job.info(f"The out-of-bag residuals are kriged with {variogram.describe()}.")
        # As measurement error, the nugget is smoothed out. The forest has already moved towards
        # a sample at its own place, so its whole residual would count twice there.
        noisy = replace(residuals, error_variance=np.full(len(training), variogram.nugget))
        kriging = Kriging(replace(variogram, nugget=0.0)).fit(noisy, solving.quiet())
        held_out = kriging.held_out(leave_one_out(training.sites.xy), validating.quiet())
        moved = _moved(forest.out_of_bag, held_out.mean, held_out.sd**2 / variogram.sill)
        calibrated = ForestQuantiles.calibrated(moved.centre, moved.knots, training.values)
        return KrigedForest(forest, kriging, variogram, calibrated)


@dataclass(frozen=True)
class KrigedForest:
    forest: Forest
    kriging: Predictor
    variogram: Variogram  # Of the residuals.
    out_of_bag: ForestQuantiles  # With each sample's own residual left out of the kriging.

    @property
    def held_out_errors(self) -> np.ndarray:
        return self.out_of_bag.errors_of(self.forest.observed)

    def predict(self, sites: Sites, *, spread: bool = True) -> Distribution:
        kriged = self.kriging.predict(Sites.at(sites.xy), spread=spread)
        if not spread:
            return Normal.mean_only(self.forest.predict(sites, spread=False).mean + kriged.mean)
        # A held-out sample's variance has its measurement error in it, so this must have too.
        unexplained = (kriged.sd**2 + self.variogram.nugget) / self.variogram.sill
        moved = _moved(self.forest.quantiles(sites), kriged.mean, unexplained)
        return replace(self.out_of_bag, centre=moved.centre, knots=moved.knots)


def _moved(forest: ForestQuantiles, shift: np.ndarray, unexplained: np.ndarray) -> ForestQuantiles:
    """Shifted by the kriged residual, and narrowed by as much as kriging explains there."""
    centre = forest.centre + shift
    knots = centre + (forest.knots - forest.centre) * np.sqrt(np.maximum(unexplained, 1e-6))
    return replace(forest, centre=centre, knots=knots)
