"""The words that the reports on forests, covariates and scales share."""

from __future__ import annotations

from ..errors import listing
from ..learn.scales import ChosenScales
from ..learn.trees import PARTS, TreeSettings
from ..workflows.mapping.model import Model
from .page import Page

BEHRENS = (
    "Behrens, T., Viscarra Rossel, R. A., Kerry, R., MacMillan, R., Schmidt, K., Lee, J., "
    "Scholten, T. and Zhu, A.-X. (2019). The relevant range of scales for multi-scale contextual "
    "spatial modelling. Scientific Reports 9, 14800."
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


def metres(scale: float | None) -> str:
    """An octave's cell size, without the unit."""
    return f"{float(f'{scale or 0:.4g}'):,.10g}"


def covariate_layers(model: Model) -> str:
    """The names of the layers that a model's covariates come from, or "" without any."""
    return listing(dict.fromkeys(column.source for column in model.training.sites.columns))


def describe_trees(page: Page, settings: TreeSettings) -> None:
    """Add the sentence on the trees to a page's methods."""
    kind, reference = _TREES[settings.kind]
    page.methods(
        f"Each forest had {settings.count:,} {kind}, each grown on {1 - 1 / PARTS:.0%} of the "
        f"locations, with {settings.share:.0%} of the covariates tried at a split and nodes of "
        f"{settings.largest_leaf} samples or fewer left whole (seed {settings.seed}).",
        reference,
    )


def describe_scales(page: Page, chosen: ChosenScales) -> None:
    """Add the sentence on the pyramid to a page's methods, if the model uses one."""
    if chosen.scales:
        page.methods(
            "Multiscale covariates came from a Gaussian pyramid with mixed scaling (Behrens et al. "
            f"2019), at {chosen.describe()}.",
            BEHRENS,
        )
