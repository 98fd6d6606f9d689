"""From samples to a variogram: choose the model and the anisotropy, and fit what is not given."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..data.samples import place_numbers
from ..errors import ScorpanError
from ..jobs.job import Job
from ..prediction.predictor import Training
from .drift import Drift, Terms
from .empirical import diagonal, directional_variograms
from .least_squares import fit_least_squares, squared_error
from .likelihood import Likelihood, likelihood_groups
from .models import Variogram
from .reml import Optimum, Search
from .spec import Axes, VariogramSpec
from .subsets import scattered_part

MOST_FOR_PAIRS = 30_000
_LIKELY_MODELS = (("exponential", 0.5), ("spherical", 0.5), ("matern", 1.5))
_LIKELY_KAPPAS = (0.25, 0.5, 1.0, 1.5, 2.5, 5.0)
_SQUARES_KAPPAS = (0.05, *(tenths / 10 for tenths in range(2, 21)), 5.0, 10.0)  # As automap's.
_SQUARES_MODELS = (*_LIKELY_MODELS[:2], *(("stein", kappa) for kappa in _SQUARES_KAPPAS))
_STRUCTURE_EVIDENCE = 6.0  # The deviance that two more numbers gain by chance one time in 20.
_NO_NUGGET = 1e-4  # As a share of the sill.
Q = dict(ani=None, sph=0.0)


@dataclass(frozen=True)
class Fit:
    """`how` is "reml", "wls" or "given"."""

    variogram: Variogram
    how: str


def distinct(training: Training) -> tuple[Training, np.ndarray]:
    """One sample for each place, ordered by x and y, and the place of each sample given."""
    places = place_numbers(training.sites.xy)
    counts, errors = np.bincount(places), training.error_variance
    sites = training.sites.take(np.unique(places, return_index=True)[1])
    errors = None if errors is None else np.bincount(places, errors) / counts**2
    return Training(sites, np.bincount(places, training.values) / counts, errors), places


def fit_variogram(
    training: Training, spec: VariogramSpec | Variogram, job: Job, drift: Drift | None = None
) -> Fit:
    """Of the residuals from `drift`. A whole variogram is kept, unless it needs a nugget."""
    training = distinct(training)[0]
    terms = (drift or Drift()).terms(training, job)
    given = spec if isinstance(spec, Variogram) else spec.complete
    if given is not None:
        fit = Fit(given, "given")
    elif not isinstance(spec, Variogram) and spec.fit == "wls":
        fit = Fit(_by_least_squares(training, terms, spec, job), "wls")
    elif not isinstance(spec, Variogram):
        fit = Fit(_Problem(training, terms, job).fit(spec), "reml")
    variogram = fit.variogram
    if variogram.is_smooth and variogram.nugget < _NO_NUGGET * variogram.sill:
        variogram = _with_nugget(variogram, _Problem(training, terms, job), job)
    return replace(fit, variogram=variogram)


def _by_least_squares(training: Training, terms: Terms, spec: VariogramSpec, job: Job) -> Variogram:
    xy, errors = training.sites.xy, training.error_variance
    part = scattered_part(xy, MOST_FOR_PAIRS)
    lags = replace(spec.lags, cutoff=float(spec.lags.edges(xy)[-1]))
    directions = 0 if spec.axes.is_isotropic else 8
    pairing, fitting = job.split(3, 1)
    found = directional_variograms(
        xy[part], terms.residuals(training)[part], pairing, lags, directions
    )
    noise = 0.0 if errors is None else errors.mean()
    empirical = [
        replace(one, semivariance=np.maximum(one.semivariance - noise, 0))
        for one in found[1:] or found
    ]
    candidates = spec.candidates(_SQUARES_MODELS, _SQUARES_KAPPAS)
    fits = fitting.map(lambda candidate: fit_least_squares(candidate, empirical), candidates)
    return min(fits, key=lambda variogram: squared_error(variogram, empirical))


def _with_nugget(variogram: Variogram, problem: _Problem, job: Job) -> Variogram:
    """A smooth model without a nugget swings far beyond noisy data, to pass through them all."""
    held = {**variogram.to_dict(), "nugget": None}
    likely = problem.fit(VariogramSpec(fit="reml", **held))
    if variogram.model != "gaussian" and problem.gain(variogram, likely) < problem.count / 2:
        return variogram
    if likely.nugget <= variogram.nugget * 1.01:
        return variogram
    job.warn(
        f"The {variogram.model} model is unstable with a nugget of {variogram.nugget:.3g}, so the "
        f"nugget was raised to a floor of {likely.nugget:.3g}, the most likely value."
    )
    return likely


class _Problem:
    """The likelihood in units where the samples' diagonal and the residuals' variance are 1."""

    def __init__(self, training: Training, terms: Terms, job: Job) -> None:
        xy, residuals, errors = (
            training.sites.xy,
            terms.residuals(training),
            training.error_variance,
        )
        if len(xy) < 2:
            raise ScorpanError("A variogram needs samples at several locations, but all share one.")
        # A drift can explain the values wholly, as can a constant for a fold's few samples.
        least = (1e-9 * np.abs(training.values).max()) ** 2 or 1e-30
        self._length, self._variance = diagonal(xy), max(float(np.mean(residuals**2)), least)
        self._is_exact, self._job = self._variance == least, job
        # Rounding sends the search down the same path in any units and at any origin.
        plane = np.round((xy - xy.min(axis=0)) / self._length, 9)
        values = np.round(residuals / math.sqrt(self._variance), 9)
        errors = np.zeros(len(xy)) if errors is None else errors / self._variance
        drift = np.round(terms.at(training.sites), 9)
        self._likelihood = Likelihood(plane, values, drift, errors, likelihood_groups(xy))
        nearest = cKDTree(plane).query(plane[:: -(-len(xy) // 2000)], [2])[0]
        self._spacing = float(np.clip(np.median(nearest), 1e-6, 0.2))
        self.count = self._likelihood.count

    def fit(self, spec: VariogramSpec) -> Variogram:
        candidates = spec.candidates(_LIKELY_MODELS, _LIKELY_KAPPAS)
        plain, turned = self._job.split(1, 1)
        optima = list(plain.map(lambda one: self._search(one, spec.axes).run(), candidates))
        best = min(
            optima,
            key=lambda optimum: (
                optimum.deviance + Q["sph"] * (optimum.variogram.model == "spherical")
            ),
        )
        if spec.nugget is None and spec.psill is None:
            flat = self._flat(candidates[0])
            if self._is_exact or flat.deviance - best.deviance < _STRUCTURE_EVIDENCE:
                return self._restored(flat.variogram, spec)
        if (spec.model, spec.anisotropy, spec.ratio, spec.azimuth) == (
            *["automatic"] * 2,
            None,
            None,
        ):

            def turn(index: int) -> Optimum:
                return self._search(candidates[index], Axes(None, None)).run(optima[index].numbers)

            other = min(
                turned.map(turn, range(len(optima))),
                key=lambda optimum: (
                    optimum.deviance + Q["sph"] * (optimum.variogram.model == "spherical")
                ),
            )
            if best.deviance - other.deviance > (
                2 * math.log(self.count) if Q["ani"] is None else Q["ani"]
            ):
                best = other
        return self._restored(best.variogram, spec)

    def gain(self, worse: Variogram, better: Variogram) -> float:
        """How much lower the deviance of `better` is."""
        deviances = []
        for variogram in (worse, better):
            psill, nugget = variogram.psill / self._variance, variogram.nugget / self._variance
            scaled = replace(
                variogram,
                psill=psill,
                nugget=max(nugget, 1e-10 * psill),
                range=variogram.range / self._length,
            )
            deviances.append(self._likelihood.deviance(scaled, rescale=False, gradient=False).value)
        return deviances[0] - deviances[1]

    def _flat(self, candidate: VariogramSpec) -> Optimum:
        spec = replace(candidate, psill=0.0, range=candidate.range or self._spacing * self._length)
        if self._is_exact:
            return Optimum(Variogram(spec.model, 1.0, 0.0, self._spacing), 0.0, np.zeros(0))
        return self._search(spec, Axes(0.0, 1.0)).run()

    def _search(self, spec: VariogramSpec, axes: Axes) -> Search:
        nugget = None if spec.nugget is None else spec.nugget / self._variance
        psill = None if spec.psill is None else spec.psill / self._variance
        length = None if spec.range is None else spec.range / self._length
        if spec.model == "linear":
            psill, length = psill and psill * self._length / (spec.range or 1.0), 1.0
        if nugget == 0:
            nugget = 1e-10 * (psill or 1.0)
        scaled = replace(spec, nugget=nugget, psill=psill, range=length)
        return Search(self._likelihood, scaled, axes, self._spacing, self._job)

    def _restored(self, found: Variogram, spec: VariogramSpec) -> Variogram:
        psill, length = found.psill * self._variance, found.range * self._length
        if not found.has_sill:
            psill, length = psill / self._length * (spec.range or 1.0), 0.0
        return spec.held(
            replace(found, nugget=found.nugget * self._variance, psill=psill, range=length)
        )
