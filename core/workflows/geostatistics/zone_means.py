"""The kriged mean over each polygon of a layer, with its standard error."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...data.area import check_meet
from ...data.grid import Grid
from ...data.polygons import Polygons
from ...data.samples import Samples
from ...errors import counted
from ...geostat.averages import AreaMeans
from ...geostat.kriging import KrigingPredictor
from ...jobs.job import Job
from ..mapping.maps import MapRequest
from ..mapping.model import Locator

_POINTS, _MOST_POINTS = 800, 1200
_MOST_CELLS = 4_000_000  # For a polygon whose parts lie far apart.


@dataclass(frozen=True)
class ZoneMeans:
    """In the layer's order. `share` is the part of a polygon that could be predicted."""

    mean: np.ndarray
    sd: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    share: np.ndarray

    def as_columns(self) -> dict[str, np.ndarray]:
        return dict(vars(self))


def check_zones(zones: Polygons, samples: Samples, grid: Grid) -> None:
    """Refuse polygons that all lie away from both the map and the samples."""
    moved = zones.moved(grid.crs)
    if not len(moved.touching(grid.bounds)):
        check_meet(samples, moved.bounds, grid.crs, f"the layer '{zones.name}'")


def zone_means(
    zones: Polygons, kriging: KrigingPredictor, locator: Locator, request: MapRequest, job: Job
) -> ZoneMeans:
    """Each polygon stands as a lattice of its own, so the map's cell size plays no part."""
    preparing, averaging = job.status("Averaging over the zones").split(1, 9)
    zones = zones.moved(locator.frame.crs)
    means = AreaMeans(kriging, request.transform, preparing)

    def average(index: int) -> list[float]:
        xy = _lattice(zones, index)
        sites, usable = locator.sites(xy, zones.crs, job)
        *numbers, count = means.over(sites.take(usable), request.confidence)
        return [*numbers, count / len(xy)]

    found = ZoneMeans(*np.array(list(averaging.map(average, range(len(zones))))).T)
    if partial := int(np.sum(found.share < 0.99)):
        job.warn(
            f"For want of a geometry, a covariate or a sample within reach, "
            f"{counted(partial, 'zone')} could be predicted in part or not at all: see 'share'."
        )
    return found


def _lattice(zones: Polygons, index: int) -> np.ndarray:
    west, south, east, north = zones.boxes[index].tolist()
    width, height = east - west, north - south
    if width > 0 and height > 0:
        step = math.sqrt(max(zones.area(index) / _POINTS, width * height / _MOST_CELLS))
        columns, rows = (min(max(round(side / step), 1), 20_000) for side in (width, height))
        grid = Grid(west, north, width / columns, height / rows, columns, rows, zones.crs)
        xy = grid.centres_of(*np.nonzero(zones.cover(grid, grid.whole, [index])))
        if len(xy):
            return xy[:: -(-len(xy) // _MOST_POINTS)]
    return zones.inner_point(index)[None]
