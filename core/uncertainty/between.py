"""Continue a simulated field to points between its cells.

Each point is drawn given the 6 x 6 cells around it and the nearest points that were drawn before
it, which screen off the rest (Vecchia 1988).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..geostat.models import Variogram
from ..jobs.job import Job
from .design import Noise
from .lattice import MARGIN

_EARLIER_POINTS = 12
_POINTS_A_TASK = 500
_JITTER = 1e-9


@dataclass(frozen=True)
class Between:
    """value = cell_weights . cells + from_points @ values + sd x noise."""

    cells: tuple[np.ndarray, np.ndarray]
    cell_weights: np.ndarray
    from_points: sparse.csr_matrix
    sd: np.ndarray

    @classmethod
    def of(cls, model: Variogram, axes: np.ndarray, points: np.ndarray, job: Job) -> Between:
        """`points` are (row, column) in the array that `draw` will be given."""
        around = np.indices((2 * MARGIN + 2,) * 2).reshape(2, -1).T - MARGIN
        cells = np.floor(points).astype(int)[:, None] + around
        earlier = _earlier_neighbours(points @ axes)

        def solve(start: int) -> tuple[np.ndarray, np.ndarray]:
            some = slice(start, start + _POINTS_A_TASK)
            places = np.hstack([cells[some], points[earlier[some]]]) - points[some, None]
            used = np.hstack([np.ones(cells[some].shape[:2], bool), earlier[some] >= 0])
            return _weights(model, places @ axes, used)

        parts = list(job.map(solve, range(0, len(points), _POINTS_A_TASK)))
        weights, variance = (np.concatenate(part) for part in zip(*parts))
        rows, ranks = np.nonzero(earlier >= 0)
        entries = weights[rows, len(around) + ranks], (rows, earlier[rows, ranks])
        from_points = sparse.csr_matrix(entries, shape=(len(points),) * 2)
        indices = cells[..., 0], cells[..., 1]
        return cls(indices, weights[:, : len(around)], from_points, np.sqrt(variance))

    def draw(self, field: np.ndarray, noise: Noise) -> np.ndarray:
        own = (field[self.cells] * self.cell_weights).sum(axis=1)
        values = own = own + self.sd * noise.normal(self.sd.shape)
        # Points only lean on earlier ones, so each pass settles one more link of every chain.
        for _ in range(len(own)):
            values, before = own + self.from_points @ values, values
            if np.array_equal(values, before):
                break
        return values


def _earlier_neighbours(plane: np.ndarray) -> np.ndarray:
    """For each point the nearest that precede it in a scattered order; -1 where there are few."""
    order = np.random.default_rng(0).permutation(len(plane))
    found = np.full((len(plane), _EARLIER_POINTS), -1)
    start = 1
    while start < len(plane):
        stop = min(2 * start, len(plane))
        tree = cKDTree(plane[order[:stop]])
        near = tree.query(plane[order[start:stop]], 3 * _EARLIER_POINTS)[1]
        is_later = near >= np.arange(start, stop)[:, None]
        first = np.argsort(is_later, axis=1, kind="stable")[:, :_EARLIER_POINTS]
        near = np.where(is_later, -1, order[np.minimum(near, stop - 1)])
        found[order[start:stop]] = np.take_along_axis(near, first, axis=1)
        start = stop
    return found


def _weights(
    model: Variogram, places: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Simple kriging of the origin from each set of places, shaped (sets, places, 2)."""
    x, y = places[..., 0], places[..., 1]
    apart = np.sqrt((x[:, None] - x[..., None]) ** 2 + (y[:, None] - y[..., None]) ** 2)
    matrix = model.shape(apart) * (used[:, None] & used[..., None])
    matrix += _JITTER * np.eye(used.shape[1])
    toward = model.shape(np.hypot(x, y)) * used
    weights = np.linalg.solve(matrix, toward[..., None])[..., 0]
    return weights, np.maximum(1 - (weights * toward).sum(axis=1), 0)
