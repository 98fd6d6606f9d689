"""Block and polygon means, against brute-force conditional simulation."""

import numpy as np
import pytest
from gstat import covariances, simulated, training_of, wavy
from numpy.testing import assert_allclose

from scorpan.core.geostat.averages import AreaMeans, BlockKriging
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.models import Variogram
from scorpan.core.geostat.search import Search
from scorpan.core.jobs.job import Job
from scorpan.core.prediction.predictor import Sites
from scorpan.core.prediction.transforms import Transform

VARIOGRAM = Variogram("spherical", 0.15, 0.6, 400)
CENTRE, SIZE = np.array([420.0, 560.0]), 200.0
TRANSFORMS = [Transform(), Transform("log"), Transform("logit"), Transform("boxcox", power=0.3)]


def square(points):
    steps = (np.arange(points) + 0.5) / points - 0.5
    return CENTRE + SIZE * np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def brute_force(xy, values, transform):
    """Draws of the square's mean. A huge constant covariance stands for the unknown mean."""
    points, rng = square(20), np.random.default_rng(3)
    towards = covariances(VARIOGRAM, xy, points) + 1e5
    weights = np.linalg.solve(covariances(VARIOGRAM, xy, xy) + 1e5, towards)
    covariance = covariances(VARIOGRAM, points, points) + 1e5 - towards.T @ weights
    half = np.linalg.cholesky(covariance) @ rng.normal(size=(400, 5000))
    return transform.inverse((values @ weights)[:, None] + np.hstack([half, -half])).mean(axis=0)


@pytest.mark.parametrize("transform", TRANSFORMS, ids=lambda one: one.kind)
def test_block_and_polygon_means_have_the_simulated_distribution(transform):
    xy, values = simulated(VARIOGRAM, 40)
    draws, training = brute_force(xy, values + 1, transform), training_of(xy, values + 1)
    blocks = BlockKriging(Kriging(VARIOGRAM), SIZE, transform).fit(training, Job())
    block = transform.back(blocks.predict(Sites.at(CENTRE)))
    as_block = np.ravel([block.mean, block.sd, *block.interval(90)])
    as_area = AreaMeans(blocks, transform, Job()).over(Sites.at(square(25)), 90)[:4]
    for mean, sd, *bounds in (as_block, as_area):
        assert mean == pytest.approx(draws.mean(), rel=0.005)
        assert sd == pytest.approx(draws.std(), rel=0.06)
        assert_allclose(bounds, np.quantile(draws, [0.05, 0.95]), atol=0.15 * draws.std())


@pytest.mark.parametrize("transform", TRANSFORMS[:2], ids=lambda one: one.kind)
def test_blocks_in_a_moving_neighbourhood(transform):
    training, targets = training_of(*simulated(VARIOGRAM, 40)), Sites.at([CENTRE, [9000, 9000]])
    whole, within = (
        BlockKriging(Kriging(VARIOGRAM, search=search), SIZE, transform)
        .fit(training, Job())
        .predict(targets)
        for search in (Search(), Search(max_distance=2000))
    )
    assert_allclose([within.mean[0], within.sd[0]], [whole.mean[0], whole.sd[0]], rtol=1e-6)
    assert np.isnan(within.mean[1])


def test_a_polygon_among_many_samples_is_near_the_global_answer():
    training = training_of(*wavy(2100))
    patches, whole = (
        AreaMeans(Kriging(VARIOGRAM, search=search).fit(training, Job()), Transform(), Job()).over(
            Sites.at(square(25)), 90
        )
        for search in (Search(), Search(2100))
    )
    assert patches[0] == pytest.approx(whole[0], abs=0.2 * whole[1])
    assert patches[1] == pytest.approx(whole[1], rel=0.02)
