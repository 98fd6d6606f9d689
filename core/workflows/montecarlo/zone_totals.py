"""The average and the total of each zone, taken in every run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.grid import Grid, Window
from ...data.polygons import Polygons
from ...errors import ScorpanError, counted
from ...jobs.job import Job
from ...limits import Limit
from ...uncertainty.design import Design
from ...uncertainty.names import AREA_UNITS
from ...uncertainty.statistics import Series, ratio

KEPT_VALUES = Limit("values over all runs", 50_000_000, "Use fewer RUNS, or work in parts.")
AREA_TOLERANCE = 0.1  # How far the area that is summed may be from the zone's own.

_POINTS_A_CELL_SIDE, _FEWEST_POINTS_A_SIDE, _MOST_POINTS_A_SIDE = 16, 64, 1024


@dataclass(frozen=True)
class ZoneStatistics:
    """`area` is that of the cells with a value, and `coverage` their share of the zone.

    An incomplete run has no value in some of those cells.
    """

    averages: Series
    totals: Series
    area: np.ndarray
    incomplete: np.ndarray
    coverage: np.ndarray

    def as_columns(self) -> dict[str, np.ndarray]:
        return {
            **self.averages.as_columns(),
            **self.totals.as_columns("total_"),
            "mc_error": self.averages.error,
            "area": self.area,
            "incomplete": self.incomplete,
        }


class ZoneTotals:
    """Takes one run at a time. Without `zones`, the whole map is the one zone."""

    def __init__(self, zones: Polygons | None, grid: Grid, unit: str, runs: int, job: Job) -> None:
        self._row_areas = _row_areas(grid, unit)
        self._weights = None
        self._own_areas = np.array([self._row_areas.sum() * grid.width])
        if zones is not None:
            KEPT_VALUES.check(len(zones) * runs, f"The layer '{zones.name}'")
            self._weights, self._own_areas = _weights(
                zones.moved(grid.crs), grid, self._row_areas, job
            )
        self._totals: list[np.ndarray] = []
        self._areas: list[np.ndarray] = []

    def add(self, values: np.ndarray) -> None:
        known = ~np.isnan(values)
        self._totals.append(self._sums(np.where(known, values, 0)))
        self._areas.append(self._sums(known))

    def finish(self, counts: np.ndarray, design: Design, confidence: float) -> ZoneStatistics:
        """`counts` are the runs with a value at each cell."""
        totals, areas, whole = np.array(self._totals), np.array(self._areas), self._sums(counts > 0)
        return ZoneStatistics(
            Series.of(ratio(totals, areas), design, confidence),
            Series.of(np.where(areas > 0, totals, np.nan), design, confidence),
            whole,
            np.sum(areas < whole * (1 - 1e-12), axis=0),
            ratio(whole, self._own_areas),
        )

    def _sums(self, values: np.ndarray) -> np.ndarray:
        if self._weights is None:
            return np.array([values.sum(axis=1, dtype=float) @ self._row_areas])
        return self._weights @ values.ravel()


def _row_areas(grid: Grid, unit: str) -> np.ndarray:
    """A cell's ground area in each row. Without a CRS, map units count as metres."""
    square_metres = AREA_UNITS[unit]
    if square_metres is None:
        return np.ones(grid.height)
    if not grid.crs:
        return np.full(grid.height, grid.cell_width * grid.cell_height / square_metres)
    return np.multiply(*grid.spacing(np.arange(grid.height))) / square_metres


def _weights(
    zones: Polygons, grid: Grid, row_areas: np.ndarray, job: Job
) -> tuple[Any, np.ndarray]:
    """A sparse matrix of the area that each cell has in each zone, and the zones' own areas."""
    from scipy import sparse  # Slow to import, and only zones need it.

    if not len(zones.touching(grid.bounds)):
        raise ScorpanError(
            f"The zones of '{zones.name}' cover {zones.bounds.describe(grid.crs)} and miss the "
            f"map, which covers {grid.describe()}. Check their CRS."
        )
    cells, areas, own_areas, weighed = [], [], np.zeros(len(zones)), 0
    for index in range(len(zones)):
        job.check()
        size = zones.area(index) / (grid.cell_width * grid.cell_height)
        rows = columns = np.empty(0, dtype=int)
        if (window := zones.window(index, grid)) is not None:
            shares = zones.cover(grid, window, [index])
            if _differs(shares.sum(), size):
                parts = _covered_parts(zones, index, grid, window, size)
                if _differs(shares.sum(), parts.sum()):
                    shares, weighed = parts, weighed + 1
            rows, columns = np.nonzero(shares)
            areas.append(row_areas[rows + window.row] * shares[rows, columns])
            rows, columns = rows + window.row, columns + window.column
            own_areas[index] = size * row_areas[rows].mean() if len(rows) else 0
        cells.append(rows * grid.width + columns)
    if weighed:
        job.info(
            f"In {counted(weighed, 'zone')} too small or narrow for whole cells, each cell counts "
            "by the part of it that is covered."
        )
    starts = np.cumsum([0, *map(len, cells)])
    content = np.concatenate([[], *areas]), np.concatenate(cells), starts
    return sparse.csr_matrix(content, shape=(len(zones), grid.cells)), own_areas


def _differs(area: float, own: float) -> bool:
    return abs(area - own) > AREA_TOLERANCE * own


def _covered_parts(
    zones: Polygons, index: int, grid: Grid, window: Window, size: float
) -> np.ndarray:
    """The share of each cell of the window that a zone of `size` cells covers.

    It is counted on a fine grid of points over the zone's box, as far as that is on the map.
    """
    box, edges = zones.boxes[index], grid.bounds
    west, south = np.maximum(box[:2], (edges.west, edges.south))
    east, north = np.minimum(box[2:], (edges.east, edges.north))
    parts = np.zeros(window.shape)
    if not (west < east and south < north and size):
        return parts
    counts = np.multiply(window.shape, _POINTS_A_CELL_SIDE)
    height, width = np.clip(counts, _FEWEST_POINTS_A_SIDE, _MOST_POINTS_A_SIDE).tolist()
    fine = Grid(west, north, (east - west) / width, (north - south) / height, width, height)
    points = fine.centres_of(*np.nonzero(zones.cover(fine, fine.whole, [index])))
    share = fine.cell_width * fine.cell_height / (grid.cell_width * grid.cell_height)
    if not len(points):  # A sliver, or a zone that only its box puts on the map.
        points, share = zones.inner_point(index)[None], size
    elif np.array_equal(box, (west, south, east, north)):
        share = size / len(points)
    rows, columns, inside = grid.part(window).cells_at(points)
    np.add.at(parts, (rows[inside], columns[inside]), share)
    return parts
