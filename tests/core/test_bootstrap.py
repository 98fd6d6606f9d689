"""The learners and the bootstrap, against the cubist package, R and known truths."""

from dataclasses import replace

import numpy as np
import pytest
from datasets import read_columns, shared
from landscapes import coverage, plain_training

from scorpan.core.jobs.job import Job
from scorpan.core.learn.bootstrap import BootstrapMethod
from scorpan.core.learn.learners import LearnerOptions, learner_names
from scorpan.core.prediction.predictor import Column, Sites, Training

ANGLE = (Column("sin", "aspect", kind="sine"), Column("cos", "aspect", kind="cosine"))
MIXED = (*(Column(name, name) for name in "abc"), Column("rock", "rock", kind="categorical"))


def fitted(training, learner, bootstraps=1, job=None, **settings):
    if learner == "cubist":
        pytest.importorskip("cubist")
    options = LearnerOptions(learner, bootstraps, **{"trees": 50, **settings})
    return BootstrapMethod(options).fit(training, job or Job())


def truth(features):
    a, b, _, rock = features.T.astype(float)
    return 5 + 4 * a + 3 * np.abs(b - 0.5) + 2 * (rock == 7)


def mixed(count, seed=0):
    sites = plain_training(count, lambda features, _: features[:, 0], seed, MIXED).sites
    sites.features[:, 3] = np.array([2, 7, 30])[(3 * sites.features[:, 3]).astype(int)]
    noise = np.random.default_rng(seed + 99).normal(0, 0.4, count)
    return Training(sites, truth(sites.features) + noise)


def hunter(split):
    table = read_columns(shared("data/hunter/HV_subsoilpH_extracted.csv"))
    rows, names = table["split"] == split, ("aacn", "insolation", "twi")
    features = np.column_stack([table[name] for name in names]).astype("f4")
    xy, columns = np.column_stack([table["X"], table["Y"]]), [Column(one, one) for one in names]
    return Training(Sites(xy, features, tuple(columns)), table["ph"]).take(rows)


@pytest.mark.parametrize(("learner", "key"), [("cubist", "cubist_three"), ("linear", "lm_three")])
def test_one_fit_predicts_what_r_does_on_hunter(learner, key):
    expected = read_columns(shared("reference/hunter/validation_predictions.csv"))[key]
    found = fitted(hunter("calibration"), learner).predict(hunter("validation").sites).mean
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(("committees", "neighbours"), [(1, 0), (5, 0), (1, 5), (3, 1)])
def test_rules_in_numpy_equal_the_packages_predict(committees, neighbours):
    cubist, pandas = pytest.importorskip("cubist"), pytest.importorskip("pandas")
    from scorpan.core.learn.rules import RuleModel

    training, features = mixed(250), mixed(400, 1).sites.features
    features[:100, :3] *= 4  # Far enough for the rules' limits to act.
    settings = {"committees": committees, "neighbours": neighbours, "extrapolation": 0.1}
    model = fitted(training, "cubist", **settings)
    learner, (fit,) = model.learner, model.fits

    def frame(covariates):
        table = pandas.DataFrame({f"x{at}": covariates[at].astype(float) for at in range(3)})
        return table.assign(x3=[f"c{code:.0f}" for code in covariates[3]])

    settings = {"n_committees": committees, "neighbors": neighbours or None, "extrapolation": 0.1}
    theirs = cubist.Cubist(100, random_state=0, **settings)
    theirs.fit(frame(learner.covariates), learner.values.round(6))
    parsed = RuleModel.parse(theirs.model_)
    assert len(parsed.committees[0]) > 2
    fit = replace(fit, model=parsed)
    if neighbours:
        fit = replace(fit, residuals=learner.values - parsed.predict(learner.covariates))
    expected = theirs.predict(frame(learner.encode(features)))
    # Among more than 20 samples that are equally far, the package keeps those it meets first.
    assert np.mean(np.abs(learner.predict([fit], features)[0] - expected) > 1e-4) <= 0.02 * bool(
        neighbours
    )


@pytest.mark.parametrize("learner", learner_names())
@pytest.mark.parametrize("bootstraps", [1, 3, 25])
def test_every_learner_learns_and_its_intervals_hold(learner, bootstraps):
    training, testing = mixed(400), mixed(2000, 1)
    found = fitted(training, learner, bootstraps).predict(testing.sites)
    expected = truth(testing.sites.features)
    # The best plane leaves 8% of the truth's variance.
    assert np.mean((found.mean - expected) ** 2) < 0.1 * expected.var()
    assert 0.86 < coverage(found, testing.values, 90) < 0.94


def test_intervals_widen_away_from_clustered_samples():
    rng = np.random.default_rng(0)
    clusters = np.arange(160) % 16
    xy = 1000 * rng.random((16, 2))[clusters] + rng.normal(0, 5, (160, 2))
    # The covariates tell the clusters apart, but say nothing of a new one.
    features = (rng.random((16, 3))[clusters] + rng.normal(0, 0.01, (160, 3))).astype("f4")
    values = rng.normal(size=16)[clusters] + rng.normal(0, 0.1, 160)
    sites = Sites(xy, features, MIXED[:3])
    model = fitted(Training(sites, values), "svm", 25)
    assert model.predict(sites).sd.mean() < 0.6 * values.std()
    assert model.predict(replace(sites, xy=xy + 5000)).sd.mean() > 0.9 * values.std()


def test_the_percentiles_are_a_confidence_interval_of_the_mean():
    training = plain_training(400, lambda x, rng: 3 * x[:, 0] + rng.normal(size=len(x)))
    middle = Sites(np.zeros((1, 2)), training.sites.features.mean(axis=0)[None])
    band = fitted(training, "linear", 400).predict(middle).percentiles
    assert band.sd == pytest.approx(1 / np.sqrt(400), rel=0.15)
    assert band.quantile(0.05) == pytest.approx(np.quantile(band.fits, 0.05))


@pytest.mark.parametrize("learner", learner_names())
def test_units_threads_and_company_change_nothing(learner):
    training, sites = mixed(120), mixed(50, 1).sites
    units = np.array([1e-7, 1e4, 1, 1], dtype="f4")
    first = fitted(training, learner, 3, Job(threads=1))
    expected = first.predict(sites)
    assert (fitted(training, learner, 3).predict(sites).sd == expected.sd).all()
    assert first.predict(sites.take([7])).mean == pytest.approx(expected.mean[7], rel=1e-12)
    scaled = replace(training.sites, features=training.sites.features * units)
    found = fitted(Training(scaled, training.values * 1e-6), learner, 3)
    found = found.predict(replace(sites, features=sites.features * units))
    np.testing.assert_allclose(found.mean * 1e6, expected.mean, rtol=5e-3)


@pytest.mark.parametrize("learner", learner_names())
def test_few_samples_copies_constants_and_unseen_classes_give_sane_values(learner):
    training, sites = mixed(6), mixed(30, 1).sites
    for features in (training.sites.features, sites.features):
        features[:, 1], features[:, 2] = features[:, 0], 1
    sites.features[:5, 3] = 99
    found = fitted(training, learner, 20).predict(sites)
    assert np.isfinite(found.sd).all()
    assert np.abs(found.mean - 8).max() < 8


def test_the_additive_model_follows_two_peaks_round_the_compass():
    def around(angles):
        pairs = np.column_stack([np.sin(angles), np.cos(angles)]).astype("f4")
        return Sites(1000 * pairs.astype(float), pairs, ANGLE), np.cos(2 * angles) + np.cos(angles)

    rng = np.random.default_rng(0)
    sites, values = around(rng.uniform(0, 2 * np.pi, 400))
    model = fitted(Training(sites, values + rng.normal(0, 0.3, 400)), "gam")
    sites, values = around(np.radians([*range(0, 360, 10), 179.99, 180.01, 359.99]))
    found = model.predict(sites).mean
    assert np.abs(found - values).max() < 0.15
    np.testing.assert_allclose(found[[0, -2]], found[[-1, -3]], atol=1e-3)


def test_the_support_vector_machine_equals_scikit_learns():
    svm = pytest.importorskip("sklearn.svm")
    training = plain_training(150, lambda x, rng: np.sin(6 * x[:, 0]) + rng.normal(0, 0.2, len(x)))
    x, y = training.sites.features.astype(float), training.values
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    expected = svm.SVR(gamma="auto").fit(x, (y - y.mean()) / y.std()).predict(x)
    found = fitted(training, "svm").predict(training.sites).mean
    np.testing.assert_allclose(found, y.mean() + y.std() * expected, atol=2e-3)


@pytest.mark.parametrize("learner", ["cubist", "linear"])
def test_the_printed_equation_is_in_the_covariates_own_units(learner):
    training = plain_training(200, lambda x, _: 3 + 2 * x[:, 0].astype(float) - 5 * x[:, 1])
    training.sites.features[:, :2] *= np.array([1e-6, 1e3], dtype="f4")
    model = fitted(training, learner)
    words = model.learner.explain(model.fits, "z", Job()).text.partition("z = ")[2].split()
    slopes = {
        name: float(sign + size) for sign, size, name in zip(*(words[at::3] for at in (1, 2, 3)))
    }
    assert [float(words[0]), slopes["a"], slopes["b"]] == pytest.approx([3, 2e6, -5e-3], rel=1e-3)
