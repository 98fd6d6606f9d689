"""A map's own error as an uncertain variable."""

import json

import numpy as np
import pytest
from datasets import MEUSE
from in_qgis import column, memory_layer, point_layer, run
from rasters import NORTH, WEST, read_raster, write_raster
from scipy.spatial.distance import cdist
from variables import box, draws, grid_of, unit_normal

from scorpan.core.uncertainty.variable import correlogram

TEMPORARY, RUNS = "TEMPORARY_OUTPUT", 1000
MAPS = {"OUTPUT": TEMPORARY, "SD": TEMPORARY, "UNCERTAINTY": TEMPORARY, "CV": "none"}
SPHERICAL = {"MODEL": "spherical", "NUGGET": 0.2, "PSILL": 1.0, "RANGE": 150}


@pytest.fixture
def site(tmp_path):
    """Samples in and around a small map. The first is on the centre of cell (4, 6)."""
    random = np.random.default_rng(3)
    xy = random.random((40, 2))
    xy = xy * (300, -220) + (WEST - 30, NORTH + 10)
    xy[0] = WEST + 65, NORTH - 45
    values = np.sin(xy[:, 0] / 40) + random.normal(5, 0.4, 40)
    template = write_raster(tmp_path / "grid.tif", random.normal(size=(20, 24)))
    layer = point_layer(xy, **{"clay (%)": values})
    return {"INPUT": layer, "FIELD": "clay (%)", "TEMPLATE": template}, xy, values


def simulated(found, name="clay", runs=RUNS, **more):
    settings = {"EXPRESSION": name, "RUNS": runs, "MEAN": TEMPORARY, "SD": TEMPORARY, **more}
    return run("propagate", VARIABLES=[found["UNCERTAINTY"]], **settings)


def assert_same_distribution(kriged, runs, count=RUNS):
    mean, sd = read_raster(kriged["OUTPUT"]), read_raster(kriged["SD"])
    assert np.array_equal(np.isnan(mean), np.isnan(read_raster(runs["MEAN"])))
    free = sd > 1e-6
    assert np.abs((read_raster(runs["MEAN"]) - mean)[free] / sd[free]).max() < 5 / np.sqrt(count)
    ratio = read_raster(runs["SD"])[free] / sd[free]
    assert np.abs(ratio - 1).max() < 6 / np.sqrt(2 * count)
    assert ratio.mean() == pytest.approx(1, abs=0.015)


def test_conditional_runs_have_the_kriging_mean_variance_and_block_variance(site):
    samples, xy, values = site
    kriged = run("ordinarykriging", **samples, **SPHERICAL, **MAPS)
    zone = {"ZONES": memory_layer("Polygon", [box(8, 10, 4, 5)]), "ZONE_STATISTICS": TEMPORARY}
    runs = simulated(kriged, runs=3000, **zone)
    assert_same_distribution(kriged, runs, 3000)
    assert read_raster(runs["MEAN"])[4, 6] == pytest.approx(values[0])
    assert read_raster(runs["SD"])[4, 6] < 1e-5

    def covariance(first, second):
        u = np.minimum(cdist(first, second) / 150, 1)
        return 1 - 1.5 * u + 0.5 * u**3

    cells = grid_of(20, 24).centres_of(*(np.indices((4, 5)).reshape(2, -1) + np.c_[[8, 10]]))
    system = np.block([[covariance(xy, xy) + 0.2 * np.eye(40), np.ones((40, 1))], [np.ones(40), 0]])
    toward = np.append(covariance(xy, cells).mean(axis=1), 1)
    block = covariance(cells, cells).mean() - toward @ np.linalg.solve(system, toward)
    variance = column(runs["ZONE_STATISTICS"], "sd")[0] ** 2
    assert variance == pytest.approx(block + 0.2 / 20, rel=3 * np.sqrt(2 / 3000))


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("ordinarykriging", {"MODEL": "linear", "NUGGET": 0, "PSILL": 0.01}),
        ("ordinarykriging", {**SPHERICAL, "NUGGET": 0, "AZIMUTH": 60, "RATIO": 0.4}),
        ("ordinarykriging", {**SPHERICAL, "MAX_NEIGHBOURS": 6, "MAX_DISTANCE": 40}),
        ("ordinarykriging", {**SPHERICAL, "NUGGET": 0.002, "PSILL": 0.02, "TRANSFORM": "log"}),
        ("universalkriging", {**SPHERICAL, "TREND": "none", "KNOWN_MEAN": 5}),
        ("universalkriging", {**SPHERICAL, "TREND": "linear", "COVARIATES": True}),
    ],
)
def test_every_kind_of_kriging_is_simulated_as_it_was_mapped(site, algorithm, settings):
    samples = site[0]
    if "COVARIATES" in settings:
        settings = settings | {"COVARIATES": [samples["TEMPLATE"]]}
    kriged = run(algorithm, **samples, **settings, **MAPS)
    assert_same_distribution(kriged, simulated(kriged))


def test_a_map_in_another_crs_than_its_samples(site):
    samples = site[0] | {"TEMPLATE": None, "TARGET_CRS": "EPSG:4326", "CELL_SIZE": 15}
    kriged = run("ordinarykriging", **samples, **SPHERICAL, AZIMUTH=60, RATIO=0.4, **MAPS)
    assert_same_distribution(kriged, simulated(kriged))


@pytest.mark.parametrize("cells", [(10, 40), (40, 10)])
def test_a_kriged_variable_on_another_grid_is_kriged_there(site, tmp_path, cells):
    own, other = (
        {"TEMPLATE": write_raster(tmp_path / f"{c}.tif", np.ones((200 // c, 240 // c)), cell=c)}
        for c in cells
    )
    kriged, there = (
        run("ordinarykriging", **(site[0] | grid), **SPHERICAL, **MAPS) for grid in (own, other)
    )
    assert_same_distribution(there, simulated(kriged, runs=3000, **other), 3000)


def test_a_forest_carries_its_spread_whatever_the_validation():
    pytest.importorskip("sklearn")
    settings = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc", "DEM": MEUSE / "dem.tif"}
    mapped, other = (
        run("rfmultiscale", **settings, TREES=40, NAME="c", **(MAPS | {"CV": scheme, "FOLDS": 2}))
        for scheme in ("none", "random")
    )
    assert_same_distribution(mapped, simulated(mapped, "c"))
    with open(mapped["UNCERTAINTY"]) as first, open(other["UNCERTAINTY"]) as second:
        assert json.load(first) == json.load(second)


def test_a_forest_gives_honest_intervals_for_field_averages(tmp_path):
    """With the held-out errors' correlogram alone, these errors are some four sds wide."""
    pytest.importorskip("sklearn")
    grid, errors = grid_of(60, 60), []
    parts = {"relief": correlogram("gaussian", 70), "rest": correlogram("exponential", 60, 0.8)}
    truth = draws([unit_normal(*part) for part in parts.items()], grid, 3)
    fields = [box(row, column, 12, 12) for row in range(0, 60, 12) for column in range(0, 60, 12)]
    zones = {"ZONES": memory_layer("Polygon", fields), "ZONE_STATISTICS": TEMPORARY}
    for seed, (relief, rest) in enumerate(zip(*truth.values())):
        soil, cells = relief + rest, np.random.default_rng(seed).choice(3600, 150, replace=False)
        samples = point_layer(grid.centres(grid.whole)[cells], clay=soil.ravel()[cells])
        dem = write_raster(tmp_path / f"dem{seed}.tif", 10 * relief)
        mapped = run("rfmultiscale", INPUT=samples, FIELD="clay", DEM=dem, TREES=60, **MAPS)
        found = simulated(mapped, runs=100, **zones)["ZONE_STATISTICS"]
        averages = soil.reshape(5, 12, 5, 12).mean(axis=(1, 3)).ravel()
        errors += list((averages - column(found, "mean")) / column(found, "sd"))
    assert 0.6 < np.sqrt(np.mean(np.square(errors))) < 1.4


def test_a_forest_on_logarithms_has_the_mean_and_sd_of_its_own_map(site):
    pytest.importorskip("sklearn")
    samples, xy, values = site
    layer = point_layer(xy, clay=np.exp(values - np.random.default_rng(0).exponential(1, 40)))
    settings = {"INPUT": layer, "FIELD": "clay", "DEM": samples["TEMPLATE"], "TRANSFORM": "log"}
    mapped = run("rfmultiscale", **settings, TREES=40, **MAPS)
    runs = simulated(mapped, runs=12_000)  # The mean of 1,000 skewed runs is off by 2% by chance.
    for own, drawn, tolerance in (("OUTPUT", "MEAN", 0.02), ("SD", "SD", 0.05)):
        ratio = read_raster(runs[drawn]) / read_raster(mapped[own])
        assert ratio.mean() == pytest.approx(1, abs=tolerance)


def test_a_class_map_gives_honest_intervals_for_areas(tmp_path):
    """With the held-out errors' correlogram alone, these errors are some four sds wide."""
    pytest.importorskip("sklearn")
    grid, errors = grid_of(60, 60), []
    parts = [unit_normal(name, correlogram("gaussian", 80)) for name in ("relief", "soil")]
    for seed, (relief, soil) in enumerate(zip(*draws(parts, grid, 6).values())):
        cells = np.random.default_rng(seed).choice(3600, 80, replace=False)
        classes = np.where(soil.ravel()[cells] > 0, "peat", "sand").tolist()
        settings = {"INPUT": point_layer(grid.centres(grid.whole)[cells], soil=classes)}
        settings |= {"DEM": write_raster(tmp_path / f"dem{seed}.tif", 10 * relief), "CV": "none"}
        mapped = run("classmap", **settings, FIELD="soil", TREES=50, UNCERTAINTY=TEMPORARY)
        found = simulated(mapped, 'soil == "peat"', 100)
        errors.append((np.mean(soil > 0) - found["RESULT_MEAN"]) / found["RESULT_SD"])
    assert 0.3 < np.sqrt(np.mean(np.square(errors))) < 1.6
