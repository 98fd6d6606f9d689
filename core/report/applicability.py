"""The applicability part of a report: where not to trust the map."""

from __future__ import annotations

import math
from dataclasses import dataclass

from matplotlib.colors import ListedColormap

from ..data.palette import stretch
from ..data.samples import Samples
from ..workflows.learning.applicability import ApplicabilitySurvey
from . import figures
from .page import Page, number

_MEYER = (
    "Meyer, H. and Pebesma, E. (2021). Predicting into unknown space? Estimating the area of "
    "applicability of spatial prediction models. Methods in Ecology and Evolution 12, 1620–1633."
)
_COLOURS = {"Outside": figures.ORANGE, "Inside": "#bfdccf"}


@dataclass(frozen=True)
class _Wording:
    outside: str
    index: str
    basis: str


_BY_COVARIATES = _Wording(
    "its covariates are unlike those of any sample",
    "a cell's covariates to the most similar sample's",
    "covariates weighted by their importance",
)
_BY_POSITION = _Wording(
    "it lies further from the samples than they do from each other",
    "a cell to the nearest sample",
    "the distances to the samples",
)


def _verdict(share: float, wording: _Wording) -> str:
    if math.isnan(share):
        return ""
    if share < 0.005:
        return "Almost all of the map is inside the area of applicability."
    return (
        f"{share:.0%} of the map is outside the area of applicability: {wording.outside}. Do not "
        "rely on the predictions or their uncertainty there."
    )


def add_applicability(page: Page, survey: ApplicabilitySurvey, samples: Samples) -> None:
    """Adds its sentence to the conclusion too."""
    wording = _BY_POSITION if survey.by_position else _BY_COVARIATES
    page.conclude(_verdict(survey.share_outside, wording))
    page.heading("Area of applicability")
    grid, threshold = survey.grid, survey.threshold
    figure, (zones, index) = figures.map_panels(grid, 2)
    colours, extent = ListedColormap(list(_COLOURS.values())), figures.extent(grid)
    zones.imshow(survey.inside, colours, extent=extent, vmin=0, vmax=1, interpolation="nearest")
    figures.map_axes(zones, grid.crs, "Applicability")
    figures.draw_samples(zones, samples, grid.crs)
    key = figure.colorbar(zones.images[0], ax=zones, shrink=0.15, aspect=3, ticks=[0.25, 0.75])
    key.ax.set_yticklabels(list(_COLOURS), fontsize=8.5)
    limits = (0, max(stretch(survey.dissimilarity)[1], threshold))
    title = "Dissimilarity index"
    figures.draw_map(index, survey.dissimilarity, grid, title, figures.UNCERTAINTY, limits)
    page.figure(
        figure,
        f"The index is the distance from {wording.index}, over the mean distance between samples. "
        f"Above {number(threshold, 2)} a cell is outside. Inside, expect the accuracy that is "
        "found close to the samples (the dots).",
    )
    page.methods(
        f"The area of applicability (Meyer and Pebesma 2021) was found from {wording.basis}, with "
        "its threshold from ten random folds.",
        _MEYER,
    )
