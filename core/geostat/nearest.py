"""gstat's moving neighbourhood: the nearest samples, or those within a distance, of each target."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..jobs.job import Job
from ..limits import Limit
from .covariance import SAME_PLACE_METRES, Covariance
from .search import Search
from .solver import CHUNK, Estimate, Observations, Trend, factorise, gram

NEIGHBOURS = Limit(
    "samples",
    1000,
    "Lower MAX_NEIGHBOURS or MAX_DISTANCE, or leave both empty to have a neighbourhood chosen.",
)
_TARGETS_A_SEARCH = 4096
_OPEN_DRIFT = 1e6  # A variance of this many sills means that the neighbours leave the drift open.


class Nearest:
    """A small system for each target, solved in batches."""

    def __init__(self, covariance: Covariance, data: Observations, search: Search) -> None:
        self._covariance, self._data, self._search = covariance, data, search
        self._corner = data.xy.min(axis=0)
        self._tree = cKDTree(self._local(data.xy))
        self._reach = (search.max_distance or np.inf) + SAME_PLACE_METRES
        self._columns = np.hstack([data.drift, data.values])
        self._size = self._most_within_reach(data.xy[:: -(-len(data) // 200)])

    def estimate(self, xy: np.ndarray, drift: np.ndarray, spread: bool) -> Estimate:
        parts = [slice(at, at + _TARGETS_A_SEARCH) for at in range(0, len(xy), _TARGETS_A_SEARCH)]
        return Estimate.joined([self._krige(xy[some], drift[some], skip=0) for some in parts])

    def leave_one_out(self, job: Job) -> Estimate:
        data = self._data

        def krige(rows: np.ndarray) -> Estimate:
            return self._krige(data.xy[rows], data.drift[rows, None], skip=1)

        tasks = min(1 + len(data) * self._size**2 // 10_000_000, len(data))
        mean, covariance = Estimate.joined(
            list(job.map(krige, np.array_split(np.arange(len(data)), tasks)))
        )
        return Estimate(mean, covariance + data.error_variance[:, None, None])

    def _local(self, xy: np.ndarray) -> np.ndarray:
        """Rounded, so that ties between neighbours fall the same way wherever the samples lie."""
        return np.round(xy - self._corner, 7)

    def _most_within_reach(self, xy: np.ndarray) -> int:
        count = min(self._search.max_neighbours or len(self._data), len(self._data))
        if self._search.max_distance is not None and count > 64:
            within = self._tree.query_ball_point(self._local(xy), self._reach, return_length=True)
            count = min(count, int(within.max()))
        NEIGHBOURS.check(count, "A neighbourhood")
        return max(count, 1)

    def _krige(self, xy: np.ndarray, drift: np.ndarray, skip: int) -> Estimate:
        """`skip` is 1 to leave out the nearest sample, which is the target itself."""
        count = self._most_within_reach(xy)
        ranks = np.arange(1, count + 1) + skip
        found = self._tree.query(self._local(xy), ranks, distance_upper_bound=self._reach)[1]
        targets = self._covariance.plane(xy)
        step = max(2 * CHUNK // (count + len(self._covariance.offsets)) ** 2, 1)
        parts = [slice(at, at + step) for at in range(0, len(xy), step)]
        return Estimate.joined(
            [self._solve(found[some], targets[some], drift[some]) for some in parts]
        )

    def _solve(self, found: np.ndarray, targets: np.ndarray, drift: np.ndarray) -> Estimate:
        covariance, terms = self._covariance, drift.shape[-1]
        absent = found == len(self._data)
        width = max(int((~absent).sum(axis=1).max()), 1)
        found, absent = np.where(absent, 0, found)[:, :width], absent[:, :width]
        among = self._among(found)
        towards = covariance.towards(self._data.plane[found], targets[:, None])[:, :, 0]
        columns = self._columns[found]
        if terms > 1:  # Measured from the nearest sample, the terms stay apart in a small area.
            anchor = columns[:, :1, :terms] * (np.arange(terms) > 0)
            columns[..., :terms] -= anchor
            drift = drift - anchor
        if absent.any():  # An absent sample becomes one that says nothing about anything.
            among[absent[:, :, None] | absent[:, None, :]] = 0
            among[:, np.arange(width), np.arange(width)] += absent
            towards[absent], columns[absent] = 0, 0
        parts = towards.shape[-1]
        white = _whiten(among, np.concatenate([towards, columns], axis=2))
        products = white[:, : parts + terms] @ white[:, parts:].transpose(0, 2, 1)
        own = np.arange(terms)
        products[:, parts + own, own] *= 1 + 1e-13
        products[:, parts + own, own] += 1e-20 / covariance.total
        remaining = covariance.prior - gram(white[:, :parts], white[:, :parts])
        mean, spread = Trend.solve(products[:, parts:]).krige(drift, products[:, :parts], remaining)
        failed = absent[:, 0] | (np.abs(spread[:, 0, 0]) > _OPEN_DRIFT * covariance.total)
        mean[failed], spread[failed] = np.nan, np.nan
        return Estimate(mean, spread)

    def _among(self, found: np.ndarray) -> np.ndarray:
        """Neighbouring targets share most of their samples, whose covariances are found once."""
        data = self._data
        shared, local = np.unique(found, return_inverse=True)
        if len(shared) ** 2 > found.size * found.shape[1] / 2:
            return self._covariance.among(data.plane[found], data.error_variance[found])
        local = local.reshape(found.shape)
        table = self._covariance.among(data.plane[shared], data.error_variance[shared])
        return table.take(len(shared) * local[:, :, None] + local[:, None, :])


def _whiten(among: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(L^-1 columns)' for each L L' = among.

    NumPy has no batched triangular solve, but the Cholesky factor of a bordered matrix holds one.
    """
    count, size, border = columns.shape
    if border > size:
        return np.linalg.solve(factorise(among), columns).transpose(0, 2, 1)
    bordered = np.empty((count, size + border, size + border))
    bordered[:, :size, :size] = among
    bordered[:, :size, size:] = 0
    bordered[:, size:, :size] = columns.transpose(0, 2, 1)
    bordered[:, size:, size:] = 1e150 * np.eye(border)
    return factorise(bordered)[:, size:, :size]
