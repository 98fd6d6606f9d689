"""The normal error that stands for a map's own errors."""

import numpy as np
import pytest
from scipy.special import ndtri

from scorpan.core.prediction.distributions import Calibrated
from scorpan.core.prediction.transforms import Transform
from scorpan.core.uncertainty.matching import matching_normal


@pytest.mark.parametrize(
    "transform",
    [Transform("log"), Transform("sqrt"), Transform("boxcox", power=0.2), Transform("logit")],
)
def test_draws_have_the_mean_and_sd_of_the_map(transform):
    errors = np.sort(1 - np.random.default_rng(0).gamma(4, 0.25, 80)) * 2
    centre = transform.forward(np.array([0.5, 3, 20, 50, 97, 10]))
    found = transform.back(Calibrated(centre, np.array([0.5, 1, 1.2, 0.1, 1, 0]), errors))
    normal = matching_normal(found)
    scores = ndtri((np.arange(200_000) + 0.5) / 200_000)[:, None]
    values = transform.inverse(normal.centre + normal.scale * scores)
    assert values.mean(axis=0) == pytest.approx(found.mean, rel=0.01)
    assert values.std(axis=0) == pytest.approx(found.sd, rel=0.01, abs=1e-9)
