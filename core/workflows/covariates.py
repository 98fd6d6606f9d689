"""Covariates from rasters of any CRS, cell size and extent, aligned on one grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from ..data.crs import transform
from ..data.grid import Bounds, Grid
from ..data.raster import Raster, Resampling, by_block, window_around
from ..errors import ScorpanError
from ..jobs.job import Job
from ..limits import CLASSES, Limit
from ..prediction.predictor import Column, ColumnKind
from ..terrain.cyclic import COMPASS, Cycle
from ..terrain.names import ATTRIBUTES, band_name, nearest_octave, octave_count
from ..terrain.pyramid import Pyramid
from .cyclic import cycle_of
from .pyramid import check_dem

COLUMNS = Limit("columns", 2000, "Use fewer layers or bands, or narrow MIN_SCALE and MAX_SCALE.")
_BLOCK = 256
_PROBED_CELLS = 250_000
_DIRECTIONS: dict[str, ColumnKind] = {"aspect_sin": "sine", "aspect_cos": "cosine"}


@dataclass(frozen=True)
class CovariateLayers:
    """The rasters to model with, and how to read them. Every band is used, but the DEM's first.

    `multiscale` sends the continuous rasters through the pyramid too. The scales, in metres,
    limit the pyramid to the octaves nearest to them.
    """

    dem: Raster | None = None
    continuous: Sequence[Raster] = ()
    categorical: Sequence[Raster] = ()
    cyclic: Sequence[Raster] = ()
    period: float = COMPASS
    multiscale: bool = False
    position: bool = False
    attributes: Sequence[str] = ATTRIBUTES
    min_scale: float | None = None
    max_scale: float | None = None

    @property
    def rasters(self) -> list[Raster]:
        return [*filter(None, [self.dem]), *self.continuous, *self.categorical, *self.cyclic]

    @property
    def first(self) -> Raster | None:
        """The raster whose grid a map takes by default."""
        return next(iter(self.rasters), None)


class _Source(Protocol):
    @property
    def columns(self) -> Sequence[Column]: ...

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Shaped (its columns, n), at cells that lie close together."""


@dataclass(frozen=True)
class CovariateStack:
    """The `Covariates` of some rasters. The stack itself is never made: only what is asked for."""

    grid: Grid
    columns: tuple[Column, ...]
    _sources: tuple[_Source, ...]

    def at(self, rows: np.ndarray, columns: np.ndarray, job: Job) -> np.ndarray:
        def read(cells: np.ndarray) -> np.ndarray:
            return np.concatenate(
                [source.at(rows[cells], columns[cells]) for source in self._sources],
                dtype=np.float32,
            )

        values = np.empty((len(rows), len(self.columns)), np.float32)
        if len(rows):
            # Blocks start at the first cell, so that a tile of the map is one block.
            blocks = by_block(rows - rows.min(), columns - columns.min(), _BLOCK)
            for cells, found in zip(blocks, job.map(read, blocks)):
                values[cells] = found.T
        return values


def prepare_covariates(layers: CovariateLayers, job: Job | None = None) -> CovariateStack:
    """Align the layers on the DEM's grid, or else the finest one's, and build their pyramids."""
    job = (job or Job()).status("Preparing the covariates")
    grid = _common_grid(layers)
    bands = sum(len(raster.bands) for raster in layers.continuous) * layers.multiscale
    octaves = _octaves(layers, grid) if layers.dem or bands else range(0)
    scaled = len(layers.attributes) * bool(layers.dem) + bands
    plain = sum(len(raster.bands) for raster in layers.rasters) - bands
    COLUMNS.check(scaled * len(octaves) + plain, "The stack of covariates")
    parts = iter(job.split(*[1] * (bool(layers.dem) + bands)))
    sources: list[_Source] = []
    if layers.dem:
        check_dem(layers.dem, job)
        sources.append(_Scaled.of_dem(layers.dem, layers.attributes, octaves, next(parts)))
    for raster in layers.continuous:
        if layers.multiscale:
            for band in range(len(raster.bands)):
                sources.append(_Scaled.of_band(raster, band, grid, octaves, next(parts)))
        else:
            sources.append(_Plain(raster, grid, "continuous"))
    for raster in layers.categorical:
        codes = raster.thinned(_PROBED_CELLS)
        CLASSES.check(len(np.unique(codes[~np.isnan(codes)])), f"The raster '{raster.name}'")
        sources.append(_Plain(raster, grid, "categorical"))
    # An aspect raster has nodata on flat ground. Only other layers can tell that from a true gap.
    gaps_are_flat = layers.period == COMPASS and bool(sources)
    for raster in layers.cyclic:
        sources.append(_Cyclic(raster, grid, cycle_of(raster, layers.period, job), gaps_are_flat))
        if gaps_are_flat:
            job.info(f"Nodata in '{raster.name}' counts as flat ground, without a direction.")
    if layers.position:
        sources.append(_Position(grid))
    columns = _told_apart([source.columns for source in sources])
    return CovariateStack(grid, columns, tuple(sources))


@dataclass(frozen=True)
class _Scaled:
    """Attributes of one surface at several octaves."""

    pyramid: Pyramid
    attributes: Sequence[str]
    octaves: range
    columns: Sequence[Column]

    @classmethod
    def of_dem(cls, dem: Raster, attributes: Sequence[str], octaves: range, job: Job) -> _Scaled:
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
        pyramid = Pyramid.build(dem.grid, partial(dem.read, dem.grid), octaves, job)
        return cls(pyramid, attributes, octaves, columns)

    @classmethod
    def of_band(cls, raster: Raster, band: int, grid: Grid, octaves: range, job: Job) -> _Scaled:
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
                values[...] = crossed.reshape(len(crossed), -1).take(cells, axis=1)
            found[..., np.isnan(own)] = np.nan
        return found.reshape(-1, len(own))


@dataclass(frozen=True)
class _Plain:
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
class _Cyclic:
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
class _Position:
    """Metres from the middle of the grid, as Float32 could not hold whole coordinates."""

    grid: Grid

    @property
    def columns(self) -> list[Column]:
        return [Column(name, name, "position", "position") for name in ("easting", "northing")]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        right, down = columns - (self.grid.width - 1) / 2, rows - (self.grid.height - 1) / 2
        steps = self.grid.steps
        return steps[:, :1] * right + steps[:, 1:] * down


def _common_grid(layers: CovariateLayers) -> Grid:
    if not layers.rasters:
        raise ScorpanError("There is nothing to model with. Give a DEM or another covariate.")
    if bare := [raster for raster in layers.rasters if not raster.grid.crs]:
        extents = (f"'{one.name}' covers {one.grid.describe()}." for one in layers.rasters)
        raise ScorpanError(
            f"{' '.join(extents)} Assign a CRS to '{bare[0].name}' first (Raster > Projections > "
            "Assign Projection)."
        )
    sizes = [raster.grid.cell_metres for raster in layers.rasters]
    finest = next(one for one, size in zip(layers.rasters, sizes) if size < 1.01 * min(sizes))
    base = layers.dem or finest
    for raster in layers.rasters:
        box, own = raster.grid.bounds, base.grid.bounds
        box = box if raster is base else box.moved(raster.grid.crs, base.grid.crs)
        # A global raster has no outline in a local CRS, so look from both sides.
        if not (
            _overlap(box, own)
            or _overlap(own.moved(base.grid.crs, raster.grid.crs), raster.grid.bounds)
        ):
            raise ScorpanError(
                f"'{raster.name}' covers {raster.grid.describe()}, but '{base.name}' covers "
                f"{base.grid.describe()}. They do not overlap. Check the CRS of each."
            )
    return base.grid


def _overlap(one: Bounds, other: Bounds) -> bool:
    across = one.west < other.east and one.east > other.west
    return across and one.south < other.north and one.north > other.south


def _octaves(layers: CovariateLayers, grid: Grid) -> range:
    lowest, highest = (
        layers.min_scale or 0,
        np.inf if layers.max_scale is None else layers.max_scale,
    )
    if lowest > highest:
        raise ScorpanError(f"MIN_SCALE ({lowest:g} m) must not exceed MAX_SCALE ({highest:g} m).")
    count = octave_count(grid.shape)
    first, last = (nearest_octave(scale, grid.cell_metres, count) for scale in (lowest, highest))
    return range(first, last + 1)


def _told_apart(groups: Sequence[Sequence[Column]]) -> tuple[Column, ...]:
    """Number the columns of a layer whose name is taken, as by a raster that is called slope."""
    told: list[Column] = []
    for group in groups:
        taken = {name for column in told for name in (column.name, column.attribute)}
        number, renamed = 1, group
        while any({column.name, column.attribute} & taken for column in renamed):
            number += 1
            renamed = [
                replace(one, name=f"{one.name} ({number})", attribute=f"{one.attribute} ({number})")
                for one in group
            ]
        told += renamed
    return tuple(told)
