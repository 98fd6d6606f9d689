"""Kriging against its textbook equations, PyKrige, and what must not change it."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from gstat import ZINC, simulated, site, textbook_kriging, training_of, wavy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from scorpan.core.errors import CancelledError, ScorpanError
from scorpan.core.geostat.drift import Drift
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.models import Variogram
from scorpan.core.geostat.pykrige_engine import PyKrige
from scorpan.core.geostat.search import Search
from scorpan.core.geostat.spec import VariogramSpec
from scorpan.core.jobs.job import Feedback, Job
from scorpan.core.prediction.predictor import Column, Sites, Training

EXPONENTIAL = Variogram("exponential", 0.1, 1.0, 120)
TARGETS = Sites.at(np.random.default_rng(9).uniform(-100, 1100, (60, 2)))
SEARCHES = [Search(), Search(12), Search(max_distance=250), Search(70, 400)]


def fitted(xy, values, variogram=EXPONENTIAL, errors=None, **options):
    return Kriging(variogram, **options).fit(training_of(xy, values, errors), Job())


def with_features(xy, **features):
    columns = tuple(Column(name, name) for name in features)
    return Sites(xy, np.column_stack(list(features.values())), columns)


def assert_same(found, mean, variance, tolerance=1e-9):
    assert_allclose(found.mean, mean, rtol=tolerance, atol=tolerance)
    assert_allclose(found.sd**2, variance, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("psill", "reach"), [(13.5, 0), (13.5, 1), (135, 10)])
@pytest.mark.parametrize("search", [Search(), Search(max_distance=100)])
def test_five_points_with_a_linear_model(psill, reach, search):
    xy = np.array([[1, 5], [3, 4], [1, 3], [4, 5], [5, 1]])
    kriging = fitted(
        xy, [100, 105, 105, 100, 115], Variogram("linear", 0, psill, reach), search=search
    )
    assert_same(kriging.predict(Sites.at([2, 4])), 103.62208852879552, 14.09071565264358)


@pytest.mark.parametrize(
    ("model", "factor", "azimuth", "ratio"),
    [("spherical", 1, 0, 1), ("exponential", 3, 30, 0.4), ("gaussian", 1.75, 120, 0.7)],
)
def test_agrees_with_the_models_built_into_pykrige(model, factor, azimuth, ratio):
    pykrige = pytest.importorskip("pykrige.ok")
    xy, values = site(ZINC)
    targets = TARGETS.xy * 3 + xy.min(axis=0)
    expected = pykrige.OrdinaryKriging(
        *xy.T,
        values,
        model,
        [0.65, 500 * factor, 0.05],
        anisotropy_scaling=1 / ratio,
        anisotropy_angle=90 - azimuth,
    ).execute("points", *targets.T)
    kriging = fitted(xy, values, Variogram(model, 0.05, 0.6, 500, azimuth=azimuth, ratio=ratio))
    assert_same(kriging.predict(Sites.at(targets)), *expected, tolerance=1e-8)


@pytest.mark.parametrize(
    ("variogram", "search"),
    [
        (Variogram("stein", 0.1, 1, 200, 0.8, 70, 0.5), Search()),
        (Variogram("linear", 0.1, 0.01, 0), Search()),
        (EXPONENTIAL, Search(10)),
    ],
)
def test_the_pykrige_engine_gives_the_same(variogram, search):
    pytest.importorskip("pykrige")
    xy, values = simulated(EXPONENTIAL, 80)
    targets = Sites.at(np.vstack([TARGETS.xy, xy[:3]]))
    own = fitted(xy, values, variogram, search=search).predict(targets)
    other = PyKrige(Kriging(variogram, search=search)).fit(training_of(xy, values), Job())
    assert_same(other.predict(targets), own.mean, own.sd**2, 1e-8)


def test_the_pykrige_engine_inverts_once_and_maps_as_pykrige_alone_does(monkeypatch):
    pykrige = pytest.importorskip("pykrige.ok")
    xy, values = simulated(EXPONENTIAL, 1100)
    alone = pykrige.OrdinaryKriging(*xy.T, values, "exponential", [1.1, 360, 0.1])
    expected = alone.execute("points", *TARGETS.xy.T)
    engine = PyKrige(Kriging(EXPONENTIAL)).fit(training_of(xy, values), Job(threads=2))
    monkeypatch.delattr("scipy.linalg.inv")
    monkeypatch.delattr(pykrige.OrdinaryKriging, "_get_kriging_matrix")
    assert_same(engine.predict(TARGETS), *expected, 1e-8)


@pytest.mark.parametrize("search", [Search(), Search(max_distance=5000)])
def test_measurement_errors_are_filtered_out(search):
    xy, values = simulated(EXPONENTIAL, 50)
    errors = np.random.default_rng(1).uniform(0, 0.5, 50)
    targets = np.vstack([TARGETS.xy, xy[:5]])
    found = fitted(xy, values, errors=errors, search=search).predict(Sites.at(targets))
    assert_same(found, *textbook_kriging(EXPONENTIAL, xy, values, targets, errors))


@pytest.mark.parametrize(("count", "search"), [(60, Search()), (60, Search(9)), (2100, Search())])
@pytest.mark.parametrize("variogram", [EXPONENTIAL, Variogram("matern", 1, 3, 80, 0.1)])
def test_a_target_on_a_sample_has_its_value_and_no_variance(count, search, variogram):
    xy, values = wavy(count)
    found = fitted(xy + 4e6, values, variogram, search=search).predict(Sites.at(xy[:60] + 4e6))
    assert_allclose(found.mean, values[:60], atol=1e-9)
    assert_array_equal(found.sd, 0)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("drift", [Drift(), Drift("linear"), Drift(known_mean=0.3)])
@pytest.mark.parametrize("folds", [np.arange(90), np.arange(90) % 4, np.arange(90) % 3 - 1])
def test_validation_equals_kriging_without_the_fold(search, drift, folds):
    xy, values = simulated(EXPONENTIAL, 90)
    errors = np.linspace(0, 0.2, 90)
    found = fitted(xy, values, errors=errors, search=search, drift=drift).held_out(folds, Job())
    for fold in (0, 1):
        held = folds == fold
        rest = fitted(xy[~held], values[~held], errors=errors[~held], search=search, drift=drift)
        expected, rows = rest.predict(Sites.at(xy[held])), held[folds >= 0]
        assert_allclose(found.mean[rows], expected.mean, rtol=1e-6)
        assert_allclose(found.sd[rows] ** 2, expected.sd**2 + errors[held], rtol=1e-6)


def test_replicates_are_merged_and_held_out_together():
    xy, values = simulated(EXPONENTIAL, 30)
    twice = fitted(np.vstack([xy, xy[:1]]), [values[0] - 1, *values[1:], values[0] + 1])
    once = fitted(xy, values)
    assert_allclose(twice.predict(TARGETS).mean, once.predict(TARGETS).mean)
    expected = once.held_out(np.arange(30), Job()).mean
    assert_allclose(twice.held_out(np.arange(31) % 30, Job()).mean, [*expected, expected[0]])


@pytest.mark.parametrize(("count", "search"), [(70, Search()), (70, Search(25)), (2100, Search())])
def test_a_drift_without_residuals_is_reproduced(count, search):
    def sites(xy):
        return with_features(xy + 5e6, wetness=np.sin(xy[:, 0] / 37))

    def truth(xy):
        return 3 + xy[:, 0] / 500 - xy[:, 0] * xy[:, 1] / 1e6 + 2 * np.sin(xy[:, 0] / 37)

    xy = wavy(count)[0]
    for variogram in (EXPONENTIAL, VariogramSpec()):
        method = Kriging(variogram, Drift("quadratic", external=True), search)
        kriging = method.fit(Training(sites(xy), truth(xy)), Job())
        assert_allclose(kriging.predict(sites(TARGETS.xy)).mean, truth(TARGETS.xy), atol=1e-4)


def test_constant_and_repeated_covariates_are_dropped_once_by_name():
    xy, values = simulated(EXPONENTIAL, 50)
    wet, job = np.cos(xy[:, 1] / 90).astype("f4"), Job()
    full = with_features(xy, flat=np.full(50, 0.1, "f4"), wet=wet, copy=3 * wet + 7)
    method = Kriging(EXPONENTIAL, Drift(external=True))
    found = method.fit(Training(full, values), job).held_out(np.arange(50), job)
    alone = method.fit(Training(with_features(xy, wet=wet), values), Job())
    assert_allclose(found.mean, alone.held_out(np.arange(50), job).mean)
    assert [note.text.split("'")[1] for note in job.notes] == ["flat", "copy"]


def test_no_prediction_where_the_neighbours_leave_the_drift_open():
    xy, values = simulated(EXPONENTIAL, 60)
    east = (xy[:, 0] > 500).astype(float)
    method = Kriging(EXPONENTIAL, Drift(external=True), Search(6))
    kriging = method.fit(Training(with_features(xy, east=east), values), Job())
    found = kriging.predict(
        with_features(np.array([[20.0, 500]] * 2), east=np.array([0.0, 1]))
    ).mean
    assert found[0] == pytest.approx(
        fitted(xy, values, search=Search(6)).predict(Sites.at([20, 500])).mean[0]
    )
    assert np.isnan(found[1])


def test_a_covariate_of_one_sample_cannot_be_validated_there():
    xy, values = simulated(EXPONENTIAL, 30)
    training = Training(with_features(xy, rare=np.eye(30)[4]), values)
    kriging = Kriging(EXPONENTIAL, Drift(external=True)).fit(training, Job())
    assert np.flatnonzero(np.isnan(kriging.held_out(np.arange(30), Job()).mean)).tolist() == [4]


@pytest.mark.parametrize(("count", "search"), [(60, Search()), (60, Search(5)), (2100, Search())])
def test_a_stored_predictor_applies_its_weights_to_other_fields(count, search):
    xy, values = wavy(count)
    kriging = fitted(xy, values, VariogramSpec(), search=search, drift=Drift("linear"))
    again = Kriging.from_dict(kriging.method.to_dict()).fit(kriging.training, Job())
    fields = np.outer(again.training.values, np.arange(1, 13))
    found = copy.deepcopy(again.interpolator(fields))(TARGETS)
    assert_allclose(found, np.outer(kriging.predict(TARGETS).mean, np.arange(1, 13)), atol=1e-7)


@settings(max_examples=8)
@given(
    seed=st.integers(0, 100),
    length=st.sampled_from([0.01, 0.3048, 1, 1000]),
    unit=st.sampled_from([1e-6, 1, 1e5]),
    fit=st.sampled_from(["automatic", "wls"]),
)
def test_order_origin_and_units_do_not_matter(seed, length, unit, fit):
    xy, values = simulated(replace(EXPONENTIAL, range=250, ratio=0.4), 80, seed)
    order, spec = np.random.default_rng(seed).permutation(80), VariogramSpec(fit=fit)
    plain = fitted(xy, values, spec).predict(TARGETS)
    moved = fitted(xy[order] * length + 3e6, values[order] * unit, spec)
    found = moved.predict(Sites.at(TARGETS.xy * length + 3e6))
    assert_allclose(found.mean / unit, plain.mean, atol=1e-5)
    assert_allclose(found.sd / unit, plain.sd, rtol=1e-5)


def test_samples_on_one_line():
    x = np.linspace(0, 1000, 2200)
    values = np.sin(x / 50) + np.random.default_rng(0).normal(0, 0.05, len(x))
    for some in (slice(None, None, 25), slice(None)):
        kriging = fitted(
            np.column_stack([x, 0 * x])[some], values[some], VariogramSpec(), drift=Drift("linear")
        )
        assert kriging.predict(Sites.at([333, 0])).mean[0] == pytest.approx(
            np.sin(333 / 50), abs=0.1
        )


def test_limits_and_contradictions_are_refused():
    xy, values = wavy(6001)
    with pytest.raises(ScorpanError, match="global neighbourhood has 6,001 samples"):
        fitted(xy, values, search=Search(10_000))
    with pytest.raises(ScorpanError, match="limit is 1,000"):
        fitted(xy, values, search=Search(max_distance=900))
    with pytest.raises(ScorpanError, match="needs a variogram with a sill"):
        fitted(xy[:9], values[:9], Variogram("linear", 0, 1, 0), drift=Drift(known_mean=0))
    with pytest.raises(ScorpanError, match="6 terms, too many for 7 samples"):
        fitted(xy[:7], values[:7], drift=Drift("quadratic"))


@pytest.mark.parametrize("variogram", [EXPONENTIAL, Variogram("linear", 0, 0.01, 0)])
def test_a_global_system_that_is_factorised_in_strips(variogram):
    xy, values = wavy(2150, side=1000)
    errors = np.random.default_rng(0).uniform(0, 1e-4, len(xy))
    kriging = fitted(xy, values, variogram, errors, search=Search(len(xy)))
    expected = textbook_kriging(variogram, xy, values, TARGETS.xy, errors)
    assert_same(kriging.predict(TARGETS), *expected, tolerance=1e-6)


def test_a_large_global_system_can_be_cancelled_while_it_is_factorised():
    class Impatient(Feedback):
        fraction = 0.0

        def progress(self, fraction):
            self.fraction = fraction

        def cancelled(self):
            return 0.81 < self.fraction < 1  # The first four fifths are the variogram's.

    with pytest.raises(CancelledError):
        Kriging(EXPONENTIAL, search=Search(3000)).fit(training_of(*wavy(3000)), Job(Impatient()))
