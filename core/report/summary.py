"""The part of a report that every Monte Carlo job shares: maps, totals and convergence."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from ..data.palette import stretch
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..uncertainty.statistics import Series, ratio
from ..workflows.montecarlo.summary import thinned
from ..workflows.montecarlo.summary_request import Summary
from ..workflows.montecarlo.zone_totals import ZoneStatistics
from . import figures
from .page import Page, number

SAWICKA = (
    "Sawicka, K., Heuvelink, G. B. M. and Walvoort, D. J. J. (2018). Spatial uncertainty "
    "propagation analysis with the spup R package. The R Journal 10(2), 180–199."
)
_MCKAY = (
    "McKay, M. D., Beckman, R. J. and Conover, W. J. (1979). A comparison of three methods for "
    "selecting values of input variables in the analysis of output from a computer code. "
    "Technometrics 21, 239–245."
)
_UNITS = {"square_metre": "m²", "hectare": "ha", "square_kilometre": "km²", "cell": "cells"}
_CELLS_FOR_A_MEDIAN = 1_000_000
_MOST_ROWS = 30


def write_summary_report(name: str, summary: Summary, path: PathLike, job: Job) -> None:
    page = Page(f"Summary of the runs in {name}", job)
    page.methods(f"The {summary.design.runs:,} bands of {name} were taken as independent runs.")
    add_summary(page, summary)
    page.save(path)


def add_sampling(page: Page, summary: Summary) -> None:
    design = summary.design
    cited = " (McKay et al. 1979)" if design.sampling != "random" else ""
    page.methods(
        f"Uncertainty was propagated by the Monte Carlo method (Sawicka et al. 2018), with "
        f"{design.runs:,} runs, {design.describe()}{cited} and the seed {design.seed}.",
        SAWICKA,
        *[_MCKAY] * bool(cited),
    )


def add_summary(page: Page, summary: Summary) -> None:
    """The conclusion, and a section for each kind of result."""
    series = summary.overall
    shown = int(np.argmax(np.nan_to_num(series.sd, nan=-1)))
    subject = _subject(summary, shown)
    page.conclude(_sentence(subject, series, shown, summary), _of_cells(summary))
    if summary.whole is not None:
        _add_maps(page, summary)
        _add_totals(page, summary.whole, summary)
    else:
        _add_results(page, summary, shown)
    if summary.zones is not None:
        _add_zones(page, summary.zones, summary)
    _add_convergence(page, summary, subject, shown)


def _subject(summary: Summary, shown: int) -> str:
    if summary.grid is not None:
        return "the average of the map"
    if len(summary.labels) > 1:
        return f"result {summary.labels[shown]}, the least certain of {len(summary.labels):,}"
    return "the result" if summary.labels[0] == "1" else f"the {summary.labels[0]}"


def _sentence(subject: str, series: Series, at: int, summary: Summary) -> str:
    mean, lower, upper = _apart(series.sd[at], series.mean[at], series.lower[at], series.upper[at])
    return (
        f"Over {summary.design.runs:,} runs, {subject}{',' * (',' in subject)} is {mean} with a "
        f"standard deviation of {number(series.sd[at])}. It lies between {lower} and {upper} "
        f"with a probability of {summary.request.confidence:g}%."
    )


def _apart(spread: float, *values: float) -> list[str]:
    """With enough digits to show a difference of `spread`."""
    with np.errstate(all="ignore"):
        extra = np.nan_to_num(np.log10(np.abs(values).max() / np.float64(spread)), posinf=1)
    return [number(value, int(np.clip(extra + 2.5, 3, 9))) for value in values]


def _of_cells(summary: Summary) -> str:
    if summary.grid is None:
        return ""
    maps, threshold = summary.maps, summary.request.threshold
    text = f"A typical cell has a standard deviation of {number(_median(maps['sd']))}"
    if np.nanmin(maps["mean"]) >= 0 and np.isfinite(relative := _median(maps["relative_error"])):
        text += f", or {number(100 * relative, 2)}% of its mean"
    if threshold is None:
        return text + "."
    chance = maps["exceedance"][~np.isnan(maps["exceedance"])]
    above, below = np.mean(chance >= 0.9), np.mean(chance <= 0.1)
    if not (above or below):
        return (
            f"{text}. Whether the threshold of {threshold:g} is exceeded is uncertain everywhere: "
            "the probability lies between 10 and 90%."
        )
    return (
        f"{text}. The threshold of {threshold:g} is very likely exceeded (90% or more) on "
        f"{_part(above)} of the map, and very likely not on {_part(below)} of it."
    )


def _part(share: float) -> str:
    return f"{number(100 * share, 2 if share < 0.99 else 4)}%" if share else "none"


def _median(values: np.ndarray) -> float:
    values = values[~np.isnan(values)]
    return (
        float(np.median(values[:: 1 + len(values) // _CELLS_FOR_A_MEDIAN]))
        if len(values)
        else np.nan
    )


def _add_maps(page: Page, summary: Summary) -> None:
    grid, maps = summary.grid, summary.maps
    if grid is None:
        return
    shown = [
        ("mean", "Mean", figures.PREDICTION),
        ("sd", "Standard deviation", figures.UNCERTAINTY),
    ]
    if "exceedance" in maps:
        title = f"Probability of more than {summary.request.threshold:g}"
        shown += [("relative_error", "Relative error (sd / mean)", figures.UNCERTAINTY)]
        shown += [("exceedance", title, figures.PROBABILITY)]
    if summary.incomplete_cells:
        shown += [("missing", "Runs without a value", figures.PROBABILITY)]
    figure, axes = figures.map_panels(grid, len(shown))
    for one, (key, title, ramp) in zip(axes, shown):
        picture = np.where(np.isnan(thinned(maps["mean"])), np.nan, thinned(maps[key]))
        limits = {"exceedance": (0, 1), "missing": (0, summary.design.runs)}.get(key)
        figures.draw_map(one, picture, grid, title, ramp, limits)
    page.heading("Maps")
    page.figure(figure, "Each cell over all runs, in the units of the result.")
    figure, axes = figures.map_panels(grid, len(summary.realisations), columns=3)
    shared = stretch(*summary.realisations)
    for run, (one, picture) in enumerate(zip(axes, summary.realisations), start=1):
        figures.draw_map(one, picture, grid, f"Run {run}", limits=shared)
        one.set_axis_off()
    page.figure(figure, "The first runs. Each is as plausible as any other.")


def _add_totals(page: Page, whole: ZoneStatistics, summary: Summary) -> None:
    unit = _UNITS[summary.request.area_unit]
    figure, (average, total) = figures.panels(2, height=2.8)
    _draw_runs(average, whole.averages, 0, "Average of the map", "Units of the result")
    _draw_runs(total, whole.totals, 0, "Total of the map", f"Units of the result × {unit}")
    page.heading("The whole map")
    page.figure(
        figure,
        f"Taken in each run over {number(whole.area[0])} {unit}. The lines are the mean and the "
        f"{summary.request.confidence:g}% interval.",
    )
    rows = [["Average", *_row(whole.averages, 0)], ["Total", *_row(whole.totals, 0)]]
    page.table(["", *_header(summary)], rows)


def _add_results(page: Page, summary: Summary, shown: int) -> None:
    series, labels = summary.overall, summary.labels
    figure, axes = figures.panels(1 + (len(labels) > 1), height=3)
    title = f"Result {labels[shown]}" if len(labels) > 1 else "All runs"
    _draw_runs(axes[-1], series, shown, title, "Units of the result")
    if len(labels) > 1:
        _draw_intervals(axes[0], series, "Every result", "Result, in order")
    page.heading("Results")
    page.figure(figure, f"With the mean and the {summary.request.confidence:g}% interval.")
    rows = [[label, *_row(series, at)] for at, label in enumerate(labels[:_MOST_ROWS])]
    page.table(["Result", *_header(summary)], rows, _cut(len(labels)))


def _add_zones(page: Page, zones: ZoneStatistics, summary: Summary) -> None:
    unit, count = _UNITS[summary.request.area_unit], len(zones.area)
    figure, (averages, totals) = figures.panels(2, height=3)
    _draw_intervals(averages, zones.averages, "Averages", "Zone, in the layer's order")
    _draw_intervals(totals, zones.totals, f"Totals (× {unit})", "Zone, in the layer's order")
    page.heading("Zones")
    page.figure(figure, f"Taken in each run, with their {summary.request.confidence:g}% intervals.")
    rows = [
        [at + 1, zones.area[at], *_row(zones.averages, at)[:4], *_row(zones.totals, at)[:2]]
        for at in range(min(count, _MOST_ROWS))
    ]
    header = ["Zone", f"Area ({unit})", "Average", "Sd", "Lower", "Upper", "Total", "Sd of total"]
    page.table(header, rows, _cut(count))


def _add_convergence(page: Page, summary: Summary, subject: str, shown: int) -> None:
    series, runs = summary.overall, summary.design.runs
    count, mean, sd = series.convergence(shown)
    centre, error = series.mean[shown], series.error[shown]
    low, high = _apart(error, centre - 1.96 * error, centre + 1.96 * error)
    page.heading("Are there enough runs?")
    page.paragraph(
        f"For {subject}, the Monte Carlo error of the mean is {number(error, 2)}, so with endless "
        f"runs the mean would lie between {low} and {high} (95% confidence). This interval is "
        "about the simulation, and is not the uncertainty of the result. Four times the runs "
        "halve it."
    )
    if summary.grid is not None:
        share = _median(ratio(summary.maps["mc_error"], summary.maps["sd"]))
        if np.isfinite(share):
            page.paragraph(f"In a typical cell the Monte Carlo error is {share:.1%} of the sd.")
    figure, (means, spreads) = figures.panels(2, height=2.8)
    settled = slice(runs // 40, None)
    means.axhspan(centre - 1.96 * error, centre + 1.96 * error, color=figures.GREY, alpha=0.2, lw=0)
    means.plot(count[settled], mean[settled], color=figures.GREEN)
    spreads.plot(count[settled], sd[settled], color=figures.ORANGE)
    spreads.set_ylim(0, 1.1 * spreads.get_ylim()[1])
    means.ticklabel_format(axis="y", useOffset=False, scilimits=(-5, 10))
    figures.label(means, "Mean so far", "Runs", "Units of the result")
    figures.label(spreads, "Standard deviation so far", "Runs", "Units of the result")
    page.figure(figure, "Both lines level off when there are enough runs.")


def _draw_runs(axes: Axes, series: Series, at: int, title: str, unit: str) -> None:
    values = series.values[:, at]
    values = values[~np.isnan(values)]
    draw_histogram(axes, values)
    for value, style in ((series.mean, "-"), (series.lower, "--"), (series.upper, "--")):
        axes.axvline(value[at], color="black", linestyle=style, linewidth=1)
    figures.label(axes, title, unit, "Runs")


def draw_histogram(axes: Axes, values: np.ndarray) -> None:
    size = np.abs(values).max(initial=0) or 1.0
    span = (values.min(initial=size), values.max(initial=-size))
    if not span[1] - span[0] > 1e-9 * size:
        span = (span[0] - 0.01 * size, span[0] + 0.01 * size)
    bins = int(np.clip(len(values) ** 0.5 * 1.3, 5, 40))
    axes.hist(values, bins, range=span, color=figures.GREEN, alpha=0.75)
    axes.locator_params(axis="x", nbins=4)
    axes.ticklabel_format(axis="x", useOffset=False, scilimits=(-5, 10))


def _draw_intervals(axes: Axes, series: Series, title: str, name: str) -> None:
    some = figures.thinned(len(series.mean))
    places = np.arange(1, len(series.mean) + 1)[some]
    axes.vlines(places, series.lower[some], series.upper[some], color=figures.GREEN, alpha=0.7)
    axes.plot(places, series.mean[some], "o", color="black", markersize=3)
    axes.locator_params(axis="x", integer=True)
    figures.label(axes, title, name, "Units of the result")


def _header(summary: Summary) -> list[str]:
    level = f"{summary.request.confidence:g}%"
    return ["Mean", "Sd", f"Lower {level} bound", f"Upper {level} bound", "Monte Carlo error"]


def _row(series: Series, at: int) -> list[object]:
    mean, lower, upper = _apart(series.sd[at], series.mean[at], series.lower[at], series.upper[at])
    return [mean, series.sd[at], lower, upper, series.error[at]]


def _cut(count: int) -> str:
    return f"The first {_MOST_ROWS} of {count:,}." if count > _MOST_ROWS else ""
