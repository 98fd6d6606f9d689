"""Simulated fields against the covariances that they should have."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from variables import draws, grid_of, spherical, unit_normal

from scorpan.core.errors import ScorpanError
from scorpan.core.geostat.models import Variogram
from scorpan.core.jobs.job import Job
from scorpan.core.uncertainty.coregionalisation import Correlation, correlated_groups
from scorpan.core.uncertainty.design import Design, Noise
from scorpan.core.uncertainty.fields import TorusField, gaussian_field
from scorpan.core.uncertainty.lattice import Lattice
from scorpan.core.uncertainty.variable import INDEPENDENT, correlogram
from scorpan.core.uncertainty.waves import WaveField

STEPS = np.diag([10.0, -15.0])
POINTS = np.array([[3.3, 4.6], [3.35, 4.5], [-4.2, 1.5], [9.0, 11.0], [6.5, 17.2]])
MODELS = [
    Variogram("spherical", 0, 1, 70),
    Variogram("exponential", 0, 1, 40, azimuth=30, ratio=0.4),
    Variogram("gaussian", 0, 1, 50),
    Variogram("matern", 0, 1, 25, kappa=1.5),
    Variogram("stein", 0, 1, 60, kappa=0.3),
]


def products(first, second, lag):
    return np.mean(first[..., : first.shape[-1] - lag] * second[..., lag:])


def covariance_error(field, model, lattice, runs):
    """The largest error of any covariance, and the largest relative one of any semivariance."""
    found = [field.draw(Noise(Design(runs), run, "z")) for run in range(runs)]
    values = np.array([np.append(cells[::3, ::2], points) for cells, points in found], dtype=float)
    places = np.vstack([np.indices(lattice.shape)[:, ::3, ::2].reshape(2, -1).T, lattice.points])
    east, north = places[:, 1] * 10, places[:, 0] * -15
    expected = model.correlation(model.distance(east - east[:, None], north - north[:, None]))
    pairs = np.triu_indices(len(places), 1)
    semivariance = cdist(values.T, values.T, "sqeuclidean")[pairs] / (2 * runs)
    return (
        np.abs(values.T @ values / runs - expected).max(),
        np.abs(semivariance / (1 - expected[pairs]) - 1).max(),
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.model)
@pytest.mark.parametrize("kind", [TorusField, WaveField])
def test_cells_and_points_have_the_covariance_of_the_model(model, kind):
    lattice, runs = Lattice((10, 13), STEPS, POINTS), 1200
    field = (
        WaveField.of(model, lattice) if kind is WaveField else gaussian_field(model, lattice, Job())
    )
    assert isinstance(field, kind)
    assert max(covariance_error(field, model, lattice, runs)) < 4.5 * np.sqrt(2 / runs)


@pytest.mark.parametrize("name", ["spherical", "exponential", "gaussian"])
def test_a_range_far_beyond_the_grid_keeps_even_the_smallest_differences(name):
    model, lattice = Variogram(name, 0, 1, 20_000), Lattice((10, 13), STEPS)
    field = gaussian_field(model, lattice, Job())
    assert max(covariance_error(field, model, lattice, 1200)) < 4.5 * np.sqrt(2 / 1200)


@pytest.mark.parametrize("sampling", ["random", "stratified", "lhs"])
def test_correlograms_and_cross_correlogram_are_those_of_the_carbon_nitrogen_example(sampling):
    variables = [
        unit_normal("OC", correlogram("spherical", 1000, 0.6)),
        unit_normal("TN", correlogram("spherical", 1000, 0.4)),
    ]
    found = draws(variables, grid_of(134, 135, 250), 40, [Correlation("OC", "TN", 0.7)], sampling)
    sills = {("OC", "OC"): 0.6, ("TN", "TN"): 0.4, ("OC", "TN"): 0.7 * np.sqrt(0.24)}
    for (first, second), sill in sills.items():
        for lag in (0, 1, 2, 3, 4, 6):
            at_zero = 1 if first == second else 0.7
            expected = sill * spherical(250 * lag, 1000) if lag else at_zero
            assert products(found[first], found[second], lag) == pytest.approx(expected, abs=0.012)


def test_opposite_edges_do_not_meet():
    field = draws([unit_normal("z", correlogram("exponential", 60))], grid_of(40, 40), 400)["z"]
    assert abs(products(field, field, 39)) < 0.06
    assert abs(products(*[field.swapaxes(1, 2)] * 2, 39)) < 0.06


def test_realisations_depend_on_neither_order_nor_other_variables():
    a, b, c = (unit_normal(name, correlogram("spherical", 50, 0.8)) for name in "abc")
    grid, pair = grid_of(8, 9), [Correlation("b", "a", 0.5)]
    first, second = draws([a, b], grid, 3, pair), draws([c, b, a], grid, 5, pair)
    assert np.array_equal(first["a"], second["a"][:3])
    assert np.array_equal(draws([c], grid, 5)["c"], second["c"])


def test_a_latin_hypercube_has_one_run_in_each_stratum_of_each_batch():
    from scipy.special import ndtr

    values = draws([unit_normal("x", INDEPENDENT)], grid_of(3, 4), 200, sampling="lhs")["x"]
    strata = np.sort(np.floor(20 * ndtr(values)).reshape(10, 20, -1), axis=1)
    assert (strata == np.arange(20)[:, None]).all()


def test_numbers_can_be_perfectly_correlated():
    pair = [unit_normal(name, None) for name in "ab"]
    found = draws(pair, None, 50, [Correlation("a", "b", -1)])
    assert found["a"] == pytest.approx(-found["b"], abs=1e-6)
    assert found["a"].std() > 0.5


def test_an_impossible_correlation_is_refused_with_the_valid_range():
    pair = [unit_normal(n, correlogram("spherical", 90, a)) for n, a in (("a", 0.9), ("b", 0.1))]
    # sqrt(0.1 x 0.9) / (1 - sqrt(0.9 x 0.1)) = 0.4286
    with pytest.raises(ScorpanError, match=r"from -0\.428 to 0\.428"):
        correlated_groups(pair, [Correlation("a", "b", 0.5)])
    three = [unit_normal(name, None) for name in "abc"]
    rows = [Correlation("a", "b", 0.9), Correlation("a", "c", 0.9), Correlation("b", "c", -0.9)]
    with pytest.raises(ScorpanError, match=r"b and c \(-0.9\) from 0\.62 to 1"):
        correlated_groups(three, rows)


@pytest.mark.parametrize(
    ("dependence", "rows", "message"),
    [
        (correlogram("spherical", 80), [("a", "b", 0.5)], "same correlogram MODEL and RANGE"),
        (None, [("a", "b", 0.5)], "one draw for the whole map"),
        (None, [("a", "x", 0.5)], "names 'x'"),
        (None, [("a", "a", 0.5)], "1 already"),
        (None, [("a", "b", 0.5), ("b", "a", 0.2)], "0.5 already"),
    ],
)
def test_correlations_that_make_no_sense_are_refused(dependence, rows, message):
    pair = [unit_normal("a", correlogram("spherical", 90)), unit_normal("b", dependence)]
    with pytest.raises(ScorpanError, match=message):
        correlated_groups(pair, rows)
