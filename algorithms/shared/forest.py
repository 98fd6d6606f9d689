"""The parameters that the tools with forests share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.learn.names import DEFAULT_TREES, TREE_KINDS
from .form import Form
from .inputs import Inputs
from .styles import Style

if TYPE_CHECKING:
    from ...core.learn.scales import ScaleChoice
    from ...core.learn.trees import TreeSettings
    from ...core.workflows.learning.applicability import ApplicabilitySurvey


def declare_trees(form: Form) -> None:
    help_text = "More trees give a steadier map and sharper intervals, and take longer."
    form.number(
        "TREES",
        "Trees",
        help_text,
        DEFAULT_TREES,
        minimum=5,
        maximum=10_000,
        whole=True,
        advanced=True,
    )
    form.choice(
        "TREE_KIND",
        "Kind of tree",
        "Extra trees cut at random points: they are quicker, smoother and mostly as accurate. "
        "Classic trees search for the best cut, as in R's randomForest.",
        TREE_KINDS,
        advanced=True,
    )


def declare_applicability(form: Form) -> None:
    form.raster_output(
        "APPLICABILITY",
        "Area of applicability",
        "1 where the covariates resemble those of the samples; 0 where they do not, and the map "
        "should not be relied on.",
        Style.APPLICABILITY,
    )
    form.raster_output(
        "DISSIMILARITY",
        "Dissimilarity index",
        "How unlike the most similar sample a cell is; 1 is the mean distance between samples.",
        Style.UNCERTAINTY,
        advanced=True,
    )
    form.number_result("SHARE_OUTSIDE", "Share of the map outside the area of applicability")


def applicability_results(survey: ApplicabilitySurvey | None) -> dict[str, float | None]:
    return {"SHARE_OUTSIDE": survey.share_outside if survey else None}


def read_trees(inputs: Inputs) -> TreeSettings:
    from ...core.learn.trees import TreeSettings

    return TreeSettings(inputs["TREES"], inputs["TREE_KIND"], inputs["SEED"])


def read_scales(inputs: Inputs) -> ScaleChoice:
    from ...core.learn.scales import SWEEP_TREES, ScaleChoice

    trees = min(inputs["TREES"], SWEEP_TREES)
    limits = inputs["MIN_SCALE"], inputs["MAX_SCALE"]
    return ScaleChoice(inputs["SCALES"], *limits, inputs["SEED"], trees)
