"""Trees grown in NumPy, against scikit-learn's own and against the definition of a cut."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorpan.core.learn.cuts import best_cuts, codes_of, random_cuts, values_of
from scorpan.core.learn.grove import LEAF
from scorpan.core.learn.growth import LARGEST_BAG, Grower

ensemble = pytest.importorskip("sklearn.ensemble")
tree = pytest.importorskip("sklearn.tree")

CUTTERS = st.sampled_from([best_cuts, random_cuts])


def grow(features, targets, cutter, tries, count=1, largest_leaf=5, seed=0, classes=0):
    grower = Grower(codes_of(features), targets.astype("i8"), classes, cutter, tries, largest_leaf)
    return grower.grow([np.arange(len(features))] * count, np.random.default_rng(seed))


def hills(count, columns, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, columns)).astype("f4")
    signal = np.sin(2 * features[:, 0]) + features[:, 1] * features[:, -1]
    return features, np.rint(1e6 * (signal + rng.normal(0, 0.3, count)))


def classed(targets, classes):
    return targets.argsort().argsort() * classes // len(targets)


@pytest.mark.parametrize("count", [60, 400, LARGEST_BAG])
def test_a_classic_tree_on_all_columns_is_scikit_learns(count):
    features, targets = hills(count, 6)
    features[:, 2] = features[:, 2].round()  # Ties.
    reference = tree.DecisionTreeRegressor(min_samples_split=6).fit(features, targets)
    grove = grow(features, targets, best_cuts, tries=6, count=8)
    assert len(grove.means) == 8 * reference.tree_.node_count
    for found in grove.walk(features):
        assert found == pytest.approx(reference.predict(features), abs=1e-6)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 40))
def test_every_classic_cut_of_classes_is_the_best_by_gini(seed, classes):
    features, targets = hills(80, 3, seed)
    features, labels = features.round(1), classed(targets, classes)
    grove = grow(features, labels, best_cuts, tries=3, count=2, classes=classes)

    def impurity(*sides):
        return sum(len(one) - (np.bincount(labels[one]) ** 2).sum() / len(one) for one in sides)

    def check(root, node, rows):
        at = root + node
        assert grove.means[at] == pytest.approx(np.eye(classes)[labels[rows]].mean(axis=0))
        if grove.children[0, at] != LEAF:
            is_left = features[rows, grove.column[at]] <= grove.threshold[at]
            cuts = [own <= cut for own in features[rows].T for cut in np.unique(own)[:-1]]
            best = min(impurity(rows[cut], rows[~cut]) for cut in cuts)
            assert impurity(rows[is_left], rows[~is_left]) == pytest.approx(best)
            for child, side in zip(grove.children[:, at], (is_left, ~is_left)):
                check(root, child, rows[side])

    check(grove.roots[1], 0, np.arange(80))


def test_a_classic_cut_lies_halfway():
    features = np.array([[-3], [-2], [-1], [4], [5], [6]], "f4")
    grove = grow(features, np.array([0, 0, 0, 9, 9, 9]), best_cuts, tries=1)
    assert grove.threshold[0] == 1.5


@pytest.mark.parametrize(
    ("cutter", "classes", "forest"),
    [
        (random_cuts, 0, ensemble.ExtraTreesRegressor),
        (random_cuts, 4, ensemble.ExtraTreesClassifier),
        (best_cuts, 0, ensemble.RandomForestRegressor),
        (best_cuts, 4, ensemble.RandomForestClassifier),
    ],
)
def test_a_forest_differs_from_scikit_learns_as_two_of_those_do(cutter, classes, forest):
    (features, targets), unseen = hills(120, 9), hills(300, 9, seed=1)[0]
    targets = classed(targets, classes) if classes else targets
    options = {"max_features": 3, "min_samples_split": 6, "bootstrap": False}
    one, other = (forest(600, random_state=at, **options).fit(features, targets) for at in (0, 1))
    predict = forest.predict_proba if classes else forest.predict
    grove = grow(features, targets, cutter, tries=3, count=600, classes=classes)
    chance = np.std(predict(one, unseen) - predict(other, unseen))
    assert np.std(grove.walk(unseen).mean(axis=0) - predict(one, unseen)) < 1.3 * chance
    sizes = [member.tree_.node_count for member in one]
    assert len(grove.means) == pytest.approx(sum(sizes), rel=0.02)


def test_a_random_cut_is_uniform_and_so_is_its_column():
    features = np.tile(np.array([[-1], [0], [0], [0], [0], [3]], "f4"), 4)
    grove = grow(features, np.arange(6), random_cuts, tries=1, count=8000)
    assert np.quantile(grove.threshold[grove.roots], [0.25, 0.5, 0.75]) == pytest.approx(
        [0, 1, 2], abs=0.08
    )
    assert np.bincount(grove.column[grove.roots]) == pytest.approx([2000] * 4, rel=0.08)


@settings(max_examples=40)
@given(st.integers(0, 1000), st.integers(2, 60), st.integers(1, 7), st.integers(1, 5), CUTTERS)
def test_a_leaf_holds_its_samples_mean_and_cannot_be_cut(seed, count, columns, largest, cutter):
    rng = np.random.default_rng(seed)
    # Neighbouring floats and both zeros, where a threshold has no room; and constant columns.
    choices = np.array([-0.0, 0.0, 1, np.nextafter(np.float32(1), np.float32(2)), -1e-30], "f4")
    features = rng.choice(choices, (count, columns)) * (rng.random(columns) < 0.6)
    targets = rng.integers(-2, 3, count)
    grove = grow(features, targets, cutter, 1, 3, largest, seed)
    for root, member, walked in zip(grove.roots, grove.trees, grove.walk(features)):
        leaves = member.nodes.apply(features)
        assert np.array_equal(walked, member.means[leaves])
        is_leaf = grove.children[0, root : root + len(member.means)] == LEAF
        assert set(leaves) == set(np.flatnonzero(is_leaf))
        for leaf in set(leaves):
            own, rows = targets[leaves == leaf], features[leaves == leaf]
            assert member.means[leaf] == pytest.approx(own.mean())
            assert len(own) <= largest or np.ptp(own) == 0 or not np.ptp(rows, axis=0).any()


def test_a_copy_of_a_grove_leaves_scikit_learns_trees_behind_and_makes_them_again():
    features, targets = hills(50, 3)
    grove = grow(features, targets, random_cuts, tries=2, count=3)
    leaves = [member.nodes.apply(features) for member in grove.trees]
    sent = copy.deepcopy(grove)
    assert "trees" not in vars(sent)
    assert np.array_equal([member.nodes.apply(features) for member in sent.trees], leaves)


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=2, max_size=2))
def test_codes_keep_the_order_and_the_values(pair):
    first, second = codes = codes_of(np.array(pair, "f4"))
    assert (first < second, first == second) == (pair[0] < pair[1], pair[0] == pair[1])
    assert values_of(codes).tolist() == pair
