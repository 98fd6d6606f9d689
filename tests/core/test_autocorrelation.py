"""Moran's I against spdep."""

import numpy as np
import pytest
from gstat import ZINC, reference, site
from scipy.spatial.distance import pdist

from scorpan.core.errors import ScorpanError
from scorpan.core.geostat.autocorrelation import Weights, correlogram, moran_test, residual_morans_i
from scorpan.core.jobs.job import Job

WEIGHTS = {
    "inverse_distance_row_standardised": Weights(),
    "inverse_distance_raw": Weights(by_rows=False),
    "knn8_row_standardised": Weights("k_nearest"),
    "band500_binary": Weights("distance_band", distance=500),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_agrees_with_spdep(name):
    expected = reference(f"{ZINC}/moran.json")[name]
    found = moran_test(*site(ZINC), WEIGHTS[name], 9999, 1, Job())
    assert found.morans_i == pytest.approx(expected["I"], rel=1e-12)
    assert found.expected == pytest.approx(expected["expected"])
    assert found.permuted.var() == pytest.approx(expected["variance_randomisation"], rel=0.08)
    assert found.p_value() == 1e-4


def test_residuals_agree_with_ape():
    expected = reference(f"{ZINC}/moran.json")["ape_inverse_distance"]["observed"]
    assert residual_morans_i(*site(ZINC)) == pytest.approx(expected, rel=1e-12)


def test_a_chessboard_is_negative():
    xy = np.indices((8, 8)).reshape(2, -1).T.astype(float)
    found = moran_test(xy, xy.sum(axis=1) % 2, Weights("distance_band"), 99, 1, Job())
    assert found.morans_i == pytest.approx(-1)
    assert [found.p_value(side) for side in ("positive", "negative", "either")] == [1, 0.01, 0.02]


def test_p_values_of_noise_are_uniform():
    rng = np.random.default_rng(0)
    xy = rng.uniform(size=(40, 2))
    found = [
        moran_test(xy, rng.normal(size=40), Weights(), 99, seed, Job()).p_value()
        for seed in range(200)
    ]
    assert np.quantile(found, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.08)


def test_the_first_lag_of_the_correlogram_is_a_distance_band():
    xy, values = site(ZINC)
    width = 0.33333 * np.hypot(*np.ptp(xy, axis=0)) / 15
    band = moran_test(xy, values, Weights("distance_band", distance=width), 19, 1, Job())
    found = correlogram(xy, values, Job())
    assert found.morans_i[0] == pytest.approx(band.morans_i)
    assert found.pairs[0] == np.sum(pdist(xy) <= width)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (Weights("distance_band", distance=1), "No two samples lie within 1 m"),
        (Weights("distance_band", distance=1e5), "All samples lie within"),
        (Weights("k_nearest", 155), "NEIGHBOURS is 155"),
    ],
)
def test_weights_that_say_nothing_are_refused(weights, message):
    with pytest.raises(ScorpanError, match=message):
        moran_test(*site(ZINC), weights, 19, 1, Job())
