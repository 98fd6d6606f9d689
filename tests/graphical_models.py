"""A graphical model to repeat, and what it might leave behind."""

import tempfile
from pathlib import Path

from qgis import core as qgis

SOURCE = qgis.QgsProcessingModelChildParameterSource


def slope_model(path):
    """A first step that leaves an intermediate file, and then the slope."""
    model = qgis.QgsProcessingModelAlgorithm("slope", "tests")
    for definition in (
        qgis.QgsProcessingParameterRasterLayer("dem", "Heights"),
        qgis.QgsProcessingParameterNumber("filler", "Filler", defaultValue=0),
    ):
        model.addModelParameter(definition, qgis.QgsProcessingModelParameter(definition.name()))
    fill = qgis.QgsProcessingModelChildAlgorithm("native:fillnodata")
    fill.setChildId("fill")
    fill.addParameterSources("INPUT", [SOURCE.fromModelParameter("dem")])
    fill.addParameterSources("FILL_VALUE", [SOURCE.fromModelParameter("filler")])
    slope = qgis.QgsProcessingModelChildAlgorithm("scorpan:terrainpyramid")
    slope.setChildId("terrain")
    slope.addParameterSources("DEM", [SOURCE.fromChildOutput("fill", "OUTPUT")])
    for key, value in (("ATTRIBUTES", "slope"), ("MAX_SCALE", 40)):
        slope.addParameterSources(key, [SOURCE.fromStaticValue(value)])
    output = qgis.QgsProcessingModelOutput("slope")
    output.setChildOutputName("OUTPUT")
    slope.setModelOutputs({"slope": output})
    for child in (fill, slope):
        model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    assert model.toFile(str(path))
    return path


def temporary_files():
    folders = Path(qgis.QgsProcessingUtils.tempFolder()), Path(tempfile.gettempdir())
    return {*folders[0].rglob("*"), *folders[1].iterdir()}
