"""The covariates group of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.errors import ScorpanError
from ...core.learn.names import SCALE_MODES
from ...core.terrain.names import COMPASS, check_scales
from .form import Form
from .inputs import Inputs
from .run import Run

if TYPE_CHECKING:
    from ...core.workflows.preparation.covariates import CovariateLayers, CovariateStack

_LAYERS = ("DEM", "COVARIATES", "CATEGORICAL", "CYCLIC")


def declare_covariates(form: Form, *, chooses_scales: bool = True, optional: bool = False) -> None:
    """Without `chooses_scales`, SCALES is left out. `optional` allows no layer."""
    form.raster(
        "DEM",
        "Elevation model",
        "Elevation, slope, aspect and curvature are derived at every scale.",
        optional=True,
    )
    form.rasters(
        "COVARIATES",
        "Continuous covariates",
        "Rasters of any CRS, cell size and extent, such as imagery or wetness. Every band is used.",
    )
    help_text = "Rasters of class codes, such as geology or land use."
    form.rasters("CATEGORICAL", "Categorical covariates", help_text)
    help_text = "Rasters of angles, such as aspect. Each is used as its sine and cosine."
    form.rasters("CYCLIC", "Cyclic covariates", help_text, advanced=True)
    declare_period(form, advanced=True)
    declare_z_factor(form)
    if chooses_scales:
        form.choice(
            "SCALES",
            "Scales",
            "Which octaves to use: those within the range of the variogram, those that a sweep "
            "finds useful, all, or only the finest.",
            SCALE_MODES,
            "all",
            advanced=True,
        )
    overrides = " It overrides the choice of scales." if chooses_scales else ""
    declare_scale_limits(form, f"The octave nearest to this cell size is the {{}}.{overrides}")
    form.switch(
        "MULTISCALE_COVARIATES",
        "Smooth the continuous covariates at every scale too",
        "Each band then gives one covariate for each octave.",
        advanced=True,
    )
    help_text = "Easting and northing let a model follow a trend, but explain nothing."
    form.switch("POSITION", "Use position as a covariate", help_text, advanced=True)
    if not optional:
        form.checks.append(_check_some_layer)


def declare_drift(form: Form) -> None:
    """Continuous covariates alone, for kriging with external drift."""
    form.rasters(
        "COVARIATES",
        "Covariates (external drift)",
        "Rasters that the mean follows linearly, in any CRS and cell size. Every band is used.",
    )


def declare_period(form: Form, *, advanced: bool = False) -> None:
    help_text = "The length of one cycle: 360 for degrees, 6.283185 for radians, 12 for months."
    form.number("PERIOD", "Period", help_text, COMPASS, minimum=0, advanced=advanced)
    form.checks.append(_check_period)


def declare_z_factor(form: Form) -> None:
    help_text = (
        "Turns the DEM's heights into metres, such as 0.3048 for feet. If empty, they have the "
        "unit that the file states, or else metres."
    )
    form.number("Z_FACTOR", "Z factor", help_text, minimum=1e-6, advanced=True)


def declare_scale_limits(form: Form, help_text: str, *, advanced: bool = True) -> None:
    """`help_text` has a {} for "finest" or "coarsest"."""
    for name, end in (("MIN_SCALE", "finest"), ("MAX_SCALE", "coarsest")):
        label = f"{end.capitalize()} scale (cell size, m)"
        form.number(name, label, help_text.format(end), minimum=0, advanced=advanced)
    form.checks.append(_check_scales)


def read_layers(inputs: Inputs) -> CovariateLayers:
    """For `prepare_covariates`. Its pyramid has only the octaves that the settings allow."""
    from ...core.workflows.preparation.covariates import CovariateLayers

    lowest, highest = inputs.get("MIN_SCALE"), inputs.get("MAX_SCALE")
    template = inputs.get("TEMPLATE")
    is_finest = inputs.get("SCALES") == "finest" and lowest is None and highest is None
    return CovariateLayers(
        inputs.get("DEM"),
        inputs.get("COVARIATES", []),
        inputs.get("CATEGORICAL", []),
        inputs.get("CYCLIC", []),
        period=inputs.get("PERIOD", COMPASS),
        multiscale=inputs.get("MULTISCALE_COVARIATES", False),
        position=inputs.get("POSITION", False),
        z_factor=inputs.get("Z_FACTOR"),
        map_cell=template.grid.cell_metres if template else inputs.get("CELL_SIZE"),
        min_scale=lowest,
        max_scale=0 if is_finest else highest,
    )


def read_drift(run: Run) -> CovariateStack | None:
    from ...core.workflows.preparation.covariates import prepare_covariates

    if not run.given("COVARIATES"):
        return None
    return prepare_covariates(read_layers(run), run.job.split(0, 1)[0])


def _check_some_layer(inputs: Inputs) -> None:
    if not any(map(inputs.given, _LAYERS)):
        raise ScorpanError(
            f"There is nothing to model with. Give at least one of {', '.join(_LAYERS)}, or use "
            "ordinary kriging, which needs none."
        )


def _check_period(inputs: Inputs) -> None:
    if inputs["PERIOD"] == 0:
        raise ScorpanError("PERIOD must be more than 0, such as 360 for degrees.")


def _check_scales(inputs: Inputs) -> None:
    check_scales(inputs["MIN_SCALE"], inputs["MAX_SCALE"])
