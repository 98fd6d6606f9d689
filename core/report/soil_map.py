"""The report of a blended soil map."""

from __future__ import annotations

from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.learning.soil_map import SoilMap, describe_blend
from ..workflows.mapping.validation import Validation
from .applicability import add_applicability
from .importance import add_importance
from .maps import map_page
from .multiscale import covariate_layers, describe_scales, describe_trees
from .page import Page
from .validation import add_validation, scheme_name

_BREIMAN = "Breiman, L. (1996). Stacked regressions. Machine Learning 24, 49–64."


def write_soil_map_report(result: SoilMap, path: PathLike, job: Job | None = None) -> None:
    job = (job or Job()).status("Writing the report")
    model, blend = result.map.model, result.blend
    name, transform = model.samples.name, model.predictor.transform
    layers = covariate_layers(model)
    summary = f"{name} was mapped from {len(model.samples):,} samples by {describe_blend(blend)}"
    summary += f", with covariates from {layers}." if layers else "."
    if not transform.is_identity:
        summary += f" It was modelled with {transform.describe()}; the maps are in its own units."
    if blend.forest is None and not blend.kriging.variogram.psill:
        summary += " Near samples are no more alike than far ones, so the map is flat: the mean."
    page = map_page(f"Soil map of {name}", summary, f"{describe_blend(blend)}.", result.map, job)
    _add_methods(page, result)
    if result.survey:
        add_applicability(page, result.survey, model.samples)
    if result.map.validation and blend.forest:
        _add_comparison(page, result, result.map.validation)
    add_validation(page, result.map.validation)
    if result.importance:
        add_importance(page, result.importance)
    page.save(path)


def _add_comparison(page: Page, result: SoilMap, validation: Validation) -> None:
    page.heading("The methods compared")
    for one in filter(None, [validation, validation.near_samples]):
        weights = {**result.blend.weights, "the blend": 1.0}
        page.table(
            ["Method", "Weight (%)", "RMSE", "R²", "Concordance", "Coverage"],
            [
                [
                    name.capitalize(),
                    round(100 * weights[name]),
                    own.rmse,
                    own.r2,
                    own.concordance,
                    own.coverage,
                ]
                for name, own in {**one.member_scores, "the blend": one.scores}.items()
            ],
            f"In {scheme_name(one)}, all on the same folds.",
        )


def _add_methods(page: Page, result: SoilMap) -> None:
    blend = result.blend
    page.methods(
        f"Ordinary kriging used {blend.kriging.variogram.describe()}, chosen by restricted "
        "maximum likelihood."
    )
    if blend.forest:
        describe_trees(page, result.options.trees)
        describe_scales(page, blend.forest.chosen)
        page.methods(
            "Regression kriging had a ridge trend on the covariates, fitted by generalised least "
            "squares. The weights were non-negative, summed to one and were learned from "
            "leave-one-out and out-of-bag predictions (Breiman 1996).",
            _BREIMAN,
        )
    page.methods(
        "Prediction intervals were calibrated on held-out residuals. All that was learned from "
        "the values was learned anew in each fold of the validation."
    )
