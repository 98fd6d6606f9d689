"""Trees that remember which samples they never saw: the base of every forest here.

scikit-learn grows each tree. Its forests are not used, since on a few hundred samples their
checks and copies cost more than the trees do.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.samples import place_numbers
from ..errors import ScorpanError
from ..jobs.job import Job
from ..limits import Limit
from ..optional import require
from ..prediction.predictor import Sites
from .encoding import Encoding
from .names import DEFAULT_TREES, TREE_KINDS

# The locations are dealt into this many parts, and each tree of a round leaves one part out.
PARTS = 5
SAMPLES = Limit("samples", 500_000, "Thin them first, or use kriging, which suits dense samples.")
BAGGED = Limit("samples over all its trees", 50_000_000, "Use fewer TREES.")

_ROWS_A_PASS = 6000
_LARGEST_BAG = 10_000
_ROWS_A_TASK = 20_000
# Standardised values are rounded to this, so that in other units they grow the very same trees.
_LATTICE = 2.0**-24


@dataclass(frozen=True)
class TreeSettings:
    """`kind` is "extra" (one random cut for each covariate tried; Geurts et al. 2006) or "classic"
    (the best cut; Breiman 2001). A split tries `share` of the columns, and nodes of
    `largest_leaf` samples or fewer are not split.
    """

    count: int = DEFAULT_TREES
    kind: str = "extra"
    seed: int = 1
    share: float = 1 / 3
    largest_leaf: int = 5

    def __post_init__(self) -> None:
        if self.kind not in TREE_KINDS:
            raise ScorpanError(f"'{self.kind}' is not a kind of tree: {', '.join(TREE_KINDS)}.")
        if self.count < PARTS:
            raise ScorpanError(f"A forest needs {PARTS} or more trees. Raise TREES.")


@dataclass(frozen=True)
class Tree:
    nodes: Any  # scikit-learn's tree structure.
    means: np.ndarray  # Of the targets at each node, shaped (nodes,) or (nodes, targets).
    bag: np.ndarray  # The samples that it was grown on, in random order.


@dataclass(frozen=True)
class Trees:
    """Tree t never saw the samples where `parts[t // PARTS] == t % PARTS`.

    So every sample is out of bag once in each whole round, with its replicates.
    """

    encoding: Encoding
    members: tuple[Tree, ...]
    parts: np.ndarray  # Shaped (whole rounds, samples).

    def mean(self, features: np.ndarray) -> np.ndarray:
        """The targets' mean over the trees, shaped (n,) or (n, targets)."""
        total = self._zeros(len(features))
        for part in passes(len(features)):
            for tree, leaves in self.leaves(features[part]):
                total[part] += tree.means.take(leaves, axis=0)
        return total / len(self.members)

    def out_of_bag(self, features: np.ndarray, samples: np.ndarray | None = None) -> np.ndarray:
        """The mean for each row, over the trees that never saw the sample that it stands for.

        Without `samples`, the rows are the training samples, in order.
        """
        total = self._zeros(len(features))
        for number, rows, leaves in self.unseen_leaves(features, samples):
            total[rows] += self.members[number].means.take(leaves, axis=0)
        return total / len(self.parts)

    def leaves(self, features: np.ndarray) -> Iterator[tuple[Tree, np.ndarray]]:
        encoded = self.encoding.apply(features)
        for tree in self.members:
            yield tree, tree.nodes.apply(encoded)

    def unseen_leaves(
        self, features: np.ndarray, samples: np.ndarray | None = None
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each tree: its number, the rows that it never saw, and their leaves."""
        encoded = self.encoding.apply(features)
        for turn, dealt in enumerate(self.parts if samples is None else self.parts[:, samples]):
            for part in range(PARTS):
                number, rows = turn * PARTS + part, np.flatnonzero(dealt == part)
                yield number, rows, self.members[number].nodes.apply(encoded.take(rows, axis=0))

    def _zeros(self, count: int) -> np.ndarray:
        return np.zeros((count, *self.members[0].means.shape[1:]))


def check_forest(samples: int, settings: TreeSettings) -> None:
    """Refuse, before any long work, a forest that cannot be grown."""
    require("sklearn.tree", "A forest")
    SAMPLES.check(samples, "The forest")
    BAGGED.check(settings.count * min(samples, _LARGEST_BAG), "The forest")


def passes(count: int) -> list[slice]:
    """Rows to send down all trees together: few enough to stay in the processor's cache."""
    size = -(-count // -(-count // _ROWS_A_PASS)) if count else 1
    return [slice(start, start + size) for start in range(0, count, size)]


def grow_trees(sites: Sites, targets: np.ndarray, settings: TreeSettings, job: Job) -> Trees:
    """Trees for values shaped (n,), or for class indicators shaped (n, classes).

    On indicators, least squares is Gini's criterion and the means are class probabilities.
    The result depends on the seed, never on the threads.
    """
    check_forest(len(sites), settings)
    if not sites.features.shape[1]:
        raise ScorpanError("A forest needs covariates. Give a DEM or another raster.")
    places = place_numbers(sites.xy)
    if places.max() < 1:
        raise ScorpanError("A forest needs samples at two or more locations.")
    encoding = Encoding.of(sites)
    grow = _grower(encoding.apply(sites.features), targets, settings)
    rounds = -(-settings.count // PARTS)
    step = max(1, _ROWS_A_TASK // (PARTS * len(targets)))

    def grow_rounds(first: int) -> list[tuple[np.ndarray, list[Tree]]]:
        job.check()
        random = np.random.RandomState(np.random.PCG64([settings.seed, first]))
        grown = []
        with _without_checks():
            for _ in range(min(step, rounds - first)):
                dealt = (random.permutation(places.max() + 1) % PARTS).astype(np.int8)[places]
                order = random.permutation(len(places)).astype(np.int32)
                bags = [order[dealt[order] != part][:_LARGEST_BAG].copy() for part in range(PARTS)]
                grown.append((dealt, [grow(bag, random) for bag in bags]))
        return grown

    grown = [one for task in job.map(grow_rounds, range(0, rounds, step)) for one in task]
    members = tuple(tree for _, trees in grown for tree in trees)[: settings.count]
    parts = np.array([dealt for dealt, _ in grown[: settings.count // PARTS]])
    return Trees(encoding, members, parts)


def _grower(
    encoded: np.ndarray, targets: np.ndarray, settings: TreeSettings
) -> Callable[[np.ndarray, np.random.RandomState], Tree]:
    regressor = require("sklearn.tree", "A forest").DecisionTreeRegressor
    centre, spread = (targets.mean(), targets.std() or 1.0) if targets.ndim == 1 else (0.0, 1.0)
    standardised = np.round((targets - centre) / spread / _LATTICE) * _LATTICE
    options = {
        "splitter": "random" if settings.kind == "extra" else "best",
        "max_features": max(1, round(settings.share * encoded.shape[1])),
        "min_samples_split": settings.largest_leaf + 1,
    }

    def grow(bag: np.ndarray, random: np.random.RandomState) -> Tree:
        learner = regressor(random_state=random, **options)
        nodes = learner.fit(encoded.take(bag, axis=0), standardised[bag], check_input=False).tree_
        means = centre + spread * nodes.value.reshape(-1, *targets.shape[1:])
        return Tree(nodes, means, bag)

    return grow


def _without_checks() -> contextlib.AbstractContextManager[Any]:
    """For this thread, where scikit-learn is new enough to allow it."""
    sklearn = require("sklearn", "A forest")
    if "skip_parameter_validation" in sklearn.get_config():
        return sklearn.config_context(skip_parameter_validation=True)
    return contextlib.nullcontext()
