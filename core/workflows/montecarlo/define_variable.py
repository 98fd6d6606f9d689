"""Check a variable that a user has defined, and save it with copies of its rasters."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...data.grid import Grid, Window
from ...data.writer import RasterWriter
from ...errors import ScorpanError, counted
from ...geostat.models import Variogram
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...uncertainty.design import Design
from ...uncertainty.names import TABULATED
from ...uncertainty.sampler import Sampler
from . import variable_file
from .definition import Band, Conditioning, Definition, Source

_STRIP_CELLS = 1_000_000
_SKETCH_SIDE, _SKETCH_DRAWS, _SKETCH_FIELDS = 300, 4000, 2


@dataclass(frozen=True)
class Sketch:
    """What a variable looks like: draws at one place, and fields on a part of its grid."""

    draws: np.ndarray
    grid: Grid | None
    centre: np.ndarray
    fields: tuple[np.ndarray, ...]


def define_variable(definition: Definition, path: PathLike, job: Job | None = None) -> None:
    """The file needs nothing outside its folder, so it outlives the rasters that it came from."""
    job, dependence = job or Job(), definition.dependence
    if isinstance(dependence, Conditioning):
        raise ScorpanError("A conditional variable comes from the UNCERTAINTY output of kriging.")
    with job:
        checking, copying = job.split(1, 1)
        for band in definition.bands:
            job.protect(band.raster.path)
        _check(definition, checking.status("Checking the parameters"))
        copier = _Copier(definition, path, copying.status("Copying the rasters"))
        if isinstance(dependence, Band):
            content = variable_file.regions_content(copier.copy("regions", [dependence])[0])
        else:
            content = variable_file.correlogram_content(dependence)
        name, family = definition.name, definition.distribution
        if definition.stack:
            raster = copier.copy("realisations", list(definition.stack))[0]["raster"]
            variable_file.write_stacked(path, name, raster, job)
        elif family in TABULATED:
            chances = copier.copy("probabilities", list(definition.probabilities))
            classes, values = definition.classes, definition.values
            variable_file.write_tabulated(path, name, classes, values, chances, content, job)
        else:
            given = {key: copier.copy(key, [one])[0] for key, one in definition.parameters.items()}
            shapes, transform = definition.shapes, definition.transform
            variable_file.write_parametric(
                path, name, family, given, content, job, shapes=shapes, transform=transform
            )
        job.info(f"'{name}' ({family}): {definition.describe_dependence()}.")


def sketch_variable(definition: Definition, job: Job) -> Sketch:
    """A large grid is shown with larger cells."""
    grid = definition.grid
    if grid is not None and (step := -(-max(grid.shape) // _SKETCH_SIDE)) > 1:
        cell = step * grid.cell_width, step * grid.cell_height
        grid = Grid.covering(grid.bounds, *cell, grid.crs)
    variable = (definition if grid else replace(definition, dependence=None)).on(grid, job)
    centre, marginal = variable.marginal.centre(), variable.marginal
    known = np.flatnonzero(~np.isnan(centre))
    typical = known[np.argsort(centre.ravel()[known])[len(known) // 2]] if len(known) else 0
    scores = np.random.default_rng(0).standard_normal(_SKETCH_DRAWS)
    draws = marginal.of_cell(int(typical)).at(scores)
    if grid is None:
        return Sketch(draws, None, centre, ())
    if definition.stack:
        place = grid.part(Window(*divmod(int(typical), grid.width), 1, 1))
        draws = np.ravel([band.read(place, job, "nearest") for band in definition.stack])
    sampler = Sampler.of([variable], (), grid, Design(_SKETCH_FIELDS), job)
    runs = sampler.draw(range(_SKETCH_FIELDS), [variable.name])
    fields = tuple(values[variable.name] for values in runs)
    return Sketch(draws, grid, centre + np.zeros(grid.shape), fields)


def _check(definition: Definition, job: Job) -> None:
    grid, name = definition.grid, definition.name
    if grid is None:
        definition.marginal(None, job)
        return
    if isinstance(definition.dependence, Variogram) and definition.dependence.psill:
        _check_range(definition.dependence, grid, job)
    first = next(definition.bands)

    def count(part: Grid) -> tuple[int, int]:
        known = np.broadcast_to(definition.marginal(part, job).known(), part.shape)
        if isinstance(definition.dependence, Band):
            known = known & ~np.isnan(definition.dependence.read(part, job, "nearest"))
        return int(known.sum()), int(np.sum(~known & ~np.isnan(first.read(part, job))))

    parts = [grid.part(window) for window in grid.tiles(int(_STRIP_CELLS**0.5))]
    usable, lost = np.sum(list(job.map(count, parts)), axis=0)
    if not usable:
        rasters = {band.raster.name: band.raster.grid.describe() for band in definition.bands}
        extents = "; ".join(f"'{raster}' covers {extent}" for raster, extent in rasters.items())
        raise ScorpanError(f"No cell has a value in every raster of '{name}': {extents}.")
    if lost:
        job.warn(
            f"'{name}' has no value in {counted(int(lost), 'cell')} of '{first.raster.name}', "
            "where another of its rasters has none."
        )


def _check_range(correlogram: Variogram, grid: Grid, job: Job) -> None:
    if correlogram.practical_range < grid.cell_metres:
        job.warn(
            f"RANGE is {correlogram.range:g} m, but the cells are {grid.cell_metres:,.4g} m wide, "
            "so their errors are all but independent. RANGE is in metres, whatever the CRS."
        )


@dataclass(frozen=True)
class _Copier:
    definition: Definition
    path: PathLike
    job: Job

    def copy(self, role: str, sources: list[Source]) -> list[Any]:
        """What the file says for each source. The bands among them go into one raster."""
        bands = [source for source in sources if isinstance(source, Band)]
        if not bands:
            return sources
        originals = [band.raster.path for band in self.definition.bands]
        target, grid = variable_file.companion(self.path, role, originals), bands[0].raster.grid
        names = [band.raster.band_names[band.index] for band in bands]
        with RasterWriter(target, grid, names, self.job) as writer:
            for window, (index, band) in itertools.product(grid.tiles(512), enumerate(bands)):
                self.job.check()
                tile = band.raster.read(grid, window, band.index)
                if role == "regions" and np.any(np.abs(tile - tile.astype(np.float32)) > 0):
                    raise ScorpanError("REGIONS must hold whole numbers under 16 million.")
                writer.write(window, tile, index)
        copies = (variable_file.reference(target, index) for index in range(len(bands)))
        return [next(copies) if isinstance(one, Band) else one for one in sources]
