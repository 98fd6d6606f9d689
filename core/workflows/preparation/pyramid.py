"""The terrain attributes of a DEM at every octave, as one raster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.grid import Window
from ...data.raster import Raster
from ...data.writer import Preview, RasterWriter, quickest_codec
from ...errors import ScorpanError, listing
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...terrain.names import ATTRIBUTES, band_name, nearest_octave, octave_count
from ...terrain.pyramid import Pyramid
from .surfaces import Heights

# A limit that was copied from a rounded band name still holds that octave.
_SCALE_TOLERANCE = 1.01


@dataclass(frozen=True)
class TerrainStack:
    """What was written. The bands run through the attributes of each octave in turn."""

    dem_name: str
    attributes: tuple[str, ...]
    scales: dict[int, float]  # Each octave's cell size in metres.
    preview: Preview


def write_terrain_pyramid(
    dem: Raster,
    path: PathLike,
    attributes: Sequence[str] = ATTRIBUTES,
    min_scale: float | None = None,
    max_scale: float | None = None,
    *,
    z_factor: float | None = None,
    compress: bool = False,
    job: Job | None = None,
) -> TerrainStack:
    """Every octave whose cell size in metres lies within the limits, on the DEM's own grid.

    `z_factor` turns the heights into metres, if the file does not state their unit.
    """
    job, grid = job or Job(), dem.grid
    if not attributes or not set(attributes) <= set(ATTRIBUTES):
        raise ScorpanError(f"Choose one or more ATTRIBUTES from: {listing(ATTRIBUTES)}.")
    attributes = tuple(name for name in ATTRIBUTES if name in attributes)
    heights, codec = Heights.of(dem, z_factor, job), quickest_codec() if compress else "NONE"
    octaves, cell = _octaves_within(dem, min_scale, max_scale, job), grid.cell_metres
    names = [band_name(name, octave, cell) for octave in octaves for name in attributes]
    building, writing = job.split(1, len(names))
    with job, RasterWriter(path, grid, names, job, codec=codec) as writer:
        pyramid = Pyramid.build(grid, heights, octaves, building)

        def derive(window: Window) -> list[np.ndarray]:
            missing = np.isnan(pyramid.surface(0, window))
            if missing.all():
                return [np.full((len(attributes), *window.shape), np.nan, "f4")] * len(octaves)
            rows, columns = (np.arange(cut.start, cut.stop) for cut in window.slices)
            stacks = [pyramid.attributes(octave, attributes, rows, columns) for octave in octaves]
            if missing.any():
                for stack in stacks:
                    np.copyto(stack, np.nan, where=missing)
            return stacks

        windows = grid.tiles(job.tile_size)
        for window, stacks in zip(windows, writing.status("Writing").map(derive, windows)):
            for index, stack in enumerate(stacks):
                writer.write(window, stack, index * len(attributes))
        if not writer.preview.cells:
            raise ScorpanError(f"The DEM '{dem.name}' has no heights. Check its nodata value.")
    scales = {octave: cell * 2**octave for octave in octaves}
    return TerrainStack(dem.name, attributes, scales, writer.preview)


def _octaves_within(dem: Raster, lowest: float | None, highest: float | None, job: Job) -> range:
    cell, count = dem.grid.cell_metres, octave_count(dem.grid.shape)
    lowest, highest = lowest or 0, np.inf if highest is None else highest
    within = [
        octave
        for octave in range(count)
        if lowest / _SCALE_TOLERANCE <= cell * 2**octave <= highest * _SCALE_TOLERANCE
    ]
    if within:
        return range(within[0], within[-1] + 1)
    sizes = listing((f"{cell * 2**octave:,.6g}" for octave in range(count)), most=count)
    if lowest > cell * 2 ** (count - 1) or highest < cell or lowest > highest:
        raise ScorpanError(
            f"No octave lies between MIN_SCALE and MAX_SCALE. Those of '{dem.name}' have cells "
            f"of {sizes} m. Widen the limits, or leave them empty."
        )
    nearest = nearest_octave(float(np.sqrt(lowest * highest)), cell, count)
    job.warn(f"The limits fall between two octaves ({sizes} m), so the nearer one is written.")
    return range(nearest, nearest + 1)
