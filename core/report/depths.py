"""The report of the depth spline."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.preparation.depths import DepthResult, Profile
from . import figures
from .page import Page

_BISHOP = (
    "Bishop, T. F. A., McBratney, A. B. and Laslett, G. M. (1999). Modelling soil attribute depth "
    "functions with equal-area quadratic smoothing splines. Geoderma 91, 27–45."
)
_SHOWN_PROFILES = 8


def write_depth_report(result: DepthResult, path: PathLike, job: Job) -> None:
    name, depths = result.horizons.name, result.depths
    intervals = [f"{top:g}–{bottom:g}" for top, bottom in zip(depths, depths[1:])]
    counts = np.sum(~np.isnan(result.values), axis=0)
    page = Page(f"{name} at fixed depths", job)
    page.conclude(
        f"{sum(len(one.values) for one in result.profiles):,} horizons of {len(result.profiles):,} "
        f"profiles were brought to {len(intervals)} depth intervals. {counts[0]:,} profiles have "
        f"a value for {intervals[0]} cm, and {counts[-1]:,} for {intervals[-1]} cm. A profile has "
        "none for an interval of which it reaches less than half."
    )
    page.heading("Depth intervals")
    page.table(
        ["Depth (cm)", "Profiles", "Lowest", "Median", "Highest"],
        [
            [interval, count, *(np.nanquantile(values, [0, 0.5, 1]) if count else [None] * 3)]
            for interval, count, values in zip(intervals, counts, result.values.T)
        ],
        f"Interval means, in the units of {name}.",
    )
    page.heading("Some profiles")
    shown = np.unique(np.linspace(0, len(result.profiles) - 1, _SHOWN_PROFILES).astype(int))
    figure, axes = figures.panels(len(shown), columns=4, height=3.0)
    for one, index in zip(axes, shown):
        _draw_profile(one, result.profiles[index], result.values[index], depths)
        figures.label(one, f"Profile {result.profiles[index].name[:16]}", name, "Depth (cm)")
    page.figure(figure, "Horizons (grey), the spline (green) and the interval means (orange).")
    page.methods(
        f"Horizon values of {name} were harmonised to the depth intervals {', '.join(intervals)} "
        "cm with the equal-area quadratic smoothing spline (Bishop et al. 1999; smoothing "
        f"parameter {result.smoothing:g}), without extrapolating beyond a profile.",
        _BISHOP,
    )
    page.save(path)


def _draw_profile(axes: Axes, profile: Profile, means: np.ndarray, depths: np.ndarray) -> None:
    thickness = profile.bottoms - profile.tops
    axes.barh(profile.tops, profile.values, thickness, align="edge", color="#dfe4e2", ec="white")
    down = np.linspace(profile.spline.edges[0], profile.spline.edges[-1], 200)
    axes.plot(profile.spline.at(down), down, color=figures.GREEN)
    axes.vlines(means, depths[:-1], depths[1:], color=figures.ORANGE, linewidth=2, zorder=3)
    axes.invert_yaxis()
