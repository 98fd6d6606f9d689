"""A north-up grid of cells, and windows on it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import ScorpanError
from .crs import Frame, crs_name, ground_steps, near_longitude, same_crs, transform

# A point this close to a cell's edge (in cells) is on it, whatever the rounding.
EDGE = 1e-6


class Bounds(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def of(cls, xy: np.ndarray) -> Bounds:
        return cls(*map(float, (*np.nanmin(xy, axis=0), *np.nanmax(xy, axis=0))))

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.west + self.east, self.south + self.north]) / 2

    def outline(self) -> np.ndarray:
        """Points over the box: enough to follow its edges into another CRS."""
        x = np.linspace(self.west, self.east, 9)
        y = np.linspace(self.south, self.north, 9)
        return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)

    def moved(self, source: str, target: str) -> Bounds:
        return Bounds.of(transform(self.outline(), source, target))

    def describe(self, crs: str) -> str:
        return (
            f"x {self.west:.8g} to {self.east:.8g}, y {self.south:.8g} to {self.north:.8g} "
            f"({crs_name(crs)})"
        )


class Window(NamedTuple):
    """A block of cells. It may reach beyond its grid, where rasters read as NaN."""

    row: int
    column: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    def padded(self, cells: int) -> Window:
        return Window(
            self.row - cells, self.column - cells, self.height + 2 * cells, self.width + 2 * cells
        )

    def overlap(self, other: Window) -> Window | None:
        row, column = max(self.row, other.row), max(self.column, other.column)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.column + self.width, other.column + other.width) - column
        return Window(row, column, height, width) if height > 0 and width > 0 else None

    def within(self, outer: Window) -> Window:
        """The same cells, counted from the corner of `outer`."""
        return self._replace(row=self.row - outer.row, column=self.column - outer.column)

    def tiles(self, size: int) -> list[Window]:
        bottom, right = self.row + self.height, self.column + self.width
        return [
            Window(row, column, min(size, bottom - row), min(size, right - column))
            for row in range(self.row, bottom, size)
            for column in range(self.column, right, size)
        ]


@dataclass(frozen=True)
class Grid:
    """Cells of `cell_width` by `cell_height` CRS units, from the north-west corner.

    >>> Grid(0, 20, 10, 10, width=3, height=2).centres(Window(1, 2, 1, 1))
    array([[25.,  5.]])
    """

    west: float
    north: float
    cell_width: float
    cell_height: float
    width: int
    height: int
    crs: str = ""

    @classmethod
    def covering(cls, box: Bounds, cell_width: float, cell_height: float, crs: str) -> Grid:
        """The cells that cover a box, from its north-west corner."""
        width = max(1, math.ceil((box.east - box.west) / cell_width - EDGE))
        height = max(1, math.ceil((box.north - box.south) / cell_height - EDGE))
        return cls(box.west, box.north, cell_width, cell_height, width, height, crs)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def bounds(self) -> Bounds:
        south = self.north - self.height * self.cell_height
        return Bounds(self.west, south, self.west + self.width * self.cell_width, self.north)

    @property
    def geotransform(self) -> tuple[float, ...]:
        return (self.west, self.cell_width, 0.0, self.north, 0.0, -self.cell_height)

    def describe(self) -> str:
        return self.bounds.describe(self.crs)

    def tiles(self, size: int) -> list[Window]:
        return self.whole.tiles(size)

    def part(self, window: Window) -> Grid:
        west = self.west + window.column * self.cell_width
        north = self.north - window.row * self.cell_height
        size = (self.cell_width, self.cell_height)
        return Grid(west, north, *size, window.width, window.height, self.crs)

    def centres_of(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        x = self.west + (columns + 0.5) * self.cell_width
        y = self.north - (rows + 0.5) * self.cell_height
        return np.column_stack([x, y])

    def centres(self, window: Window) -> np.ndarray:
        """The cell centres of a window, row by row, in the grid's CRS."""
        rows, columns = np.indices(window.shape).reshape(2, -1)
        return self.centres_of(rows + window.row, columns + window.column)

    def cells_at(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row and column that hold each point, and whether that cell is on the grid."""
        xy = near_longitude(xy, self.crs, self.bounds.centre[0])
        columns = np.floor((xy[:, 0] - self.west) / self.cell_width + EDGE)
        rows = np.floor((self.north - xy[:, 1]) / self.cell_height + EDGE)
        inside = (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)
        return (
            np.where(inside, rows, -1).astype(int),
            np.where(inside, columns, -1).astype(int),
            inside,
        )

    def window_of(self, other: Grid, window: Window) -> Window | None:
        """A window of `other` as one of this grid, or None unless their cells coincide."""
        sizes = np.array([self.cell_width, self.cell_height])
        drift = np.abs(sizes - (other.cell_width, other.cell_height)) / sizes
        offset = np.array([other.west - self.west, self.north - other.north]) / sizes
        misfit = np.abs(offset - offset.round()) + drift * (other.width, other.height)
        if misfit.max() > 1e-4 or not same_crs(self.crs, other.crs):
            return None
        column, row = map(int, offset.round())
        return window._replace(row=window.row + row, column=window.column + column)

    @cached_property
    def frame(self) -> Frame:
        if not self.crs:
            raise ScorpanError(
                f"The raster over {self.describe()} has no CRS, so its distances are unknown. "
                "Assign its CRS first (Raster > Projections > Assign Projection)."
            )
        return Frame.around(self.bounds.outline(), self.crs)

    @cached_property
    def steps(self) -> np.ndarray:
        """Metres east and north (rows) of a step right and a step down (columns), mid-grid."""
        cell = np.diag([self.cell_width, -self.cell_height])
        if self.frame.crs == self.crs:
            return cell * self.frame.unit
        return ground_steps(self.bounds.centre, self.crs) @ cell

    @property
    def cell_metres(self) -> float:
        """The side of a square with the ground area of the middle cell."""
        (a, b), (c, d) = self.steps
        return math.sqrt(abs(a * d - b * c))

    def spacing(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ground width and height of the cells in these rows, which vary in degrees."""
        known_rows, sizes = self._spacing_by_row
        return np.interp(rows, known_rows, sizes[:, 0]), np.interp(rows, known_rows, sizes[:, 1])

    @cached_property
    def _spacing_by_row(self) -> tuple[np.ndarray, np.ndarray]:
        if self.frame.crs == self.crs:
            return np.zeros(1), np.abs(np.diag(self.steps))[None]
        rows = np.linspace(0, self.height - 1, min(self.height, 17))
        points = self.centres_of(rows, np.full(len(rows), (self.width - 1) / 2))
        units = [np.linalg.norm(ground_steps(point, self.crs), axis=0) for point in points]
        return rows, np.array(units) * (self.cell_width, self.cell_height)
