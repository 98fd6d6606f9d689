"""Fits give back the parameters of simulated fields."""

from dataclasses import replace

import numpy as np
import pytest
from gstat import ZINC, covariances, simulated, site, training_of, wavy
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.special import gamma, kv

from scorpan.core.errors import ScorpanError
from scorpan.core.geostat.drift import Drift
from scorpan.core.geostat.empirical import Lags, empirical_variogram
from scorpan.core.geostat.fitting import fit_variogram
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.matern import matern
from scorpan.core.geostat.models import Variogram
from scorpan.core.geostat.names import MODELS
from scorpan.core.geostat.scale_range import scale_range
from scorpan.core.geostat.spec import VariogramSpec
from scorpan.core.jobs.job import Job
from scorpan.core.prediction.predictor import Sites

NUMBERS = ("nugget", "psill", "range", "ratio")
FIELDS = {"automatic": 5, "reml": 5, "wls": 25}  # Least squares scatters more.


def fit(xy, values, errors=None, drift=None, **spec):
    return fit_variogram(
        training_of(xy, values, errors), VariogramSpec(**spec), Job(), drift
    ).variogram


def typical(truth, count=300, fields=5, **spec):
    """The median of each number over a few fields, and the fits."""
    fits = [fit(*simulated(truth, count, seed), **spec) for seed in range(fields)]
    return {
        name: np.median([getattr(one, name) for one in fits]) for name in (*NUMBERS, "azimuth")
    }, fits


@pytest.mark.parametrize("kappa", [0.05, 0.3, 1.0, 1.5, 2.5, 7.0, 20.0])
def test_the_matern_table_equals_the_bessel_function(kappa):
    u = np.geomspace(1e-7, 300, 999)
    assert_allclose(
        matern(u, kappa), 2 ** (1 - kappa) / gamma(kappa) * u**kappa * kv(kappa, u), atol=1e-10
    )


def test_practical_ranges():
    reach = {model: Variogram(model, 0, 1, 100).practical_range for model in MODELS}
    assert_allclose(list(reach.values()), [100, 299.6, 173.1, 299.6, 211.8, np.inf], rtol=1e-3)


def test_the_empirical_variogram_of_many_groups_counts_every_pair_once():
    """On a lattice, many pairs lie exactly on the boundary of a lag."""
    xy = 10.0 * np.indices((30, 30)).reshape(2, -1).T
    values = np.random.default_rng(0).normal(size=900)
    found = empirical_variogram(xy + 6543210.1, values, Job(), Lags(150))
    lags, halves = np.ceil(pdist(xy) / 10).astype(int) - 1, pdist(values[:, None]) ** 2 / 2
    assert_array_equal(found.pairs, np.bincount(lags)[:15])
    assert_allclose(found.semivariance, np.bincount(lags, halves)[:15] / found.pairs)


def test_samples_at_one_place_give_their_variance_in_the_first_lag():
    found = empirical_variogram(np.ones((5, 2)), np.arange(5.0), Job())
    assert (found.pairs.tolist(), found.semivariance.tolist()) == ([10], [np.var(range(5), ddof=1)])


@pytest.mark.parametrize("way", ["automatic", "reml", "wls"])
@pytest.mark.parametrize(
    "truth",
    [
        Variogram("spherical", 0.4, 2, 200),
        Variogram("exponential", 0.5, 2, 70),
        Variogram("gaussian", 0.4, 2, 100),
        Variogram("stein", 0.4, 2, 110, 1.0),
    ],
    ids=lambda one: one.model,
)
def test_a_named_model_is_recovered(truth, way):
    found, _ = typical(truth, fields=FIELDS[way], model=truth.model, fit=way, kappa=truth.kappa)
    assert found["nugget"] == pytest.approx(truth.nugget, abs=0.08 * truth.sill)
    assert_allclose([found[name] for name in NUMBERS[1:]], [truth.psill, truth.range, 1], rtol=0.25)


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"model": "exponential", "anisotropy": "fit", "fit": "reml"},
        {"model": "exponential", "anisotropy": "fit", "fit": "wls"},
        {"model": "exponential", "azimuth": 120},
        {"model": "exponential", "ratio": 0.3},
    ],
    ids=str,
)
def test_anisotropy_is_recovered(spec):
    found, _ = typical(Variogram("exponential", 0.1, 1, 160, azimuth=120, ratio=0.3), **spec)
    assert found["azimuth"] == pytest.approx(120, abs=8)
    assert found["ratio"] == pytest.approx(0.3, abs=0.1)
    assert found["range"] == pytest.approx(160, rel=0.35)


def test_the_automatic_model_follows_the_field():
    _, rough = typical(Variogram("exponential", 0.1, 1, 100), 200)
    _, smooth = typical(Variogram("matern", 0.01, 1, 80, 1.5), 200)
    assert sum(one.model == "exponential" and one.ratio == 1 for one in rough) >= 4
    assert sum(one.model == "matern" and one.ratio == 1 for one in smooth) >= 4


def test_a_large_anisotropic_sample_is_recovered():
    truth = Variogram("exponential", 0.09, 1, 40, azimuth=65, ratio=0.5)
    plane, values = wavy(12_000, reach=40, side=1500, terms=4000)
    found = fit(plane @ np.linalg.inv(truth.axes * 40), values)
    assert found.model == "exponential"
    assert found.azimuth == pytest.approx(65, abs=5)
    assert_allclose(
        *([getattr(one, name) for name in NUMBERS] for one in (found, truth)), rtol=0.25
    )


def test_reml_finds_the_peak_of_the_textbook_likelihood():
    xy, values = simulated(Variogram("matern", 0.2, 1, 150, 1.0, 30, 0.5), 120)
    drift = np.column_stack([np.ones(120), xy / 1000])

    def deviance(variogram):
        covariance = covariances(variogram, xy, xy)
        inverse = np.linalg.inv(covariance)
        information = drift.T @ inverse @ drift
        rest = values - drift @ np.linalg.solve(information, drift.T @ inverse @ values)
        return (
            np.linalg.slogdet(covariance)[1]
            + np.linalg.slogdet(information)[1]
            + rest @ inverse @ rest
        )

    found = fit(
        xy, values, drift=Drift("linear"), model="matern", kappa=1, fit="reml", anisotropy="fit"
    )
    for name in (*NUMBERS, "azimuth"):
        for factor in (0.97, 1.03):
            assert deviance(replace(found, **{name: getattr(found, name) * factor})) > deviance(
                found
            )


@pytest.mark.parametrize("way", ["automatic", "wls"])
@pytest.mark.parametrize("model", ["automatic", *MODELS])
def test_given_numbers_are_held(way, model):
    xy, values = (part[::2] for part in site(ZINC))
    for held in (
        {"nugget": 0.07},
        {"psill": 0.001 if model == "linear" else 0.5, "azimuth": 40, "ratio": 0.5},
        {"range": 700, "nugget": 0.1},
    ):
        found = fit(xy, values, model=model, fit=way, kappa=1.2, **held)
        assert {name: getattr(found, name) for name in held} == held
        assert 0.1 < found.semivariance(400) < 1


@pytest.mark.parametrize("way", ["automatic", "wls"])
def test_the_slope_of_a_linear_model(way):
    fields = [
        simulated(Variogram("exponential", 0.05, 1000, 500_000), 250, seed)
        for seed in range(FIELDS[way])
    ]
    fits = [fit(*field, model="linear", fit=way) for field in fields]
    assert np.median([one.psill for one in fits]) == pytest.approx(0.002, rel=0.25)


@pytest.mark.parametrize("way", ["automatic", "wls"])
def test_measurement_error_is_kept_out_of_the_nugget(way):
    xy, values = simulated(Variogram("spherical", 0.2, 1, 300), 500)
    errors = np.tile([0.0, 1.2], 250)
    values = values + np.random.default_rng(5).normal(size=500) * np.sqrt(errors)
    assert fit(xy, values, errors, model="spherical", fit=way).nugget == pytest.approx(
        0.2, abs=0.17
    )


def test_noise_has_no_structure():
    fields = [simulated(Variogram("spherical", 1, 0, 1), 80, seed) for seed in range(20)]
    flat = [(values, found) for xy, values in fields if (found := fit(xy, values)).psill == 0]
    assert len(flat) >= 18
    assert all(
        found.nugget == pytest.approx(values.var(ddof=1), rel=1e-3) for values, found in flat
    )


@pytest.mark.parametrize(
    "spec",
    [
        VariogramSpec("gaussian", nugget=0, psill=0.5, range=400),
        VariogramSpec("gaussian", nugget=0),
        VariogramSpec("gaussian", "wls", nugget=0),
        VariogramSpec("matern", nugget=0, psill=0.5, range=200, kappa=5),
    ],
)
def test_a_smooth_model_without_a_nugget_gives_a_sane_map(spec):
    rng, job = np.random.default_rng(4), Job()
    xy = rng.uniform(0, 1000, (60, 2))
    values = np.sin(xy[:, 0] / 200) + rng.uniform(-0.2, 0.2, 60)
    found = (
        Kriging(spec)
        .fit(training_of(xy, values), job)
        .predict(Sites.at(rng.uniform(0, 1000, (2000, 2))))
    )
    assert np.abs(found.mean).max() < 1.6
    assert "nugget was raised to a floor" in job.notes[0].text


def test_the_scale_range_falls_back_when_there_is_no_sill():
    xy = simulated(Variogram("spherical", 1, 0, 1), 200)[0]
    for values, trend in ((xy[:, 0] + xy[:, 1] / 3, "linear"), (np.hypot(*xy.T), "none")):
        assert scale_range(xy, values, Job(), trend, 0.3).isotropic.limits is None
    assert scale_range(xy, xy[:, 0], Job()).min_scale is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"nugget": -1},
        {"range": 0},
        {"ratio": 2},
        {"kappa": 0},
        {"psill": np.nan},
        {"psill": 0, "nugget": 0},
    ],
    ids=str,
)
def test_impossible_numbers_are_refused_by_name(wrong):
    with pytest.raises(ScorpanError, match=next(iter(wrong)).upper()):
        VariogramSpec("matern", **wrong)
