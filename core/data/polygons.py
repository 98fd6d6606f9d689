"""Polygons as masks and zones. A cell belongs to a polygon that holds its centre."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from osgeo import gdal, ogr

from ..errors import ScorpanError
from ..jobs.staging import PathLike
from .crs import as_wkt, crs_name, same_crs, spatial_reference
from .gdal_errors import gdal_errors
from .grid import Bounds, Grid, Window

_MEMORY_DRIVER = "MEM" if int(gdal.VersionInfo()) >= 3110000 else "Memory"


@dataclass(frozen=True)
class Polygons:
    """Geometries as WKB, in their layer's order; a feature without one is empty bytes."""

    shapes: tuple[bytes, ...]
    crs: str
    name: str = "polygons"

    @classmethod
    def open(cls, path: PathLike) -> Polygons:
        with gdal_errors(f"'{path}' cannot be opened", "Check that it is a polygon layer."):
            source = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR)
            layer = source.GetLayer()
        reference = layer.GetSpatialRef()
        shapes = tuple(
            bytes(feature.geometry().ExportToWkb()) if feature.geometry() else b""
            for feature in layer
        )
        return cls(shapes, as_wkt(reference.ExportToWkt()) if reference else "", layer.GetName())

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def boxes(self) -> np.ndarray:
        """West, south, east and north of each polygon; NaN for one without geometry."""
        boxes = np.full((len(self), 4), np.nan)
        for index in range(len(self)):
            geometry = self._geometry(index)
            if geometry is not None:
                west, east, south, north = geometry.GetEnvelope()
                boxes[index] = west, south, east, north
        return boxes

    @property
    def bounds(self) -> Bounds:
        if np.isnan(self.boxes).all():
            raise ScorpanError(f"The layer '{self.name}' has no polygons. Choose one that has.")
        return Bounds.of(self.boxes.reshape(-1, 2))

    def area(self, index: int) -> float:
        """In the square of the CRS's unit."""
        geometry = self._geometry(index)
        return 0.0 if geometry is None else geometry.GetArea()

    def inner_point(self, index: int) -> np.ndarray:
        """A point inside a polygon, to stand for one that holds no cell centre."""
        geometry = self._geometry(index)
        if geometry is None:
            return np.full(2, np.nan)
        point = geometry.MakeValid().PointOnSurface()
        return np.array([point.GetX(), point.GetY()])

    def moved(self, crs: str) -> Polygons:
        if same_crs(self.crs, crs):
            return self
        if not (self.crs and crs):
            raise ScorpanError(
                f"The polygons of '{self.name}' cover {self.bounds.describe(self.crs)}, and the "
                f"map is in {crs_name(crs)}. One of them has no CRS: assign it first."
            )
        source, target = spatial_reference(self.crs), spatial_reference(crs)
        shapes = []
        with gdal_errors(f"'{self.name}' cannot be reprojected", "Check its CRS."):
            for geometry in map(self._geometry, range(len(self))):
                if geometry is not None:
                    geometry.AssignSpatialReference(source)
                    geometry.TransformTo(target)
                shapes.append(b"" if geometry is None else bytes(geometry.ExportToWkb()))
        return Polygons(tuple(shapes), crs, self.name)

    def touching(self, box: Bounds) -> np.ndarray:
        """The indices of the polygons whose boxes meet this one."""
        west, south, east, north = self.boxes.T
        meets = (west <= box.east) & (east >= box.west) & (south <= box.north)
        return np.flatnonzero(meets & (north >= box.south))

    def window(self, index: int, grid: Grid) -> Window | None:
        """The cells around one polygon, or None if it misses the grid (in the same CRS)."""
        west, south, east, north = self.boxes[index]
        if math.isnan(west):
            return None
        row = math.floor((grid.north - north) / grid.cell_height)
        column = math.floor((west - grid.west) / grid.cell_width)
        bottom = math.floor((grid.north - south) / grid.cell_height) + 1
        right = math.floor((east - grid.west) / grid.cell_width) + 1
        return Window(row, column, bottom - row, right - column).overlap(grid.whole)

    def cover(self, grid: Grid, window: Window, which: Sequence[int] | None = None) -> np.ndarray:
        """Which cells of a window lie in any of the polygons (in the grid's CRS)."""
        part = grid.part(window)
        canvas = gdal.GetDriverByName("MEM").Create("", part.width, part.height, 1, gdal.GDT_Byte)
        canvas.SetGeoTransform(part.geotransform)
        source = ogr.GetDriverByName(_MEMORY_DRIVER).CreateDataSource("")
        layer = source.CreateLayer("polygons")
        for index in self.touching(part.bounds) if which is None else which:
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetGeometry(self._geometry(index))
            layer.CreateFeature(feature)
        with gdal_errors(f"'{self.name}' cannot be laid on the grid", "Fix its geometries."):
            gdal.RasterizeLayer(canvas, [1], layer, burn_values=[1])
        return canvas.ReadAsArray() > 0

    def _geometry(self, index: int) -> ogr.Geometry | None:
        geometry = ogr.CreateGeometryFromWkb(self.shapes[index]) if self.shapes[index] else None
        return None if geometry is None or geometry.IsEmpty() else geometry.GetLinearGeometry()
