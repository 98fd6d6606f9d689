"""Propagate uncertainty through any Processing algorithm or graphical model."""

from __future__ import annotations

from typing import Any

from ..core.errors import ScorpanError
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.montecarlo import declare_propagation, declare_variables, read_inputs, run_propagation
from .shared.run import Run


class PropagateModel(ScorpanAlgorithm):
    title = "Propagate through a QGIS model"
    section = Group.UNCERTAINTY
    keywords = "Monte Carlo, error propagation, uncertainty, graphical model, algorithm, spup"

    def declare(self, form: Form) -> None:
        declare_variables(form)
        help_text = "A graphical model to run on each realisation."
        form.file("MODEL_FILE", "Model", help_text, "QGIS models (*.model3)", optional=True)
        help_text = "Instead of a model, the id of an algorithm, such as native:slope."
        form.text("ALGORITHM", "Or algorithm", help_text, optional=True)
        form.matrix(
            "INPUTS",
            "Uncertain inputs",
            "Which input of the model takes which variable. Not needed where their names match, "
            "or for one variable and one raster input.",
            ("Input", "Variable"),
            optional=True,
        )
        help_text = "The model's other inputs, which are the same in every run."
        form.matrix("PARAMETERS", "Certain inputs", help_text, ("Input", "Value"), optional=True)
        help_text = "The raster or number to summarise. Not needed if the model has only one."
        form.text("RESULT", "Output of the model", help_text, optional=True)
        help_text = "Which band of the model's raster to summarise."
        form.number("BAND", "Band", help_text, 1, minimum=1, whole=True, advanced=True)
        declare_propagation(form)

    def check(self, inputs: Inputs) -> None:
        if inputs.given("MODEL_FILE") == inputs.given("ALGORITHM"):
            raise ScorpanError("Give either MODEL_FILE or ALGORITHM.")

    def execute(self, run: Run) -> dict[str, Any]:
        from .shared.repeated_algorithm import repeated_model

        inputs = read_inputs(run)
        return run_propagation(run, inputs, repeated_model(run, inputs.names))
