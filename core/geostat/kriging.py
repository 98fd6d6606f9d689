"""Kriging as a method: ordinary, simple, universal and with external drift."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from ..jobs.workers import limit_blas
from ..limits import Limit
from ..prediction.distributions import Normal
from ..prediction.predictor import Sites, Training
from .covariance import Block, Covariance
from .drift import Drift, Terms
from .fitting import Fit, fit_variogram
from .models import Variogram
from .nearest import Nearest
from .patches import Patches
from .residuals import Residuals, distinct
from .search import Search
from .solver import Estimate, Neighbourhood, Observations, System
from .spec import VariogramSpec

GLOBAL_SAMPLES = Limit(
    "samples", 6000, "Leave MAX_NEIGHBOURS empty: blended patches come very near to it."
)


@dataclass(frozen=True)
class Kriging:
    """`Kriging()` is ordinary kriging with an automatic variogram and neighbourhood.

    >>> xy = np.array([[1, 5], [3, 4], [1, 3], [4, 5], [5, 1]])
    >>> training = Training(Sites.at(xy), np.array([100.0, 105, 105, 100, 115]))
    >>> kriging = Kriging(Variogram("linear", 0, 13.5, 0)).fit(training, Job())
    >>> kriging.predict(Sites.at(np.array([2, 4]))).mean.round(3)
    array([103.622])
    """

    variogram: VariogramSpec | Variogram = field(default_factory=VariogramSpec)
    drift: Drift = field(default_factory=Drift)
    search: Search = field(default_factory=Search)

    def fit(self, training: Training, job: Job) -> KrigingPredictor:
        """Replicates at one place are merged to their mean."""
        fitting, solving = job.split(4, 1)
        merged, places = distinct(training)
        fit = fit_variogram(merged, self.variogram, fitting, self.drift)
        variogram = fit.variogram
        if not variogram.has_sill and self.drift.known_mean is not None:
            raise ScorpanError(
                "A known mean needs a variogram with a sill, which the linear model has not. "
                "Choose another MODEL, or leave KNOWN_MEAN empty."
            )
        terms = self.drift.terms(merged, job)
        covariance = Covariance.around(variogram, merged.sites.xy)
        errors = Residuals(merged, terms).error_variance
        xy, values = merged.sites.xy, (merged.values - terms.level)[:, None]
        data = Observations(xy, covariance.plane(xy), terms.at(merged.sites), values, errors)
        solver = Solver.of(covariance, terms, data, self.search, solving)
        return KrigingPredictor(replace(self, variogram=variogram), fit, merged, places, solver)

    def to_dict(self) -> dict[str, Any]:
        """Of a predictor's `method`, whose variogram is fixed."""
        return asdict(self)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Kriging:
        drift, search = Drift(**content["drift"]), Search(**content["search"])
        return cls(Variogram.from_dict(content["variogram"]), drift, search)


@dataclass(frozen=True)
class Solver:
    """Samples in the neighbourhood that suits them. Values are relative to `terms.level`."""

    covariance: Covariance
    terms: Terms
    data: Observations
    search: Search
    neighbourhood: Neighbourhood

    @classmethod
    def of(
        cls, covariance: Covariance, terms: Terms, data: Observations, search: Search, job: Job
    ) -> Solver:
        neighbourhood: Neighbourhood
        kind = search.kind(len(data))
        if kind == "nearest":
            neighbourhood = Nearest(covariance, data, search)
        elif kind == "global":
            GLOBAL_SAMPLES.check(len(data), "A global neighbourhood")
            with limit_blas(1):
                neighbourhood = System(covariance, data, job=job)
        else:
            neighbourhood = Patches(covariance, data, job)
        return cls(covariance, terms, data, search, neighbourhood)

    def over(self, block: Block, job: Job) -> Solver:
        """The same samples, for blocks around the targets."""
        return Solver.of(
            replace(self.covariance, block=block), self.terms, self.data, self.search, job
        )

    def estimate(self, sites: Sites, *, spread: bool = True) -> Estimate:
        """A block takes the covariates at its centre, and the trend all over it."""
        block, size = self.covariance.block, len(self.covariance.prior)
        if not len(sites):
            return Estimate(
                np.empty((0, size, self.data.values.shape[1])), np.empty((0, size, size))
            )
        offsets = np.zeros((1, 2)) if block is None else block.offsets
        moved = [self.terms.at(replace(sites, xy=sites.xy + offset)) for offset in offsets]
        drift = np.stack(moved, axis=1)
        if block is not None and not block.is_joint:
            drift = np.einsum("m,tmp->tp", block.weights, drift)[:, None]
        return self.neighbourhood.estimate(sites.xy, drift, spread)

    def predict(self, sites: Sites, *, spread: bool = True) -> Normal:
        mean, covariance = self.estimate(sites, spread=spread)
        if not spread:
            return Normal.mean_only(mean[:, 0, 0] + self.terms.level)
        return self.normal(mean[:, 0, 0], covariance[:, 0, 0])

    def __call__(self, sites: Sites) -> np.ndarray:
        """The means at points, shaped (sites, fields)."""
        return self.estimate(sites, spread=False).mean[:, 0]

    def normal(self, mean: np.ndarray, variance: np.ndarray) -> Normal:
        """In the field's units. What rounding leaves of the variance at a sample is 0."""
        variance = np.where(variance < 1e-12 * self.covariance.total, 0.0, variance)
        return Normal(mean + self.terms.level, np.sqrt(variance))


@dataclass(frozen=True)
class KrigingPredictor:
    """`method` has the variogram fixed, and with `training` makes this predictor again."""

    method: Kriging
    fit: Fit
    training: Training  # With replicates merged.
    places: np.ndarray  # For each sample that was given, its row in `training`.
    solver: Solver

    @property
    def variogram(self) -> Variogram:
        return self.fit.variogram

    def describe_neighbourhood(self) -> str:
        return self.method.search.describe(len(self.training))

    def predict(self, sites: Sites, *, spread: bool = True) -> Normal:
        return self.solver.predict(sites, spread=spread)

    def interpolator(self, values: np.ndarray) -> Solver:
        """This predictor's weights for other fields with mean 0, shaped (samples, fields)."""
        solver = self.solver
        data = replace(solver.data, values=np.asarray(values, dtype=float))
        return Solver.of(solver.covariance, solver.terms, data, solver.search, Job(threads=1))

    def held_out(self, folds: np.ndarray, job: Job) -> Normal:
        """With the variogram held fixed, and the neighbourhood that the map has."""
        by_place = np.full(len(self.training), -1)
        np.maximum.at(by_place, self.places, folds)
        mean, variance = np.full((2, len(by_place)), np.nan)
        if by_place.min() >= 0 and np.bincount(by_place).max() == 1:
            found = self.solver.neighbourhood.leave_one_out(job)
            mean, variance = found.mean[:, 0, 0], found.covariance[:, 0, 0]
        else:
            held = [np.flatnonzero(by_place == fold) for fold in np.unique(by_place[by_place >= 0])]
            for rows, part in zip(held, job.map(lambda rows: self._without(rows, job), held)):
                mean[rows], variance[rows] = part
        rows = self.places[folds >= 0]
        return self.solver.normal(mean[rows], variance[rows])

    def _without(self, rows: np.ndarray, job: Job) -> tuple[np.ndarray, np.ndarray]:
        solver, neighbourhood = self.solver, self.solver.neighbourhood
        if isinstance(neighbourhood, System):
            mean, covariance = neighbourhood.held_out(rows[None])
            return mean[0, :, 0], np.diag(covariance[0])
        held = solver.data.take(rows)
        rest = solver.data.take(np.delete(np.arange(len(solver.data)), rows))
        if isinstance(neighbourhood, Patches):
            neighbourhood = Patches(solver.covariance, rest, job)
        else:
            neighbourhood = Nearest(solver.covariance, rest, solver.search)
        parts = []
        for some in np.array_split(np.arange(len(held)), 1 + len(held) // 1000):
            job.check()
            parts.append(neighbourhood.estimate(held.xy[some], held.drift[some, None], True))
        mean, covariance = Estimate.joined(parts)
        return mean[:, 0, 0], covariance[:, 0, 0] + held.error_variance
