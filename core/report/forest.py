"""The report of a multiscale forest."""

from __future__ import annotations

from ..errors import counted
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..learn.importance import Importance
from ..learn.position import TerrainGain
from ..learn.residual_kriging import KrigedForest
from ..workflows.learning.forest import ForestMap
from .applicability import add_applicability
from .importance import add_effects, add_importance, title_of
from .maps import map_page
from .multiscale import covariate_layers, describe_scales, describe_trees
from .page import Page
from .validation import add_validation

_MEINSHAUSEN = (
    "Meinshausen, N. (2006). Quantile regression forests. Journal of Machine Learning Research 7, "
    "983–999."
)


def write_forest_report(result: ForestMap, path: PathLike, job: Job | None = None) -> None:
    """It shows what `result` holds, which is everything with `ForestExtras(explanation=True)`."""
    job = (job or Job()).status("Writing the report")
    model, predictor = result.map.model, result.predictor
    name, scales = model.samples.name, predictor.chosen.describe()
    response = model.predictor.transform.label(name)
    summary = (
        f"{name} was mapped from {len(model.samples):,} samples by a forest, with "
        f"{counted(len(predictor.chosen.columns), 'covariate')} from {covariate_layers(model)}."
    )
    summary += f" It uses {scales}." if scales else ""
    methods = "a quantile regression forest (Meinshausen 2006)."
    page = map_page(f"Multiscale forest map of {name}", summary, methods, result.map, job)
    _add_methods(page, result)
    if result.survey:
        add_applicability(page, result.survey, model.samples)
    add_validation(page, result.map.validation)
    if result.importance:
        beyond = _beyond_position(result.terrain, response)
        page.conclude(f"{_leaders(result.importance)} {beyond}".strip())
        add_importance(page, result.importance)
    add_effects(page, result.effects, response)
    page.save(path)


def _add_methods(page: Page, result: ForestMap) -> None:
    describe_trees(page, result.options.trees)
    chosen, inner = result.predictor.chosen, result.predictor.inner
    describe_scales(page, chosen)
    if chosen.reason in ("variogram", "sweep"):
        page.methods("The scales were chosen anew in every fold of the validation.")
    if isinstance(inner, KrigedForest):
        page.methods(f"The out-of-bag residuals were kriged with {inner.variogram.describe()}.")
    page.methods("Prediction intervals were calibrated on the out-of-bag samples.", _MEINSHAUSEN)


def _leaders(importance: Importance) -> str:
    ranked = zip(importance.covariates, importance.losses)
    leading = [title_of(one) for one, loss in ranked if loss > 0.005][:3]
    return f"The forest leans most on {', then '.join(leading)}." if leading else ""


def _beyond_position(gain: TerrainGain | None, response: str) -> str:
    if gain is None:
        return ""
    scores = (
        f"a forest of {response} that knows the coordinates has an out-of-bag R² of "
        f"{gain.without_terrain:.2f} without the DEM and {gain.with_terrain:.2f} with it"
    )
    if gain.is_real:
        return f"Terrain tells more than position does: {scores}."
    return (
        f"Terrain adds nothing beyond position that can be told from chance: {scores}. Coarse "
        "octaves can act as mere coordinates, so do not read their importance as a cause."
    )
