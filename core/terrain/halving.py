"""One step down a Gaussian pyramid (Burt and Adelson 1983), on a surface that may have gaps.

Blurring only the cells that have a value would flatten a slope beside every gap and edge. So
each node also carries how much data it stands for and where that data's centroid lies. Nodes are
then points on the surface, and a plane through the nearby ones moves each back to its own place.

All arithmetic is cell by cell in a fixed order, so that no value depends on the window.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..data.grid import Window

PLANE_REACH = 3  # In nodes.
_PLANE_SIDE = 2 * PLANE_REACH + 1
_DOWN, _RIGHT = np.indices((_PLANE_SIDE, _PLANE_SIDE)).reshape(2, -1) - PLANE_REACH
_NEARNESS = np.exp(-(_DOWN**2 + _RIGHT**2) / 4.5)
# A node with less data than this leans on the plane, or single cells would show in coarse octaves.
_TRUSTED_WEIGHT = 0.1
# Leaves the plane level in a direction that the data say nothing about.
_RIDGE = 1e-12
_NODES_AT_ONCE = 1024


def finer_window(window: Window) -> Window:
    """The nodes of the octave below that a window's nodes are blurred from."""
    row, column, height, width = window
    return Window(2 * row - 2, 2 * column - 2, 2 * height + 3, 2 * width + 3)


def moments_of(values: np.ndarray, halvings: int) -> np.ndarray:
    """Four layers: the weight, and its products with the value and the offsets down and right."""
    known = ~np.isnan(values)
    if known.all():
        for _ in range(halvings):
            values = _blur(_blur(values, -2), -1)
        return np.stack([np.ones_like(values), values, *np.zeros((2, *values.shape))])
    moments = np.stack([known, np.where(known, values, 0), *np.zeros((2, *values.shape))])
    for _ in range(halvings):
        moments = halve(moments)
    return moments


def halve(moments: np.ndarray) -> np.ndarray:
    """The moments on a window, from those on its `finer_window`."""
    for axis, offset in ((-2, 2), (-1, 3)):
        far_before, before, _, after, far_after = _taps(moments[0], axis)
        moments = _blur(moments, axis)
        lean = (far_after - far_before + 2 * (after - before)) / 8
        moments[offset] = (moments[offset] + lean) / 2
    return moments


def surface_of(moments: np.ndarray) -> np.ndarray:
    """The value at each node inside a rim of PLANE_REACH nodes; NaN far from all data."""
    inner = (slice(PLANE_REACH, -PLANE_REACH),) * 2
    weight = moments[0][inner]
    is_whole = weight == 1
    surface = np.where(is_whole, moments[1][inner], np.nan)
    if is_whole.all():
        return surface
    is_near = moments[0] > 0
    for axis in (0, 1):
        is_near = np.logical_or.reduce(
            np.moveaxis(sliding_window_view(is_near, _PLANE_SIDE, axis), -1, 0)[1:-1]
        )
    rows, columns = np.nonzero(is_near & ~is_whole)
    around = sliding_window_view(moments, (_PLANE_SIDE, _PLANE_SIDE), (1, 2))
    for start in range(0, len(rows), _NODES_AT_ONCE):
        some = rows[start : start + _NODES_AT_ONCE], columns[start : start + _NODES_AT_ONCE]
        nearby = np.ascontiguousarray(around[(slice(None), *some)])
        surface[some] = _by_plane(nearby.reshape(4, -1, _PLANE_SIDE**2))
    return surface


def _by_plane(nearby: np.ndarray) -> np.ndarray:
    """The value at the middle of each set of nodes, from moments shaped (4, sets, nodes)."""
    weight = nearby[0]
    z, y, x = nearby[1:] / np.where(weight > 0, weight, 1)
    share = weight * _NEARNESS
    share /= share.sum(axis=1, keepdims=True)

    def mean(values: np.ndarray) -> np.ndarray:
        return (share * values).sum(axis=1)

    points = (z, y + _DOWN, x + _RIGHT)
    mean_z, mean_y, mean_x = means = [mean(values) for values in points]
    z, y, x = (values - centre[:, None] for values, centre in zip(points, means))
    xx, yy = mean(x * x) + _RIDGE, mean(y * y) + _RIDGE
    xy, xz, yz = mean(x * y), mean(x * z), mean(y * z)
    determinant = xx * yy - xy**2
    right, down = (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
    own = _PLANE_SIDE**2 // 2
    off_plane = z[:, own] - right * x[:, own] - down * y[:, own]
    trust = np.minimum(weight[:, own] / _TRUSTED_WEIGHT, 1)
    return mean_z - right * mean_x - down * mean_y + trust * off_plane


def _blur(values: np.ndarray, axis: int) -> np.ndarray:
    """The binomial filter 1 4 6 4 1, at every second cell."""
    far_before, before, centre, after, far_after = _taps(values, axis)
    return (far_before + far_after + 4 * (before + after) + 6 * centre) * (1 / 16)


def _taps(values: np.ndarray, axis: int) -> list[np.ndarray]:
    cuts = [slice(tap, values.shape[axis] - 4 + tap, 2) for tap in range(5)]
    return [values[..., cut] if axis == -1 else values[..., cut, :] for cut in cuts]
