import json

import numpy as np
import pytest
from datasets import read_columns, shared
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.stats import wasserstein_distance

from scorpan.core.errors import ScorpanError
from scorpan.core.jobs.job import Job
from scorpan.core.prediction import folds
from scorpan.core.prediction.scores import Predictions, Scores

MAP = np.indices((40, 40)).reshape(2, -1).T * 25.0 + 12.5


def clustered(seed):
    rng = np.random.default_rng(seed)
    return (rng.uniform(0, 1000, (15, 1, 2)) + rng.normal(0, 15, (15, 12, 2))).reshape(-1, 2)


MAKERS = {
    "random": lambda xy: folds.random_folds(xy, 5, 1),
    "holdout": lambda xy: folds.holdout(xy, 0.25, 1),
    "spatial": lambda xy: folds.spatial_folds(xy, MAP, 5, 1, Job()),
    "loo": folds.leave_one_out,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_folds_follow_the_locations_and_keep_replicates_together(make):
    xy = clustered(0)
    picks = np.random.default_rng(1).permutation(np.r_[: len(xy), :40])
    np.testing.assert_array_equal(make(xy[picks]), make(xy)[picks])


@given(st.integers(10, 200), st.integers(2, 10), st.integers(0, 99))
def test_random_folds_are_even(count, parts, seed):
    xy = np.random.default_rng(seed).uniform(0, 1000, (count, 2))
    sizes = np.bincount(folds.random_folds(xy, parts, seed))
    assert len(sizes) == parts
    assert np.ptp(sizes) <= 1


def test_only_clustered_samples_count_as_clustered():
    for seed in range(10):
        assert folds.are_clustered(clustered(seed), MAP, 10)
        assert not folds.are_clustered(
            np.random.default_rng(seed).uniform(0, 1000, (180, 2)), MAP, 10
        )


def test_spatial_folds_match_the_map_as_well_as_knowing_the_clusters_would():
    known = np.repeat(np.arange(15) % 5, 12)
    misfits = []
    for xy in map(clustered, range(6)):
        wanted = cKDTree(xy).query(MAP)[0]
        choices = (MAKERS["spatial"](xy), known, MAKERS["random"](xy))
        misfits.append(
            [wasserstein_distance(folds.fold_distances(xy, one), wanted) for one in choices]
        )
    spatial, by_cluster, random = np.mean(misfits, axis=0)
    assert spatial <= by_cluster < random


@pytest.mark.parametrize(
    ("cells", "value", "expected"),
    [
        (["calibration", "Validation", "validation"], "", [-1, 0, 0]),
        ([0.0, 1.0, 0.0], "", [-1, 0, -1]),
        (["a", "b", "a"], "A", [0, -1, 0]),
        ([3, 1, 2, None], "", [2, 0, 1, -1]),
    ],
)
def test_split_fields(cells, value, expected):
    assert folds.field_folds(cells, "split", value).tolist() == expected


def test_an_even_split_without_a_telling_name_is_not_guessed():
    with pytest.raises(ScorpanError, match="VALIDATION_VALUE"):
        folds.field_folds([0, 1, 0, 1], "split")


def test_scores_agree_with_r():
    table = read_columns(shared("reference/hunter/validation_predictions.csv"))
    truth = json.loads(shared("reference/hunter/models.json").read_text())["three"]["cubist"][
        "goof"
    ]
    unknown = np.full(100, np.nan)
    found = Scores.of(table["ph"], Predictions(table["cubist_three"], unknown, unknown, unknown))
    np.testing.assert_allclose(
        [found.rmse, found.bias, found.r2, found.r2_pearson, found.concordance],
        [truth[key] for key in ("RMSE", "bias", "nse", "R2", "concordance_lin")],
        rtol=1e-9,
    )
    assert np.isnan(found.coverage)
