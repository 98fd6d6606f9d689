"""Multiscale random forest."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_covariates, read_layers
from .shared.forest import (
    applicability_results,
    declare_applicability,
    declare_trees,
    read_scales,
    read_trees,
)
from .shared.form import Form
from .shared.grid import declare_grid
from .shared.maps import declare_map, deliver_map, read_request
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform, read_samples
from .shared.validation import declare_validation


class MultiscaleForest(ScorpanAlgorithm):
    title = "Multiscale random forest"
    section = Group.LEARNING
    keywords = (
        "random forest, quantile regression forest, machine learning, terrain, pyramid, scale, "
        "digital soil mapping, regression kriging, applicability, importance, ranger"
    )

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form)
        declare_covariates(form)
        declare_trees(form)
        form.switch(
            "KRIGE_RESIDUALS",
            "Krige the residuals",
            "Adds the spatial pattern that the forest has missed, from its out-of-bag residuals.",
            advanced=True,
        )
        declare_grid(form, advanced=True)
        declare_validation(form)
        declare_map(form)
        declare_applicability(form)
        form.features_output(
            "IMPORTANCE",
            "Importance of the covariates",
            "For each covariate, the R² that is lost when it is shuffled among held-out samples.",
            "table",
        )
        form.number_result("USED_MIN_SCALE", "Finest scale used (m)")
        form.number_result("USED_MAX_SCALE", "Coarsest scale used (m)")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.learning.forest import ForestExtras, ForestOptions, map_with_forest
        from .shared.sinks import write_table

        samples, layers, report = read_samples(run), read_layers(run), run.output("REPORT")
        request = read_request(run, samples, layers.first)
        options = ForestOptions(read_trees(run), read_scales(run), run["KRIGE_RESIDUALS"])
        rasters = run.output("APPLICABILITY"), run.output("DISSIMILARITY")
        extras = ForestExtras(*rasters, run.given("IMPORTANCE"), explanation=bool(report))
        mapping, reporting = run.job.split(19, bool(report))
        result = map_with_forest(samples, layers, request, options, extras, mapping)
        if result.importance:
            write_table(run, "IMPORTANCE", result.importance.as_columns())
        if report:
            from ..core.report.forest import write_forest_report

            write_forest_report(result, report, reporting)
        scales = result.predictor.chosen.scales.values()
        return {
            **deliver_map(run, result.map),
            **applicability_results(result.survey),
            "USED_MIN_SCALE": min(scales, default=None),
            "USED_MAX_SCALE": max(scales, default=None),
        }
