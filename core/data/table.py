"""A layer or table as it was read, before any cleaning."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from osgeo import gdal, ogr

from ..errors import ScorpanError, listing
from ..jobs.checkpoints import checked
from ..jobs.staging import PathLike
from ..limits import SAMPLES
from .crs import as_wkt
from .gdal_errors import gdal_errors
from .numbers import is_missing, read_numbers

_COORDINATE_NAMES = (
    ("x", "y"),
    ("easting", "northing"),
    ("east", "north"),
    ("longitude", "latitude"),
    ("lon", "lat"),
    ("long", "lat"),
)
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Table:
    """Columns of raw values, with None for NULL, and the rows' points if they have any.

    A multipoint has several points, and an empty geometry none, so `point_rows` gives the row
    of each point.
    """

    columns: Mapping[str, Sequence[object]]
    points: np.ndarray | None = None
    point_rows: np.ndarray | None = None
    crs: str = ""
    name: str = "samples"
    skipped_rows: int = 0  # Above the header.

    @classmethod
    def open(cls, path: PathLike) -> Table:
        """The first layer of any file that GDAL reads, such as .gpkg, .shp, .csv or .xlsx."""
        with gdal_errors(f"'{path}' cannot be read", "Check that it is a point layer or a table."):
            source = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR)
            layer = source.GetLayer()
            SAMPLES.check(layer.GetFeatureCount(), f"'{layer.GetName()}'")
            features = list(layer)
        refuse_spilled_rows(path, len(layer.schema))
        columns = {
            field.GetName(): _cells(features, index, field.GetType())
            for index, field in enumerate(layer.schema)
        }
        if layer.GetGeomType() == ogr.wkbNone:
            return cls(columns, name=layer.GetName())
        found = [
            (row, point.GetX(), point.GetY())
            for row, feature in enumerate(features)
            for point in _points(feature.geometry(), layer.GetName())
        ]
        reference = layer.GetSpatialRef()
        crs = as_wkt(reference.ExportToWkt(["FORMAT=WKT2_2018"])) if reference else ""
        return cls.with_points(columns, found, crs, layer.GetName())

    @classmethod
    def with_points(
        cls,
        columns: Mapping[str, Sequence[object]],
        points: Sequence[tuple[int, float, float]],
        crs: str,
        name: str,
    ) -> Table:
        """From (row, x, y) for each point."""
        found = np.array(points, dtype=float).reshape(-1, 3)
        return cls(columns, found[:, 1:], found[:, 0].astype(int), crs, name)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def find(self, field: str) -> str | None:
        """A column's own name, whatever the letter case and the spaces around it."""
        if field in self.columns:
            return field
        return next((name for name in self.columns if _key(name) == _key(field)), None)

    def column(self, field: str) -> Sequence[object]:
        name = self.find(field)
        if name is None:
            raise ScorpanError(
                f"'{self.name}' has no field '{field}'. Its fields are: "
                f"{listing(self.columns, 20)}. If these are not the column names, the file has a "
                "title or an empty line above its header, or mixes separators: make the header "
                "its first line. Of a workbook, add the right sheet to the project and choose that."
            )
        return self.columns[name]

    def numbers(self, field: str) -> np.ndarray:
        return read_numbers(self.column(field), field, first_row=self.skipped_rows + 1)[0]

    def under_header(self, field: str) -> Table:
        """The table proper, where a title has pushed the header with `field` into the rows."""
        if self.find(field) is None and self.points is None:
            for row in range(min(len(self), _TITLE_ROWS)):
                header = [str(cells[row]) for cells in self.columns.values()]
                if _key(field) in map(_key, header):
                    columns = {
                        name: cells[row + 1 :] for name, cells in zip(header, self.columns.values())
                    }
                    return replace(self, columns=columns, skipped_rows=row + 1)
        return self

    def locations(self, x_field: str = "", y_field: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Points shaped (n, 2) and their rows: from the fields named, else from the geometry."""
        if bool(x_field) != bool(y_field):
            raise ScorpanError("Give both X_FIELD and Y_FIELD, or neither.")
        if not x_field:
            if self.points is not None and self.point_rows is not None:
                return self.points, self.point_rows
            x_field, y_field = self._coordinate_fields()
        xy = np.column_stack([self.numbers(x_field), self.numbers(y_field)])
        return xy, np.arange(len(xy))

    def is_blank(self, row: int) -> bool:
        return all(is_missing(cells[row]) for cells in self.columns.values())

    def _coordinate_fields(self) -> tuple[str, str]:
        pairs = [pair for pair in _COORDINATE_NAMES if all(map(self.find, pair))]
        if len(pairs) != 1:
            raise ScorpanError(
                f"'{self.name}' has no geometry. Set X_FIELD, Y_FIELD and CRS. Its fields are: "
                f"{listing(self.columns, 20)}."
            )
        return pairs[0]


def refuse_spilled_rows(path: PathLike, fields: int) -> None:
    """GDAL silently drops a CSV row's cells beyond its header, so it would read 2,04 as 2."""
    if not (str(path).lower().endswith(".csv") and os.path.isfile(path)):
        return
    with open(path, newline="", encoding="latin-1") as file:
        rows = csv.reader(file)
        if len(next(rows, ())) != fields or fields < 3:
            return
        spilled = [
            number for number, row in enumerate(checked(rows), 1) if "".join(row[fields:]).strip()
        ]
    if spilled:
        raise ScorpanError(
            f"'{os.path.basename(path)}' has more cells than its first line has names, in row "
            f"{listing(spilled)}. Remove any title above the header, and use decimal points or "
            "put values with a comma in quotes."
        )


def not_points(name: str) -> ScorpanError:
    return ScorpanError(
        f"'{name}' has lines or polygons, but points are needed. Run Centroids on it first."
    )


def _cells(features: Sequence[ogr.Feature], index: int, kind: int) -> list[object]:
    if kind == ogr.OFTString:  # As in a CSV file. GetField would take several times as long.
        return [feature.GetFieldAsString(index) or None for feature in features]
    return [feature.GetField(index) for feature in features]


def _points(geometry: ogr.Geometry | None, name: str) -> list[ogr.Geometry]:
    if geometry is None or geometry.IsEmpty():
        return []
    if geometry.GetDimension():
        raise not_points(name)
    return list(geometry) or [geometry]


def _key(name: str) -> str:
    return name.strip().casefold()
