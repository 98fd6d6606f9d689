"""The tool to open first: it makes the best map that it can, with no settings."""

from __future__ import annotations

from typing import Any

from ..core.learn.names import FOREST, KRIGING, REGRESSION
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
from .shared.samples import TRANSFORMS, declare_samples, declare_transform, read_samples
from .shared.validation import declare_validation

_WEIGHTS = {
    "WEIGHT_KRIGING": KRIGING,
    "WEIGHT_FOREST": FOREST,
    "WEIGHT_REGRESSION_KRIGING": REGRESSION,
}


class SoilMap(ScorpanAlgorithm):
    title = "Make a soil map"
    section = Group.START
    keywords = "automatic,digital soil mapping,interpolate,kriging,random forest,ensemble,blend,dsm"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_covariates(form, optional=True)
        declare_transform(form, options=("automatic", *TRANSFORMS))
        declare_trees(form)
        declare_grid(form, advanced=True)
        declare_validation(form)
        declare_map(form)
        declare_applicability(form)
        for name in ("LOWER", "UPPER", "APPLICABILITY"):
            self.parameterDefinition(name).setCreateByDefault(True)
        for name, member in _WEIGHTS.items():
            form.number_result(name, f"Weight of {member}")
        form.text_result("TRANSFORM_USED", "Transform that was applied")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.learning.forest import ForestOptions
        from ..core.workflows.learning.soil_map import make_soil_map

        samples, layers, report = read_samples(run), read_layers(run), run.output("REPORT")
        mapping, reporting = run.job.split(19, bool(report))
        result = make_soil_map(
            samples,
            layers,
            read_request(run, samples, layers.first),
            ForestOptions(read_trees(run), read_scales(run)),
            applicability=run.output("APPLICABILITY"),
            dissimilarity=run.output("DISSIMILARITY"),
            explain=bool(report),
            job=mapping,
        )
        if report:
            from ..core.report.soil_map import write_soil_map_report

            write_soil_map_report(result, report, reporting)
        return {
            **deliver_map(run, result.map),
            **{name: result.blend.weights.get(member, 0.0) for name, member in _WEIGHTS.items()},
            **applicability_results(result.survey),
            "TRANSFORM_USED": result.map.model.predictor.transform.kind,
        }
