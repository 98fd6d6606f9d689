"""The average and the total of each zone, taken in every run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.grid import Grid
from ..data.polygons import Polygons
from ..errors import ScorpanError, counted
from ..jobs.job import Job
from ..limits import Limit
from ..uncertainty.design import Design
from ..uncertainty.names import AREA_UNITS
from ..uncertainty.statistics import Series, ratio

KEPT_VALUES = Limit("values over all runs", 50_000_000, "Use fewer RUNS, or work in parts.")


@dataclass(frozen=True)
class ZoneStatistics:
    """`area` is that of the cells with a value. An incomplete run has none in some of them."""

    averages: Series
    totals: Series
    area: np.ndarray
    incomplete: np.ndarray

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
        if zones is not None:
            KEPT_VALUES.check(len(zones) * runs, f"The layer '{zones.name}'")
            self._weights = _weights(zones.moved(grid.crs), grid, self._row_areas, job)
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


def _weights(zones: Polygons, grid: Grid, row_areas: np.ndarray, job: Job) -> Any:
    """A sparse matrix of the area that each cell has in each zone. Zones may overlap."""
    from scipy import sparse  # Slow to import, and only zones need it.

    if not len(zones.touching(grid.bounds)):
        raise ScorpanError(
            f"The zones of '{zones.name}' cover {zones.bounds.describe(grid.crs)} and miss the "
            f"map, which covers {grid.describe()}. Check their CRS."
        )
    cells, areas, small = [], [], 0
    for index in range(len(zones)):
        job.check()
        rows = columns = np.empty(0, dtype=int)
        share = 1.0
        if (window := zones.window(index, grid)) is not None:
            rows, columns = np.nonzero(zones.cover(grid, window, [index]))
            rows, columns = rows + window.row, columns + window.column
            if not len(rows):
                rows, columns, inside = grid.cells_at(zones.inner_point(index)[None])
                rows, columns, small = rows[inside], columns[inside], small + int(inside[0])
                share = zones.area(index) / (grid.cell_width * grid.cell_height)
        cells.append(rows * grid.width + columns)
        areas.append(row_areas[rows] * share)
    if small:
        job.info(
            f"With no cell centre inside, {counted(small, 'zone')} took the value of the cell "
            "around them."
        )
    starts = np.cumsum([0, *map(len, cells)])
    content = np.concatenate(areas), np.concatenate(cells), starts
    return sparse.csr_matrix(content, shape=(len(zones), grid.cells))
