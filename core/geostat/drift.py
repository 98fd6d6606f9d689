"""The mean of a field: a constant, a polynomial in x and y, and covariates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import ScorpanError, counted
from ..jobs.job import Job
from ..prediction.predictor import Sites, Training
from .names import TREND_TERMS, TRENDS

_REDUNDANT = 1e-5  # Covariates come as float32, so a rescaled copy differs by about 1e-7.
_SPARE_SAMPLES = 2


@dataclass(frozen=True)
class Drift:
    """`external` takes the sites' covariates into the mean; `known_mean` is simple kriging."""

    trend: str = "none"
    external: bool = False
    known_mean: float | None = None

    def __post_init__(self) -> None:
        if self.trend not in TRENDS:
            raise ScorpanError(f"'{self.trend}' is not a trend. Use {', '.join(TRENDS)}.")
        if self.known_mean is not None and (self.external or self.trend != "none"):
            raise ScorpanError(
                "KNOWN_MEAN is a constant mean, so it cannot go with TREND or COVARIATES. "
                "Leave it empty, or leave them out."
            )

    def terms(self, training: Training, job: Job) -> Terms:
        """The columns of the mean. One that the others already explain is dropped, by name."""
        if self.known_mean is not None:
            return Terms(self, np.zeros(2), self.known_mean, (), (), np.zeros(0), np.zeros(0))
        sites = training.sites
        origin = sites.xy.mean(axis=0)
        raw = _columns(self, sites.xy - origin, sites.features)
        names = ["constant", *TREND_TERMS[self.trend]]
        names += [column.name for column in sites.columns] if self.external else []
        centres, spreads = raw.mean(axis=0), raw.std(axis=0)
        spreads[spreads <= 1e-7 * np.abs(centres)] = np.inf
        centres[0], spreads[0] = 0.0, 1.0
        kept = _independent((raw - centres) / spreads)
        if len(training) < len(kept) + _SPARE_SAMPLES and len(names) > 1:
            raise ScorpanError(
                f"The mean has {counted(len(names), 'term')}, too many for {len(training)} "
                "samples. Use a simpler TREND or fewer COVARIATES."
            )
        for index in sorted(set(range(len(names))) - set(kept)):
            cause = "is constant" if np.isinf(spreads[index]) else "repeats other terms"
            job.warn(f"Dropped '{names[index]}' from the drift: at the samples it {cause}.")
        named = tuple(names[index] for index in kept)
        level = float(training.values.mean())
        return Terms(self, origin, level, tuple(kept), named, centres[kept], spreads[kept])


@dataclass(frozen=True)
class Terms:
    """A drift's standardised columns. They model the values less `level`."""

    drift: Drift
    origin: np.ndarray
    level: float
    kept: tuple[int, ...]
    names: tuple[str, ...]
    centres: np.ndarray
    spreads: np.ndarray

    @property
    def is_constant(self) -> bool:
        """Whether the mean has neither a trend nor a covariate."""
        return len(self.kept) < 2

    def at(self, sites: Sites) -> np.ndarray:
        """Shaped (n, terms); without any term where the mean is known."""
        if self.is_constant:
            return np.ones((len(sites), len(self.kept)))
        raw = _columns(self.drift, sites.xy - self.origin, sites.features)
        return (raw[:, self.kept] - self.centres) / self.spreads

    def residuals(self, training: Training) -> np.ndarray:
        """Of ordinary least squares, as gstat's variogram takes them."""
        centred = training.values - self.level
        if self.is_constant:
            return centred
        columns = self.at(training.sites)
        rest = centred - columns @ np.linalg.lstsq(columns, centred, rcond=None)[0]
        is_rounding = rest.std() < 1e-7 * centred.std()
        return np.zeros(len(rest)) if is_rounding else rest


def _columns(drift: Drift, xy: np.ndarray, features: np.ndarray) -> np.ndarray:
    x, y = xy.T
    polynomial = (x, y, x * x, x * y, y * y)[: len(TREND_TERMS[drift.trend])]
    return np.column_stack([np.ones(len(xy)), *polynomial, *(features.T if drift.external else ())])


def _independent(columns: np.ndarray) -> list[int]:
    kept: list[int] = []
    basis = np.zeros((len(columns), 0))
    for index, column in enumerate(columns.T):
        rest = column - basis @ (basis.T @ column)
        if rest @ rest > _REDUNDANT**2 * len(rest):
            kept.append(index)
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return kept
