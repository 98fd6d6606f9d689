"""QGIS features as the core's tables, points and polygons."""

from __future__ import annotations

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
from qgis import core as qgis

from ...core.data.polygons import Polygons
from ...core.data.table import Table, not_points, refuse_spilled_rows
from ...core.errors import ScorpanError
from ...core.jobs.checkpoints import checked
from ...core.limits import SAMPLES
from .inputs import is_null, wkt_of
from .run import Run

_NO_GEOMETRY = qgis.QgsWkbTypes.Type.NoGeometry
_PLAIN = (int, float, str, bool, type(None))
_FEATURES_A_LOOK = 2000
_ROWS_LIKE_THE_REST = 20_000_000  # For the progress bar: so many take as long as a large job.


def each_feature(run: Run, name: str) -> Iterator[qgis.QgsFeature]:
    """Every feature, in order. Empty geometries come too, so that they can be counted."""
    unchecked = qgis.QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    yield from checked(run[name].getFeatures(qgis.QgsFeatureRequest(), unchecked))


def read_table(run: Run, name: str, *, with_points: bool = True) -> Table:
    source, layer = run[name], run.layer_name(name)
    SAMPLES.check(source.featureCount(), f"'{layer}'")
    refuse_spilled_rows(run.source_file(name), len(source.fields()))
    with_points = with_points and source.wkbType() != _NO_GEOMETRY
    rows, points, count = [], [], max(source.featureCount(), 1)
    reading, run.job = run.job.split(count, _ROWS_LIKE_THE_REST)
    for row, feature in enumerate(each_feature(run, name)):
        if row % _FEATURES_A_LOOK == 0:
            reading.advance(min(row / count, 1))
        rows.append(feature.attributes())
        if with_points:
            points += [(row, x, y) for x, y in _points(feature.geometry(), layer)]
    columns = {
        field: [
            cell if type(cell) in _PLAIN else _plain(cell) for cell in map(itemgetter(at), rows)
        ]
        for at, field in checked(enumerate(source.fields().names()))
    }
    crs = wkt_of(source.sourceCrs())
    if not with_points:
        return Table(columns, crs=crs, name=layer)
    return Table.with_points(columns, points, crs, layer)


def read_points(run: Run, name: str) -> tuple[np.ndarray, str]:
    """One point for each feature, NaN for one without geometry, and their CRS."""
    source, layer = run[name], run.layer_name(name)
    crs = wkt_of(source.sourceCrs())
    if source.wkbType() == _NO_GEOMETRY or not crs:
        raise ScorpanError(
            f"{name} ('{layer}') needs points with a CRS. Run Create points layer from table, "
            "or Assign projection, first."
        )
    found = [_points(feature.geometry(), layer) for feature in each_feature(run, name)]
    xy = [
        np.mean(points, axis=0) if len(points) > 1 else (points or [(np.nan,) * 2])[0]
        for points in checked(found)
    ]
    return np.array(xy, dtype=float).reshape(-1, 2), crs


def read_polygons(run: Run, name: str) -> Polygons | None:
    source = run.get(name)
    if source is None:
        return None
    kinds = qgis.QgsWkbTypes
    if kinds.geometryType(source.wkbType()) != kinds.GeometryType.PolygonGeometry:
        raise ScorpanError(f"{name} ('{run.layer_name(name)}') must be a layer of polygons.")
    shapes = tuple(bytes(feature.geometry().asWkb()) for feature in each_feature(run, name))
    return Polygons(shapes, wkt_of(source.sourceCrs()), run.layer_name(name))


def _points(geometry: qgis.QgsGeometry, layer: str) -> list[tuple[float, float]]:
    shape = geometry.constGet()
    if shape is None or shape.isEmpty():
        return []
    if isinstance(shape, qgis.QgsPoint):
        return [(shape.x(), shape.y())]
    if shape.dimension():
        raise not_points(layer)
    return [(vertex.x(), vertex.y()) for vertex in geometry.vertices()]


def _plain(cell: Any) -> object:
    if is_null(cell):
        return None
    return cell.toString("yyyy-MM-dd") if hasattr(cell, "toJulianDay") else str(cell)
