"""Fit one model by restricted maximum likelihood, in units where extent and variance are 1."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import minimize

from ..jobs.job import Job
from .likelihood import Likelihood, natural_parameters
from .models import Variogram
from .spec import Axes, VariogramSpec

_STEP = 1e-6
_LONGEST = 10.0  # The longest practical range, in diagonals.
P = dict(nug=0.0, ani=0.0, rng=0.0)


@dataclass(frozen=True)
class Optimum:
    variogram: Variogram
    deviance: float  # With the penalty, if there is one.
    numbers: np.ndarray  # Of the range and the sills, to start another search from.


class Search:
    """The numbers that a spec leaves free, as a point that an optimiser moves."""

    def __init__(
        self, likelihood: Likelihood, spec: VariogramSpec, axes: Axes, spacing: float, job: Job
    ) -> None:
        self._likelihood, self._spec, self._axes, self._job = likelihood, spec, axes, job
        self._form = Variogram(spec.model, 1.0, 1.0, 1.0, spec.kappa or 0.5)
        self._rescale = spec.nugget is None and spec.psill is None and not likelihood.has_errors
        self._reach = self._form.practical_range if self._form.has_sill else 1.0
        self._free: dict[str, tuple[tuple[float, float], list[float]]] = {}
        if spec.range is None:
            starts = np.geomspace(3 * spacing, 1, 7 if spec.model == "spherical" else 3)
            ends = (spacing / 2 / self._reach, _LONGEST / self._reach)
            self._free["range"] = (ends, list(starts / self._reach))
        if spec.nugget is None:
            self._free["nugget"] = ((1e-7, 1e3), [0.2])
        if spec.psill is None and not self._rescale:
            self._free["psill"] = ((1e-6, 1e4), [0.8])

    def run(self, start: np.ndarray | None = None) -> Optimum:
        """From the best of a few starting points, or from the numbers of an earlier optimum."""
        grid = product(*(np.log(starts) for _, starts in self._free.values()))
        points = [
            np.array([*numbers, *turn])
            for numbers, turn in product(grid if start is None else [start], self._axes.starts)
        ]
        point = min(points, key=self._value) if len(points) > 1 else points[0]
        if len(point):
            bounds = [*(np.log(ends) for ends, _ in self._free.values()), *self._axes.bounds]
            options = {"ftol": 1e-8, "gtol": 1e-4, "maxiter": 40, "maxls": 8}
            point = minimize(
                self._slope, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options
            ).x
        variogram = self._variogram(point)
        found = self._likelihood.deviance(variogram, rescale=self._rescale, gradient=False)
        deviance = found.value + self._penalty(variogram)
        sills = {"nugget": variogram.nugget * found.scale, "psill": variogram.psill * found.scale}
        return Optimum(replace(variogram, **sills), deviance, point[: len(self._free)])

    def _variogram(self, point: np.ndarray) -> Variogram:
        azimuth, ratio = self._axes.at(point[len(self._free) :])
        numbers = {**self._spec.given, **dict(zip(self._free, np.exp(point).tolist()))}
        if "range" in self._free:  # The search moves the geometric mean of the two ranges.
            numbers["range"] /= math.sqrt(ratio)
        return replace(self._form, **{**numbers, "azimuth": azimuth, "ratio": ratio})

    def _penalty(self, variogram: Variogram) -> float:
        if self._spec.fit == "reml":
            return 0.0
        penalty = P["ani"] * math.log(variogram.ratio) ** 2 * (self._axes.ratio is None)
        if "nugget" in self._free:
            penalty -= P["nug"] * math.log(variogram.nugget / variogram.sill)
        if "range" in self._free:
            penalty += P["rng"] * variogram.range * math.sqrt(variogram.ratio) * self._reach
        return penalty

    def _value(self, point: np.ndarray) -> float:
        self._job.check()
        variogram = self._variogram(point)
        found = self._likelihood.deviance(variogram, rescale=self._rescale, gradient=False)
        return found.value + self._penalty(variogram)

    def _slope(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Scaled so that the optimiser's first step, which is the gradient, has a sensible size."""
        self._job.check()
        variogram = self._variogram(point)
        found = self._likelihood.deviance(variogram, rescale=self._rescale)

        def tangent(at: np.ndarray) -> float:
            moved = self._variogram(at)
            return found.gradient @ natural_parameters(moved) + self._penalty(moved)

        here = tangent(point)
        slopes = np.array([tangent(point + step) - here for step in _STEP * np.eye(len(point))])
        unit = self._likelihood.count / 5
        return (found.value + self._penalty(variogram)) / unit, slopes / _STEP / unit
