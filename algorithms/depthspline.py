"""Horizons to fixed depth intervals."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.run import Run
from .shared.samples import declare_samples, read_samples

_FIELDS = ("PROFILE_FIELD", "TOP_FIELD", "BOTTOM_FIELD")


class DepthSpline(ScorpanAlgorithm):
    title = "Harmonise depths (equal-area spline)"
    section = Group.COVARIATES
    keywords = "horizon,profile,depth,spline,mass-preserving,mpspline,GlobalSoilMap"

    def declare(self, form: Form) -> None:
        declare_samples(form, label="Horizons (one row each)")
        form.field("PROFILE_FIELD", "Profile", "The name or number that a profile's rows share.")
        form.field("TOP_FIELD", "Top of the horizon", "Its depth below the surface.")
        form.field("BOTTOM_FIELD", "Bottom of the horizon", "Its depth below the surface.")
        help_text = "The unit of the top and bottom fields."
        form.choice("DEPTH_UNIT", "Unit of those depths", help_text, ("cm", "m", "mm", "in"))
        help_text = "The edges of the intervals. The default is the GlobalSoilMap standard."
        form.text("DEPTHS", "Depth intervals (cm)", help_text, "0,5,15,30,60,100,200")
        help_text = "0 keeps each horizon's mean exactly; more gives a smoother curve."
        form.number("SMOOTHING", "Smoothing (lambda)", help_text, 0.1, minimum=0, advanced=True)
        help_text = "One point for each profile, with one field for each interval."
        form.features_output("OUTPUT", "Profiles", help_text, "point", optional=False)
        form.report()
        form.number_result("N_PROFILES", "Number of profiles")

    def check(self, inputs: Inputs) -> None:
        from ..core.workflows.preparation.depths import parse_depths

        parse_depths(inputs["DEPTHS"])

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.preparation.depths import harmonise_depths, parse_depths
        from .shared.sinks import write_points

        profile, top, bottom = (run[name] for name in _FIELDS)
        horizons = read_samples(run, keep=[profile, top, bottom], profile_field=profile, fewest=1)
        result = harmonise_depths(
            horizons,
            profile,
            top,
            bottom,
            parse_depths(run["DEPTHS"]),
            smoothing=run["SMOOTHING"],
            unit=run["DEPTH_UNIT"],
            job=run.job,
        )
        names = [f"{horizons.name}_{interval}" for interval in result.interval_names]
        columns = {profile: result.points.extra[profile], **dict(zip(names, result.values.T))}
        write_points(run, "OUTPUT", result.points.located_in(horizons.crs), horizons.crs, columns)
        if report := run.output("REPORT"):
            from ..core.report.depths import write_depth_report

            write_depth_report(result, report, run.job)
        return {"N_PROFILES": len(result.profiles)}
