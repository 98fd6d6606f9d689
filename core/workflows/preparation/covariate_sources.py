"""The kinds of covariate. Each gives some columns at the cells of one common grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from ...data.crs import near_longitude, transform
from ...data.grid import Grid, Window
from ...data.raster import Raster
from ...data.resampling import Resampling, places_on, sample, window_around
from ...jobs.job import Job
from ...prediction.predictor import Column, ColumnKind
from ...terrain.cyclic import Cycle
from ...terrain.names import band_name
from ...terrain.pyramid import Pyramid
from .surfaces import Heights

_DIRECTIONS: dict[str, ColumnKind] = {"aspect_sin": "sine", "aspect_cos": "cosine"}


class Source(Protocol):
    @property
    def columns(self) -> Sequence[Column]: ...

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Shaped (its columns, n), at cells that lie close together."""


@dataclass(frozen=True)
class Scaled:
    """Attributes of one surface at several octaves."""

    pyramid: Pyramid
    attributes: Sequence[str]
    octaves: range
    columns: Sequence[Column]

    @classmethod
    def of_dem(
        cls, heights: Heights, attributes: Sequence[str], octaves: range, job: Job
    ) -> Scaled:
        dem = heights.raster
        cell = dem.grid.cell_metres
        columns = [
            Column(
                band_name(name, octave, cell),
                "aspect" if name in _DIRECTIONS else name,
                dem.name,
                _DIRECTIONS.get(name, "continuous"),
                octave,
                cell * 2**octave,
            )
            for octave in octaves
            for name in attributes
        ]
        pyramid = Pyramid.build(dem.grid, heights, octaves, job)
        return cls(pyramid, attributes, octaves, columns)

    @classmethod
    def of_band(cls, raster: Raster, band: int, grid: Grid, octaves: range, job: Job) -> Scaled:
        name, cell = raster.band_names[band], grid.cell_metres
        columns = [
            Column(band_name(name, at, cell), name, raster.name, octave=at, scale=cell * 2**at)
            for at in octaves
        ]
        pyramid = Pyramid.build(grid, partial(raster.read, grid, band=band), octaves, job)
        return cls(pyramid, ["elevation"], octaves, columns)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        window = window_around(rows, columns)
        own = self.pyramid.surface(0, window)[rows - window.row, columns - window.column]
        found = np.full((len(self.octaves), len(self.attributes), len(rows)), np.nan, np.float32)
        if not np.isnan(own).all():
            rows, row_of = np.unique(rows, return_inverse=True)
            columns, column_of = np.unique(columns, return_inverse=True)
            cells = row_of * len(columns) + column_of
            for values, octave in zip(found, self.octaves):
                crossed = self.pyramid.attributes(octave, self.attributes, rows, columns)
                # With the default mode, NumPy would fill a copy first.
                crossed.reshape(len(crossed), -1).take(cells, axis=1, out=values, mode="clip")
            found[..., np.isnan(own)] = np.nan
        return found.reshape(-1, len(own))


@dataclass(frozen=True)
class Refined:
    """A pyramid's attributes, interpolated onto a grid that is finer than its own."""

    inner: Scaled
    grid: Grid

    @property
    def columns(self) -> Sequence[Column]:
        return self.inner.columns

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        own = self.inner.pyramid.grid
        xy = transform(self.grid.centres_of(rows, columns), self.grid.crs, own.crs)
        places = places_on(own, near_longitude(xy, own.crs, own.bounds.centre[0]))
        return sample(self._block, (len(self.columns), *own.shape), *places, "bilinear")

    def _block(self, window: Window) -> np.ndarray:
        rows, columns = np.indices(window.shape).reshape(2, -1)
        height, width = self.inner.pyramid.grid.shape
        # Beyond the grid, its edge stands in.
        rows = np.clip(rows + window.row, 0, height - 1)
        columns = np.clip(columns + window.column, 0, width - 1)
        return self.inner.at(rows, columns).reshape(-1, *window.shape)


@dataclass(frozen=True)
class Plain:
    raster: Raster
    grid: Grid
    kind: ColumnKind

    @property
    def columns(self) -> list[Column]:
        return [Column(name, name, self.raster.name, self.kind) for name in self.raster.band_names]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        resampling: Resampling = "nearest" if self.kind == "categorical" else "bilinear"
        return self.raster.at_cells(self.grid, rows, columns, resampling)


@dataclass(frozen=True)
class Cyclic:
    raster: Raster
    grid: Grid
    cycle: Cycle
    gaps_are_flat: bool

    @property
    def columns(self) -> list[Column]:
        kinds: tuple[ColumnKind, ...] = ("sine", "cosine")
        return [
            Column(f"{name}_{kind[:3]}", name, self.raster.name, kind, period=self.cycle.period)
            for name in self.raster.band_names
            for kind in kinds
        ]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        found = self.raster.at_cells(self.grid, rows, columns, convert=self.cycle.encode)
        if self.gaps_are_flat and np.isnan(found).any():
            xy = transform(self.grid.centres_of(rows, columns), self.grid.crs, self.raster.grid.crs)
            found[np.isnan(found) & self.raster.grid.cells_at(xy)[2]] = 0
        return found


@dataclass(frozen=True)
class Position:
    """Metres from the middle of the grid, as Float32 could not hold whole coordinates."""

    grid: Grid

    @property
    def columns(self) -> list[Column]:
        return [Column(name, name, "position", "position") for name in ("easting", "northing")]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        right, down = columns - (self.grid.width - 1) / 2, rows - (self.grid.height - 1) / 2
        steps = self.grid.steps
        return steps[:, :1] * right + steps[:, 1:] * down
