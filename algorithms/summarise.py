"""Summarise a stack of runs."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.run import Run
from .shared.summary import declare_summary, deliver_summary, read_summary_request


class Summarise(ScorpanAlgorithm):
    title = "Summarise realisations"
    section = Group.UNCERTAINTY
    keywords = "Monte Carlo, summarize, ensemble, quantiles, exceedance, zonal statistics, stack"

    def declare(self, form: Form) -> None:
        form.raster("INPUT", "Realisations", "A raster with one band for each run.")
        declare_summary(form)
        form.report()

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.montecarlo.summary import summarise

        run.subject, report = run["INPUT"].name, run.output("REPORT")
        reading, reporting = run.job.split(9, bool(report))
        summary = summarise(run["INPUT"], read_summary_request(run), reading)
        if report:
            from ..core.report.summary import write_summary_report

            write_summary_report(
                run.subject, summary, report, reporting.status("Writing the report")
            )
        return deliver_summary(run, summary)
