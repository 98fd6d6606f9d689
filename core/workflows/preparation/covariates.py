"""Covariates from rasters of any CRS, cell size and extent, aligned on one grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...data.crs import near_longitude, transform
from ...data.grid import Bounds, Grid
from ...data.raster import Raster
from ...data.resampling import by_block
from ...errors import ScorpanError
from ...jobs.job import Job
from ...limits import CLASSES, Limit
from ...prediction.predictor import Column
from ...terrain.names import ATTRIBUTES, COMPASS, check_scales, nearest_octave, octave_count
from .covariate_sources import Cyclic, Plain, Position, Refined, Scaled, Source
from .cyclic import cycle_of
from .surfaces import PROBED_CELLS, Heights, without_codes

COLUMNS = Limit("columns", 2000, "Use fewer layers or bands, or narrow MIN_SCALE and MAX_SCALE.")
_BLOCK = 256
_MUCH_FINER = 1.5


@dataclass(frozen=True)
class CovariateLayers:
    """The rasters to model with, and how to read them. Every band is used, but the DEM's first.

    `multiscale` sends the continuous rasters through the pyramid too. The scales, in metres,
    limit the pyramid to the octaves nearest to them. `map_cell` is the map's cell size in metres,
    if it is not that of the `first` raster.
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
    z_factor: float | None = None
    map_cell: float | None = None

    @property
    def rasters(self) -> list[Raster]:
        return [*filter(None, [self.dem]), *self.continuous, *self.categorical, *self.cyclic]

    @property
    def first(self) -> Raster | None:
        """The raster whose grid a map takes by default."""
        return next(iter(self.rasters), None)


@dataclass(frozen=True)
class CovariateStack:
    """The `Covariates` of some rasters. The stack itself is never made: only what is asked for."""

    grid: Grid
    columns: tuple[Column, ...]
    _sources: tuple[Source, ...]

    def at(self, rows: np.ndarray, columns: np.ndarray, job: Job) -> np.ndarray:
        def read(cells: np.ndarray) -> np.ndarray:
            return np.concatenate(
                [source.at(rows[cells], columns[cells]) for source in self._sources],
                dtype=np.float32,
            )

        if not len(rows):
            return np.empty((0, len(self.columns)), np.float32)
        # Blocks start at the first cell, so that a tile of the map is one block and needs no copy.
        blocks = by_block(rows - rows.min(), columns - columns.min(), _BLOCK)
        if len(blocks) == 1:
            return read(blocks[0]).T
        values = np.empty((len(rows), len(self.columns)), np.float32)
        for cells, found in zip(blocks, job.map(read, blocks)):
            values[cells] = found.T
        return values


def prepare_covariates(layers: CovariateLayers, job: Job | None = None) -> CovariateStack:
    """Align the layers on one grid, and build their pyramids.

    The grid is the finest layer's, but the DEM's unless the map is much finer than that: a model
    is then fitted and validated on the very values that the map's cells have.
    """
    job = (job or Job()).status("Preparing the covariates")
    _check_overlap(layers)
    grid = _common_grid(layers, job)
    continuous = [without_codes(raster, job)[0] for raster in layers.continuous]
    sources = _pyramids(layers, continuous if layers.multiscale else [], grid, job)
    if not layers.multiscale or (layers.dem and layers.dem.grid is not grid):
        sources += [Plain(raster, grid, "continuous") for raster in continuous]
    for raster in layers.categorical:
        _check_codes(raster)
        sources.append(Plain(raster, grid, "categorical"))
    # An aspect raster has nodata on flat ground. Only other layers can tell that from a true gap.
    gaps_are_flat = layers.period == COMPASS and bool(sources)
    for raster in layers.cyclic:
        sources.append(Cyclic(raster, grid, cycle_of(raster, layers.period, job), gaps_are_flat))
        if gaps_are_flat:
            job.info(f"Nodata in '{raster.name}' counts as flat ground, without a direction.")
    if layers.position:
        sources.append(Position(grid))
    columns = _told_apart([source.columns for source in sources])
    return CovariateStack(grid, columns, tuple(sources))


def _pyramids(
    layers: CovariateLayers, others: Sequence[Raster], grid: Grid, job: Job
) -> list[Source]:
    """All on the DEM's grid if there is one, so that an octave has one cell size."""
    own = layers.dem.grid if layers.dem else grid
    bands = [(raster, band) for raster in others for band in range(len(raster.bands))]
    octaves = _octaves(layers, own)
    scaled = len(layers.attributes) * bool(layers.dem) + len(bands)
    plain = sum(len(raster.bands) for raster in layers.rasters) - len(bands)
    COLUMNS.check(scaled * len(octaves) + plain, "The stack of covariates")
    first, *parts = job.split(bool(layers.dem), *[1] * len(bands))
    pyramids = []
    if layers.dem:
        heights = Heights.of(layers.dem, layers.z_factor, job)
        if heights.is_level:
            level = (
                f"The DEM '{layers.dem.name}' has one height throughout, so it explains nothing."
            )
            if len(layers.rasters) == 1 and own.cells <= PROBED_CELLS:
                raise ScorpanError(f"{level} Give another DEM, or other covariates.")
            job.warn(level)
        pyramids.append(Scaled.of_dem(heights, layers.attributes, octaves, first))
    pyramids += [Scaled.of_band(*band, own, octaves, part) for band, part in zip(bands, parts)]
    return [pyramid if own is grid else Refined(pyramid, grid) for pyramid in pyramids]


def _common_grid(layers: CovariateLayers, job: Job) -> Grid:
    sizes = [raster.grid.cell_metres for raster in layers.rasters]
    finest = next(one for one, size in zip(layers.rasters, sizes) if size < 1.01 * min(sizes))
    map_cell = layers.map_cell or sizes[0]
    if map_cell > _MUCH_FINER * min(sizes) and not layers.map_cell:
        job.warn(
            f"'{finest.name}' has cells of {min(sizes):.4g} m, but the map takes the grid of "
            f"'{layers.rasters[0].name}' ({map_cell:.4g} m), so its detail is lost. To keep it, "
            "give it as TEMPLATE."
        )
    if layers.dem and sizes[0] <= _MUCH_FINER * max(map_cell, min(sizes)):
        return layers.dem.grid
    return finest.grid


def _check_codes(raster: Raster) -> None:
    codes = raster.thinned(PROBED_CELLS)
    codes = np.unique(codes[~np.isnan(codes)])
    CLASSES.check(len(codes), f"The raster '{raster.name}'")
    if len(np.unique(codes.astype(np.float32))) < len(codes):
        raise ScorpanError(
            f"The class codes of '{raster.name}' run up to {codes.max():,.0f}, too large to tell "
            "apart. Reclassify it to codes under 16,000,000."
        )


def _check_overlap(layers: CovariateLayers) -> None:
    if not layers.rasters:
        raise ScorpanError("There is nothing to model with. Give a DEM or another covariate.")
    if bare := [raster for raster in layers.rasters if not raster.grid.crs]:
        extents = (f"'{one.name}' covers {one.grid.describe()}." for one in layers.rasters)
        raise ScorpanError(
            f"{' '.join(extents)} Assign a CRS to '{bare[0].name}' first (Raster > Projections > "
            "Assign Projection)."
        )
    base, *others = layers.rasters
    for raster in others:
        # A global raster has no outline in a local CRS, so look from both sides.
        if not (_reaches(raster.grid, base.grid) or _reaches(base.grid, raster.grid)):
            raise ScorpanError(
                f"'{raster.name}' covers {raster.grid.describe()}, but '{base.name}' covers "
                f"{base.grid.describe()}. They do not overlap. Check the CRS of each."
            )


def _reaches(grid: Grid, target: Grid) -> bool:
    outline, other = transform(grid.bounds.outline(), grid.crs, target.crs), target.bounds
    one = Bounds.of(near_longitude(outline, target.crs, other.centre[0]))
    across = one.west < other.east and one.east > other.west
    return across and one.south < other.north and one.north > other.south


def _octaves(layers: CovariateLayers, grid: Grid) -> range:
    lowest = layers.min_scale or 0
    highest = np.inf if layers.max_scale is None else layers.max_scale
    check_scales(lowest, highest)
    count = octave_count(grid.shape)
    first, last = (nearest_octave(scale, grid.cell_metres, count) for scale in (lowest, highest))
    return range(first, last + 1)


def _told_apart(groups: Sequence[Sequence[Column]]) -> tuple[Column, ...]:
    """Number the columns of a layer whose name is taken, as by a raster that is called slope."""
    told: list[Column] = []
    for group in groups:
        taken = {column.name for column in told}
        taken |= {column.attribute for column in told if column.source != group[0].source}
        number, renamed = 1, group
        while any({column.name, column.attribute} & taken for column in renamed):
            number += 1
            renamed = [
                replace(one, name=f"{one.name} ({number})", attribute=f"{one.attribute} ({number})")
                for one in group
            ]
        told += renamed
    return tuple(told)
