import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorpan.core.errors import ScorpanError
from scorpan.core.geostat.depth_spline import DepthSpline
from scorpan.core.workflows.preparation.depths import parse_depths

# Each horizon: the gap above it, its thickness and its value.
PROFILES = st.lists(
    st.tuples(st.sampled_from([0, 0, 0, 7]), st.integers(1, 60), st.floats(0, 100)),
    min_size=1,
    max_size=9,
)


@given(PROFILES)
def test_each_horizon_keeps_its_mean_as_smoothing_goes_to_zero(horizons):
    gaps, thickness, values = np.array(horizons).T
    bottoms = np.cumsum(gaps + thickness)
    tops = bottoms - thickness
    errors = [
        np.linalg.norm(
            DepthSpline.fit(tops, bottoms, values, smoothing).means(tops, bottoms) - values
        )
        for smoothing in (1, 0.01, 0)
    ]
    assert errors[0] + 1e-7 >= errors[1] >= errors[2] - 1e-7
    assert errors[2] < 1e-7


@pytest.mark.parametrize(
    ("tops", "bottoms"),
    [([0, 10, 30], [10, 30, 80]), ([5, 30, 60], [15, 45, 80]), ([0, 10, 25], [20, 40, 80])],
    ids=["touching", "gaps", "overlaps"],
)
def test_it_is_the_minimum_that_finite_differences_find(tops, bottoms):
    tops, bottoms, values, step = np.array(tops), np.array(bottoms), np.array([9.0, 2, 5]), 0.125
    depths = np.arange(tops[0], 80, step) + step / 2
    inside = (depths > tops[:, None]) & (depths < bottoms[:, None])
    average = inside / inside.sum(axis=1, keepdims=True)
    change = np.diff(np.eye(len(depths)), axis=0)
    normal = average.T @ average / 3 + 0.5 * change.T @ change / step
    expected = np.linalg.solve(normal, average.T @ values / 3)
    np.testing.assert_allclose(
        DepthSpline.fit(tops, bottoms, values, 0.5).at(depths), expected, atol=2e-3
    )


def test_two_values_for_one_layer_give_their_mean():
    spline = DepthSpline.fit(np.array([0, 0, 20]), np.array([20, 20, 50]), np.array([4, 6, 1]), 0)
    np.testing.assert_allclose(spline.means(np.array([0, 20]), np.array([20, 50])), [5, 1])


@pytest.mark.parametrize("text", ["", "5", "0,30,15", "0-5,10-20", "top", "0,inf", "0,5-15"])
def test_unclear_depths_are_refused(text):
    with pytest.raises(ScorpanError, match="DEPTHS"):
        parse_depths(text)
