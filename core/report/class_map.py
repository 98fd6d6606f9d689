"""The report of a map of classes."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from ..data.palette import class_colour
from ..errors import counted
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.learning.class_map import ClassMap
from ..workflows.learning.class_validation import ClassValidation
from . import figures
from .applicability import add_applicability
from .figures import GREEN, GREY, plain
from .importance import add_importance
from .multiscale import describe_scales, describe_trees
from .page import Page
from .validation import NOT_VALIDATED, SPEAKS_FOR, add_scheme_method, scheme_name

_MALLEY = (
    "Malley, J. D., Kruppa, J., Dasgupta, A., Malley, K. G. and Ziegler, A. (2012). Probability "
    "machines: consistent probability estimation using nonparametric learning machines. Methods "
    "of Information in Medicine 51, 74–81."
)
_MOST_NAMED, _MOST_PICTURES, _BINS = 20, 6, 8


def write_class_report(result: ClassMap, path: PathLike, job: Job | None = None) -> None:
    samples, chosen = result.model.samples, result.model.forest.chosen
    page = Page(f"Class map of {samples.name}", (job or Job()).status("Writing the report"))
    page.conclude(
        f"The {len(samples.classes)} classes of {samples.name} were mapped from {len(samples):,} "
        f"samples by a forest, with {counted(len(chosen.columns), 'covariate')}.",
        _verdict(result.validation),
    )
    page.methods(
        f"{samples.name} was mapped from {len(samples):,} samples by a probability forest (Malley "
        "et al. 2012); each cell shows its likeliest class.",
        _MALLEY,
    )
    describe_trees(page, result.model.method.trees)
    describe_scales(page, chosen)
    _add_maps(page, result)
    if result.survey:
        add_applicability(page, result.survey, samples)
    if result.validation:
        _add_validation(page, result.validation, result.codes)
    if result.importance:
        add_importance(page, result.importance)
        page.paragraph("For classes, R² is that of the probabilities: the Brier skill score.")
    page.save(path)


def _verdict(validation: ClassValidation | None) -> str:
    if validation is None:
        return NOT_VALIDATED
    sentences = [f"In {_accuracy(validation)}.", SPEAKS_FOR[validation.scheme]]
    if validation.near_samples:
        sentences.append(f"Close to the samples, in {_accuracy(validation.near_samples)}.")
    return " ".join(sentences)


def _accuracy(validation: ClassValidation) -> str:
    scores = validation.scores
    beside = "against" if scores.accuracy > scores.commonest_share + 0.01 else "no better than the"
    return (
        f"{scheme_name(validation)}, {scores.accuracy:.0%} of the samples got the right class, "
        f"{beside} {scores.commonest_share:.0%} from always naming the commonest"
    )


def _add_maps(page: Page, result: ClassMap) -> None:
    previews, samples = result.previews, result.model.samples
    shown = [key for key in ("classes", "entropy") if key in previews]
    if shown or "probability" in previews:
        page.heading("Maps")
    if shown:
        figure, panels = figures.map_panels(previews[shown[0]].grid, len(shown))
        if "classes" in previews:
            _draw_classes(panels[0], result)
        if "entropy" in previews:
            figures.draw_preview(panels[-1], previews["entropy"], figures.UNCERTAINTY, (0, 1))
        figures.draw_samples(panels[-1], samples, previews[shown[0]].grid.crs)
        caption = " Entropy runs from 0 (one class is certain) to 1 (all are equally likely)."
        page.figure(figure, "The dots are the samples." + caption * ("entropy" in previews))
    if preview := previews.get("probability"):
        common = np.argsort(-np.bincount(samples.values.astype(int)), kind="stable")
        common = np.sort(common[:_MOST_PICTURES])
        figure, panels = figures.map_panels(preview.grid, len(common), columns=3)
        for axes, at in zip(panels, common):
            title, picture = samples.classes[at][:28], preview.picture[at]
            figures.draw_map(axes, picture, preview.grid, title, figures.PROBABILITY, (0, 1))
            axes.set_axis_off()
        which = "each class" if len(common) == len(samples.classes) else "the commonest classes"
        page.figure(figure, f"The probability of {which}.")


def _draw_classes(axes: Axes, result: ClassMap) -> None:
    preview, labels = result.previews["classes"], result.model.samples.classes
    palette = np.zeros((max(result.codes) + 2, 4))  # The last row is for nodata.
    palette[list(result.codes)] = to_rgba_array([class_colour(at) for at in range(len(labels))])
    codes = np.nan_to_num(preview.picture[0], nan=-1).astype(int)
    axes.imshow(palette[codes], extent=figures.extent(preview.grid), interpolation="nearest")
    figures.map_axes(axes, preview.grid.crs, "Likeliest class")
    mapped = [(code, label) for code, label in zip(result.codes, labels) if np.any(codes == code)]
    axes.legend(
        [Patch(color=tuple(palette[code])) for code, _ in mapped[:_MOST_NAMED]],
        [plain(f" {label[:18]}") for _, label in mapped[:_MOST_NAMED]],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=8,
        handletextpad=0.2,
    )


def _add_validation(page: Page, validation: ClassValidation, codes: tuple[int, ...]) -> None:
    page.heading("Validation")
    shown = [validation, *filter(None, [validation.near_samples])]
    meanings = {
        "accuracy": "Accuracy",
        "commonest_share": "Accuracy of always naming the commonest class",
        "kappa": "Cohen's kappa (0 is chance, 1 is perfect)",
        "brier": "Brier score of the probabilities (0 is perfect)",
        "auc": "Area under the ROC curve (0.5 is chance)",
    }
    page.table(
        ["Score", *(scheme_name(one).removeprefix("a ").capitalize() for one in shown)],
        [
            [meaning, *(getattr(one.scores, key) for one in shown)]
            for key, meaning in meanings.items()
            if not math.isnan(getattr(validation.scores, key))
        ],
    )
    figure, (left, right) = figures.panels(2, height=4.3)
    _draw_confusion(left, validation)
    _draw_reliability(right, validation)
    page.figure(
        figure,
        "Left: counts, shaded by their share of each observed class. Right: the probabilities can "
        "be taken at their word where the dots follow the line.",
    )
    _add_classes(page, validation, codes)
    add_scheme_method(page, validation)


def _add_classes(page: Page, validation: ClassValidation, codes: tuple[int, ...]) -> None:
    confusion, labels = validation.scores.confusion, validation.held_out.samples.classes
    totals = zip(labels, np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0))
    rows = [
        [label, codes[at] if at < len(codes) else None, int(observed), int(predicted)]
        + [f"{right / total:.0%}" if total else "–" for total in (observed, predicted)]
        for at, (label, right, observed, predicted) in enumerate(totals)
    ]
    page.table(
        ["Class", "Code", "Observed", "Predicted", "Found", "Right when predicted"],
        rows,
        "Code is the class's value in the raster. The last two columns are the producer's and the "
        "user's accuracy. Counts add up all repeats.",
    )


def _draw_confusion(axes: Axes, validation: ClassValidation) -> None:
    confusion, labels = validation.scores.confusion, validation.held_out.samples.classes
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, "Greens", vmin=0, vmax=1)
    if len(labels) <= _MOST_NAMED:
        names, size = [plain(label[:12]) for label in labels], min(10, 85 / len(labels))
        axes.set_xticks(range(len(names)), names, rotation=90 * (len("".join(names)) > 24))
        axes.set_yticks(range(len(names)), names)
        for row, column in zip(*confusion.nonzero()):
            text, colour = str(confusion[row, column]), "w" if shares[row, column] > 0.6 else "k"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    figures.label(axes, "Confusion matrix", "Predicted", "Observed")


def _draw_reliability(axes: Axes, validation: ClassValidation) -> None:
    held = validation.held_out
    claimed = held.probabilities.max(axis=1)
    is_right = held.probabilities.argmax(axis=1) == held.observed
    groups = np.array_split(np.argsort(claimed), min(_BINS, len(claimed) // 20 + 1))
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    means = [[values[group].mean() for group in groups] for values in (claimed, is_right)]
    axes.plot(*means, "o-", color=GREEN, markersize=4)
    figures.label(axes, "Reliability", "Probability of the likeliest class", "Share that was right")
