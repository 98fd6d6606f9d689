"""Gaussian pyramid mixed scaling (Behrens et al. 2018): attributes of a surface at every octave.

Node (i, j) of octave k lies at the centre of cell (i 2^k, j 2^k). Attributes are taken at the
octave's own cell size, and brought back to the cells by a cubic B-spline, which is smooth, never
overshoots and keeps a plane.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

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
            across = _spline_across(found, columns / 2**octave - left)
            return _spline_down(across, rows / 2**octave - top)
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


def _spline_across(nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A stack's values at places along its rows, which are counted in nodes."""
    before = places.astype(int)
    return _spline(lambda step: nodes.take(before + step, axis=2), places - before)


def _spline_down(nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The same down its columns. Runs of places between the same nodes share those nodes' rows."""
    before = places.astype(int)
    run = int(np.gcd.reduce(np.bincount(before)))
    past = (places - before).reshape(-1, run, 1)
    found = _spline(lambda step: nodes.take(before[::run] + step, axis=1)[:, :, None], past)
    return found.reshape(len(nodes), len(places), -1)


def _spline(node: Callable[[int], np.ndarray], past: np.ndarray) -> np.ndarray:
    """The cubic B-spline of `node(-1)` to `node(2)`, at a share `past` of the way from 0 to 1."""
    short = 1 - past
    # As differences from one node, so that rounding leaves a constant exactly constant.
    start = node(0)
    found = (node(-1) - start) * (short * short * short / 6).astype("f4")
    found += (node(2) - start) * (past * past * past / 6).astype("f4")
    found += (node(1) - start) * (2 / 3 - short * short * (1 - short / 2)).astype("f4")
    found += start
    return found
