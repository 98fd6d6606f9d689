"""Keep realisations of uncertain variables."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputRasterLayer

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form, tr
from .shared.montecarlo import declare_monte_carlo, declare_variables, read_inputs
from .shared.run import Run


class Simulate(ScorpanAlgorithm):
    title = "Simulate realisations"
    section = Group.UNCERTAINTY
    keywords = "Monte Carlo, conditional simulation, Gaussian random field, realisations, spup"

    def declare(self, form: Form) -> None:
        declare_variables(form)
        declare_monte_carlo(form, runs=100)
        help_text = "It gets NAME.tif for each variable, with one band for each run."
        form.folder_output("OUTPUT", "Folder of realisations", help_text, optional=False)
        self.addOutput(
            QgsProcessingOutputRasterLayer("FIRST", tr("Realisations of the first variable"))
        )

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.montecarlo.propagation import simulate

        paths = simulate(read_inputs(run), run.output("OUTPUT") or "", run.job)
        return {"FIRST": str(next(iter(paths.values())))}
