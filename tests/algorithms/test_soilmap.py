import numpy as np
import pytest
from datasets import MEUSE, read_columns, shared
from in_qgis import Log, column, point_layer, run
from rasters import read_raster, values_at
from scipy.spatial import cKDTree

TABLE = read_columns(MEUSE / "meuse.csv")
XY = np.column_stack([TABLE["x"], TABLE["y"]])
QUICK = {"FIELD": "zinc", "DEM": MEUSE / "dem.tif", "TREES": 50, "FOLDS": 4}
TEMPORARY = "TEMPORARY_OUTPUT"


def samples(zinc):
    return point_layer(XY, "EPSG:28992", zinc=zinc)


def test_meuse_from_samples_to_report(tmp_path):
    outputs = dict.fromkeys(["OUTPUT", "LOWER", "UPPER", "APPLICABILITY"], TEMPORARY)
    found = run(
        "soilmap", INPUT=MEUSE / "meuse.gpkg", **QUICK, **outputs, REPORT=tmp_path / "a.html"
    )
    assert found["TRANSFORM_USED"] == "sqrt"
    weights = [value for name, value in found.items() if name.startswith("WEIGHT_")]
    assert (len(weights), sum(weights)) == (3, pytest.approx(1))
    assert found["R2"] > 0.5
    lower, mean, upper = (read_raster(found[name]) for name in ("LOWER", "OUTPUT", "UPPER"))
    assert np.sum((lower >= 0) & (lower < mean) & (mean < upper)) == 3103
    assert 1 - np.nanmean(read_raster(found["APPLICABILITY"])) == pytest.approx(
        found["SHARE_OUTSIDE"]
    )
    lead = (tmp_path / "a.html").read_text().partition("<h2>")[0]
    assert all(words in lead for words in ("a blend of", "just taking the mean", "applicability"))


def test_without_covariates_it_kriges_and_says_so(tmp_path):
    log, settings = Log(), {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc", "CV": "none"}
    settings |= {"CELL_SIZE": 100, "OUTPUT": TEMPORARY}
    found = run("soilmap", log, **settings, APPLICABILITY=TEMPORARY, REPORT=tmp_path / "a.html")
    kriged = run("ordinarykriging", **settings)
    np.testing.assert_allclose(
        read_raster(found["OUTPUT"]), read_raster(kriged["OUTPUT"]), rtol=1e-6
    )
    assert "made by kriging" in log.text
    assert values_at(found["APPLICABILITY"], [XY[0], (178_700, 333_500)]).tolist() == [1, 0]


def test_changing_one_folds_values_leaves_its_predictions_alone():
    def validated(zinc):
        return run("soilmap", INPUT=samples(zinc), **QUICK, CV_POINTS=TEMPORARY)["CV_POINTS"]

    before = validated(TABLE["zinc"])
    own = column(before, "fold") == 1
    after = validated(np.where(own, TABLE["zinc"] ** 2, TABLE["zinc"]))
    for name in ("pred", "lower", "upper"):
        np.testing.assert_array_equal(column(after, name)[own], column(before, name)[own])
        assert not np.allclose(column(after, name)[~own], column(before, name)[~own])


def test_intervals_widen_away_from_the_samples():
    north = XY[:, 1] > 331_500
    layer = point_layer(XY[north], "EPSG:28992", zinc=TABLE["log_zinc"][north])
    width = run("soilmap", INPUT=layer, **QUICK, CV="none", WIDTH=TEMPORARY)["WIDTH"]
    rows, columns = np.nonzero(np.isfinite(read_raster(width)))
    cells = np.column_stack([178_460 + 40 * columns, 333_740 - 40 * rows])
    distances, widths = cKDTree(XY[north]).query(cells)[0], values_at(width, cells)
    assert widths[distances > 600].mean() > 1.3 * widths[distances < 100].mean()


def test_hunter_on_the_tutorials_split():
    found = run(
        "soilmap",
        INPUT=shared("data/hunter/HV_subsoilpH.gpkg"),
        FIELD="pH60_100cm",
        DEM=shared("data/hunter/dem.tif"),
        SPLIT_FIELD="split",
        CV_POINTS=TEMPORARY,
    )
    assert len(column(found["CV_POINTS"], "pred")) == 100
    assert found["RMSE"] <= 1.05
