"""The relevant range of scales, read from spherical variograms (Behrens et al. 2019)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from ..prediction.predictor import Sites, Training
from .distances import diagonal
from .drift import Drift
from .empirical import EmpiricalVariogram, Lags
from .least_squares import FEWEST_LAGS, fit_least_squares
from .models import Variogram
from .residuals import Residuals, distinct
from .spec import VariogramSpec

MOST_SAMPLES = 6000
_FEWEST_PAIRS = 75


@dataclass(frozen=True)
class ScaleFit:
    """The spherical fit of one direction, or of all. `failure` says why it does not count."""

    empirical: EmpiricalVariogram
    variogram: Variogram | None
    failure: str = ""

    @property
    def limits(self) -> tuple[float, float] | None:
        """nugget / sill x range / 2, and range / 2: a lag is a radius, a cell size a diameter."""
        if self.variogram is None or self.failure:
            return None
        largest = self.variogram.range / 2
        return largest * self.variogram.nugget / self.variogram.sill, largest


@dataclass(frozen=True)
class ScaleRange:
    """Cell sizes in metres. The limits are None where no fit reaches a sill."""

    isotropic: ScaleFit
    directions: tuple[ScaleFit, ...]

    @property
    def min_scale(self) -> float | None:
        return min((low for low, _ in self._limits), default=None)

    @property
    def max_scale(self) -> float | None:
        return max((high for _, high in self._limits), default=None)

    @property
    def _limits(self) -> list[tuple[float, float]]:
        found = [fit.limits for fit in self.directions if fit.limits]
        return found or ([self.isotropic.limits] if self.isotropic.limits else [])


def scale_range(
    xy: np.ndarray,
    values: np.ndarray,
    job: Job,
    trend: str = "linear",
    cutoff_fraction: float = 0.85,
) -> ScaleRange:
    """The widest limits of the eight directions whose fits count; failing those, the isotropic."""
    if not 0 < cutoff_fraction <= 1:
        raise ScorpanError("CUTOFF_FRACTION must be more than 0 and at most 1, such as 0.85.")
    training = distinct(Training(Sites.at(xy), values))[0]
    residuals = Residuals.of(training, Drift(trend), job)
    lags = Lags(cutoff_fraction * diagonal(xy))
    whole, *directions = map(_fit, residuals.variograms(lags, job, 8, most=MOST_SAMPLES))
    return ScaleRange(whole, tuple(directions))


def _fit(empirical: EmpiricalVariogram) -> ScaleFit:
    distances = empirical.distance[empirical.distance > 0]
    is_sparse = len(distances) <= FEWEST_LAGS or empirical.pairs.sum() < _FEWEST_PAIRS
    if is_sparse or not empirical.semivariance.any():
        return ScaleFit(empirical, None, "too few pairs that differ")
    variogram = fit_least_squares(VariogramSpec("spherical"), [empirical])
    if variogram.range > empirical.edges[-1]:
        return ScaleFit(empirical, variogram, "no sill within the cutoff")
    # With fewer than two lags on the rise, any nugget has a range that fits as well.
    if variogram.psill == 0 or variogram.range <= distances[1]:
        return ScaleFit(empirical, variogram, "level from the first lags")
    return ScaleFit(empirical, variogram)
