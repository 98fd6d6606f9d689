"""The samples group of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingParameterCrs

from .form import Form
from .inputs import Inputs
from .run import Run

if TYPE_CHECKING:
    from ...core.data.samples import Samples
    from ...core.prediction.transforms import Transform

TRANSFORMS = ("none", "log", "sqrt", "boxcox", "logit")


def declare_samples(form: Form, *, classes: bool = False, label: str = "Samples") -> None:
    form.features(
        "INPUT",
        label,
        "A point layer, or a table with coordinates (see the advanced parameters).",
        "table",
    )
    if classes:
        form.field("FIELD", "Class field", "The class of each sample, as text or as a code.")
    else:
        form.field(
            "FIELD", "Field with the values", "The measured property. It may be stored as text."
        )
        form.choice(
            "BELOW_LIMIT",
            "Values under a detection limit",
            "For values such as <0.1: refuse them, or use half the limit.",
            ("refuse", "half"),
            advanced=True,
        )
    declare_coordinates(form)


def declare_coordinates(form: Form) -> None:
    for name, axis in (("X_FIELD", "easting or longitude"), ("Y_FIELD", "northing or latitude")):
        help_text = f"For a table without geometry: the {axis}. Columns named x and y are found."
        label = f"{name[0]} field ({axis})"
        form.field(name, label, help_text, optional=True, advanced=True)
    form.add(
        QgsProcessingParameterCrs,
        "CRS",
        "CRS of the X and Y fields",
        "Needed for a table without geometry, and for a layer that has no CRS.",
        optional=True,
        advanced=True,
    )
    form.checks.append(_check_coordinates)


def declare_transform(
    form: Form, *, maps: bool = True, options: tuple[str, ...] = TRANSFORMS
) -> None:
    """`maps` adds the choice of what a back-transformed map shows."""
    form.choice(
        "TRANSFORM",
        "Transform",
        "Use log or boxcox for skewed values such as concentrations, and logit for percentages. "
        "Maps and scores stay in the field's own units.",
        options,
    )
    for name, default in (("LOWER_BOUND", 0), ("UPPER_BOUND", 100)):
        label = f"{name.partition('_')[0].capitalize()} bound of the logit"
        form.number(
            name, label, "All values must lie between the two bounds.", default, advanced=True
        )
    if maps:
        form.choice(
            "BACK_TRANSFORM",
            "A back-transformed map shows the",
            "The mean is corrected for bias, so it can be summed to a total. The median is lower.",
            ("mean", "median"),
            advanced=True,
        )


def read_transform(inputs: Inputs) -> Transform:
    from ...core.prediction.transforms import Transform

    return Transform(
        inputs["TRANSFORM"],
        inputs["LOWER_BOUND"],
        inputs["UPPER_BOUND"],
        statistic=inputs.get("BACK_TRANSFORM", "mean"),
    )


def read_samples(run: Run, name: str = "INPUT", field: str = "", **settings: Any) -> Samples:
    """`settings` go to the core's `read_samples`: `as_classes`, `error_field`, `fewest`..."""
    from ...core.data import samples
    from .features import read_table

    is_main = name == "INPUT"
    by_fields = run.given("X_FIELD") and (is_main or not run[name].sourceCrs().isValid())
    rasters = [run.get(key) for key in ("TEMPLATE", "DEM", "PREDICTION")]
    rasters += run.get("COVARIATES", [])
    if is_main and run.given("SPLIT_FIELD"):
        settings["keep"] = [*settings.get("keep", ()), run["SPLIT_FIELD"]]
    run.subject = run["FIELD"]
    return samples.read_samples(
        read_table(run, name, with_points=not by_fields),
        field or run["FIELD"],
        x_field=run["X_FIELD"] if by_fields else "",
        y_field=run["Y_FIELD"] if by_fields else "",
        crs=run["CRS"],
        below_limit=run.get("BELOW_LIMIT", "refuse"),
        beside=next((raster.grid for raster in rasters if raster), None),
        job=run.job,
        **settings,
    )


def _check_coordinates(inputs: Inputs) -> None:
    inputs.need("Y_FIELD", by="X_FIELD")
    inputs.need("X_FIELD", by="Y_FIELD")
