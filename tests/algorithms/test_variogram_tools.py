"""Fit variogram, the scale range and Moran's I in QGIS."""

import json
from pathlib import Path

import numpy as np
import pytest
from datasets import MEUSE
from gstat import ZINC, reference, wavy
from in_qgis import Log, column, point_layer, refusal, run
from numpy.testing import assert_allclose, assert_array_equal
from rasters import NORTH, WEST, read_raster

TEMP = "TEMPORARY_OUTPUT"
CORNER = np.array([WEST, NORTH])
LOG_ZINC = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc"}
ZINC_AS_LOG = {**LOG_ZINC, "FIELD": "zinc", "TRANSFORM": "log"}
MAP = {"TEMPLATE": MEUSE / "mask.tif", "OUTPUT": TEMP}


@pytest.fixture(scope="module")
def variogram_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("variogram") / "zinc.json"
    run("fitvariogram", **ZINC_AS_LOG, OUTPUT=path)
    return path


@pytest.mark.parametrize(
    ("setting", "given"),
    [
        ("default", {}),
        ("cressie", {"ESTIMATOR": "cressie"}),
        ("cutoff1500_width100", {"CUTOFF": 1500}),
        ("residual_xy", {"TREND": "linear"}),
        ("dir8_tol11.25", {"DIRECTIONS": 8}),
    ],
)
def test_the_empirical_table_is_gstats(setting, given):
    found = run("fitvariogram", **ZINC_AS_LOG, **given, EMPIRICAL=TEMP)["EMPIRICAL"]
    expected = reference(f"{ZINC}/variograms.csv")
    rows = np.isnan(column(found, "direction")) != ("DIRECTIONS" in given)
    for name in ("np", "dist", "gamma", "direction"):
        assert_allclose(column(found, name)[rows], expected[name][expected["setting"] == setting])


def test_the_report_labels_the_fit_and_compares_every_model():
    found = run("fitvariogram", **LOG_ZINC, MODEL="spherical", FIT="wls", REPORT=TEMP)
    fit = [found[f"FITTED_{name}"] for name in ("NUGGET", "PSILL", "RANGE")]
    assert_allclose(fit, [0.05066, 0.59061, 897.0], rtol=1e-3)
    text = Path(found["REPORT"]).read_text()
    for word in (
        "Partial sill",
        "Practical range",
        "LOO RMSE",
        "10-fold RMSE",
        "gaussian",
        "linear",
    ):
        assert word in text


@pytest.mark.parametrize("transform", ["log", "boxcox"])
def test_a_variogram_file_gives_the_map_of_the_same_fit(transform):
    samples = {**LOG_ZINC, "FIELD": "om", "TRANSFORM": transform}
    path = run("fitvariogram", **samples, OUTPUT=TEMP)["OUTPUT"]
    from_file, direct = (
        run("ordinarykriging", **samples, **MAP, VARIOGRAM=one) for one in (path, None)
    )
    assert_array_equal(read_raster(from_file["OUTPUT"]), read_raster(direct["OUTPUT"]))


def test_a_variogram_file_for_other_values_is_caught(variogram_file):
    given, log = {"INPUT": MEUSE / "meuse.gpkg", "VARIOGRAM": variogram_file}, Log()
    assert "Set TRANSFORM=log" in refusal("ordinarykriging", **given, FIELD="zinc")
    assert "times as large" in refusal("ordinarykriging", **given, FIELD="lead")
    xy, values = wavy(30)
    other_units = {
        **given,
        "INPUT": point_layer(CORNER + xy, zinc=np.exp(20 * values)),
        "TRANSFORM": "log",
    }
    assert "these units" in refusal("ordinarykriging", **other_units, FIELD="zinc")
    assert "leave out NUGGET" in refusal("ordinarykriging", **given, FIELD="zinc", NUGGET=1)
    run("universalkriging", log, **given, FIELD="log_zinc", TREND="linear")
    assert "Is it the right file?" in log.text
    assert "not the drift used here" in log.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer Scorpan"),
        ({"format": "other"}, "not a Scorpan variogram file"),
        ({"variogram": {"model": "spherical"}}, "damaged: 'nugget' is missing"),
        ({"transform": None}, "damaged"),
        ({"variance": -1}, "damaged"),
    ],
)
def test_a_damaged_variogram_file(variogram_file, tmp_path, change, message):
    path = tmp_path / "changed.json"
    path.write_text(json.dumps({**json.loads(variogram_file.read_text()), **change}))
    assert message in refusal("ordinarykriging", **ZINC_AS_LOG, VARIOGRAM=path)


def test_the_published_scale_range():
    found = run(
        "variogramscalerange",
        **ZINC_AS_LOG,
        DEM=MEUSE / "dem.tif",
        CUTOFF_FRACTION=0.33333,
        REPORT=TEMP,
    )
    names = ("MIN_SCALE", "MAX_SCALE", "ISOTROPIC_MIN_SCALE", "ISOTROPIC_MAX_SCALE")
    assert_allclose([found[name] for name in names], [29.6, 677.1, 96.0, 549.3], rtol=0.01)
    assert (found["MIN_OCTAVE"], found["MAX_OCTAVE"]) == (0, 4)
    assert "4 of 8 directions" in Path(found["REPORT"]).read_text()


def test_without_a_sill_the_range_takes_in_all_scales():
    xy, log = wavy(150)[0] + np.array([179_000, 330_500]), Log()
    samples = {"INPUT": point_layer(xy, "EPSG:28992", z=xy[:, 0] + xy[:, 1]), "FIELD": "z"}
    found = run("variogramscalerange", log, **samples, DEM=MEUSE / "dem.tif", REPORT=TEMP)
    assert [found[name] for name in ("MIN_OCTAVE", "MAX_OCTAVE", "MIN_SCALE")] == [0, 5, 40]
    assert "takes in all scales" in log.text
    assert not run("variogramscalerange", **samples)["MAX_OCTAVE"]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("inverse_distance_row_standardised", {"REPORT": TEMP}),
        ("inverse_distance_raw", {"STANDARDISE": "none"}),
        ("knn8_row_standardised", {"WEIGHTS": "k_nearest"}),
        ("band500_binary", {"WEIGHTS": "distance_band", "DISTANCE": 500}),
    ],
)
def test_morans_i_is_spdeps(name, given):
    found = run("moransi", **ZINC_AS_LOG, **given)
    assert found["MORANS_I"] == pytest.approx(reference(f"{ZINC}/moran.json")[name]["I"])
    assert found["P_VALUE"] == 0.001


@pytest.mark.parametrize(
    "tool", ["fitvariogram", "variogramscalerange", "moransi", "universalkriging"]
)
@pytest.mark.parametrize("layout", ["five", "line"])
def test_the_barest_samples_get_a_report_with_their_name_as_text(tool, layout):
    xy = wavy(5)[0] if layout == "five" else np.outer(np.arange(12), [0, 10])
    name = "<b>$x^$</b>"
    samples = point_layer(CORNER + xy, **{name: np.arange(len(xy)) ** 2 % 7})
    text = Path(run(tool, INPUT=samples, FIELD=name, REPORT=TEMP)["REPORT"]).read_text()
    assert "&lt;b&gt;$x^$" in text
    assert "<b>" not in text


def test_too_short_a_cutoff_for_least_squares():
    assert "longer CUTOFF" in refusal("fitvariogram", **LOG_ZINC, FIT="wls", CUTOFF=45)
    assert (
        run("fitvariogram", **LOG_ZINC, CUTOFF=5, REPORT=TEMP, EMPIRICAL=TEMP)["FITTED_PSILL"] > 0
    )
