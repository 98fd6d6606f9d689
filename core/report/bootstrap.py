"""The report of a bootstrapped learner."""

from __future__ import annotations

from ..data.palette import stretch
from ..errors import counted
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..learn.bootstrap import INNER_FOLDS, PERCENTILES
from ..workflows.learning.bootstrap import BootstrapMap
from . import figures
from .applicability import add_applicability
from .maps import map_page
from .multiscale import covariate_layers, describe_scales
from .page import Page, number
from .validation import add_validation

_EFRON = (
    "Efron, B. (1979). Bootstrap methods: another look at the jackknife. The Annals of Statistics "
    "7, 1–26."
)
_MOST_LINES = 400


def write_bootstrap_report(result: BootstrapMap, path: PathLike, job: Job | None = None) -> None:
    job = (job or Job()).status("Writing the report")
    model, chosen = result.map.model, result.predictor.chosen
    learner = result.predictor.inner.learner
    name, count = model.samples.name, len(result.predictor.inner.fits)
    how = "fitted once" if count == 1 else f"as the mean of {count:,} bootstrap fits"
    summary = (
        f"{name} was mapped from {len(model.samples):,} samples by "
        f"{learner.title.partition(' (')[0]}, {how}, with "
        f"{counted(len(chosen.columns), 'covariate')} from {covariate_layers(model)}."
    )
    page = map_page(f"Map of {name}", summary, f"{learner.title}, {how}.", result.map, job)
    _add_methods(page, result, count)
    if result.survey:
        add_applicability(page, result.survey, model.samples)
    add_validation(page, result.map.validation)
    _add_intervals(page, result)
    explanation = result.explanation
    if explanation.text:
        page.heading("The model")
        lines = explanation.text.splitlines()
        more = ["", "The RULES output has the rest."] * (len(lines) > _MOST_LINES)
        page.preformatted("\n".join(lines[:_MOST_LINES] + more))
    if explanation.rows:
        page.table(explanation.header, explanation.rows, explanation.caption)
    page.save(path)


def _add_methods(page: Page, result: BootstrapMap, count: int) -> None:
    describe_scales(page, result.predictor.chosen)
    if count > 1:
        page.methods(
            f"Locations were resampled with replacement (Efron 1979; seed {result.options.seed}).",
            _EFRON,
        )
    errors = "out-of-bag" if count > 1 else f"{INNER_FOLDS}-fold held-out"
    page.methods(
        f"Prediction intervals include residual error, and were calibrated on {errors} residuals.",
        *result.predictor.inner.learner.references,
    )


def _add_intervals(page: Page, result: BootstrapMap) -> None:
    validation, previews = result.map.validation, result.map.previews
    band = validation.member_scores.get(PERCENTILES) if validation else None
    shown = [previews[key] for key in ("ci_lower", "ci_upper") if key in previews]
    if not (band or shown):
        return
    page.heading("Prediction interval and confidence interval")
    page.paragraph(
        "The percentiles of the fits are a confidence interval: they say how well the model's mean "
        "is known. They leave out the error that remains around that mean, so they do not say "
        "what a new sample may hold. The prediction interval does."
    )
    if validation and band:
        kinds = {"Prediction interval": validation.scores, "Percentiles of the fits": band}
        page.table(
            [f"At {validation.confidence:g}%", "Validation samples inside", "Mean width"],
            [
                [kind, f"{scores.coverage:.0%}", number(scores.interval_width)]
                for kind, scores in kinds.items()
            ],
        )
    if shown:
        figure, axes = figures.map_panels(shown[0].grid, len(shown))
        limits = stretch(*(preview.picture[0] for preview in shown))
        for one, preview in zip(axes, shown):
            figures.draw_preview(one, preview, figures.PREDICTION, limits)
        page.figure(figure, "The confidence interval of the mean.")
