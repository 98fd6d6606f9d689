"""The report of a sweep of scales."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..learn.sweep import NEGLIGIBLE_LOSS
from ..workflows.learning.sweep import OUT_OF_BAG, Step, SweepResult
from . import figures
from .figures import BLUE, GREEN, GREY, ORANGE
from .multiscale import BEHRENS, describe_trees, metres
from .page import Page

_SERIES = {
    "additive": (GREEN, "Additive: the finest up to this scale"),
    "subtractive": (BLUE, "Subtractive: this scale up to the coarsest"),
}
_RANGES = {
    "finest": ("Finest", GREY),
    "all": ("All", BLUE),
    "variogram": ("Variogram", "#8c6d31"),
    "sweep": ("Sweep", ORANGE),
}
_WEAK = 0.05


def write_sweep_report(result: SweepResult, path: PathLike, job: Job | None = None) -> None:
    job = (job or Job()).status("Writing the report")
    name = result.transform.label(result.samples.name)
    page = Page(f"Relevant range of scales of {name}", job)
    page.conclude(*_conclusion(result))
    _add_curves(page, result)
    _add_steps(page, result)
    page.methods(
        f"The relevant range of scales of {name} ({len(result.samples):,} samples) was found from "
        "additive and subtractive series of forests on a Gaussian pyramid (Behrens et al. 2019), "
        f"scored by {_scheme(result)}. A step counted as being as good as the best of its series "
        "if its R² was lower by no more than two standard errors of the paired difference, or "
        f"{NEGLIGIBLE_LOSS:g}.",
        BEHRENS,
    )
    describe_trees(page, result.settings)
    page.save(path)


def _scheme(result: SweepResult) -> str:
    scheme, repeats = result.split.scheme, result.split.repeats
    if scheme in ("random", "spatial"):
        return f"{len(repeats)} × {repeats[0].max() + 1}-fold {scheme} cross-validation"
    names = {OUT_OF_BAG: "the out-of-bag samples", "loo": "leave-one-out cross-validation"}
    return names.get(scheme, "held-out samples")


def _span(result: SweepResult, first: int, last: int) -> str:
    ends = dict.fromkeys(metres(result.scales[octave]) for octave in (first, last))
    return f"{' to '.join(ends)} m"


def _conclusion(result: SweepResult) -> list[str]:
    first, last = result.limits
    octaves = f"octave {first}" if first == last else f"octaves {first} to {last}"
    additive = [step for step in result.steps if step.series == "additive"]
    said = [
        f"The relevant scales are {_span(result, first, last)} ({octaves}). Give them to the "
        "multiscale forest as MIN_SCALE and MAX_SCALE.",
        f"The finest octave alone reaches an R² of {additive[0].r2:.2f}, and all octaves "
        f"{additive[-1].r2:.2f}, scored by {_scheme(result)}.",
    ]
    if max(step.r2 for step in result.steps) < _WEAK:
        said[1] += " No range of scales explains much, so these limits mean little."
    if found := result.candidates.get("variogram"):
        said.append(
            f"The variogram points to {_span(result, found.first, found.last)}."
            if result.variogram and result.variogram.max_scale is not None
            else "The variogram has no sill, so it sets no limits."
        )
    return said


def _add_curves(page: Page, result: SweepResult) -> None:
    page.heading("Accuracy by scale")
    figure, (axes,) = figures.panels(height=4.4)
    _draw_series(axes, result, lambda step: step.r2)
    _draw_variogram(axes, result)
    figures.label(axes, "", "Cell size (m)", "R²")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncol=2, fontsize=8, frameon=False)
    page.figure(
        figure,
        "Filled points are as good as the best of their series. The variogram is that of the "
        "residuals from a linear trend, drawn at half its lag, with its highest point at the top.",
    )
    figure, panels = figures.panels(1 + bool(result.candidates))
    _draw_series(panels[0], result, lambda step: step.morans_i)
    panels[0].axhline(0, color=GREY, linewidth=0.6)
    panels[0].tick_params(axis="x", labelrotation=45)
    figures.label(panels[0], "Spatial pattern in the residuals", "Cell size (m)", "Moran's I")
    if result.candidates:
        _draw_candidates(panels[1], result)
    page.figure(
        figure,
        "Moran's I falls to about 0 when the scales have taken up the spatial pattern. The ranges "
        "were chosen and scored on the same samples, which flatters them a little: the multiscale "
        "forest's validation chooses them anew in each fold.",
    )


def _draw_series(axes: Axes, result: SweepResult, score: Callable[[Step], float]) -> None:
    """Against the octave, so that each doubling of the cell size is one step."""
    for series, (colour, name) in _SERIES.items():
        steps = [step for step in result.steps if step.series == series]
        octaves, scores = [step.octave for step in steps], [score(step) for step in steps]
        axes.plot(octaves, scores, color=colour, linewidth=1.6, label=name)
        fills = [colour if step.as_good_as_best else "white" for step in steps]
        axes.scatter(octaves, scores, 26, fills, edgecolors=colour, zorder=3)
    first, last = result.limits
    name = "Relevant range of the sweep"
    axes.axvspan(first - 0.12, last + 0.12, color=ORANGE, alpha=0.15, linewidth=0, label=name)
    axes.set_xticks(list(result.scales), [metres(scale) for scale in result.scales.values()])


def _draw_variogram(axes: Axes, result: SweepResult) -> None:
    if result.variogram is None:
        return
    finest, coarsest = min(result.scales), max(result.scales)

    def octave_of(scale: float) -> float:
        return finest + math.log2(max(scale, 1e-9) / result.scales[finest])

    empirical, colour = result.variogram.isotropic.empirical, _RANGES["variogram"][1]
    if empirical.semivariance.any():
        places = [octave_of(lag / 2) for lag in empirical.distance]
        heights = 0.97 * empirical.semivariance / empirical.semivariance.max()
        along = axes.get_xaxis_transform()
        axes.plot(places, heights, "+:", color=colour, label="Variogram", transform=along)
    limits = [result.variogram.min_scale, result.variogram.max_scale]
    for scale, name in zip(limits, ("Limits from the variogram", None)):
        if scale is not None:
            place = float(np.clip(octave_of(scale), finest - 0.45, coarsest + 0.45))
            axes.axvline(place, color=colour, linewidth=1, linestyle="--", label=name)
    axes.set_xlim(finest - 0.5, coarsest + 0.5)


def _draw_candidates(axes: Axes, result: SweepResult) -> None:
    names = [
        f"{_RANGES[mode][0]}\n{_span(result, one.first, one.last).replace(' to ', '–')}"
        for mode, one in result.candidates.items()
    ]
    colours = [_RANGES[mode][1] for mode in result.candidates]
    bars = axes.bar(names, [one.r2 for one in result.candidates.values()], color=colours)
    axes.bar_label(bars, fmt="%.2f", fontsize=9)
    axes.tick_params(axis="x", labelsize=7.5)
    axes.margins(y=0.1)
    figures.label(axes, "Ranges of scales compared", y="R²")


def _add_steps(page: Page, result: SweepResult) -> None:
    page.heading("Steps")
    rows = [
        [
            step.series.capitalize(),
            _span(result, step.first_octave, step.last_octave),
            step.r2,
            step.tolerance,
            "yes" if step.as_good_as_best else "",
            step.morans_i,
        ]
        for step in result.steps
    ]
    header = ["Series", "Scales", "R²", "Tolerance", "As good as the best", "Moran's I"]
    page.table(header, rows, "The tolerance is how far below the best an R² may lie by chance.")
