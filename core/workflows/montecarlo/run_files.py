"""How a model outside Python gets a run's maps, and gives its own."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ...data.raster import Raster
from ...data.writer import RasterWriter
from ...errors import ScorpanError
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...uncertainty.montecarlo import Outcome, Run
from .uncertain_inputs import SIMULATED_CELLS


def write_variable(run: Run, name: str, path: Path) -> Path:
    """A plain number fills the grid."""
    if run.grid is None:
        raise ScorpanError(f"'{name}' is a plain number, but a raster is needed. Set TEMPLATE.")
    with Job(threads=1) as job, RasterWriter(path, run.grid, [name], job, codec="NONE") as writer:
        writer.write(run.grid.whole, np.broadcast_to(run.values[name], run.grid.shape))
    return path


def read_outcome(run: Run, path: PathLike, band: int) -> Outcome:
    """`band` counts from 1. A raster that has no CRS is taken to be in that of the inputs."""
    raster = Raster.open(path)
    if run.grid is not None and not raster.grid.crs:
        raster = Raster.open(path, crs=run.grid.crs)
    if band > len(raster.bands):
        raise ScorpanError(f"BAND is {band}, but the result has only {len(raster.bands)}.")
    grid = raster.grid
    SIMULATED_CELLS.check(grid.cells, "The result")
    if run.grid is not None and run.grid.window_of(grid, grid.whole) == run.grid.whole:
        grid = run.grid
    return Outcome.of(raster.read(band=band - 1), grid)
