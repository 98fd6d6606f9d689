"""The variogram's figures and sentences, and the report of a fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from ..geostat.empirical import EmpiricalVariogram
from ..geostat.models import WITH_KAPPA, Variogram
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.variography import MOST_FOR_SCORES, FittedVariogram, VariogramStudy
from . import figures
from .figures import BLUE, GREEN, GREY, ORANGE, SERIES
from .page import Page, number

_PEBESMA = (
    "Pebesma, E. J. (2004). Multivariable geostatistics in S: the gstat package. Computers & "
    "Geosciences 30, 683–691."
)
_LARK = (
    "Lark, R. M., Cullis, B. R. and Welham, S. J. (2006). On spatial prediction of soil properties "
    "in the presence of a spatial trend: the empirical best linear unbiased predictor (E-BLUP) "
    "with REML. European Journal of Soil Science 57, 787–799."
)
_MOST_COUNTS = 25


def write_variogram_report(study: VariogramStudy, path: PathLike, job: Job) -> None:
    fitted = study.fitted
    page = Page(f"Variogram of {fitted.label}", job)
    page.conclude(
        f"{fitted.label} has {fitted.fit.variogram.describe()}, {fitted.fit.describe()}. "
        f"{meaning(fitted.fit.variogram)}"
    )
    add_variogram(page, fitted, study.empirical)
    _add_directions(page, study)
    _add_rivals(page, study)
    page.save(path)


def meaning(variogram: Variogram) -> str:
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


def add_variogram(page: Page, fitted: FittedVariogram, empirical: EmpiricalVariogram) -> None:
    """The figure, the numbers and the sentences of the methods paragraph."""
    variogram, is_reml = fitted.fit.variogram, fitted.fit.how in ("automatic", "reml")
    page.heading("Variogram")
    figure, (axes,) = figures.panels(height=4.0)
    _draw_fit(axes, variogram, empirical)
    has_drift = len(fitted.residuals.terms.kept) > 1
    subject = f"{fitted.label}, less its drift" if has_drift else fitted.label
    figures.label(axes, subject, "Distance (m)", "Semivariance (squared units)")
    by_likelihood = (
        " The likelihood is of the samples themselves and heeds the near pairs most, as kriging "
        "does, so the curve may stray from the far points."
    )
    page.figure(
        figure,
        "The points are the empirical variogram, with their numbers of pairs; the curve is the "
        f"model.{by_likelihood if is_reml else ''}",
    )
    rows = {
        "Model": variogram.model,
        "Nugget": variogram.nugget,
        "Partial sill": variogram.psill,
        "Total sill": variogram.sill if variogram.has_sill else None,
        "Range (m)": variogram.range,
        "Practical range (m)": variogram.practical_range,
    }
    rows |= {"Kappa": variogram.kappa} if variogram.model in WITH_KAPPA else {}
    rows |= (
        {"Azimuth (°)": variogram.azimuth, "Ratio": variogram.ratio} if variogram.ratio < 1 else {}
    )
    caption = (
        "The range is gstat's parameter. At the practical range the correlation is 5% or less."
    )
    page.table(list(rows), [list(rows.values())], caption)
    errors = (
        "" if fitted.residuals.training.error_variance is None else ", net of measurement error,"
    )
    page.methods(
        f"The {'residual' if has_drift else 'spatial'} variation of {fitted.label}{errors} was "
        "described by "
        f"{variogram.describe()}, {fitted.fit.describe()}"
        f"{' (Lark et al. 2006)' if is_reml else ''}, in the conventions of gstat "
        "(Pebesma 2004).",
        _PEBESMA,
        *([_LARK] if is_reml else []),
    )


def draw_points(axes: Axes, empirical: EmpiricalVariogram, colour: str, size: float = 4.5) -> None:
    axes.plot(empirical.distance, empirical.semivariance, "o", color=colour, markersize=size)


def draw_curve(
    axes: Axes, variogram: Variogram, empirical: EmpiricalVariogram, **style: object
) -> None:
    """Along the direction of `empirical`, or else along the long axis."""
    distances = np.linspace(1e-6, 1, 200) * empirical.edges[-1]
    angle = np.radians(variogram.azimuth if empirical.azimuth is None else empirical.azimuth)
    along = variogram.distance(distances * np.sin(angle), distances * np.cos(angle))
    axes.plot(distances, variogram.semivariance(along), **style)  # type: ignore[arg-type]


def frame(axes: Axes, *variograms: EmpiricalVariogram, least: float = 0.0) -> float:
    """Let the points set the limits, not a curve that shoots past them. Gives the top."""
    top = max(1.18 * max(one.semivariance.max(initial=0) for one in variograms), least) or 1.0
    axes.set_xlim(0, variograms[0].edges[-1])
    axes.set_ylim(0, top)
    return top


def _draw_fit(axes: Axes, variogram: Variogram, empirical: EmpiricalVariogram) -> None:
    is_turned = variogram.ratio < 1
    name = f"Long axis ({variogram.azimuth:.0f}°)" if is_turned else "Model"
    draw_curve(axes, variogram, empirical, color=ORANGE, label=name)
    if is_turned:
        across = replace(empirical, azimuth=variogram.azimuth + 90)
        draw_curve(axes, variogram, across, color=ORANGE, linestyle="--", label="Short axis")
    draw_points(axes, empirical, GREEN)
    if len(empirical.pairs) <= _MOST_COUNTS:
        for pairs, point in zip(empirical.pairs, zip(empirical.distance, empirical.semivariance)):
            text = f"{pairs:,}" if pairs < 1e4 else _rounded(pairs)
            axes.annotate(
                text, point, xytext=(0, 6), textcoords="offset points", ha="center", size=7
            )
    highest = empirical.semivariance.max(initial=0)
    is_near = variogram.has_sill and variogram.sill < 1.6 * highest
    frame(axes, empirical, least=1.1 * (variogram.sill if is_near else variogram.nugget))
    _mark_parameters(axes, variogram)
    axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _rounded(count: int) -> str:
    return f"{count / 1e3:.0f}k" if count < 1e6 else f"{count / 1e6:.1f}M"


def _mark_parameters(axes: Axes, variogram: Variogram) -> None:
    """As lines; the legend gives their values, also of those beyond the frame."""
    axes.axhline(
        variogram.nugget, color=GREY, lw=1, ls=":", label=f"Nugget {number(variogram.nugget)}"
    )
    if variogram.psill == 0 or not variogram.has_sill:
        return
    axes.axhline(
        variogram.sill, color=GREY, lw=1, ls="--", label=f"Total sill {number(variogram.sill)}"
    )
    side = 0.992 * axes.get_xlim()[1]
    label = f"Partial sill {number(variogram.psill)}"
    axes.plot(
        [side, side], [variogram.nugget, variogram.sill], color=GREY, lw=3, alpha=0.5, label=label
    )
    for name, distance, dashes in (
        ("Range", variogram.range, ":"),
        ("Practical range", variogram.practical_range, "--"),
    ):
        axes.axvline(distance, color=BLUE, lw=1, ls=dashes, label=f"{name} {number(distance)} m")


def _add_directions(page: Page, study: VariogramStudy) -> None:
    variogram = study.fitted.fit.variogram
    page.heading("Directions")
    figure, (axes, other) = figures.panels(2, height=3.8)
    for one, colour in zip(study.directions, SERIES):
        draw_points(axes, one, colour, 3.5)
        draw_curve(axes, variogram, one, color=colour if variogram.ratio < 1 else GREY, lw=1)
        axes.plot([], [], "o", color=colour, markersize=4, label=f"{one.azimuth:g}°")
    frame(axes, *study.directions)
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
    top = figures.stretch(surface)[1]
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
