"""Importance, effects, applicability and the comparison with position, on known truths."""

import numpy as np
import pytest
from landscapes import feature, landscape, plain_training, standardised
from scipy.spatial.distance import cdist, pdist

from scorpan.core.jobs.job import Job
from scorpan.core.learn.applicability import Applicability
from scorpan.core.learn.effects import local_effect
from scorpan.core.learn.importance import covariates_of, permutation_importance
from scorpan.core.learn.position import terrain_gain
from scorpan.core.learn.sweep import sweep_scales
from scorpan.core.learn.trees import TreeSettings, grow_trees
from scorpan.core.prediction.folds import random_folds
from scorpan.core.prediction.predictor import Column, Sites

pytest.importorskip("sklearn")
TREES = TreeSettings(100)


@pytest.fixture(scope="module")
def terrain(tmp_path_factory):
    return landscape(tmp_path_factory.mktemp("terrain") / "dem.tif", 256, 500)


def noisy(signal, sd=0.4):
    return standardised(signal) + np.random.default_rng(1).normal(0, sd, len(signal))


def explained(sites, values):
    trees = grow_trees(sites, values, TREES, Job())
    return trees, permutation_importance(trees, sites, values, 1, Job())


@pytest.mark.parametrize(("attribute", "octave"), [("slope", 1), ("mean_curvature", 3)])
def test_the_sweep_and_importance_find_the_octave_that_drives_the_soil(terrain, attribute, octave):
    values = noisy(feature(terrain, f"{attribute}_o{octave}"))
    first, last = sweep_scales(terrain, values, TREES, Job()).limits
    assert octave - 1 <= first <= octave <= last <= octave + 1
    importance = explained(terrain, values)[1]
    assert (importance.covariates[0].attribute, importance.covariates[0].octave) == (
        attribute,
        octave,
    )
    assert max(importance.by_octave, key=importance.by_octave.get) == octave


def test_the_sweep_spans_two_driving_octaves(terrain):
    drivers = (standardised(feature(terrain, name)) for name in ("slope_o1", "slope_o4"))
    assert sweep_scales(terrain, noisy(sum(drivers)), TREES, Job()).limits == (1, 4)


def test_importance_is_twice_the_share_of_variance_and_nothing_for_noise():
    training = plain_training(1500, lambda found, _: 2 * found[:, 0] + found[:, 1] + 0.0)
    # The closed form is that of the true function, which trees that try every column come near.
    trees = grow_trees(training.sites, training.values, TreeSettings(100, share=1), Job())
    importance = permutation_importance(trees, training.sites, training.values, 1, Job())
    assert [one.name for one in importance.covariates[:2]] == ["a", "b"]
    assert importance.losses == pytest.approx([1.6, 0.4, 0, 0], rel=0.1, abs=0.005)


def test_an_aspect_effect_that_peaks_near_north_has_no_jump_there(terrain):
    aspect = np.arctan2(feature(terrain, "aspect_sin_o1"), feature(terrain, "aspect_cos_o1"))
    trees, importance = explained(terrain, noisy(np.cos(aspect - np.radians(350))))
    leader = importance.covariates[0]
    assert (leader.name, len(leader.columns)) == ("aspect_o1_20m", 2)
    found = local_effect(trees.mean, terrain, leader)
    assert found.values[[0, -1]] == pytest.approx([0, 360])
    assert found.effect[0] == pytest.approx(found.effect[-1])
    assert np.corrcoef(found.effect, np.cos(np.radians(found.values - 350)))[0, 1] > 0.98
    assert abs((found.values[found.effect.argmax()] - 350 + 180) % 360 - 180) <= 25
    steps = np.abs(np.diff(found.effect))
    assert max(steps[0], steps[-1]) < np.median(steps)


def test_local_effects_ignore_a_correlated_covariate():
    sites = plain_training(2000, lambda found, _: found[:, 0]).sites
    sites.features[:, 1] = sites.features[:, 0] + 0.05 * sites.features[:, 1]
    first = covariates_of(sites.columns)[0]
    found = local_effect(lambda rows: rows[:, 0] ** 2 + 9 * rows[:, 1], sites, first)
    assert found.effect == pytest.approx(found.values**2 - 1 / 3, abs=0.02)


def test_the_effect_of_classes_is_their_level():
    codes = np.array([[7], [2], [7], [7]], dtype="f4")
    sites = Sites(np.zeros((4, 2)), codes, (Column("rock", "rock", kind="categorical"),))
    found = local_effect(lambda rows: 4.0 * (rows[:, 0] == 2), sites, *covariates_of(sites.columns))
    assert (found.values.tolist(), found.effect.tolist()) == ([2, 7], [3, -1])


def test_terrain_is_credited_only_when_it_tells_more_than_position(terrain):
    x, y = (terrain.xy - terrain.xy.min(axis=0)).T
    columns = range(len(terrain.columns))
    by_place = terrain_gain(terrain, columns, noisy(np.sin(x / 400) + y / 900), TREES, Job())
    by_slope = terrain_gain(terrain, columns, noisy(feature(terrain, "slope_o1")), TREES, Job())
    assert by_place.with_terrain > 0.7
    assert (by_place.is_real, by_slope.is_real) == (False, True)


def test_dissimilarity_and_threshold_follow_their_definitions():
    sites, cells = (plain_training(120, lambda found, _: found[:, 0], at).sites for at in (0, 1))
    weights = np.array([3, 1, 0.5, 0])
    found = Applicability.of(sites, weights, seed=4)
    own, others = (one.features / sites.features.std(axis=0) * weights for one in (sites, cells))
    unit = pdist(own).mean()
    assert found.dissimilarity(cells) == pytest.approx(cdist(others, own).min(1) / unit, abs=1e-5)
    folds = random_folds(sites.xy, 10, 4)
    held_out = np.where(folds[:, None] == folds, np.inf, cdist(own, own)).min(axis=1) / unit
    low, high = np.quantile(held_out, [0.25, 0.75])
    assert found.threshold == pytest.approx(min(high + 1.5 * (high - low), held_out.max()), 1e-4)


def test_only_covariates_that_matter_and_new_classes_put_a_cell_outside():
    columns = (Column("a", "a"), Column("b", "b"), Column("rock", "rock", kind="categorical"))
    sites = plain_training(200, lambda found, _: found[:, 0], columns=columns).sites
    sites.features[:, 2] = sites.features[:, 2] > 0.5
    found = Applicability.of(sites, np.array([1.0, 0, 0]), seed=1)
    known = sites.features[0, 0]
    cells = np.array([[known, 0.5, 1], [3, 0.5, 1], [known, 30, 1], [known, 0.5, 2]], dtype="f4")
    assert found.inside(Sites(np.zeros((4, 2)), cells)).tolist() == [True, False, True, False]


def test_without_covariates_applicability_is_by_metres_in_any_direction():
    xy = np.random.default_rng(0).random((100, 2)) * (5000, 300) + 4e6
    cells = xy.mean(axis=0) + np.array([[0, 0], [0, 900], [4000, 0]])
    found = Applicability.of_position(Sites.at(xy), seed=1)
    expected = cdist(cells, xy).min(axis=1) / pdist(xy).mean()
    assert found.dissimilarity(Sites.at(cells)) == pytest.approx(expected, rel=1e-4)
    assert found.inside(Sites.at(cells)).tolist() == [True, False, False]


def test_angles_on_an_arc_through_north_give_an_effect_on_that_arc_alone():
    angles = np.radians(np.linspace(-40, 20, 100))
    features = np.vstack([np.column_stack([np.sin(angles), np.cos(angles)]), np.zeros((30, 2))])
    columns = tuple(Column(kind, "wind", kind=kind) for kind in ("sine", "cosine"))
    sites = Sites(np.zeros((130, 2)), features, columns)
    found = local_effect(lambda rows: rows[:, 0], sites, *covariates_of(columns))
    assert found.values[[0, -1]] == pytest.approx([320, 380])
    assert np.diff(found.effect) == pytest.approx(np.diff(np.sin(np.radians(found.values))))
