"""Fit one model by restricted maximum likelihood, in units where extent and variance are 1."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ..jobs.job import Job
from .likelihood import Evaluation, Likelihood, natural_parameters
from .models import Variogram
from .spec import Axes, VariogramSpec

_STEP = 1e-6
_LONGEST = 10.0  # The longest practical range, in diagonals.
# FIT=automatic adds weak priors to the deviance. Alone, the likelihood of a small sample often
# runs to no nugget, or to a sill and a range far beyond anything that the samples show.
_PRIOR_NUGGET = 0.5  # x -log(nugget / sill)
_PRIOR_RANGE = 1.0  # x practical range
_PRIOR_SILL = 10.0  # x log(sill)^2, for a sill above the variance
_PRIOR_RATIO = 4.0  # x log(ratio)^2


@dataclass(frozen=True)
class Optimum:
    variogram: Variogram
    deviance: float  # With the priors, if there are any.
    numbers: np.ndarray  # Of the range and the sills, to start another search from.


class RemlSearch:
    """The numbers that a spec leaves free, as a point that an optimiser moves.

    Where nugget and partial sill are both free, only their ratio is searched: the factor that
    they share follows from it.
    """

    def __init__(
        self, likelihood: Likelihood, spec: VariogramSpec, axes: Axes, spacing: float, job: Job
    ) -> None:
        self._likelihood, self._spec, self._axes, self._job = likelihood, spec, axes, job
        self._form = Variogram(spec.model, 1.0, 1.0, 1.0, spec.kappa or 0.5)
        self._rescales = spec.nugget is None and spec.psill is None and not likelihood.has_errors
        self._has_priors = spec.fit != "reml" and spec.psill != 0
        self._has_sill_prior = self._has_priors and spec.psill is None and self._form.has_sill
        self._reach = self._form.practical_range if self._form.has_sill else 1.0
        self._free: dict[str, tuple[tuple[float, float], list[float]]] = {}  # Ends and starts.
        if spec.range is None:
            # The spherical model's likelihood has several peaks along the range.
            starts = np.geomspace(3 * spacing, 1, 7 if spec.model == "spherical" else 3)
            ends = (spacing / 2 / self._reach, _LONGEST / self._reach)
            self._free["range"] = (ends, list(starts / self._reach))
        if spec.nugget is None:
            self._free["nugget"] = (
                (1e-7 * (spec.psill or 1), 1e3),
                [0.2 if spec.psill != 0 else 1],
            )
        if spec.psill is None and not self._rescales:
            self._free["psill"] = ((1e-6, 1e4), [0.8])

    def run(self, start: np.ndarray | None = None) -> Optimum:
        """From the best of a few starting points, or from the numbers of an earlier optimum."""
        grid = np.log(list(product(*(starts for _, starts in self._free.values()))))
        firsts = grid if start is None else start[None]
        points = [np.append(first, turn) for first in firsts for turn in self._axes.starts]
        point = min(points, key=lambda one: self._at(one)[0].deviance) if points[1:] else points[0]
        if len(point):
            bounds = [*(np.log(ends) for ends, _ in self._free.values()), *self._axes.bounds]
            options = {"ftol": 1e-8, "gtol": 1e-4, "maxiter": 40, "maxls": 8}
            point = minimize(
                self._slope, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options
            ).x
        return self._at(point)[0]

    def _at(self, point: np.ndarray) -> tuple[Optimum, Evaluation, float]:
        self._job.check()
        variogram = self._variogram(point)
        evaluation = self._likelihood.at(variogram)
        scale = self._best_scale(evaluation, variogram.sill) if self._rescales else 1.0
        scaled = variogram.times(scale)
        deviance = evaluation.deviance(scale) + self._prior(scaled)
        return Optimum(scaled, deviance, point[: len(self._free)]), evaluation, scale

    def _variogram(self, point: np.ndarray) -> Variogram:
        numbers: dict[str, Any] = {
            **self._spec.given,
            **dict(zip(self._free, np.exp(point).tolist())),
        }
        numbers["azimuth"], numbers["ratio"] = self._axes.at(point[len(self._free) :])
        if "range" in self._free:  # The search moves the geometric mean of the two ranges.
            numbers["range"] /= math.sqrt(numbers["ratio"])
        return replace(self._form, **numbers)

    def _best_scale(self, evaluation: Evaluation, sill: float) -> float:
        count = self._likelihood.count
        log_scale = math.log(evaluation.squares / count)
        if self._has_sill_prior and log_scale + math.log(sill) > 0:
            for _ in range(20):  # Newton's method.
                fit = evaluation.squares * math.exp(-log_scale)
                slope = count - fit + 2 * _PRIOR_SILL * (log_scale + math.log(sill))
                log_scale -= slope / (fit + 2 * _PRIOR_SILL)
        return math.exp(log_scale)

    def _prior(self, variogram: Variogram) -> float:
        if not self._has_priors:
            return 0.0
        prior = 0.0
        if "nugget" in self._free:
            prior -= _PRIOR_NUGGET * math.log(variogram.nugget / variogram.sill)
        if "range" in self._free:
            prior += _PRIOR_RANGE * variogram.range * math.sqrt(variogram.ratio) * self._reach
        if self._has_sill_prior:
            prior += _PRIOR_SILL * max(math.log(variogram.sill), 0) ** 2
        if self._axes.ratio is None:
            prior += _PRIOR_RATIO * math.log(variogram.ratio) ** 2
        return prior

    def _slope(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Scaled so that the optimiser's first step, which is the gradient, has a sensible size."""
        found, evaluation, scale = self._at(point)
        gradient = evaluation.gradient(scale)

        def tangent(at: np.ndarray) -> float:
            moved = self._variogram(at)
            return gradient @ natural_parameters(moved) + self._prior(moved.times(scale))

        steps = _STEP * np.eye(len(point))
        slopes = np.array([tangent(point + step) - tangent(point - step) for step in steps])
        unit = self._likelihood.count / 5
        return found.deviance / unit, slopes / (2 * _STEP * unit)
