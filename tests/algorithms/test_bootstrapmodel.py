import sys
from pathlib import Path

import numpy as np
import pytest
from datasets import MEUSE, read_columns, shared
from in_qgis import Log, column, point_layer, refusal, run
from landscapes import cell_centres
from rasters import read_raster, values_at, write_raster

ZINC = {
    "INPUT": MEUSE / "meuse.gpkg",
    "FIELD": "zinc",
    "COVARIATES": [MEUSE / "dist.tif", MEUSE / "dem.tif"],
    "CATEGORICAL": [MEUSE / "ffreq.tif"],
}
NEW = "TEMPORARY_OUTPUT"


@pytest.fixture
def hunter():
    pytest.importorskip("cubist")
    return {
        "INPUT": shared("data/hunter/HV_subsoilpH.gpkg"),
        "FIELD": "pH60_100cm",
        "COVARIATES": [shared(f"data/hunter/{name}.tif") for name in ("aacn", "insolation", "twi")],
        "CV": "field",
        "SPLIT_FIELD": "split",
    }


@pytest.mark.parametrize("bootstraps", [0, 1])
def test_one_cubist_fit_has_the_tutorials_rmse(hunter, bootstraps):
    result = run("bootstrapmodel", **hunter, BOOTSTRAPS=bootstraps)
    assert result["RMSE"] == pytest.approx(1.275611, rel=1e-5)


def test_the_calibration_samples_give_the_tutorials_rule(hunter):
    table, log = read_columns(shared("data/hunter/HV_subsoilpH.csv")), Log()
    rows = table["split"] == "calibration"
    xy = np.column_stack([table["X"], table["Y"]])[rows]
    samples = point_layer(xy, "EPSG:28356", pH=table["pH60_100cm"][rows])
    settings = {"COVARIATES": hunter["COVARIATES"], "BOOTSTRAPS": 1, "CV": "none", "RULES": NEW}
    result = run("bootstrapmodel", log, INPUT=samples, FIELD="pH", **settings)
    for text in (log.text, Path(result["RULES"]).read_text(encoding="utf-8")):
        assert "pH = 2.697171 + 0.033 aacn + 0.196 twi" in text


def test_the_prediction_interval_covers_hunters_validation_samples(hunter):
    assert 0.84 <= run("bootstrapmodel", **hunter)["COVERAGE"] <= 0.96


@pytest.mark.parametrize("learner", ["cubist", "linear", "gam", "svm", "forest"])
def test_the_rasters_and_points_agree_with_each_other(learner):
    if learner == "cubist":
        pytest.importorskip("cubist")
    rasters = ["OUTPUT", "LOWER", "UPPER", "WIDTH", "CI_LOWER", "CI_UPPER", "REALISATIONS"]
    outputs = dict.fromkeys([*rasters, "PREDICTIONS"], NEW)
    settings = {"LEARNER": learner, "BOOTSTRAPS": 8, "FOLDS": 3, "TREES": 5}
    result = run("bootstrapmodel", **ZINC, **settings, **outputs, TARGETS=ZINC["INPUT"])
    known = ~np.isnan(read_raster(MEUSE / "dist.tif"))
    mean, lower, upper, width, low, high, fits = (
        read_raster(result[k])[..., known] for k in rasters
    )
    assert result["R2"] > 0.35
    np.testing.assert_allclose(fits.mean(axis=0), mean, atol=1e-3)
    np.testing.assert_allclose(np.quantile(fits, [0.05, 0.95], axis=0), [low, high], atol=1e-3)
    np.testing.assert_allclose(upper - lower, width, atol=1e-3)
    assert np.median(width / (high - low)) > 2
    points = result["PREDICTIONS"]
    xy = np.column_stack([column(points, "x"), column(points, "y")])
    np.testing.assert_allclose(values_at(result["OUTPUT"], xy), column(points, "pred"), rtol=1e-6)


def test_a_back_transformed_map_lies_in_its_confidence_interval_and_is_reported():
    outputs = dict.fromkeys(["OUTPUT", "CI_LOWER", "CI_UPPER", "REPORT"], NEW)
    result = run("bootstrapmodel", **ZINC, LEARNER="linear", TRANSFORM="log", **outputs)
    mean, low, high = (read_raster(result[key]) for key in list(outputs)[:3])
    assert not np.any((mean < low) | (mean > high))
    report = Path(result["REPORT"]).read_text(encoding="utf-8")
    assert "log(zinc) = " in report
    assert "Percentiles of the fits" in report


def test_a_folds_own_values_do_not_reach_its_predictions():
    table = read_columns(MEUSE / "meuse.csv")
    xy, values = np.column_stack([table["x"], table["y"]]), table["log_zinc"]

    def held_out(values):
        samples = point_layer(xy, "EPSG:28992", z=values)
        settings = {"LEARNER": "gam", "BOOTSTRAPS": 20, "CV": "random", "FOLDS": 3, "MAX_SCALE": 80}
        points = run(
            "bootstrapmodel",
            INPUT=samples,
            FIELD="z",
            DEM=MEUSE / "dem.tif",
            CV_POINTS=NEW,
            **settings,
        )["CV_POINTS"]
        return np.array([column(points, name) for name in ("fold", "pred", "lower", "upper")])

    before = held_out(values)
    first = before[0] == 1
    after = held_out(np.where(first, 3 * values, values))
    np.testing.assert_array_equal(after[:, first], before[:, first])
    assert not np.allclose(after[1, ~first], before[1, ~first])


def test_extrapolation_is_warned_of_and_outside_the_area_of_applicability(tmp_path):
    rows, columns = np.divmod(np.random.default_rng(0).choice(600, 80, replace=False), 15)
    samples = point_layer(cell_centres(rows, columns), z=columns + np.sin(rows))
    layers, log = [write_raster(tmp_path / "x.tif", np.indices((40, 60))[1].astype("f4"))], Log()
    settings = {"LEARNER": "linear", "CV": "none", "OUTPUT": NEW, "APPLICABILITY": NEW}
    result = run("bootstrapmodel", log, INPUT=samples, FIELD="z", COVARIATES=layers, **settings)
    assert "the learner extrapolates" in log.text
    assert not read_raster(result["APPLICABILITY"])[:, 17:].any()
    assert result["SHARE_OUTSIDE"] == pytest.approx(0.75, abs=0.04)


def test_refusals(monkeypatch):
    assert "BOOTSTRAPS" in refusal("bootstrapmodel", **ZINC, BOOTSTRAPS=1, CI_LOWER=NEW)
    assert "DEM" in refusal("bootstrapmodel", INPUT=ZINC["INPUT"], FIELD="zinc")
    monkeypatch.setitem(sys.modules, "cubist.cubist", None)
    assert "pip install cubist" in refusal("bootstrapmodel", **ZINC)
