"""The Meuse example, copied out of the plugin and put into the project."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
)

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form, tr
from .shared.run import Run
from .shared.styles import Style, style_on_loading

_EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "meuse"
# From the bottom of the layer list to its top.
_LAYERS = {
    "FLOODING": ("ffreq.tif", "Flooding class"),
    "DISTANCE": ("dist.tif", "Distance to the river"),
    "DEM": ("dem.tif", "Elevation (DEM)"),
    "FIELDS": ("fields.gpkg", "Fields"),
    "SAMPLES": ("meuse.gpkg", "Meuse samples"),
}


class LoadExample(ScorpanAlgorithm):
    title = "Load example data"
    section = Group.START
    keywords = "example,demo,sample data,meuse,tutorial"

    def declare(self, form: Form) -> None:
        help_text = "Where to put a copy of the data. Files that are there already are kept."
        form.folder_output("OUTPUT", "Folder", help_text, optional=False)
        for name, (file, label) in _LAYERS.items():
            is_raster = file.endswith(".tif")
            kind = QgsProcessingOutputRasterLayer if is_raster else QgsProcessingOutputVectorLayer
            self.addOutput(kind(name, tr(label)))

    def execute(self, run: Run) -> dict[str, Any]:
        folder = Path(run.output("OUTPUT") or "")
        for file in _EXAMPLE.iterdir():
            if not (folder / file.name).exists():
                shutil.copyfile(file, run.job.stage(folder / file.name))
        paths = {name: str(folder / file) for name, (file, _) in _LAYERS.items()}
        if run.context.project() is not None:
            for position, (name, (_, label)) in enumerate(_LAYERS.items()):
                details = QgsProcessingContext.LayerDetails(tr(label), run.context.project(), name)
                details.forceName, details.layerSortKey = True, position
                if paths[name].endswith(".gpkg"):
                    style_on_loading(details, Style.OVERLAY)
                run.context.addLayerToLoadOnCompletion(paths[name], details)
        return paths
