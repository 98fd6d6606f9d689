"""The map group of parameters: what every mapping algorithm can make."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...core.errors import ScorpanError
from .form import Form
from .grid import read_area
from .inputs import Inputs
from .run import Run
from .samples import read_transform
from .styles import Style
from .validation import declare_scores, deliver_scores, read_plan

if TYPE_CHECKING:
    from ...core.data.raster import Raster
    from ...core.data.samples import Samples
    from ...core.workflows.mapping.maps import MapRequest, MapResult

_FILES = {
    "mean": "OUTPUT",
    "sd": "SD",
    "variance": "VARIANCE",
    "lower": "LOWER",
    "upper": "UPPER",
    "width": "WIDTH",
    "exceedance": "EXCEEDANCE",
    "uncertainty": "UNCERTAINTY",
}


def declare_confidence(form: Form) -> None:
    help_text = "The share of true values that the interval from lower to upper bound should hold."
    form.number(
        "CONFIDENCE", "Confidence (%)", help_text, 90, minimum=1, maximum=99.99, advanced=True
    )


def declare_uncertainty_output(form: Form) -> None:
    form.text(
        "NAME",
        "Name of the uncertain variable",
        "What expressions call this map. By default, the field's name.",
        optional=True,
        advanced=True,
    )
    form.file_output(
        "UNCERTAINTY",
        "Uncertain variable",
        "The map with its spatially correlated error, as input for uncertainty propagation.",
        "Uncertain variable (*.json)",
        advanced=True,
    )


def declare_map(form: Form, *, variance: bool = False) -> None:
    """The settings, outputs and scores. Call it last, or before the algorithm's own outputs."""
    declare_confidence(form)
    help_text = "For the exceedance map, in the field's own units."
    form.number("THRESHOLD", "Threshold", help_text, advanced=True)
    help_text = "Points to predict at, as well as the map or instead of it."
    form.features("TARGETS", "Target points", help_text, "point", optional=True, advanced=True)
    form.scheduler()
    form.raster_output("OUTPUT", "Prediction", "The map.", Style.VALUES, by_default=True)
    help_text = "The standard deviation of the prediction error."
    form.raster_output("SD", "Standard deviation", help_text, Style.UNCERTAINTY, by_default=True)
    form.report()
    if variance:
        help_text = "The kriging variance: the square of the standard deviation."
        form.raster_output("VARIANCE", "Variance", help_text, Style.UNCERTAINTY, advanced=True)
    for name in ("LOWER", "UPPER"):
        help_text = f"The {name.lower()} end of the prediction interval."
        form.raster_output(name, f"{name.capitalize()} bound", help_text, Style.VALUES)
    help_text = "The upper bound minus the lower."
    form.raster_output("WIDTH", "Interval width", help_text, Style.UNCERTAINTY, advanced=True)
    help_text = "The probability that the value exceeds the threshold."
    form.raster_output(
        "EXCEEDANCE", "Exceedance probability", help_text, Style.PROBABILITY, advanced=True
    )
    help_text = "The target points, in order, with pred, sd, lower and upper."
    form.features_output(
        "PREDICTIONS",
        "Predictions at the targets",
        help_text,
        "point",
        Style.PREDICTIONS,
        advanced=True,
    )
    declare_uncertainty_output(form)
    declare_scores(form)
    form.checks.append(_check_map)


def read_request(run: Run, samples: Samples, covariate: Raster | None = None) -> MapRequest:
    """The grid, transform, validation and map groups. `covariate` gives the default grid."""
    from ...core.workflows.mapping.maps import MapFiles, MapRequest, Targets
    from .features import read_points

    return MapRequest(
        read_area(run, samples, covariate),
        MapFiles(**{key: run.output(name) for key, name in _FILES.items()}),
        read_transform(run),
        read_plan(run, samples),
        run["CONFIDENCE"],
        run["THRESHOLD"],
        Targets(*read_points(run, "TARGETS")) if run.given("PREDICTIONS") else None,
        run["NAME"].strip(),
    )


def deliver_map(run: Run, result: MapResult) -> dict[str, Any]:
    """Write PREDICTIONS and CV_POINTS, and give the scores."""
    from .sinks import write_copy

    if result.predictions is not None:
        write_copy(run, "PREDICTIONS", "TARGETS", result.predictions.as_columns())
    return deliver_scores(run, result.validation, len(result.model.samples))


def _check_map(inputs: Inputs) -> None:
    inputs.need("THRESHOLD", by="EXCEEDANCE")
    inputs.need("TARGETS", by="PREDICTIONS")
    if inputs["TRANSFORM"] == "logit" and inputs["LOWER_BOUND"] >= inputs["UPPER_BOUND"]:
        raise ScorpanError("LOWER_BOUND must be less than UPPER_BOUND.")
