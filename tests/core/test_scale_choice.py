"""The choice of octaves, and the sweep's rule."""

import numpy as np
import pytest

from scorpan.core.jobs.job import Job
from scorpan.core.learn.scales import ScaleChoice
from scorpan.core.learn.sweep import Sweep, Trial
from scorpan.core.prediction.predictor import Column, Sites

COLUMNS = (
    *(Column(f"slope_o{at}", "slope", octave=at, scale=40.0 * 2**at) for at in range(6)),
    Column("ndvi", "ndvi"),
)


def chosen(choice, columns=COLUMNS):
    sites = Sites(np.zeros((5, 2)), np.zeros((5, len(columns))), columns)
    return choice.choose(sites, np.arange(5.0), Job())


@pytest.mark.parametrize(
    ("choice", "octaves"),
    [
        (ScaleChoice("all"), [0, 1, 2, 3, 4, 5]),
        (ScaleChoice("finest"), [0]),
        (ScaleChoice("sweep", 29.6, 677), [0, 1, 2, 3, 4]),
        (ScaleChoice("variogram", 0, 0), [0]),
        (ScaleChoice("all", 120, 1e9), [2, 3, 4, 5]),
        (ScaleChoice("all", max_scale=100), [0, 1]),
        (ScaleChoice("finest", min_scale=320), [3]),
        (ScaleChoice("all", min_scale=1e6), [5]),
    ],
)
def test_limits_go_to_the_nearest_octaves_and_other_columns_stay(choice, octaves):
    assert chosen(choice).columns == (*octaves, 6)


def test_a_pyramid_without_its_fine_octaves_keeps_its_numbers():
    assert chosen(ScaleChoice("all", 160, 320), COLUMNS[2:]).scales == {2: 160, 3: 320}


def test_without_a_pyramid_there_is_nothing_to_choose():
    assert chosen(ScaleChoice("sweep"), COLUMNS[6:]).columns == (0,)


def series(scores, noise):
    """Steps with these R², whose differences from the best have the standard error `noise`."""
    wobble = 10 * noise * np.tile([-1, 1], 50)
    return {at: Trial(wobble, 1 - r2 + wobble * (r2 < max(scores))) for at, r2 in enumerate(scores)}


@pytest.mark.parametrize(("noise", "limits"), [(0.0, (1, 3)), (0.02, (2, 2)), (0.075, (1, 3))])
def test_the_limits_allow_for_the_noise_in_the_scores(noise, limits):
    additive = series([0.2, 0.5, 0.57, 0.595, 0.6], noise)
    subtractive = series([0.6, 0.61, 0.58, 0.5, 0.3], noise)
    assert Sweep({}, additive, subtractive).limits == limits
