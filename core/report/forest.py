"""The report of a multiscale forest."""

from __future__ import annotations

from ..errors import counted, listing
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..learn.importance import Importance
from ..learn.position import TerrainGain
from ..learn.residual_kriging import KrigedForest
from ..learn.trees import PARTS, TreeSettings
from ..workflows.forest import ForestMap
from .applicability import add_applicability
from .importance import add_effects, add_importance, title_of
from .maps import map_page
from .page import Page
from .validation import add_validation

BEHRENS = (
    "Behrens, T., Viscarra Rossel, R. A., Kerry, R., MacMillan, R., Schmidt, K., Lee, J., "
    "Scholten, T. and Zhu, A.-X. (2019). The relevant range of scales for multi-scale contextual "
    "spatial modelling. Scientific Reports 9, 14800."
)
_MEINSHAUSEN = (
    "Meinshausen, N. (2006). Quantile regression forests. Journal of Machine Learning Research 7, "
    "983–999."
)
_TREES = {
    "extra": (
        "extremely randomised trees (Geurts et al. 2006)",
        "Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. Machine "
        "Learning 63, 3–42.",
    ),
    "classic": (
        "random-forest trees (Breiman 2001)",
        "Breiman, L. (2001). Random forests. Machine Learning 45, 5–32.",
    ),
}


def write_forest_report(result: ForestMap, path: PathLike, job: Job | None = None) -> None:
    """It shows what `result` holds, which is everything with `ForestExtras(explanation=True)`."""
    job = (job or Job()).status("Writing the report")
    model, predictor = result.map.model, result.predictor
    name, scales = model.samples.name, predictor.chosen.describe()
    response = model.predictor.transform.label(name)
    sources = dict.fromkeys(column.source for column in model.training.sites.columns)
    summary = (
        f"{name} was mapped from {len(model.samples):,} samples by a forest, with "
        f"{counted(len(predictor.chosen.columns), 'covariate')} from {listing(sources)}."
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


def describe_trees(page: Page, settings: TreeSettings) -> None:
    """Add the sentence on the trees to a page's methods."""
    kind, reference = _TREES[settings.kind]
    page.methods(
        f"Each forest had {settings.count:,} {kind}, each grown on {1 - 1 / PARTS:.0%} of the "
        f"locations, with {settings.share:.0%} of the covariates tried at a split and nodes of "
        f"{settings.largest_leaf} samples or fewer left whole (seed {settings.seed}).",
        reference,
    )


def _add_methods(page: Page, result: ForestMap) -> None:
    describe_trees(page, result.options.trees)
    chosen, inner = result.predictor.chosen, result.predictor.inner
    if chosen.scales:
        page.methods(
            "Multiscale covariates came from a Gaussian pyramid with mixed scaling (Behrens et al. "
            f"2019), at {chosen.describe()}.",
            BEHRENS,
        )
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
