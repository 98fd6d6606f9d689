"""What a variogram is fitted to: samples at distinct places, less their drift."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..data.samples import place_numbers
from ..jobs.job import Job
from ..prediction.predictor import Training
from .drift import Drift, Terms
from .empirical import EmpiricalVariogram, Lags, directional_variograms
from .subsets import scattered_part

MOST_FOR_PAIRS = 30_000


def distinct(training: Training) -> tuple[Training, np.ndarray]:
    """One sample for each place, ordered by x and y, and the place of each sample given."""
    places = place_numbers(training.sites.xy)
    counts, errors = np.bincount(places), training.error_variance
    sites = training.sites.take(np.unique(places, return_index=True)[1])
    errors = None if errors is None else np.bincount(places, errors) / counts**2
    return Training(sites, np.bincount(places, training.values) / counts, errors), places


@dataclass(frozen=True)
class Residuals:
    training: Training
    terms: Terms

    @classmethod
    def of(cls, training: Training, drift: Drift, job: Job) -> Residuals:
        return cls(training, drift.terms(training, job))

    @property
    def values(self) -> np.ndarray:
        return self.terms.residuals(self.training)

    @property
    def error_variance(self) -> np.ndarray:
        errors = self.training.error_variance
        return np.zeros(len(self.training)) if errors is None else errors

    def variograms(
        self,
        lags: Lags,
        job: Job,
        directions: int = 0,
        tolerance: float | None = None,
        most: int = MOST_FOR_PAIRS,
    ) -> list[EmpiricalVariogram]:
        """As `directional_variograms`, of `most` samples, and less the mean measurement error."""
        xy, noise = self.training.sites.xy, self.error_variance.mean()
        part, lags = scattered_part(xy, most), replace(lags, cutoff=float(lags.edges(xy)[-1]))
        found = directional_variograms(
            xy[part], self.values[part], job, lags, directions, tolerance
        )
        return [replace(one, semivariance=np.maximum(one.semivariance - noise, 0)) for one in found]
