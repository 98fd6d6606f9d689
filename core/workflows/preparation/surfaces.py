"""What a raster's values say about how to read it: codes for no value, and a DEM's unit."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from ...data.crs import spatial_reference
from ...data.grid import Window
from ...data.numbers import missing_codes
from ...data.raster import Raster
from ...errors import ScorpanError, listing
from ...jobs.job import Job
from ...terrain.names import FEWEST_CELLS

PROBED_CELLS = 250_000
# No height, unless the DEM's others come near it. A probe need not have met one to know that.
_HEIGHT_CODES = np.array([-999.9, -999.0, 9999.0, 32767.0, 65535.0, 99999.0])
_NEAR = 0.8
_UNITS = {r"m|met(re|er)s?": 1.0, r".*(ft|foot|feet).*": 0.3048, r"cm|centimet(re|er)s?": 0.01}


@dataclass(frozen=True)
class Heights:
    """A DEM that reads, window by window, in metres."""

    raster: Raster
    z_factor: float
    is_level: bool  # Whether all that was probed has one height.

    @classmethod
    def of(cls, dem: Raster, z_factor: float | None, job: Job) -> Heights:
        """Without `z_factor` the unit is the one that the file states, or else metres."""
        grid = dem.grid
        if min(grid.shape) < FEWEST_CELLS:
            raise ScorpanError(
                f"The DEM '{dem.name}' has {grid.width} by {grid.height} cells. Slopes need "
                f"{FEWEST_CELLS} or more each way: give a larger DEM."
            )
        if len(dem.bands) > 1:
            job.info(f"The heights are the first of the {len(dem.bands)} bands of '{dem.name}'.")
        dem, values = without_codes(dem, job, _HEIGHT_CODES)
        is_level = bool(len(values)) and np.ptp(values) == 0
        return cls(dem, z_factor or _metres_a_unit(dem, job), bool(is_level))

    def __call__(self, window: Window) -> np.ndarray:
        return self.z_factor * self.raster.read(window=window)


def without_codes(
    raster: Raster, job: Job, suspects: np.ndarray | None = None
) -> tuple[Raster, np.ndarray]:
    """With codes such as -999 as nodata, and a probe of the first band's other values."""
    values = raster.thinned(PROBED_CELLS)
    values = values[~np.isnan(values)]
    rounded = values.round(3)  # Float32 has no exact -999.9.
    codes = set(rounded[missing_codes(rounded)].tolist())
    others = values if suspects is None else values[~np.isin(rounded, suspects)]
    if suspects is not None and len(others):
        is_apart = np.where(
            suspects > 0, _NEAR * suspects > others.max(), _NEAR * suspects < others.min()
        )
        codes.update(suspects[is_apart].tolist())
    if met := sorted(codes.intersection(np.unique(rounded).tolist())):
        job.warn(
            f"'{raster.name}' has the value {listing(f'{code:g}' for code in met)}, far from all "
            "its others. That is taken as a code for no value."
        )
    ranges = (*raster.missing_ranges, *((code - 1e-4, code + 1e-4) for code in sorted(codes)))
    return replace(raster, missing_ranges=ranges), values[~np.isin(rounded, met)]


def _metres_a_unit(dem: Raster, job: Job) -> float:
    reference = spatial_reference(dem.grid.crs) if dem.grid.crs else None
    unit = dem.bands[0].unit or (reference and reference.GetAttrValue("VERT_CS|UNIT")) or ""
    for spelling, metres in _UNITS.items():
        if re.fullmatch(spelling, unit.strip().lower()):
            if metres != 1:
                job.info(f"The heights of '{dem.name}' are in '{unit}': Z_FACTOR is {metres:g}.")
            return metres
    if reference and not reference.IsGeographic() and reference.GetLinearUnits() != 1:
        job.warn(
            f"The CRS of '{dem.name}' is in units of {reference.GetLinearUnitsName()}, but its "
            "heights are taken as metres. If they are in feet too, set Z_FACTOR to 0.3048."
        )
    return 1.0
