"""The report of a terrain pyramid: every band as a small picture."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from ..data.palette import stretch
from ..errors import counted
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.preparation.pyramid import TerrainStack
from . import figures
from .multiscale import BEHRENS, metres
from .page import Page

_ZEVENBERGEN = (
    "Zevenbergen, L. W. and Thorne, C. R. (1987). Quantitative analysis of land surface "
    "topography. Earth Surface Processes and Landforms 12, 47–56."
)
_UNSIGNED = {"elevation": "gist_earth", "slope": "magma_r"}


def write_pyramid_report(stack: TerrainStack, path: PathLike, job: Job | None = None) -> None:
    page = Page(f"Terrain pyramid of {stack.dem_name}", (job or Job()).status("Writing the report"))
    sizes, preview = [metres(scale) for scale in stack.scales.values()], stack.preview
    span = " to ".join(dict.fromkeys([sizes[0], sizes[-1]]))
    page.conclude(
        f"The raster has {counted(len(preview.band_names), 'band')}: "
        f"{counted(len(stack.attributes), 'attribute')} at {counted(len(sizes), 'octave')}, with "
        f"cell sizes of {span} m. All are on the grid of {stack.dem_name}, in the "
        f"{preview.cells:,} cells where it has a height.",
        "Fine octaves show local relief and the DEM's noise. Coarse ones show the whole landscape, "
        "and in a model they can act as mere coordinates.",
    )
    pictures = preview.picture.reshape(
        len(sizes), len(stack.attributes), *preview.picture.shape[1:]
    )
    page.heading("The bands")
    page.figure(
        _sheet(stack, pictures),
        "North is up, and each picture has its own stretch. Darker is steeper. Red is facing east "
        "(sine), facing north (cosine) or convex; blue is the opposite.",
    )
    names = iter(enumerate(preview.band_names, start=1))
    page.table(
        ["Band", "Name", "Low", "High"],
        [[*next(names), *stretch(picture)] for row in pictures for picture in row],
        "The range that holds 96% of the pictured cells. Elevation is in metres, slope in degrees "
        "and curvatures in 1/m.",
    )
    page.methods(
        "Terrain attributes were derived by Gaussian pyramid mixed scaling (Behrens et al. 2019). "
        "Each octave is the one below, blurred with the binomial filter 1 4 6 4 1, at every second "
        "row and column. Attributes were computed at each octave's own cell size (Zevenbergen and "
        "Thorne 1987) and brought back to the DEM's grid with a cubic B-spline.",
        BEHRENS,
        _ZEVENBERGEN,
    )
    page.save(path)


def _sheet(stack: TerrainStack, pictures: np.ndarray) -> Figure:
    """One row for each octave. All pictures share one axes, as dozens of axes are slow to draw."""
    grid, (rows, columns) = stack.preview.grid, pictures.shape[:2]
    width, height = np.linalg.norm(grid.steps, axis=0) * (grid.width, grid.height)
    shape = float(np.clip(height / width, 0.25, 3))
    inches = (figures.WIDTH_INCHES - 1) / max(columns, 4)
    size = (1 + inches * columns, 0.6 + inches * shape * rows)
    figure = Figure(figsize=size, constrained_layout=True)
    axes = figure.add_subplot(frame_on=False)
    for row, column in np.ndindex(rows, columns):
        name, picture = stack.attributes[column], pictures[row, column]
        low, high = stretch(picture)
        if name not in _UNSIGNED:
            high = 1.0 if name.startswith("aspect") else max(-low, high) or 1.0
            low = -high
        axes.imshow(
            picture,
            _UNSIGNED.get(name, figures.DIVERGING),
            vmin=low,
            vmax=high,
            extent=(column - 0.48, column + 0.48, row + 0.48, row - 0.48),
            interpolation="nearest",
        )
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect=shape)
    axes.set_xticks(range(columns), [name.replace("_", "\n") for name in stack.attributes])
    axes.set_yticks(range(rows), [f"{metres(size)} m\n({at})" for at, size in stack.scales.items()])
    axes.xaxis.tick_top()
    axes.tick_params(length=0, labelsize=9)
    return figure
