"""A cyclic raster as its sine and cosine."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_period
from .shared.form import Form
from .shared.run import Run
from .shared.styles import Style


class EncodeCyclic(ScorpanAlgorithm):
    title = "Encode a cyclic raster (sine and cosine)"
    section = Group.COVARIATES
    keywords = "aspect, angle, direction, circular, northness, eastness, season, covariates"

    def declare(self, form: Form) -> None:
        help_text = (
            "Aspect, a wind direction, a day of the year or any other value that wraps round."
        )
        form.raster("INPUT", "Cyclic raster", help_text)
        declare_period(form)
        form.number(
            "FLAT_VALUE",
            "Code for flat cells",
            "Cells with this value have no direction. If empty, the usual codes are recognised.",
            advanced=True,
        )
        form.raster(
            "DEM",
            "Elevation model",
            "QGIS and GDAL write nodata on flat ground. Where this has a height, such cells get 0.",
            optional=True,
        )
        help_text = "The sine, then the cosine, of each band."
        form.raster_output(
            "OUTPUT", "Sine and cosine", help_text, Style.SEPARATE_VALUES, optional=False
        )

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.preparation.cyclic import encode_cyclic

        run.subject = run["INPUT"].name
        encode_cyclic(
            run["INPUT"],
            str(run.output("OUTPUT")),
            run["PERIOD"],
            flat_code=run["FLAT_VALUE"],
            dem=run["DEM"],
            job=run.job,
        )
        return {}
