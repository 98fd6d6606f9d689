"""Trees and calibrated quantiles, against known truths and invariants."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from landscapes import coverage, plain_training
from scipy.special import ndtri

from scorpan.core.errors import ScorpanError
from scorpan.core.jobs.job import Job
from scorpan.core.learn.forest import ForestMethod
from scorpan.core.learn.quantiles import KNOTS, ForestQuantiles
from scorpan.core.learn.residual_kriging import KrigedForestMethod
from scorpan.core.learn.trees import TreeSettings, check_forest, grow_trees
from scorpan.core.prediction.predictor import Column, Sites, Training
from scorpan.core.prediction.transforms import Transform, TransformedMethod

pytest.importorskip("sklearn")


def fit(training, trees=50, job=None, **options):
    return ForestMethod(TreeSettings(trees, **options)).fit(training, job or Job())


def widening(features, rng):
    return 5 * features[:, 0] + (0.2 + 2 * features[:, 1]) * rng.normal(size=len(features))


def with_features(training, features):
    return replace(training, sites=replace(training.sites, features=features))


@pytest.fixture(scope="module")
def forest():
    return fit(plain_training(1500, widening), 300)


@pytest.fixture(scope="module")
def unseen():
    return plain_training(5000, widening, seed=1)


def test_intervals_hold_their_share_of_new_values():
    levels, shares = np.array([50, 80, 90, 95]), []
    for seed in range(2, 7):  # One calibration alone is off by up to 0.03 by chance.
        unseen = plain_training(3000, widening, seed + 10)
        found = fit(plain_training(1500, widening, seed), 500).predict(unseen.sites)
        shares.append([coverage(found, unseen.values, level) for level in levels])
    assert np.mean(shares, axis=0) == pytest.approx(levels / 100, abs=0.025)


def test_mean_and_spread_follow_the_truth(forest, unseen):
    found, (first, second) = forest.predict(unseen.sites), unseen.sites.features[:, :2].T
    assert np.std(unseen.values - found.mean) < 1.05 * np.std(unseen.values - 5 * first)
    assert np.corrcoef(found.sd, second)[0, 1] > 0.8
    assert np.std((unseen.values - found.mean) / found.sd) == pytest.approx(1, abs=0.1)
    assert np.std(forest.held_out_errors) == pytest.approx(1, abs=0.1)


def test_skewed_errors_give_skewed_intervals():
    training = plain_training(1500, lambda found, rng: rng.exponential(size=len(found)))
    found = fit(training, 300).predict(plain_training(500, widening, seed=1).sites)
    lower, upper = found.interval(90)
    assert np.mean(lower) == pytest.approx(-np.log(0.95), abs=0.1)
    assert np.mean(upper) == pytest.approx(-np.log(0.05), abs=0.3)


def test_a_back_transformed_map_is_near_the_mean_and_not_the_median():
    training = plain_training(2000, lambda found, rng: rng.lognormal(0, 0.8, len(found)))
    method = TransformedMethod(ForestMethod(TreeSettings(200)), Transform("log"))
    found = method.fit(training, Job()).predict(plain_training(1000, widening, seed=1).sites)
    assert found.mean.mean() == pytest.approx(training.values.mean(), rel=0.06)
    assert found.quantile(0.5).mean() == pytest.approx(1, rel=0.1)


def test_exceedance_is_the_inverse_of_the_quantiles(forest, unseen):
    found = forest.predict(unseen.sites.take(slice(50)))
    for probability in (0.001, 0.05, 0.5, 0.9, 0.999):
        assert found.cdf(found.quantile(probability)) == pytest.approx(probability, abs=1e-9)
    assert found.cdf(-np.inf) == pytest.approx(0)
    assert found.cdf(1e9) == pytest.approx(1)


def test_normal_knots_and_scores_give_a_normal_distribution():
    scores = ndtri(np.arange(1, 10_000) / 10_000)
    found = ForestQuantiles(np.array([3.0]), 3 + 2 * KNOTS[:, None], scores, rmse=2.0)
    assert found.quantile(0.999) == pytest.approx(3 + 2 * ndtri(0.999))
    assert found.sd == pytest.approx(2, rel=0.01)


def test_mostly_zero_values_keep_the_mean_inside_a_finite_interval():
    training = plain_training(400, lambda found, rng: (found[:, 0] > 0.8) * rng.random(400))
    forest = fit(training, 200)
    found = forest.predict(training.sites)
    assert np.isfinite(forest.held_out_errors).all()
    assert (found.quantile(0.01) < found.mean).all()
    assert (found.mean < found.quantile(0.99)).all()


def test_a_fold_with_one_value_predicts_it():
    training = plain_training(6, lambda found, _: np.full(len(found), 7.0))
    assert fit(training).predict(training.sites).quantile(0.95) == pytest.approx(7, abs=1e-4)


def test_a_samples_value_has_no_part_in_its_out_of_bag_prediction():
    training = plain_training(100, widening)
    swapped = training.values.copy()
    swapped[0] = 2 * swapped[1:].mean() - swapped[0]  # Mirrored, so the overall spread stays.
    before, after = (fit(one).out_of_bag.mean for one in (training, training.with_values(swapped)))
    assert after[0] == pytest.approx(before[0], abs=0.02)
    assert np.abs(after - before).max() > 0.1


def test_replicates_are_out_of_bag_together():
    noise = plain_training(150, lambda found, rng: rng.normal(size=len(found)))
    assert fit(noise.take(np.repeat(np.arange(150), 3)), 100).rmse > 0.95 * noise.values.std()


def test_neither_threads_nor_company_change_a_prediction(unseen):
    training = plain_training(1200, widening)
    one, two = (fit(training, 23, Job(threads=threads)) for threads in (1, 2))
    whole, alone = one.predict(unseen.sites), two.predict(unseen.sites.take(slice(4999, 5000)))
    assert (whole.mean[-1], whole.sd[-1]) == (alone.mean[0], alone.sd[0])
    assert np.array_equal(whole.mean, one.predict(unseen.sites, spread=False).mean)
    assert not np.array_equal(whole.mean, fit(training, 23, seed=2).predict(unseen.sites).mean)


@settings(max_examples=10)
@given(st.floats(-8, 8), st.integers(-30, 20), st.sampled_from(["extra", "classic"]))
def test_results_scale_with_the_units_of_values_and_covariates(digits, bits, kind):
    training, factor = plain_training(60, widening), 10**digits
    scaled = with_features(training, training.sites.features * np.float32(2.0**bits))
    scaled = scaled.with_values(factor * (training.values + 1000))
    first, second = (fit(one, 20, kind=kind).predict(one.sites) for one in (training, scaled))
    assert second.mean / factor - 1000 == pytest.approx(first.mean, abs=1e-6)
    assert second.quantile(0.9) / factor - 1000 == pytest.approx(first.quantile(0.9), abs=1e-4)


def test_classes_are_categories_whatever_their_codes():
    rng = np.random.default_rng(0)
    classes, levels = rng.integers(8, size=300), 10 * rng.normal(size=8)
    columns = (Column("rock", "rock", kind="categorical"),)
    xy, values = rng.random((300, 2)), levels[classes] + rng.normal(size=300)

    def predicted(codes):
        forest = fit(Training(Sites(xy, codes[classes, None], columns), values))
        return forest.predict(Sites(xy[:9], codes[:, None], columns)).mean

    found = predicted(np.arange(9, dtype="f4"))
    assert found[:8] == pytest.approx(levels, abs=0.6)
    assert levels.min() < found[8] < levels.max()
    assert np.array_equal(found, predicted(np.array([70, 3, 1, 900, 5, 6, 2, 44, 4], dtype="f4")))


def test_indicators_give_class_probabilities():
    training = plain_training(3000, lambda found, rng: 1 * (rng.random(3000) < found[:, 0]))
    trees = grow_trees(training.sites, np.eye(2)[training.values], TreeSettings(100), Job())
    found = trees.out_of_bag(training.sites.features)
    assert found.sum(axis=1) == pytest.approx(1)
    assert np.abs(found[:, 1] - training.sites.features[:, 0]).mean() < 0.1


def test_kriging_finds_the_pattern_that_the_covariates_miss():
    everything = plain_training(900, lambda found, rng: 3 * found[:, 0] + rng.normal(0, 0.3, 900))
    x, y = everything.sites.xy.T
    everything = everything.with_values(everything.values + np.sin(x / 90) + np.cos(y / 70))
    training, unseen = everything.take(np.arange(300)), everything.take(np.arange(300, 900))
    kriged = KrigedForestMethod(ForestMethod(TreeSettings(200))).fit(training, Job())
    alone, found = kriged.forest.predict(unseen.sites), kriged.predict(unseen.sites)
    assert np.std(found.mean - unseen.values) < 0.6 * np.std(alone.mean - unseen.values)
    assert coverage(found, unseen.values, 90) == pytest.approx(0.9, abs=0.05)
    assert kriged.predict(unseen.sites, spread=False).mean == pytest.approx(found.mean)
    assert kriged.predict(training.sites).sd.min() > 0.1


def test_forests_past_the_limits_are_refused():
    with pytest.raises(ScorpanError, match="limit is 500,000"):
        check_forest(600_000, TreeSettings())
    with pytest.raises(ScorpanError, match="fewer TREES"):
        check_forest(20_000, TreeSettings(10_000))
