"""Propagate uncertainty through an external program."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.montecarlo import declare_propagation, declare_variables, read_inputs, run_propagation
from .shared.run import Run


class PropagateProgram(ScorpanAlgorithm):
    title = "Propagate through a program"
    section = Group.UNCERTAINTY
    keywords = "Monte Carlo, error propagation, uncertainty, external, executable, template, spup"

    def declare(self, form: Form) -> None:
        declare_variables(form)
        help_text = "A program that you trust. For a script, its interpreter."
        form.file("PROGRAM", "Program", help_text, "All files (*)")
        help_text = "Separated by spaces, with quotes around any that has one. Tags are filled in."
        form.text("ARGUMENTS", "Arguments", help_text, optional=True)
        form.files(
            "INPUT_TEMPLATES",
            "Input files",
            "Copied into each run's folder. A tag such as {{b0}} becomes that variable's value, "
            "and the ending .template is dropped.",
            optional=True,
        )
        help_text = "The text file or raster that the program writes. If empty, what it prints."
        form.text("RESULT_FILE", "Name of the result file", help_text, optional=True)
        help_text = "A run that takes longer is stopped, and so is the job."
        form.number(
            "TIMEOUT", "Time limit of a run (s)", help_text, 600, minimum=0.01, advanced=True
        )
        help_text = "How variables that are maps are written for the program."
        form.choice("RASTER_FORMAT", "Format of maps", help_text, ("tif", "asc"), advanced=True)
        help_text = "Which band to summarise, if the result is a raster."
        form.number("BAND", "Band", help_text, 1, minimum=1, whole=True, advanced=True)
        declare_propagation(form, gives_maps=False)

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.montecarlo.program import Program

        program = Program(
            run["PROGRAM"],
            run["ARGUMENTS"],
            run["INPUT_TEMPLATES"],
            run["RESULT_FILE"].strip(),
            run["TIMEOUT"],
            run["BAND"],
            f".{run['RASTER_FORMAT']}",
        )
        inputs = read_inputs(run)
        return run_propagation(run, inputs, program.model(inputs.names))
