"""From samples to a variogram: choose the model and the anisotropy, and fit what is not given."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..errors import ScorpanError
from ..jobs.job import Job
from ..jobs.workers import limit_blas
from ..prediction.predictor import Training
from .distances import diagonal
from .drift import Drift
from .least_squares import fit_least_squares, squared_error
from .likelihood import Likelihood
from .models import Variogram
from .reml import Optimum, RemlSearch
from .residuals import Residuals, distinct
from .spec import Axes, VariogramSpec

_LIKELY_MODELS = (("exponential", 0.5), ("spherical", 0.5), ("matern", 1.5))
_LIKELY_KAPPAS = (0.25, 0.5, 1.0, 1.5, 2.5, 5.0)
_SQUARES_KAPPAS = (0.05, *(tenths / 10 for tenths in range(2, 21)), 5.0, 10.0)  # As automap's.
_SQUARES_MODELS = (*_LIKELY_MODELS[:2], *(("stein", kappa) for kappa in _SQUARES_KAPPAS))
# The deviance that a choice must gain. Two more numbers gain 6 by chance one time in 20, and the
# exponential model loses least when it is the wrong one.
_FOR_STRUCTURE, _FOR_ANOTHER_MODEL, _FOR_ANISOTROPY = 6.0, 4.0, 6.0
_NO_NUGGET = 1e-4  # As a share of the sill.


@dataclass(frozen=True)
class Fit:
    """`how` is one of FITS, or "given"."""

    variogram: Variogram
    how: str

    def describe(self) -> str:
        return {
            "automatic": "fitted by restricted maximum likelihood with weak priors",
            "reml": "fitted by restricted maximum likelihood",
            "wls": "fitted by weighted least squares",
            "given": "as given",
        }[self.how]


def fit_variogram(
    training: Training, spec: VariogramSpec | Variogram, job: Job, drift: Drift | None = None
) -> Fit:
    """Of the residuals from `drift`. A whole variogram is kept, unless it needs a nugget."""
    residuals = Residuals.of(distinct(training)[0], drift or Drift(), job)
    with limit_blas(1):
        if isinstance(spec, Variogram):
            fit = Fit(spec, "given")
        elif spec.complete is not None:
            fit = Fit(spec.complete, "given")
        elif spec.fit == "wls":
            fit = Fit(_by_least_squares(residuals, spec, job), "wls")
        else:
            fit = Fit(_Problem(residuals, job).fit(spec), spec.fit)
            if spec.nugget is None:
                return fit
        return replace(fit, variogram=_with_nugget(fit.variogram, residuals, job))


def _by_least_squares(residuals: Residuals, spec: VariogramSpec, job: Job) -> Variogram:
    pairing, fitting = job.split(3, 1)
    found = residuals.variograms(spec.lags, pairing, 0 if spec.axes.is_isotropic else 8)
    empirical = found[1:] or found
    candidates = spec.candidates(_SQUARES_MODELS, _SQUARES_KAPPAS)
    fits = fitting.map(lambda candidate: fit_least_squares(candidate, empirical), candidates)
    return min(fits, key=lambda variogram: squared_error(variogram, empirical))


def _with_nugget(variogram: Variogram, residuals: Residuals, job: Job) -> Variogram:
    """A smooth model without a nugget swings far beyond noisy data, to pass through them all."""
    if not variogram.is_smooth or variogram.nugget >= _NO_NUGGET * variogram.sill:
        return variogram
    problem = _Problem(residuals, job)
    likely = problem.fit(VariogramSpec(fit="reml", **{**variogram.to_dict(), "nugget": None}))
    gain = problem.deviance(variogram) - problem.deviance(likely)
    is_needed = variogram.model == "gaussian" or gain > 2 * len(residuals.training)
    if not is_needed or likely.nugget <= 1.01 * variogram.nugget:
        return variogram
    job.warn(
        f"The {variogram.model} model is unstable with a nugget of {variogram.nugget:.3g}, so the "
        f"nugget was raised to a floor of {likely.nugget:.3g}, the most likely value."
    )
    return likely


class _Problem:
    """The likelihood in units where the samples' diagonal and the residuals' variance are 1."""

    def __init__(self, residuals: Residuals, job: Job) -> None:
        training, values = residuals.training, residuals.values
        xy = training.sites.xy
        if len(xy) < 2:
            raise ScorpanError("A variogram needs samples at several locations, but all share one.")
        # A drift can explain the values wholly, as can a constant for a fold's few samples.
        least = float(1e-9 * np.abs(training.values).max()) ** 2 or 1e-30
        self._length, self._variance = diagonal(xy), max(float(np.mean(values**2)), least)
        self._is_exact = self._variance == least
        grouping, self._job = job.split(1, 5)
        grouping.advance(1)
        # Rounding sends the search down the same path in any units and at any origin.
        plane = np.round((xy - xy.min(axis=0)) / self._length, 9)
        values = np.round(values / math.sqrt(self._variance), 9)
        drift = np.round(residuals.terms.at(training.sites), 9)
        errors = residuals.error_variance / self._variance
        self._likelihood = Likelihood(plane, values, drift, errors)
        nearest = cKDTree(plane).query(plane[:: -(-len(xy) // 2000)], [2])[0]
        self._spacing = float(np.clip(np.median(nearest), 1e-6, 0.2))

    def fit(self, spec: VariogramSpec) -> Variogram:
        def rank(optimum: Optimum) -> float:
            is_other = spec.model == "automatic" and optimum.variogram.model != "exponential"
            return optimum.deviance + _FOR_ANOTHER_MODEL * is_other

        def turn(optimum: Optimum) -> Optimum:
            one = replace(spec, model=optimum.variogram.model, kappa=optimum.variogram.kappa)
            return self._search(one, Axes(None, None)).run(optimum.numbers)

        candidates = spec.candidates(_LIKELY_MODELS, _LIKELY_KAPPAS)
        plain, turning = self._job.split(3, 2 * spec.tries_anisotropy)
        optima = list(plain.map(lambda one: self._search(one, spec.axes).run(), candidates))
        best, *_ = optima = sorted(optima, key=rank)
        lowest = min(optimum.deviance for optimum in optima)
        if spec.tries_anisotropy:
            turned = min(turning.map(turn, optima[:2]), key=rank)
            if rank(best) - rank(turned) > _FOR_ANISOTROPY:
                best, lowest = turned, min(lowest, turned.deviance + _FOR_ANISOTROPY)
        if spec.nugget is None and spec.psill is None:
            flat = self._flat(candidates[0])
            if self._is_exact or flat.deviance - lowest < _FOR_STRUCTURE:
                best = flat
        return self._restored(best.variogram, spec)

    def deviance(self, variogram: Variogram) -> float:
        scaled = replace(variogram, range=variogram.range / self._length)
        return self._likelihood.at(scaled.times(1 / self._variance)).deviance()

    def _flat(self, candidate: VariogramSpec) -> Optimum:
        spec = replace(candidate, psill=0.0, range=candidate.range or self._spacing * self._length)
        return self._search(spec, Axes(0.0, 1.0)).run()

    def _search(self, spec: VariogramSpec, axes: Axes) -> RemlSearch:
        nugget = None if spec.nugget is None else spec.nugget / self._variance
        psill = None if spec.psill is None else spec.psill / self._variance
        length = None if spec.range is None else spec.range / self._length
        if spec.model == "linear":
            psill, length = psill and psill * self._length / (spec.range or 1.0), 1.0
        scaled = replace(spec, nugget=nugget, psill=psill, range=length)
        return RemlSearch(self._likelihood, scaled, axes, self._spacing, self._job)

    def _restored(self, found: Variogram, spec: VariogramSpec) -> Variogram:
        found = replace(found.times(self._variance), range=found.range * self._length)
        if not found.has_sill:
            found = replace(found, psill=found.psill / self._length * (spec.range or 1), range=0.0)
        return spec.held(found)
