"""The report of a fitted variogram, with its directions and its rival models."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from ..data.palette import stretch
from ..geostat.empirical import EmpiricalVariogram
from ..geostat.models import WITH_KAPPA, Variogram
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.geostatistics.variography import MOST_FOR_SCORES, VariogramStudy
from . import figures
from .figures import GREY, SERIES
from .page import Page, number
from .variogram import add_variogram, draw_curve, draw_points, frame_points


def write_variogram_report(study: VariogramStudy, path: PathLike, job: Job) -> None:
    fitted = study.fitted
    page = Page(f"Variogram of {fitted.label}", job)
    page.conclude(
        f"{fitted.label} has {fitted.fit.variogram.describe()}, {fitted.fit.describe()}. "
        f"{_meaning(fitted.fit.variogram)}"
    )
    add_variogram(page, fitted, study.empirical)
    _add_directions(page, study)
    _add_rivals(page, study)
    page.save(path)


def _meaning(variogram: Variogram) -> str:
    """What a variogram says, in plain words."""
    if variogram.psill == 0:
        return "There is no spatial structure: a sample says nothing about its surroundings."
    if not variogram.has_sill:
        return "Differences keep growing with distance."
    reach = f"{number(variogram.practical_range)} m"
    if variogram.ratio < 1:
        across = number(variogram.practical_range * variogram.ratio)
        reach += f" along the long axis and {across} m across it"
    return (
        f"Values are related over about {reach}, and {variogram.nugget / variogram.sill:.0%} of "
        "the sill is noise, or variation finer than the sampling."
    )


def _add_directions(page: Page, study: VariogramStudy) -> None:
    variogram = study.fitted.fit.variogram
    page.heading("Directions")
    figure, (axes, other) = figures.panels(2, height=3.8)
    for one, colour in zip(study.directions, SERIES):
        draw_points(axes, one, colour, 3.5)
        draw_curve(axes, variogram, one, color=colour if variogram.ratio < 1 else GREY, lw=1)
        axes.plot([], [], "o", color=colour, markersize=4, label=f"{one.azimuth:g}°")
    frame_points(axes, *study.directions)
    axes.legend(fontsize=8, frameon=False, loc="upper left")
    figures.label(axes, "Clockwise from north", "Distance (m)", "Semivariance (squared units)")
    _draw_map(other, study.sectors)
    page.figure(
        figure,
        "With anisotropy the points rise more slowly in one direction, and the dark middle of the "
        "map is an ellipse that points that way.",
    )


def _draw_map(axes: Axes, sectors: list[EmpiricalVariogram]) -> None:
    edges = sectors[0].edges
    surface = np.full((len(sectors), len(edges) - 1), np.nan)
    for row, sector in zip(surface, sectors):
        row[sector.lag] = sector.semivariance
    angles = (np.arange(2 * len(sectors) + 1) - 0.5) * np.pi / len(sectors)
    east, north = np.outer(np.sin(angles), edges), np.outer(np.cos(angles), edges)
    top = stretch(surface)[1]
    mesh = axes.pcolormesh(
        east, north, np.vstack([surface, surface]), cmap=figures.PREDICTION, vmin=0, vmax=top
    )
    figures.colour_bar(axes, mesh)
    axes.set_aspect("equal")
    figures.label(axes, "Variogram map", "Offset east (m)", "Offset north (m)")


def _add_rivals(page: Page, study: VariogramStudy) -> None:
    chosen, rows = study.fitted.fit.variogram, []
    for rival in study.rivals:
        one, loo, folds = rival.variogram, rival.leave_one_out, rival.ten_fold
        name = one.model + (f"\N{NO-BREAK SPACE}{one.kappa:g}" if one.model in WITH_KAPPA else "")
        numbers = (one.nugget, one.psill, one.range, loo.rmse, loo.r2, folds.rmse, folds.r2)
        rows.append([name + ("✓" if one == chosen else ""), *numbers, loo.mean_squared_zscore])
    is_part = len(study.fitted.residuals.training) > MOST_FOR_SCORES
    page.heading("Models compared")
    page.table(
        [
            "Model",
            "Nugget",
            "Partial sill",
            "Range (m)",
            "LOO RMSE",
            "LOO R²",
            "10-fold RMSE",
            "10-fold R²",
            "LOO mean z²",
        ],
        rows,
        f"Kriging of {study.fitted.label} with each model held fixed, by leave-one-out (LOO) and "
        f"10-fold cross-validation{f' on {MOST_FOR_SCORES:,} of the samples' if is_part else ''}. "
        "The mean squared z-score is 1 if the kriging variance is right. ✓ marks the result; "
        "differences of a per cent or two are chance.",
    )
