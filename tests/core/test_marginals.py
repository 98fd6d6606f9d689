"""Distributions against their closed-form moments."""

import numpy as np
import pytest
from scipy.special import ndtri

from scorpan.core.errors import ScorpanError
from scorpan.core.uncertainty.marginals import Parametric, Tabulated
from scorpan.core.uncertainty.names import FAMILIES

SCORES = ndtri((np.arange(10_000) + 0.5) / 10_000)
MOMENTS = {"mean": 4.0, "sd": 3.0}
BY_MOMENTS = "normal lognormal uniform triangular gamma weibull logistic negative_binomial"
CASES = [
    *((family, MOMENTS, (), 4, 3) for family in BY_MOMENTS.split()),
    ("t", MOMENTS, (10,), 4, 3),
    ("beta", {"mean": 0.2, "sd": 0.1}, (), 0.2, 0.1),
    ("beta", {"mean": 30.0, "sd": 9.0, "minimum": 10.0, "maximum": 100.0}, (), 30, 9),
    ("uniform", {"minimum": 2.0, "maximum": 8.0}, (), 5, np.sqrt(3)),
    ("triangular", {"minimum": 0.0, "mode": 3.0, "maximum": 3.0}, (), 2, np.sqrt(0.5)),
    ("poisson", {"mean": 4.0}, (), 4, 2),
    ("exponential", {"mean": 4.0}, (), 4, 4),
    ("chisquare", {"mean": 8.0}, (), 8, 4),
    ("geometric", {"mean": 3.0}, (), 3, np.sqrt(12)),
    ("binomial", {"mean": 4.0}, (8,), 4, np.sqrt(2)),
    ("hypergeometric", {}, (10, 5, 4), 2, np.sqrt(2 / 3)),
    ("f", {}, (10, 22), 1.1, np.sqrt(2 * 22**2 * 30 / (10 * 400 * 18))),
    # The half-normal, and the far tail whose mean is about a + 1/a - 2/a^3.
    ("normal", {"mean": 0.0, "sd": 1.0, "minimum": 0.0}, (), 0.79788, 0.60281),
    ("normal", {"mean": 0.0, "sd": 1.0, "minimum": 10.0}, (), 10.098, 0.0972),
    # 1 and 2 are equally likely at a mean of 2.
    ("poisson", {"mean": 2.0, "minimum": 1.0, "maximum": 2.0}, (), 1.5, 0.5),
]


@pytest.mark.parametrize(("family", "parameters", "shapes", "mean", "sd"), CASES)
def test_mean_and_sd(family, parameters, shapes, mean, sd):
    values = Parametric(family, parameters, shapes).at(SCORES)
    assert values.mean() == pytest.approx(mean, rel=1e-3)
    assert values.std() == pytest.approx(sd, rel=6e-3)


def test_cauchy_has_its_quartiles_a_scale_from_its_location():
    assert Parametric("cauchy", MOMENTS).at(ndtri(np.array([0.25, 0.75]))) == (
        pytest.approx([1, 7])
    )
    assert {case[0] for case in CASES} | {"cauchy"} == set(FAMILIES)


@pytest.mark.parametrize("family", ["lognormal", "gamma", "uniform", "beta"])
def test_cells_without_spread_are_certain_and_gaps_stay_gaps(family):
    mean, sd = np.array([[0.5, 0.0, np.nan, 0.5]]), np.array([[0.0, 0.0, 0.1, 0.1]])
    marginal = Parametric(family, {"mean": mean, "sd": sd})
    marginal.check("x")
    values = marginal.at(np.ones((1, 4)))[0]
    assert values[:3] == pytest.approx([0.5, 0, np.nan], nan_ok=True)
    assert 0.58 < values[3] < 0.63


@pytest.mark.parametrize(
    ("family", "parameters", "message"),
    [
        ("normal", {"mean": 1.0, "sd": np.array([1, -2.0])}, "negative"),
        ("lognormal", {"mean": np.array([1, -1.0]), "sd": 1.0}, "mean -1, sd 1.*above 0"),
        ("beta", {"mean": 0.5, "sd": 0.6}, "an sd under"),
        ("uniform", {"minimum": 2.0, "maximum": 1.0}, "less than its MAXIMUM"),
        ("uniform", {"mean": 0.0, "sd": 1.0, "minimum": 5.0}, "some probability"),
    ],
)
def test_impossible_parameters_are_refused(family, parameters, message):
    with pytest.raises(ScorpanError, match=message):
        Parametric(family, parameters).check("x")


def test_a_table_gives_each_value_its_probability():
    values = Tabulated((5.0, 7.0, 8.0, 9.0), (0.2, 0.0, 0.8, 0.0)).at(SCORES)
    assert [np.mean(values == value) for value in (5, 7, 8, 9)] == [0.2, 0, 0.8, 0]
    with pytest.raises(ScorpanError, match="sum to 100"):
        Tabulated((1.0, 2.0), (40.0, 60.0)).check("x")
