"""The base of every algorithm: identity, help, checks, errors, and outputs that appear whole."""

from __future__ import annotations

import math
from enum import Enum
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)
from qgis.PyQt.QtGui import QIcon

from ...core.errors import ScorpanError
from ...core.optional import require
from . import manual
from .form import Form, tr
from .inputs import Inputs
from .run import Run

ICONS = Path(__file__).resolve().parents[2] / "icons"
_IMPLIED_OUTPUTS = {"ZONES": "ZONE_STATISTICS", "TARGETS": "PREDICTIONS", "THRESHOLD": "EXCEEDANCE"}


class Group(Enum):
    """The toolbox's groups. The lower-case name is the group's id and its icon."""

    START = "1 Start here"
    COVARIATES = "2 Prepare data"
    GEOSTATISTICS = "3 Variograms and kriging"
    LEARNING = "4 Mapping with covariates"
    UNCERTAINTY = "5 Uncertainty propagation"


class ScorpanAlgorithm(QgsProcessingAlgorithm):
    """A subclass declares its parameters and hands them to the core. Its module's name is its id.

    It imports the core's workflows inside `execute`, so that QGIS starts without them.
    """

    title: ClassVar[str]
    section: ClassVar[Group]
    keywords: ClassVar[str]  # Separated by commas.

    def declare(self, form: Form) -> None:
        raise NotImplementedError

    def check(self, inputs: Inputs) -> None:
        """Raise ScorpanError for mistakes that show before the run. Read no data here."""

    def execute(self, run: Run) -> dict[str, Any]:
        """Do the work and give the numbers. The files that were written are added for you."""
        raise NotImplementedError

    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def displayName(self) -> str:
        return tr(self.title)

    def group(self) -> str:
        return tr(self.section.value)

    def groupId(self) -> str:
        return self.section.name.lower()

    def tags(self) -> list[str]:
        return [tag.strip() for tag in tr(self.keywords).split(",")]

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ICONS / f"{self.groupId()}.svg")

    def shortDescription(self) -> str:
        return manual.summary(self.name())

    def shortHelpString(self) -> str:
        return manual.panel(self.name())

    def helpUrl(self) -> str:
        return manual.url(self.name())

    def createInstance(self) -> ScorpanAlgorithm:
        return type(self)()

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        self._form = Form(self)
        self.declare(self._form)

    def preprocessParameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """In a dialog, whoever gives zones wants their table, though it is far down the form."""
        inputs = Inputs(self, parameters, QgsProcessingContext())
        implied = {
            output: QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", QgsProject.instance())
            for name, output in _IMPLIED_OUTPUTS.items()
            if inputs.given(name) and inputs.declares(output) and not inputs.given(output)
        }
        return {**parameters, **implied} if QgsApplication.platform() == "desktop" else parameters

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        is_valid, message = super().checkParameterValues(parameters, context)
        if not is_valid:
            return False, self._form.explain(parameters, context) or message
        try:
            self._check(Inputs(self, parameters, context))
        except ScorpanError as error:
            return False, str(error)
        return True, ""

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> dict[str, Any]:
        try:
            run = Run(self, parameters, context, feedback or QgsProcessingFeedback())
            self._check(run)  # A graphical model does not call checkParameterValues.
            require("scipy", self.displayName())
            if run.given("REPORT"):
                require("matplotlib", "The report")
            with run.job:
                run.protect_inputs()
                numbers = self.execute(run)
            files = run.deliver(self._form.styles)
        except ScorpanError as error:
            raise QgsProcessingException(str(error)) from None
        except MemoryError:
            raise QgsProcessingException(
                tr("The computer ran out of memory. Close other programs, or use fewer samples.")
            ) from None
        return {**{name: _plain(value) for name, value in numbers.items()}, **files}

    def _check(self, inputs: Inputs) -> None:
        inputs.check_outputs()
        for check in (*self._form.checks, self.check):
            check(inputs)


def _plain(value: Any) -> Any:
    """QGIS turns NumPy's numbers into empty text."""
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    return value
