"""Mistakes in samples' coordinates, which would otherwise give a plausible but wrong map."""

from __future__ import annotations

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from .crs import longitude_latitude, near_longitude, spatial_reference, transform
from .grid import Bounds, Grid

_STRAY_GAP = 20.0
_MOST_STRAYS = 10
_SPECK = 20.0


def strays(xy: np.ndarray, crs: str, beside: Grid | None) -> np.ndarray:
    """Which points are at a few places many times further out than all others, and off the grid.

    A lost digit, one swapped row or a GPS's 0, 0 would stretch every default to reach them.
    """
    centred = near_longitude(xy, crs, xy[0, 0])
    # With counts NumPy sorts, which is several times quicker here than its hashing.
    places = np.unique(centred[:, 0] + 1j * centred[:, 1], return_counts=True)[0]
    centre = np.median(places.real) + 1j * np.median(places.imag)
    few = min(max(len(places) // 10, 1), _MOST_STRAYS) if len(places) >= 8 else 0
    outermost = np.sort(np.abs(places - centre))[-few - 1 :]
    before_gap = outermost[:-1][outermost[1:] > _STRAY_GAP * outermost[:-1]]
    found = np.abs(centred[:, 0] + 1j * centred[:, 1] - centre) > before_gap.min(initial=np.inf)
    if beside is not None and beside.crs and crs:
        found[found] = ~beside.cells_at(transform(xy[found], crs, beside.crs))[2]
    return found


def check_coordinates(layer: str, xy: np.ndarray, crs: str, beside: Grid | None, job: Job) -> None:
    """Refuse points without a CRS, or that cannot be in theirs. `beside` is for the message."""
    box = Bounds.of(xy)
    extents = f"The samples of '{layer}' cover {box.describe(crs)}"
    extents += f"; the raster covers {beside.describe()}." if beside else "."
    if not crs:
        raise ScorpanError(
            f"{extents} Without a CRS their distances and places are unknown. Set the CRS "
            "parameter, or assign a CRS to the layer."
        )
    reference, span = spatial_reference(crs), np.ptp(xy, axis=0).max()
    is_off_origin = np.hypot(*xy.T).min() > 10 * np.hypot(*np.ptp(xy, axis=0))
    if reference.IsProjected() and 0 < span < _SPECK and np.abs(xy).max() < 1000 and is_off_origin:
        raise ScorpanError(
            f"{extents} That is only {span:.2g} units across, so the coordinates seem to be "
            "degrees or kilometres, or to have points between their thousands. Set the CRS that "
            "they are in, or correct them."
        )
    if reference.IsProjected() and (np.abs(xy) <= (180, 90)).all():
        # A small plot measured from its own corner looks just the same, so this cannot be refused.
        job.warn(f"{extents} If these are longitudes and latitudes, set the CRS to EPSG:4326.")
    if not reference.IsLocal():
        try:
            for corner in (box[:2], box[2:]):
                longitude_latitude(np.array(corner), crs)
        except ScorpanError as error:
            raise ScorpanError(f"{extents} {error}") from error
