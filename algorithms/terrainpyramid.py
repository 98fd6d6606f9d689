"""Terrain attributes at every scale."""

from __future__ import annotations

from typing import Any

from ..core.terrain.names import ATTRIBUTES
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_scale_limits, declare_z_factor
from .shared.form import Form
from .shared.run import Run
from .shared.styles import Style


class TerrainPyramid(ScorpanAlgorithm):
    title = "Terrain pyramid (attributes at every scale)"
    section = Group.COVARIATES
    keywords = (
        "dem, terrain, slope, aspect, curvature, gaussian pyramid, octave, multiscale, "
        "mixed scaling, geomorphometry, covariates"
    )

    def declare(self, form: Form) -> None:
        form.raster("DEM", "Elevation model", "In any CRS. Heights are in its first band.")
        help_text = "Each gives one band for every octave."
        form.choice("ATTRIBUTES", "Attributes", help_text, ATTRIBUTES, list(ATTRIBUTES))
        help_text = "The cell size of the {} octave that may be written. Empty sets no limit."
        declare_scale_limits(form, help_text, advanced=False)
        declare_z_factor(form)
        help_text = "The file is then about a third smaller, and takes twice as long to write."
        form.switch("COMPRESS", "Compress the output", help_text, False, advanced=True)
        help_text = "On the DEM's grid, with bands named like slope_o2_160m."
        form.raster_output(
            "OUTPUT", "Terrain attributes", help_text, Style.SEPARATE_VALUES, optional=False
        )
        form.report()
        form.number_result("N_BANDS", "Number of bands")
        form.number_result("MIN_OCTAVE", "Finest octave written")
        form.number_result("MAX_OCTAVE", "Coarsest octave written")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.preparation.pyramid import write_terrain_pyramid

        run.subject, report = run["DEM"].name, run.output("REPORT")
        writing, reporting = run.job.split(19, bool(report))
        stack = write_terrain_pyramid(
            run["DEM"],
            str(run.output("OUTPUT")),
            run["ATTRIBUTES"],
            run["MIN_SCALE"],
            run["MAX_SCALE"],
            z_factor=run["Z_FACTOR"],
            compress=run["COMPRESS"],
            job=writing,
        )
        if report:
            from ..core.report.pyramid import write_pyramid_report

            write_pyramid_report(stack, report, reporting)
        return {
            "N_BANDS": len(stack.preview.band_names),
            "MIN_OCTAVE": min(stack.scales),
            "MAX_OCTAVE": max(stack.scales),
        }
