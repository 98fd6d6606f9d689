"""Write tables and features, whole or not at all."""

from __future__ import annotations

import math
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union

import numpy as np
from qgis import core as qgis
from qgis.PyQt.QtCore import QVariant

from ...core.data.gdal_errors import gdal_errors
from ...core.data.geopackage import refuse_to_replace_layers
from ...core.errors import ScorpanError
from ...core.jobs.checkpoints import checked, current_check, listening
from .features import each_feature
from .run import Run

Columns = Mapping[str, Union[Sequence[Any], np.ndarray]]

_TYPES = qgis.QgsWkbTypes.Type
_DATABASE = re.compile(r"[a-z]{2,}:")  # Such as memory: and ogr:dbname=, but not C:.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?$)")


def write_table(run: Run, name: str, columns: Columns) -> None:
    """Columns of numbers or text as a table without geometry, if that output is wanted."""
    count = len(next(iter(columns.values())))
    crs = qgis.QgsCoordinateReferenceSystem()
    _write(run, name, qgis.QgsFields(), [(None, [])] * count, columns, _TYPES.NoGeometry, crs)


def write_points(
    run: Run,
    name: str,
    xy: np.ndarray,
    crs: str,
    columns: Columns,
    source: str = "",
    rows: Iterable[int] = (),
) -> None:
    """Points with columns; before those, the attributes of the given `rows` of `source`."""
    if not _is_wanted(run, name):
        return
    fields = run[source].fields() if source else qgis.QgsFields()
    attributes = [feature.attributes() for feature in each_feature(run, source)] if source else []
    kept = [attributes[row] for row in rows] if source else [[]] * len(xy)
    points = (qgis.QgsGeometry(qgis.QgsPoint(x, y)) for x, y in xy.tolist())
    reference = qgis.QgsCoordinateReferenceSystem.fromWkt(crs)
    _write(run, name, fields, zip(points, kept), columns, _TYPES.Point, reference)


def write_copy(run: Run, name: str, source: str, columns: Columns) -> None:
    """The features of the parameter `source`, in order, with more columns."""
    if _is_wanted(run, name):
        layer = run[source]
        features = ((one.geometry(), one.attributes()) for one in each_feature(run, source))
        _write(run, name, layer.fields(), features, columns, layer.wkbType(), layer.sourceCrs())


def _is_wanted(run: Run, name: str) -> bool:
    definition = run.algorithm.parameterDefinition(name)
    return run.given(name) or not definition.flags() & definition.Flag.FlagOptional


def _write(
    run: Run,
    name: str,
    own_fields: qgis.QgsFields,
    features: Iterable[tuple[qgis.QgsGeometry | None, list[Any]]],
    columns: Columns,
    geometry_type: Any,
    crs: qgis.QgsCoordinateReferenceSystem,
) -> None:
    if not _is_wanted(run, name):
        return
    destination = run.destination(name)
    is_csv = destination.lower().endswith(".csv")
    fields = _fields(own_fields, columns, is_csv)
    values = zip(*(_cells(column) for column in checked(columns.values())))
    check = current_check()
    if _DATABASE.match(destination) and not destination.startswith("memory:"):
        # A database's table is replaced in place, so once that begins no cancel may stop it.
        features, check = list(checked(features)), run.job.feedback.pulse
        run.job.check()
    sink, final = _open(run, name, destination, fields, geometry_type, crs)
    remedy = "Check that the disk has room."
    # QGIS does not pass on every failure of GDAL's, nor any that comes as the file closes.
    with gdal_errors(f"{name} could not be written", remedy), listening(check):
        try:
            is_written = True
            for (geometry, attributes), added in checked(zip(features, values)):
                feature, cells = qgis.QgsFeature(fields), [*attributes, *added]
                feature.setAttributes([_inert(cell) for cell in cells] if is_csv else cells)
                if geometry is not None:
                    feature.setGeometry(geometry)
                is_written = is_written and sink.addFeature(feature)
            is_written, cause = is_written and sink.flushBuffer(), sink.lastError()
        finally:
            del sink
    if not is_written:
        raise ScorpanError(f"{name} could not be written: {cause} {remedy}")
    run.written[name] = final


def _open(
    run: Run,
    name: str,
    destination: str,
    fields: qgis.QgsFields,
    geometry_type: Any,
    crs: qgis.QgsCoordinateReferenceSystem,
) -> tuple[qgis.QgsFeatureSink, str]:
    """A sink and its final name. A file is written in the job's staging folder."""
    parameters, final = {name: run.parameters.get(name) or "TEMPORARY_OUTPUT"}, None
    if os.path.splitext(destination)[1] and not _DATABASE.match(destination):
        refuse_to_replace_layers(destination)
        final = run.algorithm.parameterAsOutputLayer(run.parameters, name, run.context)
        parameters = {name: str(run.job.stage(final))}
    new_keys = qgis.QgsFeatureSink.SinkFlag.RegeneratePrimaryKey
    sink, identifier = run.algorithm.parameterAsSink(
        parameters, name, run.context, fields, geometry_type, crs, new_keys
    )
    if sink is None:
        raise ScorpanError(run.algorithm.invalidSinkError(run.parameters, name))
    return sink, final or identifier


def _fields(own_fields: qgis.QgsFields, columns: Columns, is_csv: bool) -> qgis.QgsFields:
    """The added columns keep their documented names; an input field in their way is renamed."""
    taken = {name.lower() for name in (*columns, *own_fields.names())}
    added = {name.lower() for name in columns}
    found = [qgis.QgsField(field) for field in own_fields]
    for field in found:
        if field.name().lower() in added:
            while field.name().lower() in taken:
                field.setName(f"in_{field.name()}")
            taken.add(field.name().lower())
    kinds = {
        "f": QVariant.Double,
        "i": QVariant.LongLong,
        "u": QVariant.LongLong,
        "b": QVariant.Int,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # QGIS 3.22 knows no newer spelling.
        for name, column in columns.items():
            kind = np.asarray([cell for cell in column[:100] if cell is not None]).dtype.kind
            found.append(qgis.QgsField(name, kinds.get(kind, QVariant.String)))
    fields = qgis.QgsFields()
    for field in found:
        if is_csv:
            field.setName(_inert(field.name()))
        fields.append(field)
    return fields


def _cells(column: Sequence[Any] | np.ndarray) -> list[Any]:
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in column]
    return [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a CSV file's text that looks like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
