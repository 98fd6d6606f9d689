import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from scorpan.core.prediction.distributions import Calibrated, Normal
from scorpan.core.prediction.transforms import Transform, suggest_transform

TRANSFORMS = [
    Transform("log"),
    Transform("sqrt"),
    Transform("boxcox", power=0.3),
    Transform("logit", lower=0, upper=100),
]


def test_a_back_transformed_log_is_the_lognormal():
    found = Transform("log").back(Normal(np.array([5.0]), np.array([0.9])))
    truth = stats.lognorm(0.9, scale=np.exp(5))
    np.testing.assert_allclose(
        np.concatenate([found.mean, found.sd, found.quantile(0.05), found.cdf(300), found.cdf(-1)]),
        [truth.mean(), truth.std(), truth.ppf(0.05), truth.cdf(300), 0],
        rtol=1e-9,
    )


@pytest.mark.parametrize("transform", TRANSFORMS, ids=lambda one: one.kind)
def test_the_back_transformed_mean_is_the_integral(transform):
    def weighted(value):
        return transform.inverse(np.array(value)) * stats.norm.pdf(value, 2.5, 0.6)

    found = transform.back(Normal(np.array([2.5]), np.array([0.6]))).mean[0]
    assert found == pytest.approx(integrate.quad(weighted, -5, 10)[0], rel=1e-6)


def test_the_median_is_the_plain_back_transform():
    found = Transform("log", statistic="median").back(Normal(np.array([2.0]), np.array([1.0])))
    assert found.mean[0] == pytest.approx(np.exp(2))


@given(st.sampled_from(TRANSFORMS), st.floats(0.01, 99.9))
def test_inverse_undoes_forward(transform, value):
    assert transform.inverse(transform.forward(np.array([value])))[0] == pytest.approx(value)


def test_box_cox_agrees_with_scipy_and_stays_at_zero_or_above():
    rng = np.random.default_rng(1)
    values = rng.normal(10, 2, 400) ** 2
    assert Transform("boxcox").fitted(values).power == pytest.approx(
        stats.boxcox(values)[1], abs=0.026
    )
    assert Transform("boxcox").fitted(1 / values).power == 0


def test_a_value_known_exactly_has_no_spread():
    exact = Normal(np.full(3, 4.0), np.zeros(3))
    assert exact.cdf(np.array([3.0, 4.0, 5.0])).tolist() == [0, 1, 1]
    assert Transform("log").back(exact).sd.tolist() == [0, 0, 0]


def test_calibrated_intervals_cover_new_skewed_errors_even_from_few_residuals():
    rng = np.random.default_rng(2)
    covered = []
    for _ in range(2000):
        lower, upper = Calibrated(
            np.zeros(1), np.ones(1), np.sort(rng.exponential(size=39))
        ).interval(90)
        covered.append(stats.expon.cdf(upper[0]) - stats.expon.cdf(lower[0]))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.004)


def test_the_log_is_not_suggested_where_non_detects_would_inflate_its_mean():
    values = np.random.default_rng(3).lognormal(1.5, 1.3, 300)
    assert suggest_transform(values) == "log"
    assert suggest_transform(np.where(values < np.quantile(values, 0.2), 0.001, values)) == "sqrt"


def test_box_cox_keeps_tiny_values_apart():
    values, transform = np.array([4e-9, 5e-9]), Transform("boxcox", power=2.0)
    np.testing.assert_allclose(transform.inverse(transform.forward(values)), values)
