"""Declare parameters and outputs in a line each, in spellings that QGIS 3.22 to 4 accept."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from qgis import core as qgis
from qgis.PyQt.QtCore import QCoreApplication

from .styles import Style

if TYPE_CHECKING:
    from .inputs import Inputs

_SOURCE = qgis.QgsProcessing.SourceType
GEOMETRIES = {
    "point": _SOURCE.TypeVectorPoint,
    "polygon": _SOURCE.TypeVectorPolygon,
    "any": _SOURCE.TypeVectorAnyGeometry,
    "table": _SOURCE.TypeVector,
}


def tr(text: str) -> str:
    return QCoreApplication.translate("Scorpan", text)


class Form:
    """Every method takes the public name, the label and the help, which are translated here.

    The keywords `optional` and `advanced` suit them all. Outputs are optional unless said
    otherwise, and `by_default` ticks one in the dialog.
    """

    def __init__(self, algorithm: qgis.QgsProcessingAlgorithm) -> None:
        self._algorithm = algorithm
        self.styles: dict[str, Style] = {}
        self.checks: list[Callable[[Inputs], None]] = []  # What parameter groups check.

    def add(
        self,
        kind: type,
        name: str,
        label: str,
        help_text: str,
        *,
        optional: bool = False,
        advanced: bool = False,
        **settings: Any,
    ) -> Any:
        """A parameter of any QGIS class, with that class's own keywords."""
        # A graphical model must set every mandatory parameter, even one with a default. So a
        # saved model would turn invalid whenever a release added a setting.
        optional = optional or (advanced and settings.get("defaultValue") is not None)
        parameter = kind(name, tr(label), optional=optional, **settings)
        parameter.setHelp(tr(help_text))
        if advanced:
            flag = qgis.QgsProcessingParameterDefinition.Flag.FlagAdvanced
            parameter.setFlags(parameter.flags() | flag)
        self._algorithm.addParameter(parameter)
        return self._algorithm.parameterDefinition(name)

    def number(
        self,
        name: str,
        label: str,
        help_text: str,
        default: float | None = None,
        *,
        minimum: float | None = None,
        maximum: float | None = None,
        whole: bool = False,
        **flags: Any,
    ) -> None:
        """Optional when it has no default."""
        kind = qgis.QgsProcessingParameterNumber
        limits: dict[str, Any] = {"minValue": minimum, "maxValue": maximum}
        self.add(
            kind,
            name,
            label,
            help_text,
            type=kind.Type.Integer if whole else kind.Type.Double,
            defaultValue=default,
            **{"optional": default is None, **flags},
            **{key: limit for key, limit in limits.items() if limit is not None},
        )

    def choice(
        self,
        name: str,
        label: str,
        help_text: str,
        options: Sequence[str],
        default: str | Sequence[str] | None = None,
        **flags: Any,
    ) -> None:
        """The first option by default. With a list as default, several may be chosen."""
        several = default is not None and not isinstance(default, str)
        self.add(
            qgis.QgsProcessingParameterEnum,
            name,
            label,
            help_text,
            options=list(options),
            allowMultiple=several,
            defaultValue=list(default or ()) if several else default or options[0],
            usesStaticStrings=True,
            **flags,
        )

    def switch(
        self, name: str, label: str, help_text: str, default: bool = False, **flags: Any
    ) -> None:
        kind = qgis.QgsProcessingParameterBoolean
        self.add(kind, name, label, help_text, defaultValue=default, **flags)

    def text(
        self, name: str, label: str, help_text: str, default: str | None = None, **flags: Any
    ) -> None:
        kind = qgis.QgsProcessingParameterString
        self.add(kind, name, label, help_text, defaultValue=default, **flags)

    def features(self, name: str, label: str, help_text: str, geometry: str, **flags: Any) -> None:
        kind = qgis.QgsProcessingParameterFeatureSource
        self.add(kind, name, label, help_text, types=[GEOMETRIES[geometry]], **flags)

    def field(self, name: str, label: str, help_text: str, of: str = "INPUT", **flags: Any) -> None:
        """A field of any type, since a CSV file's numbers are text."""
        kind = qgis.QgsProcessingParameterField
        self.add(kind, name, label, help_text, parentLayerParameterName=of, **flags)

    def raster(self, name: str, label: str, help_text: str, **flags: Any) -> None:
        self.add(qgis.QgsProcessingParameterRasterLayer, name, label, help_text, **flags)

    def rasters(self, name: str, label: str, help_text: str, *, advanced: bool = False) -> None:
        kind = qgis.QgsProcessingParameterMultipleLayers
        settings = {"layerType": _SOURCE.TypeRaster, "optional": True, "advanced": advanced}
        self.add(kind, name, label, help_text, **settings)

    def file(self, name: str, label: str, help_text: str, file_filter: str, **flags: Any) -> None:
        kind = qgis.QgsProcessingParameterFile
        self.add(kind, name, label, help_text, fileFilter=tr(file_filter), **flags)

    def files(self, name: str, label: str, help_text: str, **flags: Any) -> None:
        kind = qgis.QgsProcessingParameterMultipleLayers
        self.add(kind, name, label, help_text, layerType=_SOURCE.TypeFile, **flags)

    def matrix(
        self, name: str, label: str, help_text: str, headers: Sequence[str], **flags: Any
    ) -> None:
        kind = qgis.QgsProcessingParameterMatrix
        self.add(kind, name, label, help_text, headers=[tr(text) for text in headers], **flags)

    def raster_output(
        self, name: str, label: str, help_text: str, style: Style, **flags: Any
    ) -> None:
        self.styles[name] = style
        self._output(qgis.QgsProcessingParameterRasterDestination, name, label, help_text, **flags)

    def features_output(
        self,
        name: str,
        label: str,
        help_text: str,
        geometry: str,
        style: Style | None = None,
        **flags: Any,
    ) -> None:
        if style is not None:
            self.styles[name] = style
        kind = qgis.QgsProcessingParameterFeatureSink
        self._output(kind, name, label, help_text, type=GEOMETRIES[geometry], **flags)

    def file_output(
        self, name: str, label: str, help_text: str, file_filter: str, **flags: Any
    ) -> None:
        kind = qgis.QgsProcessingParameterFileDestination
        self._output(kind, name, label, help_text, fileFilter=file_filter, **flags)

    def folder_output(self, name: str, label: str, help_text: str, **flags: Any) -> None:
        self._output(qgis.QgsProcessingParameterFolderDestination, name, label, help_text, **flags)

    def report(self) -> None:
        help_text = "One HTML file with the conclusion, the figures and a methods paragraph."
        self.file_output("REPORT", "Report", help_text, "HTML files (*.html)", by_default=True)

    def number_result(self, name: str, label: str) -> None:
        self._algorithm.addOutput(qgis.QgsProcessingOutputNumber(name, tr(label)))

    def text_result(self, name: str, label: str) -> None:
        self._algorithm.addOutput(qgis.QgsProcessingOutputString(name, tr(label)))

    def seed(self) -> None:
        help_text = "The same seed gives the same result."
        self.number("SEED", "Random seed", help_text, 1, minimum=0, whole=True, advanced=True)

    def scheduler(self) -> None:
        self.text(
            "SCHEDULER",
            "Dask scheduler",
            "The address of a Dask cluster that you trust, such as tcp://host:8786, to do the "
            "heavy work. Its workers need Scorpan and the same file paths.",
            optional=True,
            advanced=True,
        )

    def explain(self, parameters: dict[str, Any], context: qgis.QgsProcessingContext) -> str:
        """What a refused choice, number or file should have been, which QGIS does not say."""
        for definition in self._algorithm.parameterDefinitions():
            name = definition.name()
            if name not in parameters or definition.checkValueIsAcceptable(
                parameters[name], context
            ):
                continue
            given = f"{name} cannot be '{parameters[name]}'."
            if definition.type() in ("source", "raster") and os.path.isfile(str(parameters[name])):
                return (
                    f"{given} The file is empty or damaged, or QGIS cannot read it as such a layer."
                )
            if definition.type() == "multilayer":
                return f"{given} One of these does not exist, or QGIS cannot read it."
            if definition.type() == "enum":
                return f"{given} Choose from: {', '.join(definition.options())}."
            if definition.type() == "number":
                limits = {"at least": definition.minimum(), "at most": definition.maximum()}
                said = [
                    f"{word} {limit:,.10g}" for word, limit in limits.items() if abs(limit) < 1e15
                ]
                return f"{given} Give a number{': ' if said else ''}{' and '.join(said)}."
            break
        return ""

    def _output(self, kind: type, name: str, label: str, help_text: str, **settings: Any) -> None:
        optional = settings.pop("optional", True)
        by_default = settings.pop("by_default", not optional)
        self.add(
            kind, name, label, help_text, optional=optional, createByDefault=by_default, **settings
        )
