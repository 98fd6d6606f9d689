"""The Processing provider."""

from __future__ import annotations

import importlib
import pkgutil

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import algorithms
from .algorithms.shared.algorithm import ICONS, ScorpanAlgorithm
from .core import __version__


class ScorpanProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "scorpan"

    def name(self) -> str:
        return "Scorpan"

    def longName(self) -> str:
        return "Scorpan: digital soil mapping"

    def versionInfo(self) -> str:
        return __version__

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ICONS / "scorpan.svg")

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff", "img", "asc", "gpkg"]

    def loadAlgorithms(self) -> None:
        for found in pkgutil.iter_modules(algorithms.__path__):
            module = importlib.import_module(f"{algorithms.__name__}.{found.name}")
            for value in vars(module).values():
                is_algorithm = isinstance(value, type) and issubclass(value, ScorpanAlgorithm)
                if is_algorithm and value.__module__ == module.__name__:
                    self.addAlgorithm(value())
