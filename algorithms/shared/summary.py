"""The summary group of parameters: what every Monte Carlo job can make of its runs."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

from ...core.errors import ScorpanError
from ...core.uncertainty.names import AREA_UNITS
from .form import Form
from .inputs import Inputs
from .maps import declare_confidence
from .run import Run
from .styles import Style

if TYPE_CHECKING:
    from ...core.uncertainty.statistics import Series
    from ...core.workflows.montecarlo.summary_request import Summary, SummaryRequest

# Name: label, help and style.
_RASTERS = {
    "MEAN": ("Mean", "The mean of the runs.", Style.VALUES),
    "SD": ("Standard deviation", "The standard deviation of the runs.", Style.UNCERTAINTY),
    "QUANTILES": ("Quantiles", "One band for each of the probabilities.", Style.VALUES),
    "EXCEEDANCE": (
        "Exceedance probability",
        "The share of the runs that exceed the threshold.",
        Style.PROBABILITY,
    ),
    "LIKELIHOOD": (
        "Likelihood classes",
        "The exceedance probability in four classes, divided at 50, 90 and 99%.",
        Style.ORDERED_CLASSES,
    ),
    "RELATIVE_ERROR": (
        "Relative error",
        "The standard deviation over the size of the mean, as a fraction.",
        Style.UNCERTAINTY,
    ),
    "MC_ERROR": (
        "Monte Carlo error",
        "The standard error of the mean, which more runs would reduce.",
        Style.UNCERTAINTY,
    ),
    "MISSING": ("Runs without a value", "How many runs gave no value.", Style.UNCERTAINTY),
}
_PLAIN = ("MEAN", "SD", "QUANTILES", "EXCEEDANCE")
_STATISTICS = {
    "MEAN": "mean",
    "SD": "standard deviation",
    "LOWER": "lower bound",
    "UPPER": "upper bound",
    "ERROR": "Monte Carlo error of the mean",
}


def declare_summary(form: Form, *, gives_maps: bool = True) -> None:
    """`gives_maps` says whether a dialog starts with the maps or with the table."""
    help_text = "For the exceedance probability and its classes, in the units of the result."
    form.number("THRESHOLD", "Threshold", help_text)
    help_text = "Polygons whose average and total are taken in every run, such as fields."
    form.features("ZONES", "Zones", help_text, "polygon", optional=True, advanced=not gives_maps)
    form.choice(
        "AREA_UNIT",
        "Area unit of totals",
        "A total is the sum of value × area. Choose hectare for values in t/ha, or cell for a "
        "plain sum.",
        list(AREA_UNITS),
        advanced=True,
    )
    help_text = "Of the quantiles, from 0 to 1, separated by commas."
    form.text("PROBABILITIES", "Probabilities", help_text, "0.05, 0.5, 0.95", advanced=True)
    declare_confidence(form)
    for name, (label, help_text, style) in _RASTERS.items():
        is_plain = gives_maps and name in _PLAIN
        ticked = is_plain and name in ("MEAN", "SD")
        form.raster_output(name, label, help_text, style, advanced=not is_plain, by_default=ticked)
    form.features_output(
        "ZONE_STATISTICS",
        "Zone statistics",
        "The zones with the mean, sd and bounds of their average and of their total.",
        "polygon",
        Style.ZONES,
        advanced=not gives_maps,
    )
    form.features_output(
        "TABLE",
        "Table of results",
        "A row of statistics for each number that the model gives, or for the map's average.",
        "table",
        advanced=gives_maps,
        by_default=not gives_maps,
    )
    declare_statistics(form, "RESULT", "First result, or the map's average")
    declare_statistics(form, "TOTAL", "Total")
    form.number_result("INCOMPLETE_CELLS", "Cells where some runs gave no value")
    form.checks.append(_check_summary)


def declare_statistics(form: Form, prefix: str, label: str) -> None:
    for name, words in _STATISTICS.items():
        form.number_result(f"{prefix}_{name}", f"{label}: {words}")


def statistics_of(prefix: str, series: Series | None) -> dict[str, Any]:
    """Of the first quantity."""
    return {f"{prefix}_{name}": series and getattr(series, name.lower())[0] for name in _STATISTICS}


def read_summary_request(run: Run) -> SummaryRequest:
    from ...core.workflows.montecarlo.summary_request import SummaryFiles, SummaryRequest
    from .features import read_polygons

    names = (*_RASTERS, "CONTRIBUTIONS", "REALISATIONS")
    return SummaryRequest(
        SummaryFiles(**{name.lower(): run.output(name) for name in names}),
        read_numbers(run, "PROBABILITIES"),
        run["THRESHOLD"],
        run["CONFIDENCE"],
        read_polygons(run, "ZONES"),
        run["AREA_UNIT"],
    )


def deliver_summary(run: Run, summary: Summary) -> dict[str, Any]:
    """Write the tables, and give the numbers."""
    from .sinks import write_copy, write_table

    if summary.zones is not None:
        write_copy(run, "ZONE_STATISTICS", "ZONES", summary.zones.as_columns())
    write_table(run, "TABLE", summary.as_columns())
    return {
        **statistics_of("RESULT", summary.overall),
        **statistics_of("TOTAL", summary.whole.totals if summary.whole else None),
        "INCOMPLETE_CELLS": summary.incomplete_cells,
    }


def read_number(cell: object, name: str) -> float:
    """From a table's cell, which may have a decimal comma where that is beyond doubt."""
    from ...core.data import numbers

    try:
        value = float(numbers.read_numbers([cell], name)[0][0])
    except ScorpanError:
        value = math.nan
    if math.isnan(value):
        raise ScorpanError(
            f"{name} has '{cell}' where a number is needed. Write it with a decimal point and no "
            "thousands separator."
        )
    return value


def read_numbers(inputs: Inputs, name: str) -> tuple[float, ...]:
    """From text with commas, semicolons or spaces between them; a script may give a list."""
    given = inputs.parameters.get(name)
    text = " ".join(map(str, given)) if isinstance(given, (list, tuple)) else inputs[name]
    return tuple(read_number(cell, name) for cell in re.findall(r"[^\s,;]+", text))


def _check_summary(inputs: Inputs) -> None:
    inputs.need("THRESHOLD", by="EXCEEDANCE")
    inputs.need("THRESHOLD", by="LIKELIHOOD")
    inputs.need("ZONES", by="ZONE_STATISTICS")
    if not all(0 <= one <= 1 for one in read_numbers(inputs, "PROBABILITIES")):
        raise ScorpanError(
            "PROBABILITIES must be from 0 to 1, with decimal points, such as 0.05, 0.5, 0.95."
        )
    if inputs.get("RUNS") == 1:
        raise ScorpanError("A summary needs 2 or more RUNS.")
