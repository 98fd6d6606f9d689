"""The plugin's shell: it adds the provider to Processing, and takes it away."""

from __future__ import annotations

from qgis.core import QgsApplication

from .provider import ScorpanProvider


class ScorpanPlugin:
    def __init__(self) -> None:
        self._provider: ScorpanProvider | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = ScorpanProvider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
