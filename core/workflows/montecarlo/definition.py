"""An uncertain variable as users define it: numbers and rasters, not yet on any grid."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Union

import numpy as np

from ...data.crs import Frame, near_longitude, transform
from ...data.grid import EDGE, Grid, Window
from ...data.raster import Raster, Resampling
from ...data.resampling import places_on
from ...errors import ScorpanError
from ...geostat.models import Variogram
from ...jobs.job import Job
from ...limits import CLASSES
from ...prediction.predictor import Sites, Training
from ...prediction.transforms import Transform
from ...uncertainty.conditioning import KrigingErrors
from ...uncertainty.lattice import Lattice
from ...uncertainty.marginals import Parametric, Tabulated, Value
from ...uncertainty.names import STACKED, TABULATED, check_name, used_parameters
from ...uncertainty.statistics import ratio
from ...uncertainty.variable import Realisations, Regions, Variable

if TYPE_CHECKING:
    from ...geostat.kriging import Kriging

_SAME_CELL_SIZE = 1.05  # Another CRS changes a cell's size a little.
_KRIGED_BLOCK = 90  # Cells in square blocks share their samples, which cells in a row do not.


@dataclass(frozen=True)
class Band:
    """One band of a raster, counted from 0."""

    raster: Raster
    index: int = 0

    @classmethod
    def each_of(cls, *rasters: Raster) -> tuple[Band, ...]:
        return tuple(cls(raster, index) for raster in rasters for index in range(len(raster.bands)))

    def read(self, grid: Grid, job: Job, resampling: Resampling = "bilinear") -> np.ndarray:
        """On a whole grid, as float32."""
        values = np.empty(grid.shape, dtype=np.float32)

        def fill(window: Window) -> None:
            values[window.slices] = self.raster.read(grid, window, self.index, resampling)

        list(job.map(fill, grid.tiles(512)))
        return values


Source = Union[float, Band]


@dataclass(frozen=True)
class Conditioning:
    """How a map was kriged. `drift` has a band for each covariate of the training sites."""

    kriging: Kriging
    training: Training
    frame: Frame
    drift: tuple[Band, ...] = ()


@dataclass(frozen=True)
class Definition:
    """`dependence` is a correlogram, a raster of regions, a kriging, or None for one draw.

    A discrete or categorical variable has `values` with their `probabilities`; the others have
    `parameters` (mean, sd, minimum, maximum, mode) and `shapes`. One of the distribution
    "realisations" has only a `stack`, with a band for each run.
    """

    name: str
    distribution: str = "normal"
    parameters: Mapping[str, Source] = field(default_factory=dict)
    dependence: Variogram | Band | Conditioning | None = None
    shapes: tuple[float, ...] = ()
    transform: Transform = field(default_factory=Transform)
    values: tuple[float, ...] = ()
    probabilities: tuple[Source, ...] = ()
    classes: tuple[str, ...] = ()
    stack: tuple[Band, ...] = ()

    def __post_init__(self) -> None:
        check_name(self.name)
        if self.distribution == STACKED:
            if len(self.stack) < 2:
                raise ScorpanError("REALISATIONS must be a raster with one band for each run.")
            return
        if self.distribution not in TABULATED:
            used = used_parameters(self.distribution, self.parameters, self.shapes)
            if spare := set(self.parameters) - used:
                raise ScorpanError(f"The {self.distribution} distribution takes no {spare.pop()}.")
            return
        CLASSES.check(len(self.values), f"'{self.name}'")
        named = len(self.values) if self.distribution == "categorical" else 0
        if not 0 < len(self.values) == len(self.probabilities) or len(self.classes) != named:
            raise ScorpanError(
                f"'{self.name}' has {len(self.values)} values and {len(self.probabilities)} "
                "probabilities. Give one probability, or one band of them, for each value."
            )

    @property
    def bands(self) -> Iterator[Band]:
        sources = (*self.parameters.values(), *self.probabilities, *self.stack, self.dependence)
        yield from (source for source in sources if isinstance(source, Band))
        if isinstance(self.dependence, Conditioning):
            yield from self.dependence.drift

    @property
    def grid(self) -> Grid | None:
        """That of its first raster."""
        return next((band.raster.grid for band in self.bands), None)

    def describe_dependence(self) -> str:
        dependence = self.dependence
        if self.stack:
            return "one band for each run, in order"
        if isinstance(dependence, Conditioning):
            return f"conditional on {len(dependence.training):,} samples"
        if isinstance(dependence, Band):
            return "one draw for each region"
        if dependence is None:
            return "one draw for each run"
        if not dependence.psill:
            return "independent from cell to cell"
        return (
            f"{dependence.model} correlogram with a range of {dependence.range:,.6g} m and a "
            f"correlation of {dependence.psill:.2g} at the shortest distance"
        )

    def marginal(self, grid: Grid | None, job: Job) -> Parametric | Tabulated:
        """On a grid, checked. Only a variable without rasters may go without one."""

        def read(source: Source) -> Value:
            if not isinstance(source, Band):
                return float(source)
            return source.read(grid or source.raster.grid, job)

        marginal: Parametric | Tabulated
        if self.stack:  # Only its central value is ever used.
            return Parametric("normal", {"mean": _mean(map(read, self.stack)), "sd": 0.0})
        if self.distribution in TABULATED:
            marginal = Tabulated(self.values, tuple(map(read, self.probabilities)), self.classes)
        else:
            parameters = {key: read(source) for key, source in self.parameters.items()}
            if isinstance(self.dependence, Conditioning):
                parameters["sd"] = 1.0  # Kriging errors come with their own spread.
            marginal = Parametric(self.distribution, parameters, self.shapes, self.transform)
        marginal.check(self.name)
        return marginal

    def on(self, grid: Grid | None, job: Job) -> Variable:
        marginal, source = self.marginal(grid, job), self.dependence
        if self.stack and grid is not None:
            return Variable(self.name, marginal, Realisations(partial(_read_run, self.stack, grid)))
        if source is None:
            return Variable(self.name, marginal)
        if grid is None:
            raise ScorpanError(
                f"'{self.name}' varies from cell to cell, but no input gives a grid. Set TEMPLATE "
                "to a raster, or define it as a plain number, without RANGE."
            )
        own = self.grid or grid
        if isinstance(source, Band):
            return Variable(self.name, marginal, Regions.of(source.read(grid, job, "nearest")))
        if isinstance(source, Conditioning):
            errors = _kriging_errors(source, grid, marginal.known(), job)
            if isinstance(marginal, Parametric) and own.window_of(grid, grid.whole) is None:
                # The errors are those of kriging these cells, so the mean must be too.
                marginal = replace(marginal, parameters={"mean": errors.kriged_map(job), "sd": 1.0})
            return Variable(self.name, marginal, errors)
        has_larger_cells = source.nugget and is_coarser(own, grid)
        own_cells = _own_cells(own, grid, job) if has_larger_cells else None
        return Variable(self.name, marginal, source, own_cells)


def cell_side(grid: Grid) -> float:
    """In metres, which a grid without a CRS is taken to be in."""
    return grid.cell_metres if grid.crs else float(np.sqrt(grid.cell_width * grid.cell_height))


def is_coarser(grid: Grid, other: Grid) -> bool:
    return cell_side(grid) > _SAME_CELL_SIZE * cell_side(other)


def _own_cells(own: Grid, grid: Grid, job: Job) -> Regions:
    """The cells of `own`, continued beyond its edges, as regions of `grid`."""
    codes = np.empty(grid.shape)
    for window in grid.tiles(512):
        job.check()
        xy = transform(grid.centres(window), grid.crs, own.crs)
        xy = near_longitude(xy, own.crs, own.bounds.centre[0])
        rows, columns = np.floor(np.add(places_on(own, xy), EDGE))
        codes[window.slices] = (rows * 2**26 + columns).reshape(window.shape)
    return Regions.of(codes)


def _mean(maps: Iterable[Value]) -> np.ndarray:
    total, count = np.zeros(()), np.zeros(())
    for values in maps:
        total, count = total + np.nan_to_num(values), count + ~np.isnan(values)
    return ratio(total, count)


def _read_run(stack: Sequence[Band], grid: Grid, run: int) -> np.ndarray:
    """Blending cells would smooth a realisation, and mix its classes."""
    return stack[run].read(grid, Job(threads=1), "nearest")


def _kriging_errors(source: Conditioning, grid: Grid, known: np.ndarray, job: Job) -> KrigingErrors:
    frame, known, blocks = source.frame, np.broadcast_to(known, grid.shape), []
    for block in grid.tiles(_KRIGED_BLOCK):
        job.check()
        rows, columns = np.nonzero(known[block.slices])
        blocks.append((rows + block.row) * grid.width + columns + block.column)
    cells = np.concatenate(blocks)
    features = np.empty((len(cells), len(source.drift)), dtype=np.float32)
    for feature, band in zip(features.T, source.drift):
        feature[:] = band.read(grid, job).ravel()[cells]
    xy = np.empty((len(cells), 2))
    for start in range(0, len(xy), 100_000):
        job.check()
        centres = grid.centres_of(*np.divmod(cells[start : start + 100_000], grid.width))
        xy[start : start + 100_000] = frame.to_metres(centres, grid.crs)
    predictor = source.kriging.fit(source.training, job.quiet())  # It has its own order of samples.
    x, y = transform(predictor.training.sites.xy / frame.unit, frame.crs, grid.crs).T
    points = np.column_stack(
        [(grid.north - y) / grid.cell_height - 0.5, (x - grid.west) / grid.cell_width - 0.5]
    )
    # As `Grid.steps`, but with the samples' north, from which the anisotropy is measured.
    row, column = grid.height // 2, grid.width // 2
    middle = grid.centres_of(row + np.array([0, 0, 1]), column + np.array([0, 1, 0]))
    middle = frame.to_metres(middle, grid.crs)
    lattice = Lattice(grid.shape, (middle[1:] - middle[0]).T, points)
    sites = Sites(xy, features, source.training.sites.columns)
    return KrigingErrors.of(predictor, lattice, cells, sites, job)
