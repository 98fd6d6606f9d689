"""Kriging of many samples without seams: small systems on overlapping patches, blended.

The plane is halved again and again, until each box lies well inside the circle that holds the
samples nearest its centre. So boxes are small where samples are dense. Each kriges around one
trend for the whole map, and its weight fades smoothly across its edges (a partition of unity).
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from ..jobs.job import Job
from .covariance import Covariance
from .solver import Estimate, Observations, System, Trend
from .subsets import compact_groups, shuffled

PATCH_SAMPLES = 160
_FILL = 0.62  # The largest half diagonal of a box, in radii of its circle of samples.
_FADE = 0.4  # How far a weight reaches beyond its box, in half sides.
_MOST_FOR_BLOCKS = 600
_TREND_SAMPLES, _TREND_GROUPS = 400, 50


class Patches:
    def __init__(self, covariance: Covariance, data: Observations, job: Job) -> None:
        self._covariance, self._data = covariance, data
        order = shuffled(data.xy)
        self._ranks = np.argsort(order)
        self._trend = _pooled_trend(covariance, data, order, job)
        self._tree = cKDTree(data.plane)
        self._block_reach = float(np.hypot(*covariance.offsets.T).max())
        middle = (self._tree.mins + self._tree.maxes) / 2
        half = 0.75 * (self._tree.maxes - self._tree.mins).max() * np.array([np.sqrt(2), 1])
        self._extent = (middle - half, middle + half)
        self._centres, self._halves, self._radii = self._divide(middle[None], half, job)

    def estimate(self, xy: np.ndarray, drift: np.ndarray, spread: bool) -> Estimate:
        def krige(patch: int, rows: np.ndarray) -> Estimate:
            return self._system(self._members(patch)).estimate(xy[rows], drift[rows], spread)

        covers = self._covers(self._covariance.plane(xy))
        parts = ((rows, weights, krige(patch, rows)) for patch, rows, weights in covers)
        return self._blend(len(xy), parts)

    def leave_one_out(self, job: Job) -> Estimate:
        def krige(group: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, Estimate]]:
            parts = []
            for patch, rows, weights in (covers[index] for index in group):
                members = np.union1d(self._members(patch), rows)
                held = np.searchsorted(members, rows)[:, None]
                parts.append((rows, weights, self._system(members).held_out(held)))
            return parts

        covers = list(self._covers(self._data.plane))
        centres = self._centres[[patch for patch, _, _ in covers]]
        groups = job.map(krige, compact_groups(centres, 1 + len(covers) // 100))
        return self._blend(len(self._data), (part for group in groups for part in group))

    def _divide(self, centres: np.ndarray, half: np.ndarray, job: Job) -> list[np.ndarray]:
        """The centres, half sides and radii of the boxes. All have the shape of A4 paper."""
        levels = []
        count = min(PATCH_SAMPLES, len(self._data))
        while len(centres):
            job.check()
            radii = self._tree.query(centres, [count])[0][:, 0]
            is_leaf = np.hypot(*half) <= np.maximum(_FILL * radii, self._block_reach / 2)
            levels.append((centres[is_leaf], np.tile(half, (is_leaf.sum(), 1)), radii[is_leaf]))
            step = half / 2 * (half == half.max())
            centres = np.vstack([centres[~is_leaf] - step, centres[~is_leaf] + step])
            half = half - step
        return [np.concatenate(column) for column in zip(*levels)]

    def _members(self, patch: int) -> np.ndarray:
        radius = max(self._radii[patch] * (1 + 1e-7), np.hypot(*self._halves[patch]) / _FILL)
        found = self._tree.query_ball_point(self._centres[patch], radius + self._block_reach)
        members = np.sort(found)
        if len(members) > _MOST_FOR_BLOCKS:
            members = members[np.argsort(self._ranks[members])[:_MOST_FOR_BLOCKS]]
        return members

    def _system(self, members: np.ndarray) -> System:
        return System(self._covariance, self._data.take(members), self._trend)

    def _covers(self, plane: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each patch that reaches any of the points, with their rows and its weights there."""
        x, y = np.clip(plane, *self._extent).T
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        low, high = (self._centres + sign * (1 + _FADE) * self._halves for sign in (-1, 1))
        starts, stops = np.searchsorted(x, low[:, 0]), np.searchsorted(x, high[:, 0])
        near = (stops > starts) & (low[:, 1] < y.max()) & (high[:, 1] > y.min())
        for patch in np.flatnonzero(near).tolist():
            strip = y[starts[patch] : stops[patch]]
            inside = starts[patch] + np.flatnonzero(
                (strip > low[patch, 1]) & (strip < high[patch, 1])
            )
            if len(inside):
                (east, north), (width, height) = self._centres[patch], self._halves[patch]
                weights = _fade((x[inside] - east) / width) * _fade((y[inside] - north) / height)
                yield patch, order[inside], weights

    def _blend(
        self, count: int, parts: Iterator[tuple[np.ndarray, np.ndarray, Estimate]]
    ) -> Estimate:
        size = len(self._covariance.prior)
        mean = np.zeros((count, size, self._data.values.shape[1]))
        covariance, total = np.zeros((count, size, size)), np.zeros(count)
        for rows, weights, part in parts:
            mean[rows] += weights[:, None, None] * part.mean
            covariance[rows] += weights[:, None, None] * part.covariance
            total[rows] += weights
        return Estimate(mean / total[:, None, None], covariance / total[:, None, None])


def _fade(position: np.ndarray) -> np.ndarray:
    """1 inside a box, 1/2 at its edge and 0 beyond, with a slope that has no jumps."""
    share = np.clip((1 + _FADE - np.abs(position)) / (2 * _FADE), 0, 1)
    return share * share * (3 - 2 * share)


def _pooled_trend(covariance: Covariance, data: Observations, order: np.ndarray, job: Job) -> Trend:
    """Generalised least squares, pooled over groups of samples that each span the whole area.

    The groups see the same field, so together they are taken to know as much as one of them.
    """
    count = -(-len(data) // _TREND_SAMPLES)
    # The samples that weigh most on the drift come first, so that no term is left without any.
    leverage = np.abs(data.drift[order]).max(axis=1, initial=0)
    rare = order[
        np.argsort(-leverage, kind="stable")[: data.drift.shape[1] * (count > _TREND_GROUPS)]
    ]
    groups = np.array_split(order, count)[:_TREND_GROUPS]
    groups[0] = np.union1d(groups[0], rare)
    products = job.map(lambda rows: System(covariance, data.take(rows)).products, groups)
    return Trend.solve(np.mean(list(products), axis=0))
