"""A map of soil classes, or of presence and absence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..core.errors import ScorpanError
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_covariates, read_layers
from .shared.forest import (
    applicability_results,
    declare_applicability,
    declare_trees,
    read_scales,
    read_trees,
)
from .shared.form import Form
from .shared.grid import declare_grid, read_area
from .shared.inputs import Inputs
from .shared.maps import declare_uncertainty_output
from .shared.run import Run
from .shared.samples import declare_samples, read_samples
from .shared.styles import Style
from .shared.validation import declare_validation, read_plan

if TYPE_CHECKING:
    from ..core.workflows.learning.class_map import ClassMap
    from ..core.workflows.learning.class_validation import ClassValidation

_FILES = ("OUTPUT", "PROBABILITY", "ENTROPY", "UNCERTAINTY", "APPLICABILITY", "DISSIMILARITY")
_SCORES = {
    "ACCURACY": "Share of samples with the right class",
    "KAPPA": "Cohen's kappa",
    "BRIER": "Brier score",
    "AUC": "Area under the ROC curve, for two classes",
}


class ClassMapping(ScorpanAlgorithm):
    title = "Map soil classes"
    section = Group.LEARNING
    keywords = (
        "classification, soil type, categorical, presence, absence, random forest, probability, "
        "entropy, confusion matrix, kappa, machine learning"
    )

    def declare(self, form: Form) -> None:
        declare_samples(form, classes=True)
        declare_covariates(form)
        declare_trees(form)
        declare_grid(form, advanced=True)
        declare_validation(form)
        help_text = "Points to classify, as well as the map or instead of it."
        form.features("TARGETS", "Target points", help_text, "point", optional=True, advanced=True)
        form.scheduler()
        help_text = "The map, with the classes' names."
        form.raster_output("OUTPUT", "Likeliest class", help_text, Style.CLASSES, by_default=True)
        help_text = "One band for each class, named after it."
        form.raster_output("PROBABILITY", "Class probabilities", help_text, Style.PROBABILITY)
        help_text = "From 0, where one class is certain, to 1, where all are equally likely."
        form.raster_output("ENTROPY", "Entropy", help_text, Style.UNCERTAINTY, by_default=True)
        declare_applicability(form)
        declare_uncertainty_output(form)
        _declare_tables(form)
        form.report()
        form.number_result("N_SAMPLES", "Number of samples used")
        form.number_result("N_CLASSES", "Number of classes")
        for name, label in _SCORES.items():
            form.number_result(name, label)
        form.text_result("CV_USED", "Validation that the scores come from")

    def check(self, inputs: Inputs) -> None:
        inputs.need("TARGETS", by="PREDICTIONS")
        if inputs["CV"] == "none" and inputs.given("CONFUSION"):
            raise ScorpanError("CONFUSION needs validation. Choose another CV, or leave it empty.")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.learning.class_map import ClassFiles, ClassRequest, map_classes
        from ..core.workflows.mapping.maps import Targets
        from .shared.features import read_points

        samples, layers = read_samples(run, as_classes=True), read_layers(run)
        report = run.output("REPORT")
        request = ClassRequest(
            read_area(run, samples, layers.first),
            ClassFiles(*map(run.output, _FILES)),
            read_plan(run, samples),
            read_trees(run),
            read_scales(run),
            Targets(*read_points(run, "TARGETS")) if run.given("PREDICTIONS") else None,
            run["NAME"].strip(),
            explanation=bool(report) or run.given("IMPORTANCE"),
        )
        mapping, reporting = run.job.split(19, bool(report))
        result = map_classes(samples, layers, request, mapping)
        _write_tables(run, result)
        if report:
            from ..core.report.class_map import write_class_report

            write_class_report(result, report, reporting)
        validation = result.validation
        return {
            **{name: validation and getattr(validation.scores, name.lower()) for name in _SCORES},
            "N_SAMPLES": len(result.model.samples),
            "N_CLASSES": len(result.codes),
            "CV_USED": validation.scheme if validation else "none",
            **applicability_results(result.survey),
        }


def _declare_tables(form: Form) -> None:
    fields = "pred, its probability, entropy and the probability of each class."
    for name, label, help_text, geometry in (
        ("PREDICTIONS", "Classes at the targets", f"The targets, in order, with {fields}", "point"),
        ("CV_POINTS", "Validation points", f"The samples with observed, fold, {fields}", "point"),
        ("CONFUSION", "Confusion matrix", "How often each class was predicted as each.", "table"),
        ("IMPORTANCE", "Importance of the covariates", "The skill lost by shuffling.", "table"),
    ):
        form.features_output(name, label, help_text, geometry, advanced=True)


def _write_tables(run: Run, result: ClassMap) -> None:
    from ..core.workflows.learning.class_map import class_columns
    from .shared.sinks import write_copy, write_table

    if result.at_targets is not None:
        columns = class_columns(result.model.samples.classes, result.at_targets)
        write_copy(run, "PREDICTIONS", "TARGETS", columns)
    if result.importance:
        write_table(run, "IMPORTANCE", result.importance.as_columns())
    if result.validation:
        _write_validation(run, result.validation)


def _write_validation(run: Run, validation: ClassValidation) -> None:
    from ..core.workflows.learning.class_map import class_columns
    from .shared.sinks import write_points, write_table

    held, order = validation.held_out, validation.held_out.samples.source_order
    samples, confusion = held.samples.take(order), validation.scores.confusion
    columns = {
        "observed": [samples.classes[at] for at in held.observed[order]],
        **class_columns(samples.classes, held.probabilities[order]),
        "fold": (held.folds[order] + 1).tolist(),
    }
    source = "VALIDATION_LAYER" if validation.scheme == "layer" else "INPUT"
    xy = samples.located_in(samples.crs)
    write_points(run, "CV_POINTS", xy, samples.crs, columns, source, samples.rows)
    observed, predicted = ([samples.classes[at] for at in axis] for axis in confusion.nonzero())
    counts = confusion[confusion > 0]
    write_table(run, "CONFUSION", {"observed": observed, "predicted": predicted, "count": counts})
    scores = validation.scores
    run.feedback.pushInfo(
        f"Validation ({validation.scheme}): accuracy {scores.accuracy:.3f}, "
        f"kappa {scores.kappa:.3f}."
    )
