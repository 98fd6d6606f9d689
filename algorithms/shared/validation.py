"""The validation and scores groups of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...core.errors import ScorpanError
from .form import Form
from .inputs import Inputs
from .run import Run
from .samples import read_samples
from .styles import Style

if TYPE_CHECKING:
    from ...core.data.samples import Samples
    from ...core.workflows.mapping.splits import ValidationPlan
    from ...core.workflows.mapping.validation import Validation

SCHEMES = ("automatic", "loo", "random", "spatial", "holdout", "field", "layer", "none")
_SCORES = {
    "RMSE": "Root mean squared error",
    "MAE": "Mean absolute error",
    "BIAS": "Bias (predicted - observed)",
    "R2": "R² (1 - SSE/SST)",
    "R2_PEARSON": "Squared correlation",
    "CONCORDANCE": "Lin's concordance",
    "COVERAGE": "Share of values inside their interval",
}
_SOURCES = {"field": "SPLIT_FIELD", "layer": "VALIDATION_LAYER"}


def declare_validation(form: Form, schemes: tuple[str, ...] = SCHEMES) -> None:
    later: dict[str, Any] = {"advanced": True}
    form.choice(
        "CV",
        "Validation",
        "How the scores are found; the map stays the same. Automatic uses spatial folds where the "
        "samples cover the map unevenly. Loo is leave-one-out.",
        schemes,
        **later,
    )
    help_text = "For random and spatial cross-validation."
    form.number("FOLDS", "Folds", help_text, 10, minimum=2, maximum=1000, whole=True, **later)
    help_text = "The scores are averaged over this many different splits."
    form.number("REPEATS", "Repeats", help_text, 1, minimum=1, maximum=100, whole=True, **later)
    if "holdout" in schemes:
        help_text = "The share of the samples that a hold-out keeps for validation."
        form.number("HOLDOUT", "Hold-out (%)", help_text, 25, minimum=1, maximum=90, **later)
    if "field" in schemes:
        form.field(
            "SPLIT_FIELD",
            "Split field",
            "Marks the validation samples, with a value such as 'validation' or else the rarer "
            "of two. A field with more values gives one fold for each.",
            optional=True,
            **later,
        )
        help_text = "The value of the split field that marks the validation samples."
        form.text("VALIDATION_VALUE", "Validation value", help_text, optional=True, **later)
    if "layer" in schemes:
        help_text = "Independent points to score the map against."
        form.features(
            "VALIDATION_LAYER", "Validation points", help_text, "table", optional=True, **later
        )
        form.field(
            "VALIDATION_FIELD",
            "Field of the validation points",
            "Only if its name differs from that of the samples' field.",
            "VALIDATION_LAYER",
            optional=True,
            **later,
        )
    form.seed()
    form.checks.append(_check_validation)


def read_plan(run: Run, samples: Samples) -> ValidationPlan:
    from ...core.workflows.mapping.splits import ValidationPlan

    scheme, points = _scheme(run), None
    if scheme == "layer":
        settings = {"frame": samples.frame, "fewest": 1, "as_classes": bool(samples.classes)}
        points = read_samples(run, "VALIDATION_LAYER", run["VALIDATION_FIELD"], **settings)
    return ValidationPlan(
        scheme,
        run["FOLDS"],
        run["REPEATS"],
        run["SEED"],
        run.get("HOLDOUT", 25) / 100,
        run.get("SPLIT_FIELD", ""),
        run.get("VALIDATION_VALUE", ""),
        points,
    )


def declare_scores(form: Form) -> None:
    form.features_output(
        "CV_POINTS",
        "Validation points",
        "The samples that were validated, in order, with observed, pred, sd, lower, upper, "
        "variance, residual (observed - predicted), zscore and fold.",
        "point",
        Style.RESIDUALS,
    )
    form.number_result("N_SAMPLES", "Number of samples used")
    for name, label in _SCORES.items():
        form.number_result(name, label)
    form.number_result("MORANS_I", "Moran's I of the residuals")
    form.text_result("CV_USED", "Validation that the scores come from")


def deliver_scores(run: Run, validation: Validation | None, sample_count: int) -> dict[str, Any]:
    """Write CV_POINTS, and give the scores; they are NULL without validation."""
    from .sinks import write_points

    results: dict[str, Any] = dict.fromkeys([*_SCORES, "MORANS_I"])
    results.update(N_SAMPLES=sample_count, CV_USED="none")
    if validation is None:
        return results
    held = validation.held_out.take(validation.held_out.samples.source_order)
    samples, scores = held.samples, validation.scores
    source = "VALIDATION_LAYER" if validation.scheme == "layer" and run.declares("CV") else "INPUT"
    xy = samples.located_in(samples.crs)
    write_points(run, "CV_POINTS", xy, samples.crs, held.as_columns(), source, samples.rows)
    run.feedback.pushInfo(
        f"Validation ({validation.scheme}): RMSE {scores.rmse:.4g}, R² {scores.r2:.3f}."
    )
    if scores.r2 <= 0:
        run.feedback.pushWarning("In validation, the map was no better than the samples' mean.")
    if validation.coverage_misfit < 0:
        run.feedback.pushWarning(
            f"The {validation.confidence:g}% intervals held only {scores.coverage:.0%} of the "
            "validation samples: they are too narrow."
        )
    results.update({name: getattr(scores, name.lower()) for name in _SCORES})
    return {**results, "MORANS_I": validation.morans_i, "CV_USED": validation.scheme}


def _scheme(inputs: Inputs) -> str:
    """A split field or a validation layer that is given is what `automatic` uses."""
    given = [scheme for scheme, name in _SOURCES.items() if inputs.given(name)]
    return given[0] if inputs["CV"] == "automatic" and given else inputs["CV"]


def _check_validation(inputs: Inputs) -> None:
    scheme = _scheme(inputs)
    if scheme in _SOURCES and not inputs.given(_SOURCES[scheme]):
        raise ScorpanError(f"CV={scheme} needs {_SOURCES[scheme]}. Set it, or choose another CV.")
    if scheme == "none" and inputs.given("CV_POINTS"):
        raise ScorpanError("CV_POINTS needs validation. Choose another CV, or leave it empty.")
