"""The reports' figure style, and maps as pictures. No pyplot: its state is not thread-safe."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..data.crs import spatial_reference
from ..data.grid import Grid
from ..data.palette import stretch
from ..data.samples import Samples
from ..data.writer import Preview

GREEN, ORANGE, BLUE, RED, GREY = "#2a7f62", "#d9822b", "#33679b", "#b23a48", "#7d8a86"
SERIES = (GREEN, ORANGE, BLUE, RED, "#7b5aa6", "#8c6d31", "#d36fa8", GREY)
# The same ramps as the layers get in QGIS.
PREDICTION, UNCERTAINTY, DIVERGING, PROBABILITY = "viridis", "magma", "RdBu_r", "YlOrRd"

WIDTH_INCHES = 9.0
_MOST_POINTS = 3000


def plain(text: str) -> str:
    """Users' text for a figure, where dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


def panels(count: int = 1, columns: int = 2, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width, with `count` axes in rows that are `height` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    width = WIDTH_INCHES if count > 1 else 0.75 * WIDTH_INCHES
    figure = Figure(figsize=(width, rows * height), constrained_layout={"h_pad": 0.1})
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for one in axes:
        one.spines["top"].set_visible(False)
        one.spines["right"].set_visible(False)
        one.tick_params(labelsize=8.5)
    return figure, axes


def label(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Name a panel and its axes. Give the units in brackets."""
    axes.set_title(plain(title), fontsize=10.5, loc="left")
    axes.set_xlabel(plain(x), fontsize=9.5)
    axes.set_ylabel(plain(y), fontsize=9.5)


def thinned(count: int) -> slice:
    """Few enough of a large sample's points to draw."""
    return slice(None, None, -(-count // _MOST_POINTS) or 1)


def map_panels(grid: Grid, count: int, columns: int = 2) -> tuple[Figure, list[Axes]]:
    """Panels whose height suits the shape of a map."""
    box = grid.bounds
    shape = (box.north - box.south) / (box.east - box.west)
    width = WIDTH_INCHES / max(min(columns, count), 2) - 1.4
    return panels(count, columns, float(np.clip(width * shape + 0.9, 2.2, 4.8)))


def extent(grid: Grid) -> tuple[float, float, float, float]:
    """A grid's bounds, in the order that `imshow` takes them."""
    west, south, east, north = grid.bounds
    return west, east, south, north


def draw_map(
    axes: Axes,
    picture: np.ndarray,
    grid: Grid,
    title: str,
    ramp: str = PREDICTION,
    limits: Sequence[float] | None = None,
) -> None:
    """A picture that covers `grid`, with its colour bar."""
    low, high = limits or stretch(picture)
    image = axes.imshow(
        picture,
        ramp,
        extent=extent(grid),
        vmin=low,
        vmax=high,
        interpolation="nearest",
    )
    colour_bar(axes, image)
    map_axes(axes, grid.crs, title)


def draw_preview(
    axes: Axes, preview: Preview, ramp: str, limits: Sequence[float] | None = None
) -> None:
    draw_map(axes, preview.picture[0], preview.grid, preview.band_names[0], ramp, limits)


def draw_samples(axes: Axes, samples: Samples, crs: str) -> None:
    """Dots on a map that is drawn already."""
    x, y = samples.located_in(crs)[thinned(len(samples))].T
    size = 7 if len(x) < 400 else 2
    axes.autoscale(False)
    axes.scatter(x, y, s=size, color="white", edgecolors="black", linewidths=size / 20)


def colour_bar(axes: Axes, colours: object) -> None:
    bar = axes.figure.colorbar(colours, ax=axes, shrink=0.85, aspect=25)  # type: ignore[arg-type]
    bar.ax.tick_params(labelsize=8.5)


def map_axes(axes: Axes, crs: str, title: str) -> None:
    """Label the axes of a map in its CRS's units, and keep it true to shape."""
    reference = spatial_reference(crs) if crs else None
    if reference is not None and reference.IsGeographic():
        label(axes, title, "Longitude (°)", "Latitude (°)")
        axes.set_aspect(1 / max(np.cos(np.radians(np.mean(axes.get_ylim()))), 0.1))
    else:
        unit = "map units" if reference is None else reference.GetLinearUnitsName()
        unit = "m" if unit.lower() in ("metre", "meter") else unit
        label(axes, title, f"Easting ({unit})", f"Northing ({unit})")
        axes.set_aspect("equal")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.tick_params(labelsize=7.5)
