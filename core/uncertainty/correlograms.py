"""The correlograms that a sampler is meant to have, beside those that its fields do have."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ..geostat.models import Variogram
from ..jobs.checkpoints import checked
from ..jobs.job import Job
from .sampler import Sampler

_LAGS, _CURVE_POINTS = 12, 100
_CELLS_WANTED, _MOST_RUNS = 2_000_000, 30
_MOST_PAIRS = 6


@dataclass(frozen=True)
class Correlogram:
    """Of the normal scores, along the rows. Distances are in metres, and start at 0."""

    label: str
    distances: np.ndarray
    model: np.ndarray
    lags: np.ndarray
    simulated: np.ndarray


def correlograms(sampler: Sampler, job: Job) -> list[Correlogram]:
    """For each variable that has one, and each correlated pair."""
    variograms = {name: errors.predictor.variogram for name, errors in sampler.kriged.items()}
    kriged = [
        _of_model(name, one) for name, one in variograms.items() if one.has_sill and one.psill
    ]
    return [*kriged, *_simulated(sampler, job)]


def _of_model(name: str, variogram: Variogram) -> Correlogram:
    """Along the long axis. Kriging errors are not stationary, so runs would not show it."""
    distances = np.linspace(0, 1.5 * variogram.practical_range, _CURVE_POINTS)
    curve = variogram.psill / variogram.sill * variogram.correlation(distances)
    return Correlogram(name, distances, curve, np.empty(0), np.empty(0))


def _simulated(sampler: Sampler, job: Job) -> list[Correlogram]:
    """From the first few runs."""
    grid = sampler.grid
    pairs = [
        (group, group.model, one, other)
        for group, _ in sampler.groups
        for one, other in combinations_with_replacement(range(len(group.names)), 2)
        if group.model is not None
    ][:_MOST_PAIRS]
    if grid is None or not pairs:
        return []
    step = float(np.linalg.norm(grid.steps[:, 0]))
    reaches = [min(1.5 * model.practical_range / step, grid.width - 1) for _, model, *_ in pairs]
    lags = [np.unique(np.linspace(0, reach, _LAGS).astype(int)) for reach in reaches]
    names = {name for group, *_ in pairs for name in group.names}

    def products(run: int) -> list[np.ndarray]:
        scores = sampler.scores(run, names)
        return [
            _products(scores[group.names[one]], scores[group.names[other]], some)
            for (group, _, one, other), some in zip(pairs, lags)
        ]

    runs = min(-(-_CELLS_WANTED // grid.cells), _MOST_RUNS, sampler.design.runs)
    simulated = [np.mean(each, axis=0) for each in zip(*job.map(products, range(runs)))]
    found = []
    for (group, model, one, other), reach, some, values in zip(pairs, reaches, lags, simulated):
        distances = np.linspace(0, max(reach, 1) * step, _CURVE_POINTS)
        partial_sill = group.structured[one] @ group.structured[other]
        label = " and ".join(dict.fromkeys([group.names[one], group.names[other]]))
        curve = partial_sill * model.correlation(distances)
        found.append(Correlogram(label, distances, curve, some * step, values))
    return found


def _products(first: np.ndarray, second: np.ndarray, lags: np.ndarray) -> np.ndarray:
    width = first.shape[1]
    return np.array([np.mean(first[:, : width - lag] * second[:, lag:]) for lag in checked(lags)])
