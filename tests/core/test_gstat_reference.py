"""Every variogram, fit and kriging run of the reference values."""

from dataclasses import replace

import numpy as np
import pytest
from datasets import MEUSE, read_columns
from gstat import LEAD, NAMES, RAIN, ZINC, locations, reference, site, training_of, variogram_of
from numpy.testing import assert_allclose
from rasters import values_at
from scipy.spatial.distance import cdist

from scorpan.core.geostat.covariance import Block
from scorpan.core.geostat.distances import diagonal
from scorpan.core.geostat.drift import Drift
from scorpan.core.geostat.empirical import (
    Lags,
    directional_variograms,
    empirical_variogram,
)
from scorpan.core.geostat.fitting import fit_variogram
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.least_squares import squared_error
from scorpan.core.geostat.scale_range import scale_range
from scorpan.core.geostat.search import Search
from scorpan.core.geostat.spec import VariogramSpec
from scorpan.core.jobs.job import Job
from scorpan.core.prediction.predictor import Column, Sites, Training

SITES = (ZINC, LEAD, RAIN)
ZINC_RUNS = (
    "ok ok_nmax20 ok_maxdist300 ok_anis ok_anis30 ok_block40 ok_block40_regular4x4 sk uk_xy "
    "ked_sqrt_dist ok_exp ok_gau ok_mat ok_ste"
)
RUNS = {ZINC: ZINC_RUNS, LEAD: "ok ok_nmax20", RAIN: "ok ok_nmax20 ok_maxdist100km uk_xy"}
SQRT_DIST = (Column("sqrt_dist", "sqrt_dist"),)


def with_distance(xy, values):
    features = np.sqrt(read_columns(MEUSE / "meuse.csv")["dist"])[:, None]
    return Training(Sites(xy, features, SQRT_DIST), values)


def assert_same_lags(found, table, rows, ties=0):
    """`ties` counts the pairs of each lag that gstat takes or leaves as its rounding falls."""
    extra = found.pairs - table["np"][rows]
    assert np.all((extra >= 0) & (extra <= ties))
    assert_allclose(found.distance[extra == 0], table["dist"][rows][extra == 0], rtol=1e-10)
    assert_allclose(found.semivariance[extra == 0], table["gamma"][rows][extra == 0], rtol=1e-10)


def pairs_on_the_border(xy, found, tolerance):
    east, north = (xy[:, None] - xy)[np.triu_indices(len(xy), 1)].T
    turn = np.abs((np.degrees(np.arctan2(east, north)) - found.azimuth + 90) % 180 - 90)
    on_border = np.abs(turn - tolerance) < 1e-9
    return np.histogram(np.hypot(east, north)[on_border], found.edges)[0][found.lag]


def test_model_curves():
    table = reference("variogram_models.csv")
    for row in range(len(table["h"])):
        entry = {key: column[row] for key, column in table.items() if column[row] == column[row]}
        assert variogram_of(entry).semivariance(entry["h"]) == pytest.approx(
            entry["gamma"], abs=1e-10
        )


@pytest.mark.parametrize("name", SITES)
def test_empirical_variograms(name):
    table, (xy, values) = reference(f"{name}/variograms.csv"), site(name)
    wide = Lags(0.85 * diagonal(xy))
    automap = Lags(boundaries=tuple(reference(f"{name}/fits.json")["lag_boundaries"]["automap"]))
    lags = {
        "cressie": Lags(estimator="cressie"),
        "cutoff85": wide,
        "dir8_tol11.25_cutoff85": wide,
        "cutoff1500_width100": Lags(1500),
        "automap": automap,
    }
    drifts = {"residual_xy": Drift("linear"), "residual_sqrt_dist": Drift(external=True)}
    training = with_distance(xy, values) if name == ZINC else training_of(xy, values)
    for setting in np.unique(table["setting"]):
        rows = table["setting"] == setting
        residuals = drifts.get(setting, Drift()).terms(training, Job()).residuals(training)
        if setting.startswith("dir8"):
            tolerance = 22.5 if "22.5" in setting else 11.25
            found = directional_variograms(xy, residuals, Job(), lags.get(setting), 8, tolerance)
            for one in found[1:]:
                ties = pairs_on_the_border(xy, one, tolerance)
                assert_same_lags(one, table, rows & (table["direction"] == one.azimuth), ties)
        else:
            assert_same_lags(
                empirical_variogram(xy, residuals, Job(), lags.get(setting)), table, rows
            )


@pytest.mark.parametrize("name", SITES)
def test_least_squares_is_no_worse_than_gstat(name):
    fits, (xy, values) = reference(f"{name}/fits.json"), site(name)
    empirical = [empirical_variogram(xy, values, Job())]
    for entry in fits["fit_variogram"].values():
        spec = VariogramSpec(NAMES[entry["fit"]["model"]], "wls", kappa=entry["fit"].get("kappa"))
        found = fit_variogram(training_of(xy, values), spec, Job()).variogram
        assert squared_error(variogram_of(entry["fit"]), empirical) == pytest.approx(entry["SSErr"])
        least = min(entry["SSErr"], entry["least_squares_minimum"]["SSErr"])
        assert squared_error(found, empirical) <= least * (1 + 1e-9)


@pytest.mark.parametrize("name", SITES)
def test_least_squares_is_no_worse_than_automap(name):
    fits, (xy, values) = reference(f"{name}/fits.json"), site(name)
    lags = Lags(boundaries=tuple(fits["lag_boundaries"]["automap"]))
    empirical = [empirical_variogram(xy, values, Job(), lags)]
    for model, entry in fits["autofitVariogram"].items():
        spec = VariogramSpec(NAMES.get(model, "automatic"), "wls", lags=lags)
        found = fit_variogram(training_of(xy, values), spec, Job()).variogram
        assert squared_error(found, empirical) <= entry["SSErr"] * (1 + 1e-9)


@pytest.mark.parametrize(
    ("name", "run"), [(name, run) for name in SITES for run in RUNS[name].split()]
)
def test_kriging(name, run):
    runs, (xy, values) = reference(f"{name}/kriging.json"), site(name)
    assert set(runs) == set(RUNS[name].split())
    entry, grid = runs[run], reference(f"{name}/kriging_grid.csv")
    training, targets = training_of(xy, values), Sites.at(locations(grid))
    is_external = run.startswith("ked")
    if is_external:
        features = np.sqrt(values_at(MEUSE / "dist.tif", targets.xy))[:, None]
        training, targets = with_distance(xy, values), Sites(targets.xy, features, SQRT_DIST)
    drift = Drift("linear" if run == "uk_xy" else "none", is_external, entry.get("beta"))
    search = Search(entry.get("nmax"), entry.get("maxdist"))
    kriging = Kriging(variogram_of(entry["variogram"]), drift, search).fit(training, Job())
    if "block" in entry:
        block = Block.square(40)
        if "regular" in run:
            block = Block(locations(entry["block"]).astype(float), np.full(16, 1 / 16))
        kriging = replace(kriging, solver=kriging.solver.over(block, Job()))
    # The covariate is stored as float32, and gstat holds its Gauss points in single precision.
    tolerance = 1e-6 if is_external or run == "ok_block40" else 1e-9
    found, is_clear = kriging.predict(targets), grid.get(f"{run}_tie", 0 * grid["x"]) == 0
    assert_allclose(found.mean[is_clear], grid[f"{run}_pred"][is_clear], rtol=tolerance)
    assert_allclose(found.sd[is_clear] ** 2, grid[f"{run}_var"][is_clear], rtol=tolerance)
    if "loo" in entry:
        expected = reference(f"{name}/kriging_loo.csv")
        found = kriging.held_out(np.arange(len(xy)), Job())
        last, following = np.sort(cdist(xy, xy))[:, 20:22].T
        is_clear = (following - last > 1e-6) | ("nmax" not in entry)
        assert_allclose(found.mean[is_clear], expected[f"{run}_pred"][is_clear], rtol=1e-9)
        assert_allclose(found.sd[is_clear] ** 2, expected[f"{run}_var"][is_clear], rtol=1e-9)


@pytest.mark.parametrize(
    ("setting", "trend", "fraction"),
    [
        ("trend_linear_xy_cutoff_default", "linear", 0.33333),
        ("trend_linear_xy_cutoff_85", "linear", 0.85),
        ("trend_none_cutoff_default", "none", 0.33333),
        ("trend_none_cutoff_85", "none", 0.85),
    ],
)
def test_scale_range(setting, trend, fraction):
    expected, (xy, values) = reference(f"{ZINC}/scale_range.json")[setting], site(ZINC)
    found = scale_range(xy, values, Job(), trend, fraction)
    counting = []
    for fit, entry in zip(
        (found.isotropic, *found.directions), (expected["isotropic"], *expected["directions"])
    ):
        assert squared_error(fit.variogram, [fit.empirical]) <= entry["SSErr"] * (1 + 1e-9)
        assert bool(fit.limits) == (entry["range"] <= fraction * diagonal(xy))
        counting += [entry] if fit.limits and "direction" in entry else []
    assert found.min_scale == pytest.approx(min(one["min_scale"] for one in counting), rel=0.01)
    assert found.max_scale == pytest.approx(max(one["max_scale"] for one in counting), rel=0.01)
    assert found.isotropic.limits[0] == pytest.approx(expected["isotropic"]["min_scale"], rel=0.01)
