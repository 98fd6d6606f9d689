"""Relevant range of scales, by a sweep of forests."""

from __future__ import annotations

from typing import Any

from ..core.errors import ScorpanError
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_covariates, read_layers
from .shared.forest import declare_trees, read_trees
from .shared.form import Form, tr
from .shared.inputs import Inputs
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform, read_samples, read_transform
from .shared.validation import declare_validation, read_plan


class ScaleSweep(ScorpanAlgorithm):
    title = "Range of scales from a sweep of forests"
    section = Group.LEARNING
    keywords = "scale, octave, multiscale, additive, subtractive, random forest, terrain, pyramid"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form, maps=False)
        declare_covariates(form, chooses_scales=False)
        declare_trees(form)
        declare_validation(form)
        self.parameterDefinition("CV").setHelp(
            tr(
                "How each forest is scored. Automatic and none use its out-of-bag samples, which "
                "is quick. Random with 10 folds and 10 repeats is the published protocol."
            )
        )
        help_text = "One row for each step, with its R² and Moran's I of its residuals."
        form.features_output("OUTPUT", "Steps of the sweep", help_text, "table", by_default=True)
        form.report()
        form.number_result("MIN_SCALE", "Finest relevant scale (m)")
        form.number_result("MAX_SCALE", "Coarsest relevant scale (m)")
        form.number_result("MIN_OCTAVE", "Finest relevant octave")
        form.number_result("MAX_OCTAVE", "Coarsest relevant octave")
        form.number_result("N_SAMPLES", "Number of samples used")

    def check(self, inputs: Inputs) -> None:
        is_smoothed = inputs.given("COVARIATES") and inputs["MULTISCALE_COVARIATES"]
        if not (inputs.given("DEM") or is_smoothed):
            raise ScorpanError(
                "There are no scales to sweep. Give a DEM, or COVARIATES with "
                "MULTISCALE_COVARIATES switched on."
            )

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.learning.sweep import find_relevant_scales
        from .shared.sinks import write_table

        samples, report = read_samples(run), run.output("REPORT")
        sweeping, reporting = run.job.split(19, bool(report))
        settings = read_plan(run, samples), read_transform(run), read_trees(run)
        result = find_relevant_scales(
            samples, read_layers(run), *settings, compare=bool(report), job=sweeping
        )
        write_table(run, "OUTPUT", result.as_columns())
        if report:
            from ..core.report.sweep import write_sweep_report

            write_sweep_report(result, report, reporting)
        run.job.info(f"The relevant scales are {result.min_scale:g} to {result.max_scale:g} m.")
        return {
            "MIN_SCALE": result.min_scale,
            "MAX_SCALE": result.max_scale,
            "MIN_OCTAVE": result.limits[0],
            "MAX_OCTAVE": result.limits[1],
            "N_SAMPLES": len(result.samples),
        }
