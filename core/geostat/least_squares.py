"""gstat's default fit: least squares on the empirical variogram, with weights pairs / distance^2.

For a given range the best nugget and partial sill have a closed form, so only the range is
searched, over a grid that needs no starting value and passes over local minima.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import ScorpanError
from .empirical import EmpiricalVariogram
from .models import Variogram
from .spec import VariogramSpec

FEWEST_LAGS = 3
_SHORTEST, _LONGEST = 0.05, 100.0  # Ranges, in the first and in the last lag's distance.
_GRID, _ZOOMS = 200, 4


def squared_error(variogram: Variogram, empirical: Sequence[EmpiricalVariogram]) -> float:
    """gstat's SSErr."""
    distances, semivariances, weights = _points(variogram, empirical)
    return float(weights @ (variogram.semivariance(distances) - semivariances) ** 2)


def fit_least_squares(spec: VariogramSpec, empirical: Sequence[EmpiricalVariogram]) -> Variogram:
    """One named model. Anisotropy needs directional variograms."""
    used = sum(int(np.count_nonzero(one.distance)) for one in empirical)
    if used < FEWEST_LAGS or not any(one.semivariance.any() for one in empirical):
        raise ScorpanError(
            f"Only {used} lags hold pairs of samples that differ; a least-squares fit needs "
            f"{FEWEST_LAGS}. Use FIT=reml, or a longer CUTOFF."
        )
    axes = spec.axes

    def fitted(free: Sequence[float]) -> Variogram:
        form = Variogram(spec.model, 0.0, 1.0, 1.0, spec.kappa or 0.5, *axes.at(free))
        return _fit_range(form, spec, empirical)

    if not axes.bounds:
        return fitted([])
    from scipy.optimize import minimize

    unit = squared_error(fitted(axes.starts[0]), empirical) or 1.0
    searches = [
        minimize(
            lambda free: squared_error(fitted(free), empirical) / unit,
            start,
            method="Nelder-Mead",
            bounds=axes.bounds,
            options={"initial_simplex": [start, *start + 0.4 * np.eye(len(start))], "xatol": 1e-3},
        )
        for start in axes.starts
    ]
    return fitted(min(searches, key=lambda search: search.fun).x)


def _points(form: Variogram, empirical: Sequence[EmpiricalVariogram]) -> np.ndarray:
    """The distances along the long axis, the semivariances and the weights of all lags."""
    parts = []
    for one in empirical:
        angle = np.radians(form.azimuth if one.azimuth is None else one.azimuth)
        apart = one.distance > 0
        distance = one.distance[apart]
        along = distance * form.distance(np.sin(angle), np.cos(angle))
        parts.append([along, one.semivariance[apart], one.pairs[apart] / distance**2])
    return np.concatenate(parts, axis=1)


def _fit_range(
    form: Variogram, spec: VariogramSpec, empirical: Sequence[EmpiricalVariogram]
) -> Variogram:
    distances, semivariances, weights = _points(form, empirical)
    is_fixed = spec.range is not None or not form.has_sill
    ends = (_SHORTEST * distances.min(), _LONGEST * distances.max())
    ranges = np.array([spec.range or 0.0]) if is_fixed else np.geomspace(*ends, _GRID)
    for _ in range(1 if is_fixed else _ZOOMS):
        rises = 1 - form.shape(distances / np.where(ranges > 0, ranges, 1.0)[:, None])
        nuggets, psills, errors = _sills(rises, semivariances, weights / weights.sum(), spec)
        best = int(errors.argmin())
        found = {"nugget": nuggets[best], "psill": psills[best], "range": ranges[best]}
        ranges = np.linspace(
            ranges[max(best - 1, 0)], ranges[min(best + 1, len(ranges) - 1)], _GRID
        )
    return replace(form, **{name: float(value) for name, value in found.items()})  # type: ignore[arg-type]


def _sills(
    rises: np.ndarray, observed: np.ndarray, weights: np.ndarray, spec: VariogramSpec
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of `rises`, the nugget and partial sill of 0 or more that fit best."""
    mean_rise, mean = rises @ weights, observed @ weights

    def psill_beside(nuggets: np.ndarray) -> np.ndarray:
        slopes = (rises * (observed - nuggets[:, None])) @ weights
        return np.maximum(slopes / np.maximum(rises**2 @ weights, 1e-300), 0)

    if spec.nugget is not None:
        nuggets = np.full(len(rises), spec.nugget)
    elif spec.psill is not None:
        nuggets = np.maximum(mean - spec.psill * mean_rise, 0)
    else:
        centred = rises - mean_rise[:, None]
        slopes = centred @ (weights * observed) / np.maximum(centred**2 @ weights, 1e-12)
        nuggets = np.clip(mean - slopes * mean_rise, 0, max(mean, 0))
    psills = psill_beside(nuggets) if spec.psill is None else np.full(len(rises), spec.psill)
    psills[psills < 1e-9 * nuggets] = 0
    errors = (nuggets[:, None] + psills[:, None] * rises - observed) ** 2 @ weights
    return nuggets, psills, errors
