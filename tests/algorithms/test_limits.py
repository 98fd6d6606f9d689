"""Past a stated limit, a job is refused before it allocates: here, under a cap on memory."""

import re
import resource
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from datasets import MEUSE
from in_qgis import point_layer, refusal, run
from osgeo import gdal
from rasters import NORTH, WEST, values_at

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")

ZINC = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "zinc"}
TEMPORARY = "TEMPORARY_OUTPUT"


@pytest.fixture
def variable(tmp_path):
    """Making it also loads the libraries, before the cap."""
    run("rfmultiscale", **ZINC, DEM=MEUSE / "dem.tif", TREES=5, CV="none", OUTPUT=TEMPORARY)
    return run(
        "defineuncertainty",
        NAME="z",
        MEAN_VALUE=1,
        SD_VALUE=1,
        RANGE=99,
        OUTPUT=tmp_path / "z.json",
    )["OUTPUT"]


def allow(more_bytes):
    used = int(re.search(r"VmData:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (used + more_bytes, hard))


@pytest.fixture(autouse=True)
def memory_cap(variable):
    before = resource.getrlimit(resource.RLIMIT_DATA)
    allow(300_000_000)
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


def vast(folder, side):
    """The Meuse DEM as a virtual raster of any size."""
    path = str(folder / "vast.vrt")
    gdal.Translate(path, str(MEUSE / "dem.tif"), width=side, height=side).FlushCache()
    return path


@pytest.mark.parametrize("algorithm", ["terrainpyramid", "rfmultiscale", "soilmap"])
def test_too_many_cells(tmp_path, algorithm):
    message = refusal(algorithm, **ZINC, DEM=vast(tmp_path, 100_000), OUTPUT=TEMPORARY)
    assert "10,000,000,000 cells; the limit is 4,000,000,000" in message


def test_too_many_cells_to_simulate(tmp_path, variable):
    settings = {"EXPRESSION": "z", "TEMPLATE": vast(tmp_path, 10_000), "MEAN": TEMPORARY}
    assert "the limit is 40,000,000" in refusal("propagate", VARIABLES=[variable], **settings)


def test_more_output_than_the_disk_has_room_for(tmp_path, variable):
    side = 6000
    runs = shutil.disk_usage(tmp_path).free // (4 * side**2) + 10
    settings = {"TEMPLATE": vast(tmp_path, side), "RUNS": min(runs, 100_000), "OUTPUT": tmp_path}
    assert "MB free" in refusal("simulate", VARIABLES=[variable], **settings)


def test_too_many_runs_and_too_long_an_expression(variable):
    settings = {"VARIABLES": [variable], "MEAN": TEMPORARY}
    assert "at most 100,000" in refusal("propagate", **settings, EXPRESSION="z", RUNS=10**8)
    assert "the limit is 10,000" in refusal("propagate", **settings, EXPRESSION="z+" * 10**6 + "z")


def test_too_many_classes():
    xy = np.random.default_rng(0).uniform(0, 1000, (300, 2)) + np.array([WEST, NORTH])
    settings = {"INPUT": point_layer(xy, id=range(300)), "FIELD": "id", "DEM": MEUSE / "dem.tif"}
    assert "300 classes; the limit is 250" in refusal("classmap", **settings)


def test_too_many_samples(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z\n" + "1,2,3\n" * 2_000_001)
    message = refusal("ordinarykriging", INPUT=tmp_path / "a.csv", FIELD="z", CRS="EPSG:32631")
    assert "2,000,001 rows; the limit is 2,000,000" in message


def test_a_yield_monitor_is_within_the_limits_and_runs_with_defaults():
    allow(2_000_000_000)  # One matrix of all the samples would take 80 GB.
    rng = np.random.default_rng(0)
    xy = np.indices((1000, 100)).reshape(2, -1).T * (1, -10) + (WEST, NORTH)
    xy = xy + rng.normal(0, 0.2, xy.shape)
    crop = 8 + np.sin(xy[:, 0] / 60) + np.cos(xy[:, 1] / 90)
    layer = point_layer(xy, crop=crop + rng.normal(0, 0.5, len(xy)))
    found = run("ordinarykriging", INPUT=layer, FIELD="crop", OUTPUT=TEMPORARY)
    assert found["N_SAMPLES"] == 100_000
    assert np.std(values_at(found["OUTPUT"], xy) - crop) < 0.15
