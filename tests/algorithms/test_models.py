"""The graphical models in examples/, and the demo."""

import subprocess

import numpy as np
import pytest
from command_line import results
from datasets import MEUSE, ROOT
from in_qgis import column, run
from qgis.core import QgsProcessingModelAlgorithm
from rasters import read_raster

EXAMPLES = ROOT / "examples"
SAMPLES = {"INPUT": MEUSE / "meuse.gpkg", "ZONES": MEUSE / "fields.gpkg"}


def run_model(name, outputs, **inputs):
    """Through qgis_process, with `outputs` as paths by their names in the model."""
    model = opened(name)
    temporary = {one.name(): "TEMPORARY_OUTPUT" for one in model.destinationParameterDefinitions()}
    results(EXAMPLES / f"{name}.model3", **inputs, **{**temporary, **outputs})


def opened(name):
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(EXAMPLES / f"{name}.model3"))
    return model


@pytest.mark.parametrize("name", [file.stem for file in sorted(EXAMPLES.glob("*.model3"))])
def test_a_model_is_valid_and_its_boxes_do_not_overlap(name):
    model = opened(name)
    assert model.validate() == (True, [])
    steps = list(model.childAlgorithms().values())
    boxes = [*steps, *model.parameterComponents().values()]
    boxes += [output for step in steps for output in step.modelOutputs().values()]
    places = np.array([(box.position().x(), box.position().y()) for box in boxes])
    overlaps = (np.abs(places[:, None] - places) < (200, 40)).all(axis=2)
    assert overlaps.sum() == len(boxes)


def test_the_demo(tmp_path):
    done = subprocess.run([ROOT / "scripts" / "demo", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert (done.stdout.count(".tif\n"), done.stdout.count(".html\n")) == (6, 4)
    assert "the scales that were given" in (tmp_path / "forest.html").read_text()
    forest, kriging, excess = (
        read_raster(tmp_path / f"{name}.tif") for name in ("forest", "kriging", "excess")
    )
    known = np.isfinite(forest)
    assert known.sum() == 3103
    assert np.corrcoef(forest[known], kriging[known])[0, 1] > 0.85
    # The mean excess is at least the excess of the mean, but for Monte Carlo error.
    assert np.mean(excess[known] > 0.9 * (forest[known] - 500)) > 0.99
    assert np.nanmax(excess[forest < 200]) < 50


def test_field_averages_are_those_of_the_map(tmp_path):
    outputs = {"kriging:averages": tmp_path / "a.gpkg", "kriging:map": tmp_path / "a.tif"}
    run_model("field_averages", outputs, **SAMPLES, FIELD="zinc", TRANSFORM="log")
    cells = {
        "INPUT_RASTER": tmp_path / "a.tif",
        "RASTER_BAND": 1,
        "COLUMN_PREFIX": "map_",
        "STATISTICS": [2],
    }
    fields = run("native:zonalstatisticsfb", INPUT=tmp_path / "a.gpkg", **cells, OUTPUT="memory:")[
        "OUTPUT"
    ]
    np.testing.assert_allclose(column(fields, "mean"), column(fields, "map_mean"), rtol=0.02)
    assert (column(fields, "lower") < column(fields, "mean")).all()
    assert (column(fields, "upper") > column(fields, "mean")).all()


def test_dem_error_steepens_the_flat_floodplain(tmp_path):
    means = []
    for error in (0.001, 1):
        settings = {"DEM": MEUSE / "dem.tif", "ERROR": error, "RANGE": 300, "THRESHOLD": 2}
        run_model("dem_error_to_slope", {"slope:mean": tmp_path / "a.tif"}, **settings)
        means.append(read_raster(tmp_path / "a.tif"))
    settings = {"ATTRIBUTES": ["slope"], "MAX_SCALE": 40, "OUTPUT": "TEMPORARY_OUTPUT"}
    exact = read_raster(run("terrainpyramid", DEM=MEUSE / "dem.tif", **settings)["OUTPUT"])
    np.testing.assert_allclose(means[0], exact, atol=0.005)
    assert np.nanmean(means[1]) > np.nanmean(exact) + 0.2


def test_carbon_stock_per_field(tmp_path):
    settings = {**SAMPLES, "FIELD": "om", "DENSITY": 1.3, "DENSITY_SD": 0.1}
    run_model("carbon_stock", {"stock:fields": tmp_path / "a.gpkg"}, **settings)
    kriged = run(
        "ordinarykriging", **SAMPLES, FIELD="om", TRANSFORM="sqrt", ZONE_STATISTICS="memory:"
    )
    om, om_sd = (column(kriged["ZONE_STATISTICS"], name) for name in ("mean", "sd"))
    # The product of two independent errors. 200 runs know a mean to 1% and an sd to 5%.
    sd = 0.58 * 30 * np.sqrt((om_sd * 1.3) ** 2 + (om * 0.1) ** 2 + (om_sd * 0.1) ** 2)
    np.testing.assert_allclose(column(tmp_path / "a.gpkg", "mean"), 0.58 * 30 * 1.3 * om, rtol=0.04)
    np.testing.assert_allclose(column(tmp_path / "a.gpkg", "sd"), sd, rtol=0.2)


def test_the_example_loads_and_keeps_the_users_edits(tmp_path):
    (tmp_path / "meuse.csv").write_text("edited")
    found = run("loadexample", OUTPUT=tmp_path)
    assert len(column(found["SAMPLES"], "zinc")) == 155
    assert np.isfinite(read_raster(found["DEM"])).sum() == 3103
    assert (tmp_path / "meuse.csv").read_text() == "edited"
