"""A raster of angles, or of any cyclic value, as a raster of sines and cosines."""

from __future__ import annotations

import numpy as np

from ...data.grid import Window
from ...data.raster import Raster
from ...data.writer import Preview, RasterWriter
from ...errors import ScorpanError
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...terrain.cyclic import Cycle, find_flat_code
from ...terrain.names import COMPASS

_PROBED_CELLS = 1_000_000


def encode_cyclic(
    raster: Raster,
    path: PathLike,
    period: float = COMPASS,
    *,
    flat_code: float | None = None,
    dem: Raster | None = None,
    job: Job | None = None,
) -> Preview:
    """Write the sine and cosine of each band. Flat cells get 0 for both, and nodata stays.

    Without `flat_code` it is found from the values. Where `dem` has a value, nodata is flat too.
    """
    job = job or Job()
    grid, cycle = raster.grid, cycle_of(raster, period, job, flat_code)

    def encode(window: Window) -> np.ndarray:
        pairs = raster.read_bands(grid, window, convert=cycle.encode)
        if dem is not None:
            pairs[np.isnan(pairs) & ~np.isnan(dem.read(grid, window, resampling="nearest"))] = 0
        return pairs

    stems = [f"{name}_" for name in raster.band_names] if len(raster.bands) > 1 else [""]
    names = [stem + part for stem in stems for part in ("sine", "cosine")]
    windows = grid.tiles(job.tile_size)
    with job, RasterWriter(path, grid, names, job) as writer:
        for window, pairs in zip(windows, job.map(encode, windows)):
            writer.write(window, pairs)
        if not writer.preview.cells:
            raise ScorpanError(f"'{raster.name}' has no values. Check its nodata value.")
    return writer.preview


def cycle_of(raster: Raster, period: float, job: Job, flat_code: float | None = None) -> Cycle:
    """How to read a cyclic raster. What its values say about that is told to `job`."""
    values = raster.thinned(_PROBED_CELLS)
    values = values[~np.isnan(values)]
    if flat_code is None:
        flat_code = find_flat_code(values, period, raster.bands[0].nodata is not None)
    cycle = Cycle(period, flat_code)
    is_flat = values == flat_code
    if is_flat.any():
        (job.warn if flat_code == 0 else job.info)(
            f"About {is_flat.mean():.1%} of '{raster.name}' is {flat_code:g}, which is taken as "
            "the code for flat ground: its sine and cosine are both 0."
        )
    values = values[~is_flat]
    span = np.ptp(values) if len(values) else 0
    if span > 1.01 * period or 0 < span < period / 10:
        job.warn(
            f"'{raster.name}' runs from {values.min():.4g} to {values.max():.4g}, but PERIOD is "
            f"{period:g}. Check it: it is 360 for degrees, 6.283185 for radians and 12 for months."
        )
    return cycle
