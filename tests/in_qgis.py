"""Run algorithms in real QGIS, and make and read their layers."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

from scorpan.algorithms.shared.inputs import is_null
from scorpan.plugin import ScorpanPlugin

# Ending QGIS while layers are alive crashes, so it lives until the process ends.
_alive = []


def start(profile):
    """Start QGIS with an empty profile folder, Processing and the Scorpan provider."""
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = str(profile)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application, plugin = QgsApplication([], True), ScorpanPlugin()
    application.initQgis()
    sys.path.append(str(Path(application.pkgDataPath(), "python", "plugins")))
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin.initProcessing()
    _alive.extend([application, plugin])


class Log(QgsProcessingFeedback):
    """Feedback that keeps the messages in `text`."""

    text = ""

    def pushInfo(self, message):
        self.text += message + "\n"

    def pushWarning(self, message):
        self.text += message + "\n"


def run(algorithm, feedback=None, **parameters):
    """`processing.run`; paths may be Path objects."""
    import processing

    def plain(value):
        if isinstance(value, list):
            return [plain(item) for item in value]
        return str(value) if hasattr(value, "__fspath__") else value

    name = algorithm if ":" in algorithm else f"scorpan:{algorithm}"
    values = {key: plain(value) for key, value in parameters.items()}
    return processing.run(name, values, feedback=feedback or Log())


def refusal(algorithm, **parameters):
    """The message with which a run is refused. A traceback is no message."""
    with pytest.raises(QgsProcessingException) as caught:
        run(algorithm, **parameters)
    assert "Traceback" not in str(caught.value)
    return str(caught.value)


def memory_layer(geometry, shapes, crs="EPSG:32631", name="layer", **columns):
    """A layer from WKT (None for no geometry) and columns of numbers or text (None for NULL)."""
    columns = {
        key: [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        for key, cells in columns.items()
    }
    layer = QgsVectorLayer(f"{geometry}?crs={crs}", name, "memory")
    for key, cells in columns.items():
        kind = "string" if any(isinstance(cell, str) for cell in cells) else "double"
        field = QgsVectorLayer(f"None?field=a:{kind}", "", "memory").fields()[0]
        field.setName(key)
        layer.dataProvider().addAttributes([field])
    layer.updateFields()
    features = []
    for row, shape in enumerate(shapes):
        feature = QgsFeature(layer.fields())
        feature.setAttributes([cells[row] for cells in columns.values()])
        if shape:
            feature.setGeometry(QgsGeometry.fromWkt(shape))
        features.append(feature)
    assert layer.dataProvider().addFeatures(features)[0]
    return layer


def point_layer(xy, crs="EPSG:32631", name="samples", **columns):
    shapes = [f"POINT({x!r} {y!r})" for x, y in np.asarray(xy, dtype=float).tolist()]
    return memory_layer("Point", shapes, crs, name, **columns)


def column(layer, field):
    """A field of a layer or file as an array, with NaN for NULL."""
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer))
    return np.array([np.nan if is_null(one[field]) else one[field] for one in layer.getFeatures()])
