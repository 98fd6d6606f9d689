import numpy as np
import pytest
from landscapes import coverage
from scipy.ndimage import gaussian_filter

from scorpan.core.jobs.job import Job
from scorpan.core.learn.forest import ForestMethod
from scorpan.core.learn.trees import TreeSettings
from scorpan.core.prediction.predictor import Column, Sites, Training

DESIGNS = {
    "scattered": lambda rng: rng.uniform(0, 60, (120, 2)),
    "clusters": lambda rng: rng.uniform(4, 56, (15, 2)).repeat(8, 0) + rng.uniform(-1, 1, (120, 2)),
    "close cores": lambda rng: (
        rng.uniform(1, 59, (40, 2)).repeat(3, 0) + rng.uniform(0, 0.1, (120, 2))
    ),
}


def coverage_of_the_map(design, seed, widens):
    """One covariate explains a part of the field; five others only tell places apart."""
    rng = np.random.default_rng(seed)
    hidden, *layers = (gaussian_filter(one, 4, mode="wrap") for one in rng.normal(size=(7, 60, 60)))
    truth = hidden + 0.7 * layers[0]
    columns = tuple(Column(name, name) for name in "abcdef")

    def sampled(xy):
        cells = tuple(xy.astype(int).T)
        features = np.column_stack([layer[cells] for layer in layers]).astype("f4")
        return Training(Sites(xy, features, columns), truth[cells] + rng.normal(0, 0.015, len(xy)))

    forest = ForestMethod(TreeSettings(100), widens).fit(sampled(design(rng)), Job())
    new = sampled(rng.uniform(0, 60, (1000, 2)))
    return coverage(forest.predict(new.sites), new.values, 90)


def mean_coverage(design, widens):
    return np.mean([coverage_of_the_map(DESIGNS[design], seed, widens) for seed in range(10)])


def test_scattered_samples_keep_their_coverage():
    assert 0.84 < mean_coverage("scattered", widens=True) < 0.95


@pytest.mark.parametrize("design", ["clusters", "close cores"])
def test_widening_restores_the_coverage_that_close_samples_lose(design):
    widened, plain = mean_coverage(design, widens=True), mean_coverage(design, widens=False)
    assert widened > 0.84
    assert abs(widened - 0.9) < 0.9 - plain
