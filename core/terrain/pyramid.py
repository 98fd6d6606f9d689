"""Gaussian pyramid mixed scaling (Behrens et al. 2018): attributes of a surface at every octave.

Node (i, j) of octave k lies at the centre of cell (i 2^k, j 2^k). Attributes are taken at the
octave's own cell size, and brought back to the cells by a cubic B-spline, which is smooth, never
overshoots and keeps a plane.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from ..data.grid import Grid, Window
from ..jobs.job import Job
from .attributes import terrain_attributes
from .halving import PLANE_REACH, finer_window, halve, moments_of, surface_of

Reader = Callable[[Window], np.ndarray]

# Octaves with more nodes are not kept, but made again from the cells whenever they are needed.
MOST_KEPT_NODES = 2_000_000
_RIM = 3  # The nodes beyond the grid that the spline and the attributes reach.
_CELLS_A_TASK = 512
_VALUES_A_STEP = 70_000  # Few enough to stay in the processor's cache.
# Such weights times a Float32 are exact in Float64. So a constant stays constant, and the order in
# which BLAS adds, which varies with the window, does not show.
_WEIGHT_STEP = 2.0**-26


@dataclass(frozen=True)
class _Patch:
    """Values on a window, and `outside` everywhere else."""

    values: np.ndarray
    window: Window
    outside: float

    def __call__(self, window: Window) -> np.ndarray:
        part = window.overlap(self.window)
        if part == window:
            return self.values[(..., *window.within(self.window).slices)]
        found = np.full((*self.values.shape[:-2], *window.shape), self.outside)
        if part is not None:
            found[(..., *part.within(window).slices)] = self(part)
        return found


@dataclass(frozen=True)
class Pyramid:
    """`read` gives the surface on any window within the grid, with NaN where it has no value."""

    grid: Grid
    read: Reader
    _kept: Mapping[int, _Patch] = field(default_factory=dict)

    @classmethod
    def build(
        cls, grid: Grid, read: Reader, octaves: range, job: Job, most_kept: int = MOST_KEPT_NODES
    ) -> Pyramid:
        """Read the surface once, and keep those of the octaves that are small."""
        bare = cls(grid, read)
        first = 1
        while grid.cells > most_kept * 4**first:
            first += 1
        if first >= octaves.stop:
            return bare
        reading, *parts = job.split(4, *(4.0**-step for step in range(octaves.stop - first)))
        nodes = bare._nodes(first)
        size = max(_CELLS_A_TASK >> first, 16)
        moments = _gathered(partial(bare._moments, first), nodes, size, 0.0, reading)
        kept = {}
        for octave, part in enumerate(parts, start=first):
            nodes = bare._nodes(octave)
            if octave > first:
                moments = _Patch(halve(moments(finer_window(nodes))), nodes, 0.0)
            if octave in octaves:
                kept[octave] = _gathered(partial(_surface, moments), nodes, 256, np.nan, part)
        return cls(grid, read, kept)

    def attributes(
        self, octave: int, names: Sequence[str], rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Float32 (names, rows, columns), where ascending rows and columns of the grid cross.

        Above octave 0 the values run on a little way into the surface's gaps.
        """
        reach = (1, 2) if octave else (0, 0)
        top, left = (int(cells[0] >> octave) - reach[0] for cells in (rows, columns))
        bottom, right = (int(cells[-1] >> octave) + reach[1] for cells in (rows, columns))
        nodes = Window(top, left, bottom - top + 1, right - left + 1)
        width, height = self.grid.spacing(np.arange(top, bottom + 1) * 2**octave)
        surface = self.surface(octave, nodes.padded(1))
        found = terrain_attributes(surface, width * 2**octave, height * 2**octave, names)
        if octave:
            across = _spline(found.swapaxes(1, 2), octave, columns - (left << octave))
            return _spline(across.swapaxes(1, 2), octave, rows - (top << octave))
        if nodes.shape == (len(rows), len(columns)):
            return found
        return found.take(rows - top, axis=1).take(columns - left, axis=2)

    def surface(self, octave: int, nodes: Window) -> np.ndarray:
        """The blurred surface on a window of an octave's nodes."""
        if octave in self._kept:
            return self._kept[octave](nodes)
        if octave:
            return _surface(partial(self._moments, octave), nodes)
        part = nodes.overlap(self.grid.whole)
        if part is None:
            return np.full(nodes.shape, np.nan)
        return _Patch(self.read(part), part, np.nan)(nodes)

    def _moments(self, octave: int, nodes: Window) -> np.ndarray:
        for _ in range(octave):
            nodes = finer_window(nodes)
        return moments_of(self.surface(0, nodes), octave)

    def _nodes(self, octave: int) -> Window:
        return Window(0, 0, *(-(-side >> octave) for side in self.grid.shape)).padded(_RIM)


def _surface(moments: Reader, nodes: Window) -> np.ndarray:
    return surface_of(moments(nodes.padded(PLANE_REACH)))


def _gathered(make: Reader, whole: Window, size: int, outside: float, job: Job) -> _Patch:
    tiles = whole.tiles(size)
    values = np.empty(0)
    for tile, found in zip(tiles, job.map(make, tiles)):
        if not values.size:
            values = np.empty((*found.shape[:-2], *whole.shape))
        values[(..., *tile.within(whole).slices)] = found
    return _Patch(values, whole, outside)


def _spline(nodes: np.ndarray, octave: int, cells: np.ndarray) -> np.ndarray:
    """A stack's cubic B-spline down its columns, at ascending cells counted from its first node."""
    before = cells >> octave
    run = int(np.gcd.reduce(np.bincount(before)))  # Cells between the same nodes share a product.
    weights = _spline_weights(octave)[cells % 2**octave].reshape(-1, run, 4)
    around = before[::run, None] + np.arange(-1, 3)
    found = np.empty((len(nodes), len(weights), run, nodes.shape[2]), np.float32)
    step = max(1, _VALUES_A_STEP // found[0].size)
    for first in range(0, len(nodes), step):
        some = slice(first, first + step)
        found[some] = weights @ nodes[some].astype(float, order="C").take(around, axis=1)
    return found.reshape(len(nodes), len(cells), -1)


@cache
def _spline_weights(octave: int) -> np.ndarray:
    """Of the nodes -1 to 2, for each cell from node 0 up to node 1."""
    past = np.arange(2**octave) / 2**octave
    short = 1 - past
    weights = np.column_stack([short**3, 0 * past, 4 - 3 * short**2 * (1 + past), past**3]) / 6
    weights = np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP
    weights[:, 1] = 1 - weights.sum(axis=1)
    return weights
