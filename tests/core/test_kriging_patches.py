"""The default neighbourhood of large samples, against global kriging."""

import numpy as np
import pytest
from gstat import training_of, wavy
from numpy.testing import assert_allclose

from scorpan.core.geostat.covariance import Block
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.models import Variogram
from scorpan.core.geostat.search import Search
from scorpan.core.jobs.job import Job
from scorpan.core.prediction.predictor import Sites

COUNT = 2100
CASES = {
    "even": Variogram("exponential", 0.09, 1, 60),
    "noisy": Variogram("spherical", 1, 0.5, 300),
    "turned": Variogram("matern", 0.09, 1, 60, 1.5, 40, 0.3),
    "clustered": Variogram("exponential", 0.09, 1, 60),
    "linear": Variogram("linear", 0.1, 0.01, 0),
}


@pytest.fixture(scope="module", params=CASES)
def three(request):
    """Kriging by patches, by all samples, and by the 32 nearest."""
    variogram = CASES[request.param]
    xy, values = wavy(
        40_000 if request.param == "clustered" else COUNT, noise=variogram.nugget**0.5
    )
    if request.param == "clustered":
        is_kept = (np.hypot(*(xy - 300).T) < 110) | (np.arange(len(xy)) < 700)
        xy, values = xy[is_kept], values[is_kept]
    searches = (Search(), Search(len(xy)), Search(32))
    found = [Kriging(variogram, search=one).fit(training_of(xy, values), Job()) for one in searches]
    assert "patches" in found[0].describe_neighbourhood()
    return found


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_nearer_to_global_kriging_than_32_neighbours(three):
    targets = Sites.at(np.random.default_rng(1).uniform(0, 1000, (1000, 2)))
    patches, whole, nearest = (one.predict(targets) for one in three)
    assert rms(patches.mean - whole.mean) < 0.5 * rms(nearest.mean - whole.mean)
    assert_allclose(patches.sd, whole.sd, rtol=0.02)


def test_no_seams(three):
    """A seam is a kink along a line, which the global map has not."""
    along = np.arange(-50, 1050, 0.5)
    line = Sites.at(np.column_stack([along, 100 + 0.7 * along]))
    patches, whole, nearest = (np.diff(one.predict(line, spread=False).mean, 2) for one in three)
    assert np.abs(patches - whole).max() < 0.1 * np.abs(whole).max()
    assert np.abs(nearest - whole).max() > 20 * np.abs(patches - whole).max()


def test_a_target_does_not_depend_on_the_others(three):
    xy = np.random.default_rng(2).uniform(-3000, 4000, (200, 2))
    together, alone = (three[0].predict(Sites.at(some)) for some in (xy, xy[:7]))
    assert np.isfinite(together.sd).all()
    assert_allclose(alone.mean, together.mean[:7], atol=1e-8)


@pytest.mark.parametrize("folds", [10_000, 3])
def test_validation_is_near_the_global_one(three, folds):
    numbers = np.arange(len(three[0].training)) % folds
    patches, whole = (one.held_out(numbers, Job()) for one in three[:2])
    assert rms((patches.mean - whole.mean) / whole.sd) < 0.05
    assert_allclose(patches.sd, whole.sd, rtol=0.02)


def test_a_block_wider_than_a_patch_uses_the_samples_all_over_it():
    xy, values = wavy(COUNT)
    targets, block = Sites.at([[500, 500], [300, 620]]), Block.square(300, 8)
    patches, whole = (
        Kriging(CASES["even"], search=search)
        .fit(training_of(xy, values), Job())
        .solver.over(block, Job())
        .predict(targets)
        for search in (Search(), Search(COUNT))
    )
    assert np.all(np.abs(patches.mean - whole.mean) < 2 * patches.sd)
    assert_allclose(patches.sd, whole.sd, rtol=0.3)
