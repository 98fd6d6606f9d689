"""Kriging of many samples without seams: small systems on overlapping patches, blended.

The plane is halved again and again, until each box lies well inside the circle that holds the
samples nearest its centre. So boxes are small where samples are dense. Each kriges around one
trend for the whole map, and its weight fades smoothly across its edges (a partition of unity).

Under a large nugget, far samples still count, and patches without them would differ enough to
show. Rings around the circle then add the mean of each of their sectors as one more observation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..jobs.checkpoints import checked, checkpoint
from ..jobs.job import Job
from .covariance import Covariance
from .solver import Estimate, Observations, System, Trend
from .subsets import compact_groups, shuffled

_SIZES = (112, 200)  # Samples in a circle: the larger where many rings are needed.
_MANY_RINGS = 3
_FILL = 0.6  # The largest half diagonal of a box, in radii of its circle of samples.
# How far a weight reaches beyond its box, in half sides, with few rings and with many. It must
# stay inside the circle.
_FADE, _WIDE_FADE = 0.3, 0.66
_RINGS = np.array([1, 1.17, 1.45, 1.9, 2.6, 3.8, 6])  # In radii of the circle.
_MOST_RINGS, _SECTORS = len(_RINGS) - 1, 18
_RINGS_IF_LOPSIDED = 4  # In a gap or beside a cluster, the nearest samples may all lie to one side.
_PROBES = 6
# What far samples may be left to add, of the error variance without the nugget. A smooth surface
# shows a step that a rough one hides.
_NEGLIGIBLE, _NEGLIGIBLE_IF_SMOOTH = 1.5e-3, 2e-4
_MOST_FOR_BLOCKS = 600
_TREND_SAMPLES, _TREND_GROUPS = 300, 40


class Patches:
    """Holds only the layout: a patch is factorised when a target needs it."""

    def __init__(self, covariance: Covariance, data: Observations, job: Job) -> None:
        self._covariance, self._data = covariance, data
        pooling, *dividing, judging = job.split(1, *[4] * len(_SIZES), 2)
        self._trend = pooled_trend(covariance, data, pooling)
        self._tree = cKDTree(data.plane)
        self._block_reach = float(np.hypot(*covariance.offsets.T).max())
        middle = (self._tree.mins + self._tree.maxes) / 2
        half = 0.75 * (self._tree.maxes - self._tree.mins).max() * np.array([np.sqrt(2), 1])
        self._extent = (middle - half, middle + half)
        for size, part in zip(np.minimum(_SIZES, len(data)).tolist(), dividing):
            self._centres, self._halves, self._radii = self._divide(middle[None], half, size, part)
            rings = self._rings_needed(job)
            if rings < _MANY_RINGS:
                break
        are_lopsided = self._are_lopsided(size, judging)
        self._rings = np.where(are_lopsided, max(rings, _RINGS_IF_LOPSIDED), rings)
        self._fades = np.where(self._rings < _MANY_RINGS, _FADE, _WIDE_FADE)

    def estimate(self, xy: np.ndarray, drift: np.ndarray, spread: bool) -> Estimate:
        def krige(patch: int, rows: np.ndarray) -> Estimate:
            system = System(self._covariance, self._seen(patch, self._rings[patch])[1], self._trend)
            return system.estimate(xy[rows], drift[rows], spread)

        covers = self._covers(self._covariance.plane(xy))
        parts = ((rows, weights, krige(patch, rows)) for patch, rows, weights in covers)
        return self._blend(len(xy), parts)

    def leave_one_out(self, job: Job) -> Estimate:
        def krige(index: int) -> tuple[np.ndarray, np.ndarray, Estimate]:
            patch, rows, weights = covers[index]
            members, seen = self._seen(patch, self._rings[patch])
            held = np.searchsorted(members, rows)[:, None]
            return rows, weights, System(self._covariance, seen, self._trend).held_out(held)

        covers = list(self._covers(self._data.plane))
        tasks = np.array_split(np.arange(len(covers)), 1 + len(covers) // 50)
        groups = job.map(lambda indices: list(map(krige, checked(indices))), tasks)
        return self._blend(len(self._data), (part for group in groups for part in group))

    def _divide(
        self, centres: np.ndarray, half: np.ndarray, count: int, job: Job
    ) -> list[np.ndarray]:
        """The centres, half sides and radii of the boxes. All have the shape of A4 paper."""
        levels = []
        while len(centres):
            # For the bar: a guess at the boxes to come, as their number is not yet known.
            level, job = job.split(len(centres), len(self._data) / 5)
            nearest = _in_batches(lambda some: self._tree.query(some, [count])[0], centres, level)
            radii = np.maximum(nearest[:, 0] * (1 + 1e-7), self._block_reach)
            is_leaf = np.hypot(*half) <= _FILL * radii
            halves = np.tile(half, (is_leaf.sum(), 1))
            levels.append((centres[is_leaf], halves, radii[is_leaf] + self._block_reach))
            step = half / 2 * (half == half.max())
            centres = np.vstack([centres[~is_leaf] - step, centres[~is_leaf] + step])
            half = half - step
        return [np.concatenate(column) for column in zip(*levels)]

    def _are_lopsided(self, count: int, job: Job) -> np.ndarray:
        """Whether a circle's samples crowd to one side, or to its rim."""

        def judge(centres: np.ndarray) -> np.ndarray:
            apart, nearest = self._tree.query(centres, np.arange(1, count + 1))
            offsets = self._data.plane[nearest].mean(axis=1) - centres
            # Spread evenly, they lie two thirds of the way out on average.
            radii = apart[:, -1]
            return (np.hypot(*offsets.T) > 0.3 * radii) | (apart.mean(axis=1) > 0.8 * radii)

        return _in_batches(judge, self._centres, job)

    def _rings_needed(self, job: Job) -> int:
        """Samples change a prediction, in the mean square, by as much as its variance falls."""
        points, probes = replace(self._covariance, block=None), shuffled(self._data.xy)[:_PROBES]
        patches = cKDTree(self._centres).query(self._data.plane[probes])[1]
        corners = (self._centres + self._halves)[patches] @ np.linalg.inv(points.variogram.axes)

        def variance(rings: int) -> float:
            job.check()
            systems = (System(points, self._seen(at, rings)[1], self._trend) for at in patches)
            found = [
                system.estimate(points.origin + corner[None], self._data.drift[None, [probe]], True)
                for system, corner, probe in zip(systems, corners, probes)
            ]
            return float(Estimate.joined(found).covariance.mean())

        least = variance(_MOST_RINGS)
        share = _NEGLIGIBLE_IF_SMOOTH if points.variogram.is_smooth else _NEGLIGIBLE
        enough = least + share * (least - points.variogram.nugget) + 1e-12 * points.total
        return next(
            (rings for rings in range(_MOST_RINGS) if variance(rings) <= enough), _MOST_RINGS
        )

    def _seen(self, patch: int, rings: int) -> tuple[np.ndarray, Observations]:
        """The samples in a patch's circle, and its observations, which begin with those."""
        centre, radius = self._centres[patch], self._radii[patch]
        found = np.array(self._tree.query_ball_point(centre, radius * _RINGS[rings]))
        east, north = ((self._data.plane[found] - centre) / radius).T
        ring = np.searchsorted(_RINGS**2, east * east + north * north)
        inner = ring == 0
        members = np.sort(found[inner])
        is_crowded = self._block_reach > 0 and len(members) > _MOST_FOR_BLOCKS
        if inner.all() and not is_crowded:
            return members, self._data.take(members)
        turn = (np.arctan2(east, north) / (2 * np.pi) + 0.5 + 1e-7) % 1
        groups = ring * _SECTORS + (turn * _SECTORS).astype(int)
        if is_crowded:  # A wide block holds too many samples, so those are pooled as well.
            cells = compact_groups(self._data.plane[members], _MOST_FOR_BLOCKS)
            rank = np.empty(len(members), dtype=int)
            rank[np.concatenate(cells)] = np.repeat(np.arange(len(cells)), list(map(len, cells)))
        else:
            rank = np.arange(len(members))
        rows = np.append(members, found[~inner])
        groups = np.append(rank - len(members), groups[~inner])
        return members, _means(self._covariance, self._data, rows, groups)

    def _covers(self, plane: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each patch that reaches any of the points, with their rows and its weights there."""
        checkpoint()
        x, y = np.clip(plane, *self._extent).T
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        reach = (1 + self._fades[:, None]) * self._halves
        low, high = (self._centres + sign * reach for sign in (-1, 1))
        starts, stops = np.searchsorted(x, low[:, 0]), np.searchsorted(x, high[:, 0])
        near = (stops > starts) & (low[:, 1] < y.max()) & (high[:, 1] > y.min())
        for patch in checked(np.flatnonzero(near).tolist()):
            strip = y[starts[patch] : stops[patch]]
            is_inside = (strip > low[patch, 1]) & (strip < high[patch, 1])
            inside = starts[patch] + np.flatnonzero(is_inside)
            if len(inside):
                along_x, along_y = (
                    _weight((place[inside] - centre) / half, self._fades[patch])
                    for place, centre, half in zip(
                        (x, y), self._centres[patch], self._halves[patch]
                    )
                )
                yield patch, order[inside], along_x * along_y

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


def pooled_trend(covariance: Covariance, data: Observations, job: Job) -> Trend:
    """Generalised least squares, pooled over groups of samples that each span the whole area.

    The groups see the same field, so together they are taken to know as much as one of them.
    A pure nugget is the exception: each of its samples stands alone.
    """
    if covariance.variogram.psill == 0:
        weighted = data.drift.T / (covariance.total + data.error_variance)
        return Trend.solve(weighted @ np.hstack([data.drift, data.values]))
    groups = np.array_split(shuffled(data.xy), -(-len(data) // _TREND_SAMPLES))
    if len(groups) > _TREND_GROUPS:
        # The extremes of each term come too, or a covariate that is rarely set might be missed.
        extremes = [*data.drift.argmin(axis=0), *data.drift.argmax(axis=0)]
        groups = [np.union1d(groups[0], extremes).astype(int), *groups[1:_TREND_GROUPS]]
    products = job.map(lambda rows: System(covariance, data.take(rows)).products, groups)
    return Trend.solve(np.mean(list(products), axis=0))


def _in_batches(
    task: Callable[[np.ndarray], np.ndarray], centres: np.ndarray, job: Job
) -> np.ndarray:
    return np.concatenate(list(job.map(task, np.array_split(centres, 1 + len(centres) // 2000))))


def _weight(position: np.ndarray, fade: float) -> np.ndarray:
    """1 inside a box, 1/2 at its edge and 0 beyond, with a slope that has no jumps."""
    share = np.clip((1 + fade - np.abs(position)) / (2 * fade), 0, 1)
    return share * share * (3 - 2 * share)


def _means(
    covariance: Covariance, data: Observations, rows: np.ndarray, groups: np.ndarray
) -> Observations:
    """Each group of the rows as one observation at its centre, in the order of the groups."""
    order = np.argsort(groups.astype(np.int16), kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=groups.min() - 1))
    counts, parts = np.diff(starts, append=len(order)), data.take(rows[order])
    xy, plane, drift, values = (
        np.add.reduceat(column, starts) / counts[:, None]
        for column in (parts.xy, parts.plane, parts.drift, parts.values)
    )
    offsets = parts.plane - np.repeat(plane, counts, axis=0)
    spread = np.sqrt(np.add.reduceat(offsets * offsets, starts).sum(axis=1) / counts)
    # A mean has less of the nugget than a sample, but differs from the value at its centre by
    # 2 gamma(centre, member) - gamma(member, member).
    model = covariance.variogram
    misfit = model.psill * (1 - 2 * model.shape(spread) + model.shape(np.sqrt(2) * spread))
    errors = np.add.reduceat(parts.error_variance, starts) / counts**2
    return Observations(
        xy, plane, drift, values, errors + np.abs(misfit) - model.nugget * (1 - 1 / counts)
    )
