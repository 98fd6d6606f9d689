"""Outputs load styled. A file's style is kept beside it, as a .qml file."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from pathlib import Path

from qgis import core as qgis
from qgis.PyQt.QtGui import QColor


class Style(Enum):
    VALUES = auto()  # All of a run's rasters in this style share one stretch.
    SEPARATE_VALUES = auto()
    UNCERTAINTY = auto()
    PROBABILITY = auto()  # From 0 to 1.
    CLASSES = auto()  # From the raster's category names.
    ORDERED_CLASSES = auto()
    APPLICABILITY = auto()  # The classes "outside" and "inside".
    RESIDUALS = auto()  # Points, by the field "residual".
    ZONES = auto()  # Polygons, by the field "mean".
    PREDICTIONS = auto()  # Points, by the field "pred".
    OVERLAY = auto()  # White dots or outlines, which leave a map below them visible.


_VIRIDIS = "#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725"
_MAGMA = "#000004 #1d1147 #51127c #832681 #b73779 #e75263 #fc8961 #fec488 #fcfdbf"
_HEAT = "#ffffcc #fed976 #fd8d3c #e31a1c #800026"
_DIVERGING = "#2166ac #67a9cf #d1e5f0 #f7f7f7 #fddbc7 #ef8a62 #b2182b"
_RAMPS = {
    Style.UNCERTAINTY: _MAGMA,
    Style.PROBABILITY: _HEAT,
    Style.ORDERED_CLASSES: _HEAT,
    Style.APPLICABILITY: "#d9822b #bfdccf",
    Style.RESIDUALS: _DIVERGING,
}
_FIELDS = {Style.RESIDUALS: "residual", Style.ZONES: "mean", Style.PREDICTIONS: "pred"}
_SAMPLED_CELLS = 250_000
_MARK = "styled_by_scorpan"


class _Styler(qgis.QgsProcessingLayerPostProcessorInterface):
    """Processing does not apply a .qml file by itself, and memory layers have none."""

    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: qgis.QgsMapLayer, _context: object, _feedback: object
    ) -> None:
        if isinstance(layer, qgis.QgsVectorLayer):
            _style_features(layer, self._style)
        else:
            layer.loadNamedStyle(_style_file(layer.source()))
        layer.triggerRepaint()
        _stylers.discard(self)


# QGIS keeps no Python reference to a post-processor, and silently drops one that has none.
_stylers: set[_Styler] = set()


def style_on_loading(details: qgis.QgsProcessingContext.LayerDetails, style: Style) -> None:
    styler = _Styler(style)
    _stylers.add(styler)
    details.setPostProcessor(styler)


def write_styles(outputs: Mapping[str, str], styles: Mapping[str, Style]) -> None:
    """Write the style of each raster among a run's outputs."""
    styled = {name: styles[name] for name in outputs if name in styles}
    rasters = {
        name: qgis.QgsRasterLayer(
            outputs[name], name, "gdal", qgis.QgsRasterLayer.LayerOptions(False)
        )
        for name, style in styled.items()
        if style not in _FIELDS
    }
    sharing = [layer for name, layer in rasters.items() if styled[name] is Style.VALUES]
    shared = _stretch(sharing) if sharing else None
    for name, layer in rasters.items():
        _style_raster(layer, styled[name], shared if layer in sharing else None)
        layer.setCustomProperty(_MARK, True)
        file = _style_file(outputs[name])
        # Any other style of that name is the user's own, perhaps for another layer.
        if not os.path.exists(file) or _MARK.encode() in Path(file).read_bytes():
            layer.saveNamedStyle(file)


def _style_file(path: str) -> str:
    return os.path.splitext(path)[0] + ".qml"


def _ramp(style: Style) -> qgis.QgsGradientColorRamp:
    first, *middle, last = map(QColor, _RAMPS.get(style, _VIRIDIS).split())
    stops = [
        qgis.QgsGradientStop(at / (len(middle) + 1), colour) for at, colour in enumerate(middle, 1)
    ]
    return qgis.QgsGradientColorRamp(first, last, False, stops)


def _stretch(layers: Sequence[qgis.QgsRasterLayer]) -> tuple[float, float]:
    from ...core.data.palette import stretch
    from ...core.data.raster import Raster

    return stretch(*(Raster.open(one.source()).thinned(_SAMPLED_CELLS) for one in layers))


def _style_raster(
    layer: qgis.QgsRasterLayer, style: Style, shared: tuple[float, float] | None
) -> None:
    if style in (Style.CLASSES, Style.ORDERED_CLASSES, Style.APPLICABILITY):
        layer.setRenderer(
            qgis.QgsPalettedRasterRenderer(layer.dataProvider(), 1, _classes(layer, style))
        )
        return
    low, high = (0.0, 1.0) if style is Style.PROBABILITY else shared or _stretch([layer])
    high = high if high > low else low + max(abs(low) * 1e-3, 1e-6)
    ramp = _ramp(style)
    colours = qgis.QgsColorRampShader(low, high, ramp)
    steps = [(low + (high - low) * step / 8, ramp.color(step / 8)) for step in range(9)]
    colours.setColorRampItemList(
        [
            qgis.QgsColorRampShader.ColorRampItem(value, colour, f"{value:.4g}")
            for value, colour in steps
        ]
    )
    digits = qgis.QgsBasicNumericFormat()
    digits.setRoundingType(qgis.QgsBasicNumericFormat.RoundingType.SignificantFigures)
    digits.setNumberDecimalPlaces(3)
    legend = qgis.QgsColorRampLegendNodeSettings()
    legend.setNumericFormat(digits)
    if style is not Style.PROBABILITY:  # The stretch leaves out the most extreme cells.
        legend.setMinimumLabel(f"≤ {digits.formatDouble(low, qgis.QgsNumericFormatContext())}")
        legend.setMaximumLabel(f"≥ {digits.formatDouble(high, qgis.QgsNumericFormatContext())}")
    colours.setLegendSettings(legend)
    shader = qgis.QgsRasterShader(low, high)
    shader.setRasterShaderFunction(colours)
    renderer = qgis.QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)


def _classes(
    layer: qgis.QgsRasterLayer, style: Style
) -> list[qgis.QgsPalettedRasterRenderer.Class]:
    from ...core.data.palette import class_colour
    from ...core.data.raster import Raster

    named = [(code, name) for code, name in enumerate(Raster.open(layer.source()).classes) if name]
    return [
        qgis.QgsPalettedRasterRenderer.Class(
            code,
            QColor(class_colour(rank))
            if style is Style.CLASSES
            else _ramp(style).color(rank / max(len(named) - 1, 1)),
            name,
        )
        for rank, (code, name) in enumerate(named)
    ]


def _style_features(layer: qgis.QgsVectorLayer, style: Style) -> None:
    if style is Style.OVERLAY:
        is_points = layer.geometryType() == qgis.QgsWkbTypes.GeometryType.PointGeometry
        symbol = (
            qgis.QgsMarkerSymbol.createSimple({"color": "white", "size": "1.6"})
            if is_points
            else qgis.QgsFillSymbol.createSimple(
                {"style": "no", "outline_color": "#d9822b", "outline_width": "0.4"}
            )
        )
        layer.setRenderer(qgis.QgsSingleSymbolRenderer(symbol))
        return
    field = _FIELDS[style]
    if not layer.isSpatial() or layer.fields().lookupField(field) < 0:
        return
    found = qgis.QgsVectorLayerUtils.getDoubleValues(layer, field)[0]
    if not found:
        return
    low, high = min(found), max(found)
    if style is Style.RESIDUALS:
        typical = (sum(value**2 for value in found) / len(found)) ** 0.5
        reach = max(-low, high, 2 * typical)
        edges = [-reach, *(typical * step for step in (-1.5, -0.9, -0.3, 0.3, 0.9, 1.5)), reach]
    else:
        edges = [low + (high - low) * step / 7 for step in range(7)] + [high]
    ramp, ranges = _ramp(style), []
    for index, (start, stop) in enumerate(zip(edges, edges[1:])):
        symbol = qgis.QgsSymbol.defaultSymbol(layer.geometryType())
        symbol.setColor(ramp.color(index / 6))
        ranges.append(qgis.QgsRendererRange(start, stop, symbol, f"{start:,.4g} to {stop:,.4g}"))
    layer.setRenderer(qgis.QgsGraduatedSymbolRenderer(field, ranges))
