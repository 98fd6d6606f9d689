"""Propagate uncertainty through a map-algebra expression."""

from __future__ import annotations

from typing import Any

from ..core.uncertainty.parser import parse
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.montecarlo import declare_propagation, declare_variables, read_inputs, run_propagation
from .shared.run import Run


class Propagate(ScorpanAlgorithm):
    title = "Propagate through an expression"
    section = Group.UNCERTAINTY
    keywords = "Monte Carlo, error propagation, uncertainty, raster calculator, map algebra, spup"

    def declare(self, form: Form) -> None:
        declare_variables(form)
        help_text = "Map algebra on the names of the variables and layers, such as OC / TN."
        form.text("EXPRESSION", "Expression", help_text)
        help_text = "Rasters without error, which the expression calls by their layer names."
        form.rasters("LAYERS", "Certain layers", help_text)
        declare_propagation(form)

    def check(self, inputs: Inputs) -> None:
        parse(inputs["EXPRESSION"])

    def execute(self, run: Run) -> dict[str, Any]:
        return run_propagation(run, read_inputs(run), run["EXPRESSION"], run["LAYERS"])
