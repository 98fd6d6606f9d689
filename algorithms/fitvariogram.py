"""Fit a variogram."""

from __future__ import annotations

from typing import Any

from ..core.geostat.names import ESTIMATORS
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import read_drift
from .shared.form import Form
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform, read_samples, read_transform
from .shared.variogram import (
    FILE_FILTER,
    declare_fitted,
    declare_trend,
    declare_variogram,
    fitted_results,
    read_spec,
)


class FitVariogram(ScorpanAlgorithm):
    title = "Fit variogram"
    section = Group.GEOSTATISTICS
    keywords = "semivariogram, nugget, sill, range, anisotropy, reml, matern, gstat, automap"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form, maps=False)
        declare_variogram(form, from_file=False)
        declare_trend(form)
        help_text = "Rasters to regress on first, for a variogram that suits an external drift."
        form.rasters("COVARIATES", "Covariates", help_text, advanced=True)
        self._declare_lags(form)
        help_text = "The fitted model, for the kriging tools."
        form.file_output("OUTPUT", "Variogram", help_text, FILE_FILTER, by_default=True)
        help_text = "A row for each lag: np (pairs), dist (m), gamma and direction."
        form.features_output("EMPIRICAL", "Empirical variogram", help_text, "table")
        form.report()
        declare_fitted(form)
        form.number_result("PRACTICAL_RANGE", "Practical range (m)")
        form.number_result("N_SAMPLES", "Number of samples used")

    def _declare_lags(self, form: Form) -> None:
        help_text = "The longest distance of a pair. By default a third of the samples' diagonal."
        form.number("CUTOFF", "Cutoff (m)", help_text, minimum=0, advanced=True)
        help_text = "How many equal distance classes there are, up to the cutoff."
        form.number(
            "LAGS", "Lags", help_text, 15, minimum=3, maximum=200, whole=True, advanced=True
        )
        help_text = "Cressie's estimator is less swayed by outliers. To fit to it, use wls."
        form.choice("ESTIMATOR", "Estimator", help_text, ESTIMATORS, advanced=True)
        help_text = "How many directions, evenly from north, the table has besides all together."
        form.number(
            "DIRECTIONS",
            "Directions",
            help_text,
            0,
            minimum=0,
            maximum=36,
            whole=True,
            advanced=True,
        )
        help_text = "How far a pair may turn from a direction. By default each pair counts once."
        form.number("TOLERANCE", "Tolerance (°)", help_text, minimum=0.1, maximum=90, advanced=True)

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.geostatistics.variography import (
            as_table,
            fit_to_samples,
            study_variogram,
        )
        from .shared.sinks import write_table

        samples, report = read_samples(run, error_field=run["ERROR_FIELD"]), run.output("REPORT")
        fitting, pairing, studying = run.job.split(2, run.given("EMPIRICAL"), 6 * bool(report))
        fitted = fit_to_samples(
            samples, read_spec(run), read_transform(run), run["TREND"], read_drift(run), fitting
        )
        if path := run.output("OUTPUT"):
            fitted.as_file().write(path, run.job)
        empirical = None
        if run.given("EMPIRICAL"):
            found = fitted.empirical(pairing, run["DIRECTIONS"], run["TOLERANCE"])
            write_table(run, "EMPIRICAL", as_table(found))
            empirical = found[0]
        if report:
            from ..core.report.variogram_study import write_variogram_report

            write_variogram_report(study_variogram(fitted, empirical, studying), report, run.job)
        variogram = fitted.fit.variogram
        return {
            **fitted_results(variogram),
            "PRACTICAL_RANGE": variogram.practical_range,
            "N_SAMPLES": len(fitted.residuals.training),
        }
