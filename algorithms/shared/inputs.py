"""Parameter values as plain Python and as the core's own types."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from qgis import core as qgis
from qgis.PyQt.QtCore import QVariant

from ...core.errors import ScorpanError

if TYPE_CHECKING:
    from ...core.data.raster import Raster


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, QVariant) and value.isNull())


def wkt_of(crs: qgis.QgsCoordinateReferenceSystem) -> str:
    variant = qgis.QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED_GDAL
    return crs.toWkt(variant) if crs.isValid() else ""


class Inputs:
    """`inputs["NAME"]` gives a parameter by its type:

    a number or None; a choice, text, field or file as text, "" if empty; a list of several; a
    matrix as a list of rows; a CRS as WKT; a raster as the core's Raster or None; features as a
    QGIS feature source or None.
    """

    def __init__(
        self,
        algorithm: qgis.QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: qgis.QgsProcessingContext,
    ) -> None:
        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self._values: dict[str, Any] = {}

    def declares(self, name: str) -> bool:
        return self.algorithm.parameterDefinition(name) is not None

    def given(self, name: str) -> bool:
        """Whether the algorithm has this parameter and it was set. Nothing is opened."""
        value = self.parameters.get(name)
        if isinstance(value, qgis.QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, qgis.QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        items = value if isinstance(value, (list, tuple)) else [value]
        is_empty = all(is_null(item) or (isinstance(item, str) and not item) for item in items)
        return self.declares(name) and not is_empty

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            self._values[name] = self._read(self.algorithm.parameterDefinition(name))
        return self._values[name]

    def get(self, name: str, default: Any = None) -> Any:
        """For shared code: `default` where this algorithm has no such parameter."""
        return self[name] if self.declares(name) else default

    def need(self, name: str, *, by: str) -> None:
        """Refuse `by` without `name`."""
        if self.given(by) and not self.given(name):
            label = self.algorithm.parameterDefinition(name).description()
            raise ScorpanError(f"{by} needs {name} ({label}). Set it, or leave {by} empty.")

    def layer_name(self, name: str) -> str:
        return self[name].sourceName() or name

    def check_outputs(self) -> None:
        """Refuse outputs in a format that cannot be written, or in the place of an input."""
        from ...core.data.writer import check_format

        inputs = [path for path in self.input_files() if os.path.isfile(path)]
        for definition in self.algorithm.destinationParameterDefinitions():
            path = self.destination(definition.name())
            if os.path.exists(path) and any(os.path.samefile(path, file) for file in inputs):
                raise ScorpanError(
                    f"The output {definition.name()} is {path}, which is also an input and would "
                    "be lost. Give the output another name."
                )
            if definition.type() == "rasterDestination" and os.path.splitext(path)[1]:
                check_format(path)

    def destination(self, name: str) -> str:
        """An output's destination as the user gave it."""
        value = self.parameters.get(name) if self.given(name) else ""
        if isinstance(value, qgis.QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, qgis.QgsProperty):
            return value.valueAsString(self.context.expressionContext())[0]
        return str(value)

    def input_files(self) -> Iterator[str]:
        """All that the inputs are read from, with a virtual raster's sources."""
        for definition in self.algorithm.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            if kind == "source" and self.given(name):
                yield self.source_file(name)
            elif kind in ("raster", "multilayer", "file") and self.given(name):
                for value in self[name] if kind == "multilayer" else [self[name]]:
                    yield from [value] if isinstance(value, str) else value.files

    def source_file(self, name: str) -> str:
        value = self.parameters[name]
        if isinstance(value, qgis.QgsProcessingFeatureSourceDefinition):
            value = value.source
        layer = self.algorithm.parameterAsVectorLayer({name: value}, name, self.context)
        if layer is None:
            return ""
        registry = qgis.QgsProviderRegistry.instance()
        return registry.decodeUri(layer.providerType(), layer.source()).get("path") or ""

    def _rasters(self, definition: Any) -> list[Raster]:
        arguments = (self.parameters, definition.name(), self.context)
        if definition.type() == "multilayer":
            layers = self.algorithm.parameterAsLayerList(*arguments)
        else:
            layers = list(filter(None, [self.algorithm.parameterAsRasterLayer(*arguments)]))
        value = self.parameters[definition.name()]
        # In a model nothing has checked the list, and QGIS skips what it cannot open.
        if not layers or (isinstance(value, list) and len(layers) < len(value)):
            raise ScorpanError(f"{definition.name()} has a raster that cannot be opened: {value}.")
        return [_raster(layer) for layer in layers]

    def _read(self, definition: Any) -> Any:
        name, kind, algorithm = definition.name(), definition.type(), self.algorithm
        is_given = self.given(name)
        arguments = (self.parameters if is_given else {}, name, self.context)
        if kind == "number":
            if not is_given and is_null(definition.defaultValue()):
                return None
            is_whole = definition.dataType() == qgis.QgsProcessingParameterNumber.Type.Integer
            return (algorithm.parameterAsInt if is_whole else algorithm.parameterAsDouble)(
                *arguments
            )
        if kind == "enum":
            return self._choice(definition)
        if kind == "boolean":
            return algorithm.parameterAsBoolean(*arguments)
        if kind == "crs":
            return wkt_of(algorithm.parameterAsCrs(*arguments)) if is_given else ""
        if kind == "field" and definition.allowMultiple():
            read = getattr(algorithm, "parameterAsStrings", None) or algorithm.parameterAsFields
            return read(*arguments) if is_given else []
        if kind == "matrix":
            return self._rows(definition) if is_given else []
        if kind == "multilayer" and not _holds_rasters(definition):
            return list(filter(None, algorithm.parameterAsFileList(*arguments))) if is_given else []
        if kind in ("raster", "multilayer"):
            rasters = self._rasters(definition) if is_given else []
            return rasters if kind == "multilayer" else next(iter(rasters), None)
        if kind == "source":
            source = algorithm.parameterAsSource(*arguments) if is_given else None
            if is_given and source is None:
                raise ScorpanError(algorithm.invalidSourceError(self.parameters, name))
            return source
        return algorithm.parameterAsString(*arguments)

    def _choice(self, definition: Any) -> str | list[str]:
        # QGIS would put the default in the place of a misspelt choice from a model.
        name, options = definition.name(), definition.options()
        value = self.parameters[name] if self.given(name) else definition.defaultValue()
        if isinstance(value, qgis.QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        chosen = value if isinstance(value, (list, tuple)) else str(value).split(",")
        if not set(chosen) <= set(options):
            raise ScorpanError(f"{name} cannot be '{value}'. Choose from: {', '.join(options)}.")
        return list(chosen) if definition.allowMultiple() else chosen[0]

    def _rows(self, definition: Any) -> list[list[Any]]:
        name, headers = definition.name(), definition.headers()
        value = self.parameters[name]
        if isinstance(value, list) and all(isinstance(row, list) for row in value):
            value = [cell for row in value for cell in row]
        cells = self.algorithm.parameterAsMatrix({name: value}, name, self.context)
        cells = ["" if is_null(cell) else cell for cell in cells]
        if len(cells) % len(headers):
            raise ScorpanError(f"Each row of {name} needs these values: {', '.join(headers)}.")
        rows = [cells[at : at + len(headers)] for at in range(0, len(cells), len(headers))]
        return [row for row in rows if any(cell != "" for cell in row)]


def _holds_rasters(definition: Any) -> bool:
    return definition.layerType() == qgis.QgsProcessing.SourceType.TypeRaster


def _raster(layer: qgis.QgsMapLayer) -> Raster:
    from ...core.data.raster import Raster

    if not isinstance(layer, qgis.QgsRasterLayer) or layer.providerType() != "gdal":
        raise ScorpanError(f"'{layer.name()}' is not a raster file. Save it as a GeoTIFF first.")
    ranges = [(one.min(), one.max()) for one in layer.dataProvider().userNoDataValues(1)]
    source = layer.source().partition("|")[0]
    return Raster.open(source, name=layer.name(), crs=wkt_of(layer.crs()), missing_ranges=ranges)
