"""Files as users stored them, by format version. They are never edited, and must still open."""

import numpy as np
import pytest
from datasets import MEUSE, ROOT
from in_qgis import run
from rasters import read_raster

STORED = ROOT / "tests" / "stored" / "1"
MAPS = dict.fromkeys(["MEAN", "SD"], "TEMPORARY_OUTPUT")


def test_a_variogram():
    samples = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "zinc", "TRANSFORM": "log"}
    found = run("ordinarykriging", **samples, VARIOGRAM=STORED / "variogram.json")
    model = [found[f"FITTED_{name}"] for name in ("MODEL", "NUGGET", "PSILL", "RANGE")]
    assert model == ["spherical", 0.05, 0.59, 900]


@pytest.mark.parametrize("name", ["kriged", "mapped"])
def test_an_uncertain_map(name):
    settings = {"VARIABLES": [STORED / f"{name}.json"], "EXPRESSION": name, "RUNS": 1000}
    found = run("propagate", **settings, **MAPS)
    mean = read_raster(STORED / "kriged.tif")
    sd = read_raster(STORED / "kriged_sd.tif") if name == "kriged" else 20
    assert np.abs((read_raster(found["MEAN"]) - mean) / sd).max() < 4 / np.sqrt(1000)
    assert np.mean(read_raster(found["SD"]) / sd) == pytest.approx(1, abs=0.04)


def test_uncertain_classes():
    settings = {"EXPRESSION": "cover == 'wood'", "RUNS": 1000, "SAMPLING": "lhs"}
    found = run("propagate", VARIABLES=[STORED / "cover.json"], **settings)
    assert found["RESULT_MEAN"] == pytest.approx(0.75)
