"""The Monte Carlo group of parameters, and the run that the propagation algorithms share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...core.errors import ScorpanError
from ...core.limits import RUNS
from ...core.uncertainty.names import SAMPLINGS
from .form import Form
from .inputs import Inputs
from .run import Run
from .styles import Style
from .summary import declare_summary, deliver_summary, read_number, read_summary_request

if TYPE_CHECKING:
    from ...core.data.raster import Raster
    from ...core.uncertainty.design import Design
    from ...core.uncertainty.montecarlo import Model
    from ...core.workflows.montecarlo.uncertain_inputs import UncertainInputs


def declare_variables(form: Form) -> None:
    help_text = "Files from Define uncertain variable, or from a mapping tool's UNCERTAINTY output."
    form.files("VARIABLES", "Uncertain variables", help_text)


def declare_design(form: Form, runs: int) -> None:
    help_text = "More runs give a steadier result. The report shows whether there were enough."
    form.number("RUNS", "Runs", help_text, runs, minimum=1, maximum=RUNS.most, whole=True)
    form.choice(
        "SAMPLING",
        "Sampling",
        "Stratified and Latin hypercube (lhs) sampling give steadier means from the same runs.",
        SAMPLINGS,
        advanced=True,
    )
    help_text = "How many equally likely classes stratified sampling draws from."
    form.number("STRATA", "Strata", help_text, 5, minimum=2, maximum=500, whole=True, advanced=True)
    form.seed()


def declare_monte_carlo(form: Form, runs: int = 200) -> None:
    """All but VARIABLES, which comes first in a dialog."""
    form.matrix(
        "CORRELATIONS",
        "Correlations between errors",
        "Rows of two names and the correlation of their errors at one place. For variables that "
        "are not normal, it is that of their normal scores.",
        ("Variable", "Other variable", "Correlation"),
        optional=True,
        advanced=True,
    )
    declare_design(form, runs)
    form.raster(
        "TEMPLATE",
        "Template raster",
        "The results take this raster's grid and nodata mask. Without one they take the finest "
        "grid of the variables in use.",
        optional=True,
        advanced=True,
    )
    form.scheduler()
    form.checks.append(_correlations)  # type: ignore[arg-type]


def declare_propagation(form: Form, *, gives_maps: bool = True) -> None:
    declare_monte_carlo(form)
    declare_summary(form, gives_maps=gives_maps)
    help_text = "Each variable's share of the variance, in a band of its own. It takes more runs."
    form.raster_output(
        "CONTRIBUTIONS", "Shares of the variance", help_text, Style.PROBABILITY, advanced=True
    )
    help_text = (
        "The result of each run in a band of its own, to summarise or to define a variable from."
    )
    form.raster_output(
        "REALISATIONS", "Realisations", help_text, Style.SEPARATE_VALUES, advanced=True
    )
    form.report()


def read_design(run: Run) -> Design:
    from ...core.uncertainty.design import Design

    return Design(run["RUNS"], run["SAMPLING"], run["SEED"], run["STRATA"])


def read_inputs(run: Run) -> UncertainInputs:
    from ...core.uncertainty.coregionalisation import Correlation
    from ...core.workflows.montecarlo.uncertain_inputs import UncertainInputs
    from ...core.workflows.montecarlo.variable_file import read_variable

    variables = [read_variable(path) for path in run["VARIABLES"]]
    correlations = [Correlation(*row) for row in _correlations(run)]
    return UncertainInputs(variables, read_design(run), correlations, run["TEMPLATE"])


def run_propagation(
    run: Run, inputs: UncertainInputs, model: str | Model, layers: Sequence[Raster] = ()
) -> dict[str, Any]:
    from ...core.workflows.montecarlo.propagation import propagate

    report = run.output("REPORT")
    running, reporting = run.job.split(12, bool(report))
    result = propagate(inputs, model, read_summary_request(run), running, layers)
    if report:
        from ...core.report.propagation import write_propagation_report
        from ...core.uncertainty.correlograms import correlograms

        found = correlograms(result.sampler, reporting.status("Writing the report"))
        write_propagation_report(result, found, report, reporting)
    return deliver_summary(run, result.summary)


def _correlations(inputs: Inputs) -> list[tuple[str, str, float]]:
    rows = [
        (str(first).strip(), str(second).strip(), read_number(r, "CORRELATIONS"))
        for first, second, r in inputs["CORRELATIONS"]
    ]
    if any(abs(r) > 1 for *_, r in rows):
        raise ScorpanError("Each of CORRELATIONS must be from -1 to 1.")
    return rows
