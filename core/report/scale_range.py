"""The report on the relevant range of scales."""

from __future__ import annotations

from matplotlib.axes import Axes

from ..geostat.scale_range import ScaleFit
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.geostatistics.scale_range import ScaleRangeResult
from . import figures
from .figures import BLUE, GREEN, GREY, ORANGE
from .multiscale import BEHRENS
from .page import Page, number
from .variogram import draw_curve, draw_points, frame_points


def write_scale_range_report(result: ScaleRangeResult, path: PathLike, job: Job) -> None:
    fits = (result.fits.isotropic, *result.fits.directions)
    page = Page(f"Relevant scales for {result.label}", job)
    page.conclude(_conclusion(result))
    if any(fit.limits for fit in fits):
        page.heading("Scales")
        figure, (axes,) = figures.panels(height=3.2)
        _draw_limits(axes, result, fits)
        octaves = " The numbered lines are the DEM's octaves." if result.octave_scales else ""
        page.figure(figure, f"The limits of each fit that counts, and the range (shaded).{octaves}")
    page.heading("Variograms")
    figure, panels = figures.panels(len(fits), columns=3, height=2.4)
    for axes, fit in zip(panels, fits):
        draw_points(axes, fit.empirical, GREY if fit.failure else GREEN, 3.5)
        if fit.variogram is not None:
            draw_curve(axes, fit.variogram, fit.empirical, color=GREY if fit.failure else ORANGE)
        frame_points(axes, fit.empirical)
        title = _direction(fit) + (" (left out)" if fit.failure else "")
        figures.label(axes, title, "Distance (m)", "Semivariance")
    page.figure(figure, "Spherical fits. Directions are clockwise from north.")
    page.table(
        ["Direction", "Nugget", "Sill", "Range (m)", "Finest (m)", "Coarsest (m)", "Left out for"],
        map(_row, fits),
        "The finest scale is nugget / sill × range / 2, and the coarsest is range / 2.",
    )
    trend = "" if result.trend == "none" else f", less a {result.trend} trend,"
    page.methods(
        f"The relevant range of scales (Behrens et al. 2019) for {result.label}{trend} was read "
        f"from spherical variograms of {result.sample_count:,} samples in eight directions, with "
        f"15 lags up to {result.cutoff_fraction:.0%} of the diagonal, fitted by weighted least "
        "squares. Fits without a rise to a sill were left out.",
        BEHRENS,
    )
    page.save(path)


def _conclusion(result: ScaleRangeResult) -> str:
    low, high = map(number, result.limits)
    counted = sum(bool(fit.limits) for fit in result.fits.directions)
    source = f"from the {counted} of 8 directions whose variograms reach a sill"
    if not counted:
        is_isotropic = bool(result.fits.isotropic.limits)
        source = "from the isotropic variogram" if is_isotropic else "which is all of them"
    text = (
        f"The relevant scales for {result.label} are cell sizes from {low} m to {high} m, {source}."
    )
    if result.octaves:
        first, last = (f"{at} ({number(result.octave_scales[at])} m)" for at in result.octaves)
        text += f" The DEM's nearest octaves are {first} and {last}."
    return text


def _direction(fit: ScaleFit) -> str:
    return "All directions" if fit.empirical.azimuth is None else f"{fit.empirical.azimuth:g}°"


def _row(fit: ScaleFit) -> list[object]:
    model = fit.variogram
    numbers = (model.nugget, model.sill, model.range) if model and fit.limits else (None,) * 3
    return [_direction(fit), *numbers, *(fit.limits or (None, None)), fit.failure]


def _draw_limits(axes: Axes, result: ScaleRangeResult, fits: tuple[ScaleFit, ...]) -> None:
    counting = [(fit, fit.limits) for fit in fits if fit.limits]
    scales = [scale for _, limits in counting for scale in limits] + list(result.octave_scales)
    left = max(min(scale for scale in scales if scale > 0) / 1.6, max(scales) / 5000)
    axes.axvspan(max(result.limits[0], left), result.limits[1], color=GREEN, alpha=0.1, lw=0)
    for row, (fit, (low, high)) in enumerate(counting):
        colour = BLUE if fit.empirical.azimuth is None else GREEN
        axes.hlines(row, max(low, left), high, color=colour, linewidth=6)
    for octave, scale in enumerate(result.octave_scales):
        axes.axvline(scale, color=GREY, linewidth=0.7, linestyle=":", zorder=0)
        axes.annotate(
            str(octave),
            (scale, 1),
            xycoords=axes.get_xaxis_transform(),
            ha="center",
            va="bottom",
            size=8,
        )
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.set_xlim(left, 1.3 * max(scales))
    axes.set_ylim(len(counting) - 0.4, -0.6)
    axes.set_yticks(range(len(counting)), [_direction(fit) for fit, _ in counting])
    figures.label(axes, "", "Scale (cell size, m)")
