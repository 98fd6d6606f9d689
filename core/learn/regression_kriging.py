"""Regression kriging on many covariates: a ridge trend by generalised least squares.

With Q the precision of ordinary kriging, X the covariates and L the penalties,

    beta = (X' Q X + L)^-1 X' Q z

and the residuals z - X beta are kriged. Q v is v less its leave-one-out kriging, over that
kriging's variance (Dubrule 1983), so no matrix of the samples' size is needed here.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..geostat.kriging import Kriging, KrigingPredictor
from ..jobs.job import Job
from ..prediction.distributions import Normal
from ..prediction.predictor import Sites, Training
from .encoding import Encoding

_PENALTIES = 10.0 ** np.arange(-1, 7, 0.5)  # Times 1 / the variance of the values.
_TERRAIN_REACH = 3.0  # Standard deviations: a few extreme curvatures must not steer a line.
_REFIT_SHARE = 0.8
_MOST_FREEDOM = 0.2  # Effective parameters for each sample.


@dataclass(frozen=True)
class TrendColumns:
    """Encoded covariates, held within the samples' range so that the trend cannot run away."""

    encoding: Encoding
    is_scaled: np.ndarray  # Whether each encoded column is one of a pyramid's many.
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, sites: Sites) -> TrendColumns:
        encoding = Encoding.of(sites)
        is_scaled = np.array([sites.columns[at].octave is not None for at in encoding.origins])
        encoded, reach = encoding.apply(sites.features), np.where(is_scaled, _TERRAIN_REACH, np.inf)
        lowest, highest = encoded.min(axis=0), encoded.max(axis=0)
        return cls(encoding, is_scaled, np.maximum(lowest, -reach), np.minimum(highest, reach))

    def at(self, sites: Sites) -> np.ndarray:
        return np.clip(self.encoding.apply(sites.features), self.lowest, self.highest)


@dataclass(frozen=True)
class RegressionKriging:
    design: TrendColumns
    coefficients: np.ndarray
    residuals: KrigingPredictor
    left_out: Normal  # Each place of the samples, from a trend and a kriging without it.

    @classmethod
    def after(cls, ordinary: KrigingPredictor, job: Job) -> RegressionKriging:
        """From ordinary kriging of the same samples, whose variogram is the first guess."""
        first, refitting, second = job.split(1, 3, 1)
        training = ordinary.training
        design = TrendColumns.of(training.sites)
        fitted, share_left = cls._with(ordinary, training, design, first)
        if share_left > _REFIT_SHARE:
            return fitted
        # The trend explains so much that the residuals need a variogram of their own.
        again = Kriging().fit(fitted.residuals.training, refitting)
        return cls._with(again, training, design, second)[0]

    def predict(self, sites: Sites, *, spread: bool = True) -> Normal:
        kriged = self.residuals.predict(sites, spread=spread)
        # Not a matrix product, whose rounding would depend on the other sites in the tile.
        trend = np.sum(self.design.at(sites) * self.coefficients, axis=1)
        return Normal(trend + kriged.mean, kriged.sd)

    @classmethod
    def _with(
        cls, kriging: KrigingPredictor, training: Training, design: TrendColumns, job: Job
    ) -> tuple[RegressionKriging, float]:
        """The fit, and its leave-one-out squared error as a share of that without a trend."""
        values, covariates = training.values, design.at(training.sites)
        both = np.column_stack([covariates, values - values.mean()])
        found = kriging.interpolator(both).neighbourhood.leave_one_out(job)
        variance = found.covariance[:, 0, 0]
        weighted = (both - found.mean[:, 0]) / variance[:, None]
        products = both.T @ weighted
        inverse = _ridge_inverse((products + products.T) / 2, design.is_scaled, values)
        coefficients = inverse @ products[:-1, -1]
        # Leaving a sample out of the trend too lowers its precision by its leverage.
        leverage = variance * np.sum((weighted[:, :-1] @ inverse) * weighted[:, :-1], axis=1)
        errors = weighted[:, -1] - weighted[:, :-1] @ coefficients
        errors *= variance / np.maximum(1 - leverage, 0.05)
        residuals = training.with_values(values - covariates @ coefficients)
        kriged = kriging.method.fit(residuals, job)
        fit = cls(design, coefficients, kriged, Normal(values - errors, np.sqrt(variance)))
        return fit, float(np.sum(errors**2) / (np.sum((weighted[:, -1] * variance) ** 2) or 1))


def _ridge_inverse(products: np.ndarray, is_scaled: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(X' Q X + L)^-1 from [X z]' Q [X z], with the penalties of highest marginal likelihood.

    The pyramid's columns have one penalty and the user's own covariates another, or a few strong
    covariates would be shrunk with dozens of weak ones.
    """
    normal, right, total = products[:-1, :-1], products[:-1, -1], products[-1, -1]
    choices = _PENALTIES / (values.var() or 1.0)

    def deviance(penalties: np.ndarray) -> float:
        matrix = normal + np.diag(penalties)
        sign, log_size = np.linalg.slogdet(matrix)
        inverse = np.linalg.inv(matrix)
        if np.sum(inverse * normal) > _MOST_FREEDOM * len(values):
            return np.inf  # It would pass through the samples, whose errors then say nothing.
        left = total - right @ inverse @ right
        if sign <= 0 or left <= 0:  # Local kriging gives Q only nearly.
            return np.inf
        return (len(values) - 1) * np.log(left) + log_size - np.log(penalties).sum()

    best = np.full(len(right), choices[-1])
    groups = [group for group in (~is_scaled, is_scaled) if group.any()]
    for group in itertools.chain(groups, groups[:-1]):
        best = min((np.where(group, choice, best) for choice in choices[::-1]), key=deviance)
    return np.linalg.inv(normal + np.diag(best))
