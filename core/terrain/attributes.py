"""Terrain attributes after Zevenbergen and Thorne (1987), on arrays.

With x east and y north, a 3 x 3 window gives G = dz/dx, H = dz/dy, F = d2z/dxdy, and D and E,
which are half the second derivatives in x and y. With g = G^2 + H^2:

    slope              atan(sqrt(g)), in degrees
    aspect_sin, _cos   -G / sqrt(g), -H / sqrt(g): the way downhill, clockwise from north
    mean_curvature     -(D + E)
    profile_curvature  -2 (D G^2 + E H^2 + F G H) / g
    plan_curvature     -2 (D H^2 + E G^2 - F G H) / g

Curvatures are in 1/m and positive where convex. Flat cells get 0 for all that divides by g.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from .names import ATTRIBUTES

# A difference under this share of the height is rounding error, which a model could learn from.
_NOISE = 1e-11


def terrain_attributes(
    elevation: np.ndarray,
    width: float | np.ndarray,
    height: float | np.ndarray,
    names: Sequence[str] = ATTRIBUTES,
) -> np.ndarray:
    """From (..., rows + 2, columns + 2), north up, to float32 (names, ..., rows, columns).

    `elevation` has a rim of one cell, which is NaN beyond the DEM. A cell with a height always
    gets a value: the surface is continued straight into its missing neighbours. `width` and
    `height` are the cells' sides in metres: one number, or one for each row inside the rim.

    >>> terrain_attributes(np.array([[0.0, 5, 10]] * 3), 5, 5, ["slope", "aspect_sin"]).ravel()
    array([45., -1.], dtype=float32)
    """
    elevation = np.asarray(elevation, dtype=float)
    centre = _neighbour(elevation, 0, 0)
    sides = [np.reshape(side, (-1, 1)) for side in (width, height)]
    found = _Surface(lambda down, right: _neighbour(elevation, down, right), *sides).get(names)
    missing = np.isnan(elevation)
    if missing.any():
        across = missing[..., :-2] | missing[..., 1:-1] | missing[..., 2:]
        beside_gap = across[..., :-2, :] | across[..., 1:-1, :] | across[..., 2:, :]
        cells = np.nonzero(beside_gap & ~np.isnan(centre))
        windows = _completed(elevation, cells)
        sides = [np.broadcast_to(side, centre.shape)[cells] for side in sides]
        edges = _Surface(lambda down, right: windows[down + 1, right + 1], *sides)
        for layer, values in zip(found, edges.get(names)):
            layer[cells] = values
        found[:, np.isnan(centre)] = np.nan
    return found


class _Surface:
    """The polynomial through each window. Only the terms that are asked for are computed."""

    def __init__(
        self, z: Callable[[int, int], np.ndarray], width: np.ndarray, height: np.ndarray
    ) -> None:
        self._z, self._width, self._height = z, width, height

    def get(self, names: Sequence[str]) -> np.ndarray:
        found = np.empty((len(names), *self.elevation.shape), np.float32)
        for layer, name in zip(found, names):
            layer[...] = getattr(self, name)
        return found

    @property
    def elevation(self) -> np.ndarray:
        return self._z(0, 0)

    @property
    def slope(self) -> np.ndarray:
        return np.arctan(self._gradient[2]) * (180 / np.pi)

    @property
    def aspect_sin(self) -> np.ndarray:
        return self._downhill[0]

    @property
    def aspect_cos(self) -> np.ndarray:
        return self._downhill[1]

    @property
    def mean_curvature(self) -> np.ndarray:
        return -(self._bends[0] + self._bends[1])

    @property
    def profile_curvature(self) -> np.ndarray:
        (d, e), (east, north) = self._bends, self._downhill
        return -2 * (d * east**2 + e * north**2 + self._twist)

    @property
    def plan_curvature(self) -> np.ndarray:
        (d, e), (east, north) = self._bends, self._downhill
        return -2 * (d * north**2 + e * east**2 - self._twist)

    @cached_property
    def _gradient(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """G, H and sqrt(g)."""
        east = self._real(self._z(0, 1) - self._z(0, -1)) / (2 * self._width)
        north = self._real(self._z(-1, 0) - self._z(1, 0)) / (2 * self._height)
        return east, north, np.sqrt(east**2 + north**2)

    @cached_property
    def _downhill(self) -> tuple[np.ndarray, np.ndarray]:
        east, north, steepness = self._gradient
        length = np.where(steepness > 0, -steepness, np.inf)
        return east / length, north / length

    @cached_property
    def _bends(self) -> tuple[np.ndarray, np.ndarray]:
        """D and E."""
        z, twice = self._z, 2 * self.elevation
        return (
            self._real(z(0, 1) + z(0, -1) - twice) / (2 * self._width**2),
            self._real(z(1, 0) + z(-1, 0) - twice) / (2 * self._height**2),
        )

    @cached_property
    def _twist(self) -> np.ndarray:
        """F G H / g."""
        z, (east, north) = self._z, self._downhill
        mixed = self._real(z(-1, 1) - z(-1, -1) - z(1, 1) + z(1, -1))
        return mixed / (4 * self._width * self._height) * east * north

    @cached_property
    def _noise(self) -> np.ndarray:
        return _NOISE * (np.abs(self.elevation) + 1)

    def _real(self, difference: np.ndarray) -> np.ndarray:
        difference[np.abs(difference) < self._noise] = 0
        return difference


def _neighbour(elevation: np.ndarray, down: int, right: int) -> np.ndarray:
    rows, columns = elevation.shape[-2:]
    return elevation[..., 1 + down : rows - 1 + down, 1 + right : columns - 1 + right]


def _completed(elevation: np.ndarray, cells: tuple[np.ndarray, ...]) -> np.ndarray:
    """The windows of these cells, shaped (3, 3, n), with their gaps filled as on a plane."""
    steps = (-1, 0, 1)
    known = np.array(
        [[_neighbour(elevation, down, right)[cells] for right in steps] for down in steps]
    )
    windows, centre = known.copy(), known[1, 1]
    for filled, given in ((windows, known), (windows.swapaxes(0, 1), known.swapaxes(0, 1))):
        rises = np.diff(given, axis=1)
        beside = rises[::2].reshape(4, -1)
        rise = np.nansum(beside, axis=0) / np.maximum(np.isfinite(beside).sum(axis=0), 1)
        for own in rises[1]:  # The cell's own row says more than the rows beside it.
            rise = np.where(np.isnan(own), rise, own)
        for side in (0, 2):
            gap = np.isnan(given[1, side])
            filled[1, side] = np.where(gap, centre + (side - 1) * rise, given[1, side])
    return np.where(np.isnan(windows), windows[:, 1:2] + windows[1:2] - centre, windows)
