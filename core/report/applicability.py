"""The applicability part of a report: where not to trust the map."""

from __future__ import annotations

import math

from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from ..data.samples import Samples
from ..workflows.applicability import ApplicabilitySurvey
from . import figures
from .page import Page, number

_MEYER = (
    "Meyer, H. and Pebesma, E. (2021). Predicting into unknown space? Estimating the area of "
    "applicability of spatial prediction models. Methods in Ecology and Evolution 12, 1620–1633."
)
_COLOURS = {"Outside": figures.ORANGE, "Inside": "#bfdccf"}


def applicability_verdict(survey: ApplicabilitySurvey) -> str:
    share = survey.share_outside
    if math.isnan(share):
        return ""
    if share < 0.005:
        return (
            "Almost all of the map is inside the area of applicability: it resembles the samples."
        )
    return (
        f"{share:.0%} of the map is outside the area of applicability: its covariates are unlike "
        "those of any sample. Do not rely on the predictions or the intervals there."
    )


def add_applicability(page: Page, survey: ApplicabilitySurvey, samples: Samples) -> None:
    """Adds its sentence to the conclusion too."""
    page.conclude(applicability_verdict(survey))
    page.heading("Area of applicability")
    grid, threshold = survey.grid, survey.threshold
    figure, (zones, index) = figures.map_panels(grid, 2)
    west, south, east, north = grid.bounds
    colours, extent = ListedColormap(list(_COLOURS.values())), (west, east, south, north)
    zones.imshow(survey.inside, colours, extent=extent, vmin=0, vmax=1, interpolation="nearest")
    figures.map_axes(zones, grid.crs, "Applicability")
    x, y = samples.located_in(grid.crs)[figures.thinned(len(samples))].T
    zones.autoscale(False)
    zones.scatter(x, y, s=4 if len(x) < 400 else 1, color="#222b2e", linewidths=0)
    keys = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
    zones.legend(handles=keys, fontsize=8.5, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    limits = (0, max(figures.stretch(survey.dissimilarity)[1], threshold))
    title = "Dissimilarity index"
    figures.draw_map(index, survey.dissimilarity, grid, title, figures.UNCERTAINTY, limits)
    page.figure(
        figure,
        "The index is the distance from a cell's covariates to the most similar sample's, over the "
        f"mean distance between samples. Above {number(threshold, 2)}, or in a class that no "
        "sample has, a cell is outside. Inside, expect the accuracy that is found close to the "
        "samples (the dots).",
    )
    page.methods(
        "The area of applicability (Meyer and Pebesma 2021) was found from covariates weighted by "
        "their importance, with its threshold from ten random folds.",
        _MEYER,
    )
