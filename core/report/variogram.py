"""The variogram part of a report: its figure, numbers and sentences."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from ..geostat.empirical import EmpiricalVariogram
from ..geostat.models import WITH_KAPPA, Variogram
from ..workflows.geostatistics.variography import FittedVariogram
from . import figures
from .figures import BLUE, GREEN, GREY, ORANGE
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


def add_variogram(page: Page, fitted: FittedVariogram, empirical: EmpiricalVariogram) -> None:
    """The figure, the numbers and the sentences of the methods paragraph."""
    variogram, is_reml = fitted.fit.variogram, fitted.fit.how in ("automatic", "reml")
    page.heading("Variogram")
    figure, (axes,) = figures.panels(height=4.0)
    _draw_fit(axes, variogram, empirical)
    has_drift = not fitted.residuals.terms.is_constant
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


def frame_points(axes: Axes, *variograms: EmpiricalVariogram, least: float = 0.0) -> None:
    """Let the points set the limits, not a curve that shoots past them."""
    top = max(1.18 * max(one.semivariance.max(initial=0) for one in variograms), least) or 1.0
    axes.set_xlim(0, variograms[0].edges[-1])
    axes.set_ylim(0, top)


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
    frame_points(axes, empirical, least=1.1 * (variogram.sill if is_near else variogram.nugget))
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
