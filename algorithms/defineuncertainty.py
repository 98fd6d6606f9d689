"""Define an uncertain variable."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..core.errors import ScorpanError, listing
from ..core.uncertainty.names import (
    CORRELOGRAMS,
    FAMILIES,
    STACKED,
    TABULATED,
    check_name,
    used_parameters,
)
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.run import Run
from .shared.summary import read_number, read_numbers

if TYPE_CHECKING:
    from ..core.workflows.montecarlo.definition import Definition

_PARAMETERS = {
    "mean": ("MEAN", "MEAN_VALUE"),
    "sd": ("SD", "SD_VALUE"),
    "minimum": ("MINIMUM",),
    "maximum": ("MAXIMUM",),
    "mode": ("MODE",),
}


class DefineUncertainty(ScorpanAlgorithm):
    title = "Define uncertain variable"
    section = Group.UNCERTAINTY
    keywords = "uncertainty model, error, distribution, correlogram, Monte Carlo, spup"

    def declare(self, form: Form) -> None:
        form.text("NAME", "Name", "What expressions and templates call this variable.")
        help_text = "Most are given by their mean and standard deviation, in the variable's units."
        form.choice("DISTRIBUTION", "Distribution", help_text, [*FAMILIES, *TABULATED, STACKED])
        form.raster("MEAN", "Mean", "The map, such as a DEM.", optional=True)
        form.number("MEAN_VALUE", "Or mean as a number", "The same mean everywhere.")
        form.raster("SD", "Standard deviation", "The size of the map's error.", optional=True)
        help_text = "The same standard deviation everywhere."
        form.number("SD_VALUE", "Or standard deviation as a number", help_text, minimum=0)
        self._declare_dependence(form)
        self._declare_shape(form)
        form.file_output(
            "OUTPUT",
            "Uncertain variable",
            "A small file, with copies of its rasters beside it.",
            "Uncertain variable (*.json)",
            optional=False,
        )
        form.report()

    def _declare_dependence(self, form: Form) -> None:
        help_text = "How the correlation between the errors at two places falls with distance."
        form.choice("MODEL", "Correlogram", help_text, CORRELOGRAMS)
        form.number(
            "RANGE",
            "Range (m)",
            "The correlogram's range, as in gstat. Without one, the cells of a map have "
            "independent errors, and a plain number has one draw for each run.",
            minimum=0,
        )
        help_text = "The correlation between the errors of very near cells; 1 if empty."
        form.number("ACF0", "Correlation at the shortest distance", help_text, minimum=0, maximum=1)
        help_text = "The smoothness of the matern and stein correlograms."
        form.number("KAPPA", "Kappa", help_text, 0.5, minimum=0.05, maximum=20, advanced=True)
        help_text = "Instead of a correlogram: cells with the same code here share one draw."
        form.raster("REGIONS", "Regions", help_text, optional=True, advanced=True)

    def _declare_shape(self, form: Form) -> None:
        for name in ("MINIMUM", "MAXIMUM"):
            help_text = (
                "A bound of a uniform, triangular or beta variable. Others are cut off here."
            )
            form.number(name, name.capitalize(), help_text, advanced=True)
        form.number("MODE", "Mode", "The peak of a triangular distribution.", advanced=True)
        help_text = "For t, f, binomial and hypergeometric: their further numbers, with commas."
        form.text("SHAPES", "Shape parameters", help_text, optional=True, advanced=True)
        form.matrix(
            "VALUES",
            "Values and their probabilities",
            "For a discrete variable its values, and for a categorical one its classes.",
            ("Value or class", "Probability"),
            optional=True,
            advanced=True,
        )
        help_text = "Instead of those probabilities: one raster or band for each value, in order."
        form.rasters("PROBABILITIES", "Probability rasters", help_text, advanced=True)
        help_text = "For that distribution: one band for each run, such as another model's results."
        form.raster("REALISATIONS", "Realisations", help_text, optional=True, advanced=True)

    def check(self, inputs: Inputs) -> None:
        check_name(inputs["NAME"].strip())
        for names in (*_PARAMETERS.values(), ("RANGE", "REGIONS")):
            if len(names) > 1 and all(map(inputs.given, names)):
                raise ScorpanError(f"Give either {' or '.join(names)}, not both.")
        if inputs["ACF0"]:
            inputs.need("RANGE", by="ACF0")
        if inputs.given("REALISATIONS") != (inputs["DISTRIBUTION"] == STACKED):
            raise ScorpanError(f"REALISATIONS and DISTRIBUTION={STACKED} go together.")
        if inputs["DISTRIBUTION"] in FAMILIES:
            _used(inputs)
        elif not any(map(inputs.given, ("VALUES", "PROBABILITIES", "REALISATIONS"))):
            raise ScorpanError("A discrete or categorical variable needs VALUES or PROBABILITIES.")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.montecarlo.define_variable import define_variable, sketch_variable

        definition, report = _definition(run), run.output("REPORT")
        defining, reporting = run.job.split(3, bool(report))
        define_variable(definition, run.output("OUTPUT") or "", defining)
        if report:
            from ..core.report.propagation import write_variable_report

            sketch = sketch_variable(definition, reporting.status("Writing the report"))
            write_variable_report(definition, sketch, report, reporting)
        return {}


def _used(inputs: Inputs) -> set[str]:
    given = [key for key, names in _PARAMETERS.items() if any(map(inputs.given, names))]
    return used_parameters(inputs["DISTRIBUTION"], given, read_numbers(inputs, "SHAPES"))


def _definition(run: Run) -> Definition:
    from ..core.uncertainty.variable import INDEPENDENT, correlogram
    from ..core.workflows.montecarlo.definition import Band, Definition

    family = run["DISTRIBUTION"]
    used = _used(run) if family in FAMILIES else set()
    given = {key: name for key, names in _PARAMETERS.items() for name in names if run.given(name)}
    spare = [name for key, name in given.items() if key not in used]
    spare += [name for name in ("VALUES", "PROBABILITIES") if family in FAMILIES and run[name]]
    if spare:
        run.job.warn(f"The {family} distribution does not use {listing(spare)}.")
    if family == STACKED:
        return Definition(run["NAME"].strip(), family, stack=Band.each_of(run["REALISATIONS"]))
    settings: dict[str, Any] = _table(run) if family in TABULATED else {}
    parameters = {
        key: Band(run[name]) if name in ("MEAN", "SD") else run[name]
        for key, name in given.items()
        if key in used
    }
    sources = (*parameters.values(), *settings.get("probabilities", ()))
    if run["REGIONS"]:
        settings["dependence"] = Band(run["REGIONS"])
    elif run.given("RANGE") or run.given("ACF0"):
        acf0 = 1.0 if run["ACF0"] is None else run["ACF0"]
        settings["dependence"] = correlogram(run["MODEL"], run["RANGE"] or 0, acf0, run["KAPPA"])
    elif any(isinstance(source, Band) for source in sources):
        settings["dependence"] = INDEPENDENT
        run.job.warn(
            "Without RANGE the errors of the cells are independent, so they cancel in averages "
            "over zones. The errors of a map are usually correlated: give RANGE if they are."
        )
    shapes = read_numbers(run, "SHAPES")
    return Definition(run["NAME"].strip(), family, parameters, shapes=shapes, **settings)


def _table(run: Run) -> dict[str, Any]:
    """Classes that are not all whole numbers get the codes 1, 2, 3..."""
    from ..core.workflows.montecarlo.definition import Band

    bands, rows = Band.each_of(*run["PROBABILITIES"]), run["VALUES"]
    labels = [str(label).strip() for label, _ in rows]
    labels = labels or [
        one.raster.bands[one.index].name or one.raster.band_names[one.index] for one in bands
    ]
    is_categorical = run["DISTRIBUTION"] == "categorical"
    if is_categorical and not all(re.fullmatch(r"[+-]?\d+(\.0)?", label) for label in labels):
        values = tuple(map(float, range(1, len(labels) + 1)))
        codes = (f"{label} = {code:g}" for label, code in zip(labels, values))
        run.job.info(f"The classes have the codes {listing(codes, len(labels))}.")
    else:
        values = tuple(read_number(label, "VALUES") for label in labels)
    return {
        "values": values,
        "probabilities": tuple(bands or (read_number(cell, "VALUES") for _, cell in rows)),
        "classes": tuple(labels) if is_categorical else (),
    }
