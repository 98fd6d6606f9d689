"""The grid group of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsProcessingParameterCrs, QgsProcessingParameterExtent

from ...core.errors import ScorpanError
from .form import Form
from .inputs import Inputs, wkt_of
from .run import Run

if TYPE_CHECKING:
    from ...core.data.area import Area
    from ...core.data.raster import Raster
    from ...core.data.samples import Samples


def declare_grid(form: Form, *, advanced: bool = False) -> None:
    """`advanced` suits tools whose covariates already give a grid."""
    form.raster(
        "TEMPLATE",
        "Template raster",
        "The map takes this raster's grid and its nodata mask. Without one it takes the grid of "
        "the DEM or first covariate, or else one around the samples.",
        optional=True,
        advanced=advanced,
    )
    form.number(
        "CELL_SIZE",
        "Cell size (m)",
        "In metres on the ground, whatever the CRS. Not with a template.",
        minimum=0,
        advanced=advanced,
    )
    form.features(
        "MASK",
        "Mask polygons",
        "Only cells whose centres lie in these polygons are mapped.",
        "polygon",
        optional=True,
        advanced=advanced,
    )
    flags = {"optional": True, "advanced": True}
    form.add(
        QgsProcessingParameterExtent,
        "EXTENT",
        "Extent",
        "The area to map. Not with a template.",
        **flags,
    )
    form.add(
        QgsProcessingParameterCrs, "TARGET_CRS", "CRS of the map", "Not with a template.", **flags
    )
    form.checks.append(_check_grid)


def read_area(run: Run, samples: Samples, covariate: Raster | None = None) -> Area:
    """`covariate` is the DEM or the first covariate, whose grid is the default."""
    from ...core.data.area import choose_area
    from ...core.data.grid import Bounds
    from .features import read_polygons

    extent, extent_crs = None, ""
    if run.given("EXTENT"):
        arguments = (run.parameters, "EXTENT", run.context)
        box = run.algorithm.parameterAsExtent(*arguments)
        extent = Bounds(box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())
        extent_crs = wkt_of(run.algorithm.parameterAsExtentCrs(*arguments))
    return choose_area(
        samples,
        template=run["TEMPLATE"],
        extent=extent,
        extent_crs=extent_crs,
        cell_size=run["CELL_SIZE"],
        crs=run["TARGET_CRS"],
        mask=read_polygons(run, "MASK"),
        covariate=covariate,
    )


def _check_grid(inputs: Inputs) -> None:
    if inputs["CELL_SIZE"] == 0:
        raise ScorpanError("CELL_SIZE must be more than 0. Leave it empty to have one chosen.")
    for name in ("EXTENT", "CELL_SIZE", "TARGET_CRS"):
        if inputs.given("TEMPLATE") and inputs.given(name):
            raise ScorpanError(f"TEMPLATE already sets the grid. Leave it or {name} empty.")
