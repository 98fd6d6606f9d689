"""Coordinate systems, and true metres on the ground. A CRS is WKT text; "" is none."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from osgeo import osr

from ..errors import ScorpanError

SCALE_TOLERANCE = 0.01
_thread = threading.local()


def spatial_reference(crs: str) -> osr.SpatialReference:
    """From WKT, a PROJ string or a code such as "EPSG:28992", with x first and y second."""
    reference = osr.SpatialReference()
    try:
        failed = reference.SetFromUserInput(crs)
    except RuntimeError:
        failed = True
    if failed:
        raise ScorpanError(f"'{crs[:80]}' is not a known CRS. Give a code such as EPSG:28992.")
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


@lru_cache(maxsize=64)
def as_wkt(crs: str) -> str:
    return spatial_reference(crs).ExportToWkt(["FORMAT=WKT2_2018"]) if crs else ""


def crs_name(crs: str) -> str:
    return spatial_reference(crs).GetName() if crs else "no CRS"


@lru_cache(maxsize=256)
def same_crs(first: str, second: str) -> bool:
    if first == second or not (first and second):
        return first == second
    return bool(spatial_reference(first).IsSame(spatial_reference(second)))


@lru_cache(maxsize=64)
def is_geographic(crs: str) -> bool:
    return bool(crs and spatial_reference(crs).IsGeographic())


def near_longitude(xy: np.ndarray, crs: str, longitude: float) -> np.ndarray:
    """In degrees, the same places within half a turn of `longitude`, as across the date line."""
    if not is_geographic(crs):
        return xy
    return xy - np.round((xy[:, :1] - longitude) / 360) * (360, 0)


def transform(xy: np.ndarray, source: str, target: str) -> np.ndarray:
    """Points shaped (n, 2) in another CRS; NaN where they have no place in it."""
    if same_crs(source, target) or not len(xy):
        return xy
    if not (source and target):
        raise ScorpanError(
            f"One layer has no CRS, so it cannot be aligned with one in "
            f"{crs_name(source or target)}. Assign its CRS first."
        )
    moved = np.full((len(xy), 2), np.nan)
    known = np.flatnonzero(np.isfinite(xy).all(axis=1))
    if len(known):
        try:
            points = _transformation(source, target).TransformPoints(xy[known].tolist())
            moved[known] = np.array(points)[:, :2]
        except RuntimeError:  # With GDAL's exceptions on, one bad point fails the whole call.
            if len(known) > 1:
                for half in np.array_split(known, 2):
                    moved[half] = transform(xy[half], source, target)
    moved[~np.isfinite(moved).all(axis=1)] = np.nan
    return moved


def _transformation(source: str, target: str) -> osr.CoordinateTransformation:
    # Slow to make, and not safe to share between threads.
    cache = vars(_thread).setdefault("transformations", {})
    if (source, target) not in cache:
        try:
            made = osr.CreateCoordinateTransformation(
                spatial_reference(source), spatial_reference(target)
            )
        except RuntimeError:
            made = None
        if made is None:
            raise ScorpanError(
                f"There is no way from {crs_name(source)} to {crs_name(target)}. "
                "Bring the layers into one CRS first."
            )
        cache[source, target] = made
    return cache[source, target]


@dataclass(frozen=True)
class Frame:
    """The plane in which distances are true metres: coordinates in `crs`, times `unit`."""

    crs: str = ""
    unit: float = 1.0

    @classmethod
    def around(cls, xy: np.ndarray, crs: str) -> Frame:
        """The CRS itself where it is true to 1% over the points; else a local projection."""
        if not crs:
            return cls()
        reference = spatial_reference(crs)
        if reference.IsLocal():
            return cls(crs, reference.GetLinearUnits())
        low, high = xy.min(axis=0), xy.max(axis=0)
        if not reference.IsGeographic():
            unit = reference.GetLinearUnits()
            probes = (low, high, (low + high) / 2, (low[0], high[1]), (high[0], low[1]))
            stretches = [_stretches(np.asarray(probe), crs) / unit for probe in probes]
            if np.abs(np.array(stretches) - 1).max() < SCALE_TOLERANCE:
                return cls(crs, unit)
        centre = (low + high) / 2
        if reference.IsGeographic() and high[0] - low[0] > 180:
            # Across the date line, the middle of the box is on the far side of the Earth.
            centre[0] = np.degrees(np.angle(np.exp(1j * np.radians(xy[:, 0])).sum()))
        return cls(_local_projection(centre, crs))

    def to_metres(self, xy: np.ndarray, crs: str) -> np.ndarray:
        return transform(xy, crs, self.crs) * self.unit

    def from_metres(self, xy: np.ndarray, crs: str) -> np.ndarray:
        return transform(xy / self.unit, self.crs, crs)


def ground_steps(point: np.ndarray, crs: str, digits: int = 8) -> np.ndarray:
    """The metres east and north (rows) of one unit of x and of y (columns) at a point."""
    reference = spatial_reference(crs)
    step = 1e-5 if reference.IsGeographic() else 1 / reference.GetLinearUnits()
    around = point + step * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    metres = transform(around, crs, _local_projection(point, crs, digits))
    return (metres[:2] - metres[2:]).T / (2 * step)


def longitude_latitude(point: np.ndarray, crs: str) -> tuple[float, float]:
    longitude, latitude = transform(point[None], crs, as_wkt("EPSG:4326"))[0]
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        raise ScorpanError(
            f"The place x = {point[0]:.10g}, y = {point[1]:.10g} does not exist in "
            f"{crs_name(crs)}. Check the CRS, and that X and Y are not swapped."
        )
    return float(longitude), float(latitude)


def utm_zone(point: np.ndarray, crs: str) -> str:
    longitude, latitude = longitude_latitude(point, crs)
    zone = int((longitude + 180) % 360 // 6) + 1
    return as_wkt(f"EPSG:{(32600 if latitude >= 0 else 32700) + zone}")


def _local_projection(point: np.ndarray, crs: str, digits: int = 8) -> str:
    """Centred on the point, to so many decimals of a degree."""
    longitude, latitude = (f"{angle:.{digits}f}" for angle in longitude_latitude(point, crs))
    return as_wkt(f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +datum=WGS84 +units=m")


def _stretches(point: np.ndarray, crs: str) -> np.ndarray:
    # Half a degree off, lengths are still true to 3e-5, and near points share a transformation.
    steps = ground_steps(point, crs, digits=0)
    return np.linalg.svd(steps, compute_uv=False) if np.isfinite(steps).all() else np.zeros(2)
