"""Scores and plots for any raster against independent points."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.maps import declare_confidence
from .shared.run import Run
from .shared.samples import declare_samples, read_samples
from .shared.validation import declare_scores, deliver_scores


class ValidateMap(ScorpanAlgorithm):
    title = "Validate a map"
    section = Group.START
    keywords = "accuracy,validation,rmse,concordance,coverage,goof,independent,test"

    def declare(self, form: Form) -> None:
        declare_samples(form, label="Independent points")
        form.raster("PREDICTION", "Map", "Any raster in the field's units; its first band is used.")
        for name in ("LOWER", "UPPER"):
            help_text = f"The {name.lower()} end of the map's prediction interval, if it has one."
            form.raster(name, f"{name.capitalize()} bound", help_text, optional=True)
        declare_confidence(form)
        declare_scores(form)
        form.report()

    def check(self, inputs: Inputs) -> None:
        inputs.need("UPPER", by="LOWER")
        inputs.need("LOWER", by="UPPER")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.mapping.validate_map import validate_map

        bounds = (run["LOWER"], run["UPPER"]) if run.given("LOWER") else None
        samples = read_samples(run, fewest=1)
        result = validate_map(samples, run["PREDICTION"], bounds, run["CONFIDENCE"], run.job)
        if report := run.output("REPORT"):
            from ..core.report.validate_map import write_validation_report

            write_validation_report(result, report, run.job)
        return deliver_scores(run, result.validation, len(result.validation.held_out.samples))
