"""The area to map: a grid, and which of its cells count."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..errors import ScorpanError
from ..limits import CELLS
from .crs import Frame, as_wkt, ground_steps, is_geographic, near_longitude, transform, utm_zone
from .grid import Bounds, Grid, Window
from .polygons import Polygons
from .raster import Raster
from .samples import Samples, place_numbers

_DEFAULT_CELLS_A_SIDE = 250
_MARGIN = 0.04
_FEW_CELLS = 4


@dataclass(frozen=True)
class Area:
    """Cells count where the `template` has a value and the `mask` covers them.

    `is_chosen` is False for a grid that was merely drawn around the samples.
    """

    grid: Grid
    template: Raster | None = None
    mask: Polygons | None = None  # In the grid's CRS.
    is_chosen: bool = True

    def valid(self, window: Window) -> np.ndarray:
        cells = np.ones(window.shape, dtype=bool)
        if self.mask is not None:
            cells = self.mask.cover(self.grid, window)
        if self.template is not None and cells.any():
            cells &= ~np.isnan(self.template.read(self.grid, window, resampling="nearest"))
        return cells

    def thinned(self, count: int) -> Area:
        """The same area on a coarser grid, with about `count` valid cells."""
        grid = self.grid
        step = max(1, math.isqrt(grid.cells // count))
        while step > 1:
            size = (step * grid.cell_width, step * grid.cell_height)
            shape = (max(1, grid.width // step), max(1, grid.height // step))
            coarse = replace(self, grid=Grid(grid.west, grid.north, *size, *shape, grid.crs))
            if coarse.grid.cells > 50 * count or coarse.valid(coarse.grid.whole).sum() >= count / 2:
                return coarse
            step //= 2
        return self

    def probe(self, count: int = 2000) -> np.ndarray:
        """About `count` valid cell centres, spread evenly, in the grid's CRS."""
        area = self.thinned(count)
        return area.grid.centres(area.grid.whole)[area.valid(area.grid.whole).ravel()]


def choose_area(
    samples: Samples,
    *,
    template: Raster | None = None,
    extent: Bounds | None = None,
    extent_crs: str = "",
    cell_size: float | None = None,
    crs: str = "",
    mask: Polygons | None = None,
    covariate: Raster | None = None,
) -> Area:
    """The template's grid; else the one described; else the covariate's, or one around the samples.

    `cell_size` is in metres. What the description leaves open comes from the covariate, the mask
    or the samples.
    """
    is_described = bool(extent or cell_size or crs)
    if template is not None and is_described:
        raise ScorpanError("Give either TEMPLATE, or EXTENT, CELL_SIZE and TARGET_CRS; not both.")
    if template is not None:
        grid = template.grid
    elif covariate is not None and not is_described:
        grid = covariate.grid
    else:
        grid = _described_grid(samples, extent, as_wkt(extent_crs), cell_size, crs, mask, covariate)
    CELLS.check(grid.cells, f"A map of {grid.width:,} by {grid.height:,} cells")
    check_meet(samples, grid.bounds, grid.crs, "the map")
    if mask is not None:
        mask = mask.moved(grid.crs)
        if not len(mask.touching(grid.bounds)):
            raise ScorpanError(
                f"The mask '{mask.name}' covers {mask.bounds.describe(grid.crs)} and misses the "
                f"map, which covers {grid.describe()}. Check its CRS, or choose another mask."
            )
    return Area(grid, template or covariate, mask, any((template, covariate, extent, mask)))


def check_meet(samples: Samples, box: Bounds, crs: str, what: str) -> None:
    """Refuse samples that neither fall in a box nor surround it."""
    extents = (
        f"The samples cover {samples.describe_extent()}, but {what} covers {box.describe(crs)}."
    )
    if bool(crs) != bool(samples.crs):
        raise ScorpanError(f"{extents} One of them has no CRS: assign it first.")
    if _meets(near_longitude(samples.located_in(crs), crs, box.centre[0]), box):
        return
    swapped = transform(samples.located_in(samples.crs)[:, ::-1], samples.crs, crs)
    remedy = (
        "X and Y seem to be swapped."
        if _meets(swapped, box)
        else "Check the CRS of each layer, and that X and Y are not swapped."
    )
    raise ScorpanError(f"{extents} They do not overlap. {remedy}")


def _meets(xy: np.ndarray, box: Bounds) -> bool:
    xy = xy[~np.isnan(xy).any(axis=1)]
    if not len(xy):
        return False
    own = Bounds.of(xy)
    across = own.west <= box.east and own.east >= box.west
    return across and own.south <= box.north and own.north >= box.south


def _described_grid(
    samples: Samples,
    extent: Bounds | None,
    extent_crs: str,
    cell_size: float | None,
    crs: str,
    mask: Polygons | None,
    covariate: Raster | None,
) -> Grid:
    if covariate is not None:
        check_meet(samples, covariate.grid.bounds, covariate.grid.crs, f"'{covariate.name}'")
    own_crs = covariate.grid.crs if covariate else samples.crs
    map_crs = as_wkt(crs) or (own_crs if covariate else _metric_crs(samples))
    if extent is not None:
        source = extent_crs or as_wkt(crs) or own_crs
        if not (extent.east > extent.west and extent.north > extent.south):
            raise ScorpanError(f"The extent {extent.describe(source)} is empty. Widen it.")
        what = "the extent" if extent_crs else "the extent (which names no CRS of its own)"
        check_meet(samples, extent, source, what)
        box = extent.moved(source, map_crs)
    elif covariate is not None:
        box = covariate.grid.bounds.moved(own_crs, map_crs)
    elif mask is not None:
        box = mask.moved(map_crs).bounds
    else:
        box = Bounds.of(samples.located_in(map_crs))
    metres = _metres_per_unit(box, map_crs)
    sides = np.array([box.east - box.west, box.north - box.south]) * metres
    if cell_size is None and covariate is not None and not crs:
        return _snapped(box, covariate.grid)
    if not (cell_size or extent or covariate or mask):
        _refuse_far_groups(samples, sides.max() / _DEFAULT_CELLS_A_SIDE)
    cell_size = cell_size or (
        covariate.grid.cell_metres
        if covariate
        else _round_size(sides.max() / _DEFAULT_CELLS_A_SIDE)
    )
    cell_width, cell_height = map(float, cell_size / metres)
    if extent is not None or covariate is not None:
        return Grid.covering(box, cell_width, cell_height, map_crs)
    margin_x, margin_y = (0, 0) if mask else _MARGIN * sides.max() / metres
    box = Bounds(
        box.west - margin_x, box.south - margin_y, box.east + margin_x, box.north + margin_y
    )
    return _snapped(box, Grid(0, 0, cell_width, cell_height, 1, 1, map_crs))


def _refuse_far_groups(samples: Samples, cell_size: float) -> None:
    """A default grid on which all samples fall in a few cells would show nothing."""
    occupied = len(np.unique((samples.xy - samples.xy.min(axis=0)) // cell_size, axis=0))
    if occupied <= _FEW_CELLS < place_numbers(samples.xy).max() / 2:
        raise ScorpanError(
            f"The samples lie in small groups that are far apart, over "
            f"{samples.describe_extent()}. Check for rows with X and Y swapped or in another CRS. "
            "If they are right, map one group at a time, or give EXTENT and CELL_SIZE."
        )


def _snapped(box: Bounds, lattice: Grid) -> Grid:
    """The cells of a grid, continued as far as need be, that cover a box."""
    column = math.floor((box.west - lattice.west) / lattice.cell_width + 1e-6)
    row = math.floor((lattice.north - box.north) / lattice.cell_height + 1e-6)
    corner = lattice.part(Window(row, column, 1, 1))
    box = box._replace(west=corner.west, north=corner.north)
    return Grid.covering(box, lattice.cell_width, lattice.cell_height, lattice.crs)


def _metric_crs(samples: Samples) -> str:
    """The samples' CRS where its distances are true, else their UTM zone."""
    if samples.frame.crs == samples.crs:
        return samples.crs
    return utm_zone(Bounds.of(samples.xy).centre, samples.frame.crs)


def _metres_per_unit(box: Bounds, crs: str) -> np.ndarray:
    frame = Frame.around(box.outline(), crs)
    if frame.crs == crs:
        return np.full(2, frame.unit)
    metres = np.linalg.norm(ground_steps(box.centre, crs), axis=0)
    return metres if is_geographic(crs) else np.full(2, metres.mean())


def _round_size(size: float) -> float:
    power = 10.0 ** math.floor(math.log10(size))
    return power * min((1, 2, 2.5, 5, 10), key=lambda step: abs(math.log(step * power / size)))
