"""Ordinary and universal kriging in QGIS."""

import sys
from pathlib import Path

import numpy as np
import pytest
from datasets import MEUSE, shared
from gstat import LEAD, RAIN, ZINC, locations, reference, simulated, textbook_kriging, wavy
from in_qgis import Log, column, memory_layer, point_layer, refusal, run
from numpy.testing import assert_allclose
from rasters import NORTH, WEST, read_raster, values_at, write_raster

from scorpan.core.geostat.models import Variogram

TEMP = "TEMPORARY_OUTPUT"
CORNER = np.array([WEST, NORTH - 1000])
LOG_ZINC = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc", "TEMPLATE": MEUSE / "mask.tif"}
ZINC_AS_LOG = {**LOG_ZINC, "FIELD": "zinc", "TRANSFORM": "log"}
SPHERICAL = {"MODEL": "spherical", "NUGGET": 0.05, "PSILL": 0.59, "RANGE": 900}
MAPS = {"OUTPUT": TEMP, "VARIANCE": TEMP}


def box(west, south, east, north):
    return f"POLYGON(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))"


def assert_matches(results, name, run_name, tolerance=1e-6):
    grid = reference(f"{name}/kriging_grid.csv")
    is_clear = grid.get(f"{run_name}_tie", 0 * grid["x"]) == 0
    for output, key in (("OUTPUT", "pred"), ("VARIANCE", "var")):
        found = values_at(results[output], locations(grid))
        assert_allclose(found[is_clear], grid[f"{run_name}_{key}"][is_clear], rtol=tolerance)


def test_the_tutorials_lead_map():
    lead = {**LOG_ZINC, "INPUT": MEUSE / "meuse_all.csv", "CRS": "EPSG:28992", "FIELD": "log_lead"}
    found = run("ordinarykriging", **lead, **MAPS, MODEL="spherical", FIT="wls", CV_POINTS=TEMP)
    fit = [found[f"FITTED_{name}"] for name in ("NUGGET", "PSILL", "RANGE")]
    assert_allclose(fit, [0.1095742, 0.4560318, 1002.626], rtol=1e-6)
    assert_matches(found, LEAD, "ok")
    assert found["R2_PEARSON"] == pytest.approx(0.6192935, abs=1e-7)
    expected = reference(f"{LEAD}/kriging_loo.csv")
    assert_allclose(column(found["CV_POINTS"], "pred"), expected["ok_pred"], rtol=1e-6)
    assert_allclose(column(found["CV_POINTS"], "variance"), expected["ok_var"], rtol=1e-6)


def test_the_tutorials_rainfall_map():
    gauges, mask = (
        shared(f"data/california/{name}") for name in ("prcpCA.gpkg", "gridCA_mask.tif")
    )
    found = run(
        "ordinarykriging",
        INPUT=gauges,
        FIELD="ANNUAL",
        TEMPLATE=mask,
        **MAPS,
        MODEL="exponential",
        FIT="wls",
    )
    assert (round(found["R2_PEARSON"], 3), round(found["RMSE"])) == (0.902, 138)
    assert_matches(found, RAIN, "ok", 1e-4)


def test_the_tutorials_five_points():
    xy = CORNER + np.array([[1, 5], [3, 4], [1, 3], [4, 5], [5, 1]])
    found = run(
        "ordinarykriging",
        INPUT=point_layer(xy, z=[100, 105, 105, 100, 115]),
        FIELD="z",
        MODEL="linear",
        NUGGET=0,
        PSILL=13.5,
        TARGETS=point_layer([CORNER + np.array([2, 4])]),
        PREDICTIONS=TEMP,
        REPORT=TEMP,
    )["PREDICTIONS"]
    assert_allclose(
        [column(found, "pred")[0], column(found, "sd")[0] ** 2], [103.622089, 14.090716]
    )


@pytest.mark.parametrize(
    ("run_name", "settings"),
    [
        ("ok_nmax20", {"MAX_NEIGHBOURS": 20}),
        ("ok_maxdist300", {"MAX_DISTANCE": 300}),
        ("ok_anis30", {"RANGE": 1200, "AZIMUTH": 30, "RATIO": 0.5}),
        ("ok_block40", {"BLOCK_SIZE": 40}),
        ("ok_ste", {"MODEL": "stein", "NUGGET": 0.1, "PSILL": 0.57, "RANGE": 490, "KAPPA": 1.5}),
        ("sk", {"KNOWN_MEAN": 5.9}),
        ("uk_xy", {"TREND": "linear", "NUGGET": 0.08, "PSILL": 0.39, "RANGE": 1100}),
    ],
)
def test_gstats_runs(run_name, settings):
    tool = "ordinarykriging" if run_name.startswith("ok") else "universalkriging"
    assert_matches(run(tool, **LOG_ZINC, **MAPS, **{**SPHERICAL, **settings}), ZINC, run_name)


def test_external_drift_follows_the_covariate_and_names_useless_ones(tmp_path):
    rng, log = np.random.default_rng(0), Log()
    wetness = rng.normal(size=(50, 50)).astype("f4")
    layers = {"wetness": wetness, "twin": 2 * wetness, "level": np.ones((50, 50), "f4")}
    paths = [
        write_raster(tmp_path / f"{name}.tif", values, cell=20) for name, values in layers.items()
    ]
    xy = CORNER + rng.uniform(0, 1000, (80, 2))
    values = 5 + 3 * values_at(paths[0], xy) + rng.normal(0, 0.05, 80)
    samples = point_layer(xy, z=values)
    found = run(
        "universalkriging",
        log,
        INPUT=samples,
        FIELD="z",
        COVARIATES=paths,
        OUTPUT=TEMP,
        REPORT=TEMP,
    )
    assert_allclose(read_raster(found["OUTPUT"]), 5 + 3 * wetness, atol=0.15)
    assert log.text.count("Dropped 'twin") == log.text.count("Dropped 'level") == 1
    assert "external drift kriging on wetness" in Path(found["REPORT"]).read_text()


def test_a_log_map_is_the_lognormal_mean_with_back_transformed_bounds():
    outputs = dict.fromkeys(("OUTPUT", "UPPER", "EXCEEDANCE"), TEMP)
    found = run("ordinarykriging", **ZINC_AS_LOG, **SPHERICAL, **outputs, THRESHOLD=500)
    grid = reference(f"{ZINC}/kriging_grid.csv")
    mean, upper, above = (values_at(found[name], locations(grid)) for name in outputs)
    assert_allclose(mean, np.exp(grid["ok_pred"] + grid["ok_var"] / 2), rtol=1e-6)
    assert_allclose(upper, np.exp(grid["ok_pred"] + 1.6448536 * np.sqrt(grid["ok_var"])), rtol=1e-6)
    assert np.array_equal(above > 0.5, grid["ok_pred"] > np.log(500))


@pytest.mark.parametrize("samples", [LOG_ZINC, ZINC_AS_LOG], ids=["plain", "log"])
def test_a_square_zone_is_a_block_and_the_mean_of_the_map(samples):
    west, south = 179_400, 330_800
    square = box(west, south, west + 200, south + 200)
    zones = memory_layer(
        "Polygon", [square, None, box(west, south, west + 1, south + 1)], "EPSG:28992", n=[1, 2, 3]
    )
    cells = {
        "TEMPLATE": None,
        "EXTENT": f"{west},{west + 200},{south},{south + 200}",
        "CELL_SIZE": 5,
    }
    given = {**samples, **SPHERICAL, **cells, "CV": "none"}
    found = run(
        "ordinarykriging", **given, OUTPUT=TEMP, ZONES=zones, ZONE_STATISTICS=TEMP, REPORT=TEMP
    )
    centre = point_layer([[west + 100, south + 100]], "EPSG:28992")
    block = run("ordinarykriging", **given, BLOCK_SIZE=200, TARGETS=centre, PREDICTIONS=TEMP)[
        "PREDICTIONS"
    ]
    table = found["ZONE_STATISTICS"]
    assert column(table, "n").tolist() == [1, 2, 3]
    assert column(table, "share").tolist() == [1, 0, 1]
    assert np.isnan(column(table, "mean")[1])
    assert column(table, "mean")[0] == pytest.approx(read_raster(found["OUTPUT"]).mean(), rel=1e-3)
    assert column(table, "mean")[0] == pytest.approx(column(block, "pred")[0], rel=3e-3)
    for name in ("sd", "lower", "upper"):
        assert column(table, name)[0] == pytest.approx(column(block, name)[0], rel=0.05)


def test_zones_in_another_crs_and_far_away():
    inside = memory_layer("Polygon", [box(5.735, 50.97, 5.738, 50.972)], "EPSG:4326")
    table = run("ordinarykriging", **LOG_ZINC, ZONES=inside, ZONE_STATISTICS=TEMP)[
        "ZONE_STATISTICS"
    ]
    assert 4.5 < column(table, "lower")[0] < column(table, "upper")[0] < 7.5
    far = memory_layer("Polygon", [box(6.7, 50.97, 6.8, 51)], "EPSG:4326")
    assert "do not overlap" in refusal(
        "ordinarykriging", **LOG_ZINC, ZONES=far, ZONE_STATISTICS=TEMP
    )


def test_duplicates_are_merged_and_errors_are_weighed():
    variogram, log = Variogram("spherical", 0.05, 0.59, 900), Log()
    xy, values = simulated(variogram, 19)
    values[0], errors = 5, np.linspace(0, 0.6, 19)
    samples = point_layer(CORNER + np.vstack([xy[:1], xy]), z=[4, 6, *values[1:]], e=[0, *errors])
    targets = {"TARGETS": point_layer(CORNER + xy), "PREDICTIONS": TEMP}
    found = run(
        "ordinarykriging", log, INPUT=samples, FIELD="z", ERROR_FIELD="e", **SPHERICAL, **targets
    )
    mean, variance = textbook_kriging(variogram, xy, values, xy, errors**2)
    assert_allclose(column(found["PREDICTIONS"], "pred"), mean, atol=1e-8)
    assert_allclose(column(found["PREDICTIONS"], "sd") ** 2, variance, atol=1e-8)
    assert (mean[0], found["N_SAMPLES"]) == (pytest.approx(5), 19)
    assert "Merged 2 samples" in log.text


def test_a_bad_value_is_not_hidden_by_its_replicate():
    xy = CORNER + wavy(10)[0]
    samples = point_layer(np.vstack([xy, xy[:1]]), z=[*range(5, 15), -1])
    assert "row 11" in refusal("ordinarykriging", INPUT=samples, FIELD="z", TRANSFORM="log")


@pytest.mark.parametrize("count", [80, 2200])
def test_noise_gives_the_mean_and_says_why(count):
    rng, log = np.random.default_rng(1), Log()
    values = rng.normal(10, 1, count)
    samples = point_layer(CORNER + rng.uniform(0, 1000, (count, 2)), z=values)
    found = run(
        "ordinarykriging", log, INPUT=samples, FIELD="z", CELL_SIZE=20, OUTPUT=TEMP, REPORT=TEMP
    )
    assert_allclose(read_raster(found["OUTPUT"]), values.mean(), rtol=1e-6)
    assert "no spatial structure" in log.text
    assert "flat, at the mean" in Path(found["REPORT"]).read_text()


def test_the_gaussian_nugget_floor_is_logged():
    rng, log = np.random.default_rng(2), Log()
    samples = point_layer(CORNER + rng.uniform(0, 1000, (60, 2)), z=rng.uniform(-1.2, 1.2, 60))
    gaussian = {"MODEL": "gaussian", "NUGGET": 0, "PSILL": 0.5, "RANGE": 300}
    found = run("ordinarykriging", log, INPUT=samples, FIELD="z", **gaussian, OUTPUT=TEMP)
    assert np.abs(read_raster(found["OUTPUT"])).max() < 1.2
    assert f"floor of {found['FITTED_NUGGET']:.3g}" in log.text


def test_a_large_sample_is_mapped_by_patches_with_honest_intervals():
    xy, values = wavy(6000)
    log, targets = Log(), point_layer(CORNER + xy[:1500])
    samples = point_layer(CORNER + xy[1500:], z=values[1500:])
    found = run(
        "ordinarykriging",
        log,
        INPUT=samples,
        FIELD="z",
        OUTPUT=TEMP,
        TARGETS=targets,
        PREDICTIONS=TEMP,
    )
    mean, lower, upper = (column(found["PREDICTIONS"], name) for name in ("pred", "lower", "upper"))
    assert np.mean((lower < values[:1500]) & (values[:1500] < upper)) == pytest.approx(
        0.9, abs=0.03
    )
    assert found["RMSE"] == pytest.approx(np.std(mean - values[:1500]), rel=0.07)
    assert np.isfinite(read_raster(found["OUTPUT"])).all()
    assert "overlapping patches" in log.text


@pytest.mark.parametrize(
    ("run_name", "settings"), [("ok", {}), ("ok_nmax20", {"MAX_NEIGHBOURS": 20})]
)
def test_the_pykrige_engine(run_name, settings):
    pytest.importorskip("pykrige")
    found = run("ordinarykriging", **LOG_ZINC, **MAPS, **SPHERICAL, **settings, ENGINE="pykrige")
    assert_matches(found, ZINC, run_name)


def test_a_missing_pykrige_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pykrige.ok", None)
    assert "install" in refusal("ordinarykriging", **LOG_ZINC, ENGINE="pykrige")


@pytest.mark.parametrize(
    ("tool", "settings", "message"),
    [
        ("ordinary", {"ENGINE": "pykrige", "BLOCK_SIZE": 40}, "pykrige cannot do BLOCK_SIZE"),
        ("ordinary", {"ENGINE": "pykrige", "MAX_DISTANCE": 40}, "pykrige cannot do MAX_DISTANCE"),
        ("ordinary", {"ZONE_STATISTICS": TEMP}, "ZONE_STATISTICS needs ZONES"),
        ("ordinary", {"RATIO": 2}, "RATIO is 2"),
        ("ordinary", {"MAX_DISTANCE": 0}, "MAX_DISTANCE must be more than 0"),
        ("ordinary", {"MAX_DISTANCE": 1}, "No validation sample got a prediction"),
        ("universal", {"KNOWN_MEAN": 6, "TREND": "linear"}, "KNOWN_MEAN is a constant mean"),
        ("universal", {**ZINC_AS_LOG, "KNOWN_MEAN": 470}, "mean of the transformed values"),
    ],
)
def test_refusals(tool, settings, message):
    assert message in refusal(f"{tool}kriging", **{**LOG_ZINC, **settings})
