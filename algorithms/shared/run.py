"""One run of an algorithm: its inputs, its job, and the outputs that it has asked for."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from qgis import core as qgis
from qgis.PyQt.QtCore import QThread

from ...core.jobs.checkpoints import listening
from ...core.jobs.job import Job
from .feedback import QgisFeedback
from .inputs import Inputs
from .styles import Style, style_on_loading, write_styles


class Run(Inputs):
    def __init__(
        self,
        algorithm: qgis.QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: qgis.QgsProcessingContext,
        feedback: qgis.QgsProcessingFeedback,
    ) -> None:
        super().__init__(algorithm, parameters, context)
        self.feedback = feedback
        self.job = Job(
            QgisFeedback(feedback),
            threads=_thread_limit(context),
            scheduler=self.get("SCHEDULER", "").strip(),
            provenance=self._provenance(),
        )
        self.written: dict[str, str] = {}
        self.subject = ""  # What is mapped, which goes into the names of the loaded layers.

    def output(self, name: str) -> str | None:
        """The final path of a raster, file or folder output, or None if it is not wanted.

        Asking is a promise to write it, through `job.stage` or a core workflow.
        """
        definition = self.algorithm.parameterDefinition(name)
        if name not in self.written and definition is not None:
            is_optional = definition.flags() & definition.Flag.FlagOptional
            if self.given(name) or not is_optional:
                parameters = self.parameters if self.given(name) else {name: "TEMPORARY_OUTPUT"}
                is_raster = definition.type() == "rasterDestination"
                algorithm = self.algorithm
                read = (
                    algorithm.parameterAsOutputLayer
                    if is_raster
                    else algorithm.parameterAsFileOutput
                )
                self.written[name] = read(parameters, name, self.context)
        return self.written.get(name)

    def protect_inputs(self) -> None:
        for path in self.input_files():
            self.job.protect(path)
            # A shapefile and an .asc output of the same name would share this file.
            self.job.protect(os.path.splitext(path)[0] + ".prj")

    def deliver(self, styles: Mapping[str, Style]) -> dict[str, str]:
        """Name and style what has been published, and give it by output name."""
        with listening(self.job.feedback.pulse):  # Too late for a cancel, but the bar can move.
            write_styles(self.written, styles)
        for position, definition in enumerate(self.algorithm.destinationParameterDefinitions()):
            name, label = definition.name(), definition.description()
            if not self.context.willLoadLayerOnCompletion(self.written.get(name, "")):
                continue
            details = self.context.layerToLoadOnCompletionDetails(self.written[name])
            if self.subject and details.name == label:  # A graphical model gives its own names.
                details.name = f"{self.subject}: {label[0].lower()}{label[1:]}"
                details.forceName = True
            # Points and polygons lie on top, then the rasters in the dialog's order.
            details.layerSortKey = (100 if definition.type() == "sink" else 50) - position
            if name in styles:
                style_on_loading(details, styles[name])
        self.feedback.setProgress(100)
        return self.written

    def _provenance(self) -> dict[str, str]:
        """What made a raster. Of a layer only the name is kept: its source may hold a password."""
        settings: dict[str, Any] = {}
        for definition in self.algorithm.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            if kind in ("source", "raster", "multilayer", "file"):
                if self.given(name):
                    settings[name] = self._names_of(name)
            elif kind in ("extent", "crs"):
                if self.given(name):
                    text = definition.valueAsPythonString(self.parameters[name], self.context)
                    settings[name] = text.strip("'")
            elif not definition.isDestination() and name != "SCHEDULER":
                settings[name] = self[name]
        settings = {name: value for name, value in settings.items() if value not in (None, "", [])}
        return {
            "SCORPAN_ALGORITHM": self.algorithm.id(),
            "SCORPAN_PARAMETERS": json.dumps(settings, ensure_ascii=False, default=str),
            **({"SCORPAN_SEED": str(settings["SEED"])} if "SEED" in settings else {}),
        }

    def _names_of(self, name: str) -> str:
        values = self[name] if isinstance(self[name], list) else [self[name]]
        return ", ".join(
            os.path.basename(value)
            if isinstance(value, str)
            else value.sourceName()
            if hasattr(value, "sourceName")
            else value.name
            for value in values
        )


def _thread_limit(context: qgis.QgsProcessingContext) -> int:
    cores = QThread.idealThreadCount()
    limits = [cores, qgis.QgsApplication.maxThreads()]
    if hasattr(context, "maximumThreads"):  # From QGIS 3.32.
        limits.append(context.maximumThreads())
    return min(limit for limit in limits if limit > 0)
