"""The relevant range of scales from the variogram."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform, read_samples, read_transform
from .shared.variogram import declare_trend

_LIMITS = {
    ("MIN_SCALE", "MAX_SCALE"): "{} relevant scale (m)",
    ("ISOTROPIC_MIN_SCALE", "ISOTROPIC_MAX_SCALE"): "{} scale of the isotropic variogram (m)",
    ("MIN_OCTAVE", "MAX_OCTAVE"): "{} relevant octave",
}


class VariogramScaleRange(ScorpanAlgorithm):
    title = "Scale range from the variogram"
    section = Group.GEOSTATISTICS
    keywords = "multiscale, octave, gaussian pyramid, relevant scales, terrain, variogram"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form, maps=False)
        help_text = "Only its grid is read, to name the octaves nearest to the two limits."
        form.raster("DEM", "Elevation model", help_text, optional=True)
        declare_trend(form, "linear", advanced=True)
        form.number(
            "CUTOFF_FRACTION",
            "Cutoff, as a share of the diagonal",
            "The longest distance of a pair, over the diagonal of the box around the samples.",
            0.85,
            minimum=0.01,
            maximum=1,
            advanced=True,
        )
        form.report()
        for names, label in _LIMITS.items():
            for name, end in zip(names, ("Finest", "Coarsest")):
                form.number_result(name, label.format(end))

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.geostatistics.scale_range import find_scale_range

        dem = run["DEM"].grid if run["DEM"] else None
        result = find_scale_range(
            read_samples(run),
            read_transform(run),
            dem,
            run["TREND"],
            run["CUTOFF_FRACTION"],
            run.job,
        )
        if report := run.output("REPORT"):
            from ..core.report.scale_range import write_scale_range_report

            write_scale_range_report(result, report, run.job)
        found = (result.limits, result.fits.isotropic.limits, result.octaves)
        return {
            name: value
            for names, pair in zip(_LIMITS, found)
            for name, value in zip(names, pair or (None, None))
        }
