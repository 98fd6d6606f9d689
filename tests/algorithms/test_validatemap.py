import numpy as np
import pytest
from in_qgis import Log, column, point_layer, refusal, run
from rasters import NORTH, WEST, write_raster

MAP = np.array([[1.0, 2, 3, 4, np.nan]])


@pytest.fixture
def inputs(tmp_path):
    xy = [(WEST + 10 * cell + 5, NORTH - 5) for cell in (3, 0, 1, 2, 4)]
    rasters = {"PREDICTION": MAP, "LOWER": MAP - 1.5, "UPPER": MAP + 1.5}
    return {
        "INPUT": point_layer(xy, pH=[6, 1, 1, 4, 9]),
        "FIELD": "pH",
        **{name: write_raster(tmp_path / f"{name}.tif", grid) for name, grid in rasters.items()},
    }


def test_scores_by_hand(inputs, tmp_path):
    log = Log()
    found = run(
        "validatemap", log, **inputs, CV_POINTS="TEMPORARY_OUTPUT", REPORT=tmp_path / "a.html"
    )
    expected = {
        "N_SAMPLES": 4,
        "RMSE": 1.5**0.5,
        "MAE": 1,
        "BIAS": -0.5,
        "R2": 2 / 3,
        "COVERAGE": 0.75,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert column(found["CV_POINTS"], "residual").tolist() == [2, 0, -1, 1]
    assert "1 point where 'PREDICTION' has no value (row 5)" in log.text
    assert "held 75% of the values" in (tmp_path / "a.html").read_text()


def test_a_map_without_bounds_has_no_coverage(inputs, tmp_path):
    found = run(
        "validatemap", **{**inputs, "LOWER": None, "UPPER": None}, REPORT=tmp_path / "a.html"
    )
    assert found["MAE"] == 1
    assert not found["COVERAGE"]


def test_swapped_bounds_are_refused(inputs):
    swapped = {**inputs, "LOWER": inputs["UPPER"], "UPPER": inputs["LOWER"]}
    assert "swapped" in refusal("validatemap", **swapped)
