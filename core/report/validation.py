"""The validation part of every mapping report."""

from __future__ import annotations

import math
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from ..prediction.scores import LEVELS
from ..workflows.mapping.validation import Validation
from . import figures
from .figures import GREEN, GREY, ORANGE, RED
from .page import Page, number

NOT_VALIDATED = "The map was not validated, so nothing is known of its accuracy."
_KNNDM = (
    "Linnenbrink, J., Milà, C., Ludwig, M. and Meyer, H. (2024). kNNDM CV: k-fold "
    "nearest-neighbour distance matching cross-validation for map accuracy estimation. "
    "Geoscientific Model Development 17, 5897–5912."
)
_LIN = (
    "Lin, L. I. (1989). A concordance correlation coefficient to evaluate reproducibility. "
    "Biometrics 45, 255–268."
)
_NEAR = "These scores speak for places among the samples, not for parts of the map far from them."
_CALIBRATION = {
    -1: ", so they are too narrow",
    0: ", about as they should",
    1: ", so they are wider than need be",
}
SPEAKS_FOR = {
    "loo": _NEAR,
    "random": _NEAR,
    "holdout": _NEAR,
    "field": "These scores speak for places like those of the validation samples.",
    "layer": "These scores speak for places like those of the validation points.",
    "spatial": (
        "The samples cover the map unevenly, so they were held out in blocks, as far from the "
        "other samples as the map's cells are, or as far as the samples allow. Where the map "
        "reaches beyond that, it may be worse still."
    ),
}


class Validated(Protocol):
    """A validation of values or of classes."""

    @property
    def scheme(self) -> str: ...

    @property
    def repeats(self) -> int: ...

    @property
    def held_out(self) -> Any:
        """It has `samples` and their `folds`."""


def scheme_name(validation: Validated) -> str:
    folds = len(np.unique(validation.held_out.folds))
    count = len(validation.held_out.samples)
    name = {
        "loo": "leave-one-out cross-validation",
        "random": f"random {folds}-fold cross-validation",
        "spatial": f"spatial {folds}-fold cross-validation",
        "holdout": f"a random hold-out of {count:,} samples",
        "field": f"validation on {count:,} samples chosen by the split field",
        "layer": f"validation on {count:,} independent points",
    }[validation.scheme]
    return name + (f", repeated {validation.repeats} times" if validation.repeats > 1 else "")


def verdict(validation: Validation | None) -> str:
    """How good the map is beside taking the mean, in plain sentences."""
    if validation is None:
        return NOT_VALIDATED
    scores = validation.scores
    sentences = [f"In {scheme_name(validation)}, {_accuracy(validation)}."]
    if not math.isnan(scores.coverage):
        sentences.append(
            f"The {validation.confidence:g}% prediction intervals held {scores.coverage:.0%} of "
            f"the values{_CALIBRATION[validation.coverage_misfit]}."
        )
    sentences.append(SPEAKS_FOR[validation.scheme])
    if near := validation.near_samples:
        sentences.append(f"Close to the samples, in {scheme_name(near)}, {_accuracy(near)}.")
    return " ".join(sentences)


def add_validation(page: Page, validation: Validation | None) -> None:
    if validation is None:
        return
    page.heading("Validation")
    _add_scores(page, validation)
    held = validation.held_out
    has_intervals = not math.isnan(validation.scores.coverage)
    drawers = [_draw_agreement, _draw_residual_map]
    drawers += [_draw_intervals] if has_intervals else []
    drawers += [_draw_coverage] if validation.coverage_by_level is not None else []
    drawers += [_draw_residual_variogram] if validation.residual_variogram else []
    drawers += [_draw_residual_histogram] if len(drawers) % 2 else []
    figure, axes = figures.panels(len(drawers), height=3.3)
    for draw, one in zip(drawers, axes):
        draw(one, validation)
    page.figure(
        figure,
        f"{len(held.samples):,} samples, each predicted without it. A residual is observed minus "
        "predicted. Patches of one colour, or a variogram that rises with distance, show spatial "
        "pattern that the model has missed.",
    )
    fixed = "" if validation.is_refitted else ", with the variogram held fixed"
    scores = (
        ", with the root mean squared error, the share of variance explained (R² = 1 − SSE/SST) "
        "and the concordance correlation (Lin 1989)"
    )
    add_scheme_method(page, validation, fixed + scores, _LIN)


def add_scheme_method(page: Page, validation: Validated, ending: str = "", *cited: str) -> None:
    """The methods sentence on how accuracy was assessed."""
    if validation.scheme == "spatial":
        ending, cited = f" (kNNDM; Linnenbrink et al. 2024){ending}", (*cited, _KNNDM)
    page.methods(f"Accuracy was assessed by {scheme_name(validation)}{ending}.", *cited)


def _accuracy(validation: Validation) -> str:
    scores = validation.scores
    error = f"the typical error (RMSE) is {number(scores.rmse)}"
    if not math.isfinite(scores.r2):
        return error
    gain = 1 - math.sqrt(1 - scores.r2)
    baseline = number(float(validation.held_out.samples.values.std()))
    if gain < 0.02:
        return (
            f"{error}, no better than the {baseline} of just taking the mean (R² {scores.r2:.2f})"
        )
    return (
        f"{error}, {gain:.0%} less than the {baseline} of just taking the mean (R² {scores.r2:.2f})"
    )


def _add_scores(page: Page, validation: Validation) -> None:
    shown = [validation, *filter(None, [validation.near_samples])]
    meanings = {
        "rmse": "RMSE (typical error)",
        "mae": "Mean absolute error",
        "bias": "Bias (predicted − observed)",
        "r2": "R² (1 − SSE/SST; 0 is no better than the mean)",
        "r2_pearson": "Squared correlation",
        "concordance": "Lin's concordance",
        "coverage": f"Share of values inside the {validation.confidence:g}% interval",
        "interval_width": "Mean width of that interval",
        "mean_squared_zscore": "Mean squared z-score (1 if the sd is right)",
    }
    rows = [
        [meaning, *(getattr(one.scores, key) for one in shown)]
        for key, meaning in meanings.items()
        if not math.isnan(getattr(validation.scores, key))
    ]
    rows.append(["Moran's I of the residuals (0 if no pattern)", *(one.morans_i for one in shown)])
    names = [scheme_name(one).removeprefix("a ").capitalize() for one in shown]
    page.table(
        ["Score", *names], rows, f"Errors are in the units of {validation.held_out.samples.name}."
    )


def _draw_agreement(axes: Axes, validation: Validation) -> None:
    held = validation.held_out
    some = figures.thinned(len(held.samples))
    observed, predicted = held.samples.values[some], held.predictions.mean[some]
    ends = [min(observed.min(), predicted.min()), max(observed.max(), predicted.max())]
    axes.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    axes.scatter(predicted, observed, s=12, color=GREEN, alpha=0.6, linewidths=0)
    name = held.samples.name
    figures.label(axes, "Observed against predicted", f"Predicted {name}", f"Observed {name}")


def _draw_residual_map(axes: Axes, validation: Validation) -> None:
    held = validation.held_out
    some = figures.thinned(len(held.samples))
    x, y = held.samples.located_in(held.samples.crs)[some].T
    reach = float(np.quantile(np.abs(held.residuals), 0.97)) or 1.0
    colours: dict[str, Any] = {"cmap": figures.DIVERGING, "vmin": -reach, "vmax": reach}
    size = 16 if len(x) < 600 else 6
    dots = axes.scatter(
        x, y, size, held.residuals[some], edgecolors=GREY, linewidths=0.25, **colours
    )
    figures.colour_bar(axes, dots)
    figures.map_axes(axes, held.samples.crs, "Residuals")
    axes.set_adjustable("datalim")


def _draw_intervals(axes: Axes, validation: Validation) -> None:
    held = validation.held_out
    order = np.argsort(held.samples.values, kind="stable")
    step = -(-len(order) // 400)
    held, ranks = held.take(order[::step]), np.arange(1, len(order) + 1)[::step]
    observed, found = held.samples.values, held.predictions
    missed = (observed < found.lower) | (observed > found.upper)
    axes.vlines(ranks, found.lower, found.upper, color=GREEN, alpha=0.35, linewidth=0.9)
    axes.scatter(ranks, observed, s=7, c=np.where(missed, RED, "#222b2e"), linewidths=0, zorder=3)
    title = f"{validation.confidence:g}% intervals (red: outside)"
    figures.label(axes, title, "Samples, sorted by observed value", held.samples.name)


def _draw_coverage(axes: Axes, validation: Validation) -> None:
    axes.plot([0, 100], [0, 100], color=GREY, linewidth=1, linestyle="--")
    axes.plot(
        LEVELS, 100 * np.asarray(validation.coverage_by_level), "o-", color=GREEN, markersize=4
    )
    figures.label(axes, "Coverage at every level", "Confidence level (%)", "Values inside (%)")


def _draw_residual_variogram(axes: Axes, validation: Validation) -> None:
    if variogram := validation.residual_variogram:
        axes.plot(variogram.distance, variogram.semivariance, "o", color=GREEN, markersize=4.5)
    axes.axhline(validation.held_out.residuals.var(), color=ORANGE, linewidth=1)
    axes.set_xlim(left=0)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    title = f"Variogram of the residuals (Moran's I {number(validation.morans_i, 2)})"
    figures.label(axes, title, "Distance (m)", "Semivariance (squared units)")


def _draw_residual_histogram(axes: Axes, validation: Validation) -> None:
    axes.hist(validation.held_out.residuals, bins=25, color=GREEN, alpha=0.8)
    name = validation.held_out.samples.name
    figures.label(axes, "Distribution of the residuals", f"Residual of {name}", "Samples")
