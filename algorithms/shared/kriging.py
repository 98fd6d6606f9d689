"""What ordinary and universal kriging share."""

from __future__ import annotations

from typing import Any

from ...core.errors import ScorpanError
from .covariates import read_drift
from .form import Form
from .grid import declare_grid
from .inputs import Inputs
from .maps import declare_map, deliver_map, read_request
from .run import Run
from .samples import read_samples
from .styles import Style
from .validation import declare_validation
from .variogram import declare_fitted, declare_variogram, fitted_results, read_variogram


def declare_kriging(form: Form) -> None:
    """All that follows the samples and the drift."""
    declare_variogram(form, from_file=True)
    declare_grid(form)
    help_text = "Each polygon, such as a field, gets its mean with a standard error."
    form.features("ZONES", "Zones to average over", help_text, "polygon", optional=True)
    form.number(
        "MAX_NEIGHBOURS",
        "Most neighbours",
        "Use only this many nearest samples, as gstat's nmax. Leave it empty for a smoother and "
        "quicker map.",
        minimum=1,
        whole=True,
        advanced=True,
    )
    help_text = "Use only samples this near, as gstat's maxdist. Cells with none get no value."
    form.number("MAX_DISTANCE", "Search radius (m)", help_text, minimum=0, advanced=True)
    help_text = "Predict the mean over a square of this size around each cell centre or target."
    form.number("BLOCK_SIZE", "Block size (m)", help_text, minimum=0, advanced=True)
    declare_validation(form)
    declare_map(form, variance=True)
    help_text = "The zones with mean, sd, lower, upper, and the share that could be predicted."
    form.features_output("ZONE_STATISTICS", "Zone means", help_text, "polygon", Style.ZONES)
    declare_fitted(form)
    form.checks.append(_check_kriging)


def run_kriging(run: Run) -> dict[str, Any]:
    from ...core.geostat.search import Search
    from ...core.workflows.geostatistics.kriging import KrigingSettings, krige
    from .features import read_polygons
    from .sinks import write_copy

    settings = KrigingSettings(
        read_variogram(run),
        run.get("TREND", "none"),
        run.get("KNOWN_MEAN"),
        Search(run["MAX_NEIGHBOURS"], run["MAX_DISTANCE"]),
        run["BLOCK_SIZE"] or None,
        run.get("ENGINE", "scorpan"),
    )
    samples, report = read_samples(run, error_field=run["ERROR_FIELD"]), run.output("REPORT")
    request = read_request(run, samples, next(iter(run.get("COVARIATES", ())), None))
    zones = read_polygons(run, "ZONES") if report or run.given("ZONE_STATISTICS") else None
    kriging, reporting = run.job.split(9, bool(report))
    result = krige(samples, request, settings, read_drift(run), zones, kriging)
    if result.zones is not None:
        write_copy(run, "ZONE_STATISTICS", "ZONES", result.zones.as_columns())
    if report:
        from ...core.report.kriging import write_kriging_report

        empirical = result.fitted.sketch(reporting.status("Writing the report"))[0]
        write_kriging_report(result, empirical, report, reporting)
    return {**deliver_map(run, result.map), **fitted_results(result.predictor.variogram)}


def _check_kriging(inputs: Inputs) -> None:
    inputs.need("ZONES", by="ZONE_STATISTICS")
    if inputs["MAX_DISTANCE"] == 0:
        raise ScorpanError("MAX_DISTANCE must be more than 0. Leave it empty for no limit.")
