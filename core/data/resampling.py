"""Values between the cells of anything that can be read window by window."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import numpy as np

from .grid import EDGE, Grid, Window

Resampling = Literal["bilinear", "nearest"]

_POINT_BLOCK = 512


def places_on(grid: Grid, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns with their fractions, from the grid's corner."""
    return (grid.north - xy[:, 1]) / grid.cell_height, (xy[:, 0] - grid.west) / grid.cell_width


def sample(
    read: Callable[[Window], np.ndarray],
    shape: tuple[int, int, int],
    rows: np.ndarray,
    columns: np.ndarray,
    resampling: Resampling,
) -> np.ndarray:
    """A stack of `shape` at such places, as (bands, n). NaN where the cell that holds one is."""
    depth, height, width = shape
    values = np.full((depth, len(rows)), np.nan)
    down, right = rows + EDGE, columns + EDGE
    inside = np.flatnonzero((down >= 0) & (down < height) & (right >= 0) & (right < width))
    for group in by_block(down[inside].astype(int), right[inside].astype(int), _POINT_BLOCK):
        points = inside[group]
        window = window_around(down[points], right[points]).padded(1)
        block = read(window)
        row, column = down[points].astype(int), right[points].astype(int)
        found = block[:, row - window.row, column - window.column]
        if resampling == "bilinear":
            smooth = _bilinear(block, window, rows[points] - 0.5, columns[points] - 0.5)
            found = np.where(np.isnan(found), np.nan, smooth)
        values[:, points] = found
    return values


def by_block(rows: np.ndarray, columns: np.ndarray, size: int) -> list[np.ndarray]:
    """The indices of cells, grouped by the square block that they lie in."""
    if not len(rows):
        return []
    keys = (rows // size).astype(np.int64) * 2**32 + columns // size
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def window_around(rows: np.ndarray, columns: np.ndarray) -> Window:
    row, column = int(rows.min()), int(columns.min())
    return Window(row, column, int(rows.max()) - row + 1, int(columns.max()) - column + 1)


def _bilinear(
    block: np.ndarray, window: Window, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Interpolate between the cells that have a value, so that nodata does not spread."""
    top, left = np.floor(rows).astype(int), np.floor(columns).astype(int)
    down, right = rows - top, columns - left
    total = np.zeros((len(block), len(rows)))
    weights = np.zeros_like(total)
    for row, row_weight in ((top, 1 - down), (top + 1, down)):
        for column, column_weight in ((left, 1 - right), (left + 1, right)):
            corner = block[:, row - window.row, column - window.column]
            weight = np.where(np.isnan(corner), 0, row_weight * column_weight)
            total += weight * np.where(np.isnan(corner), 0, corner)
            weights += weight
    return total / np.where(weights > 0, weights, np.nan)
