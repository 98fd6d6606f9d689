"""Trees that remember which samples they never saw: the base of every forest here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..data.samples import place_numbers
from ..errors import ScorpanError
from ..jobs.checkpoints import checked
from ..jobs.job import Job
from ..limits import Limit
from ..optional import require
from ..prediction.predictor import Sites
from .cuts import best_cuts, codes_of, random_cuts
from .encoding import Encoding
from .grove import Grove, Tree
from .growth import LARGEST_BAG, Grower
from .names import DEFAULT_TREES, TREE_KINDS

# The locations are dealt into this many parts, and each tree of a round leaves one part out.
PARTS = 5
SAMPLES = Limit("samples", 500_000, "Thin them first, or use kriging, which suits dense samples.")
BAGGED = Limit("samples over all its trees", 50_000_000, "Use fewer TREES.")

_ROWS_A_PASS = 6000
_MOST_ROWS_TO_WALK = 32
_ROWS_A_TASK = 150_000
_CLASSES_LIKE_A_ROW = 40  # In working memory.
_CUTTERS = {"extra": random_cuts, "classic": best_cuts}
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
class Trees:
    """Tree t never saw the samples where `parts[t // PARTS] == t % PARTS`.

    So every sample is out of bag once in each whole round, with its replicates.
    """

    encoding: Encoding
    groves: tuple[Grove, ...]
    parts: np.ndarray  # Shaped (whole rounds, samples).

    def __len__(self) -> int:
        return sum(len(grove.roots) for grove in self.groves)

    def __iter__(self) -> Iterator[Tree]:
        return (tree for grove in checked(self.groves) for tree in grove.trees)

    def mean(self, features: np.ndarray) -> np.ndarray:
        """The targets' mean over the trees, shaped (n,) or (n, targets)."""
        if len(features) <= _MOST_ROWS_TO_WALK:
            encoded = self.encoding.apply(features)
            means = np.concatenate([grove.walk(encoded) for grove in self.groves])
            return means.cumsum(axis=0)[-1] / len(self)  # Added in order, as below.
        total = self._zeros(len(features))
        for part in passes(len(features)):
            for tree, leaves in self.leaves(features[part]):
                total[part] += tree.means.take(leaves, axis=0)
        return total / len(self)

    def out_of_bag(self, features: np.ndarray, samples: np.ndarray | None = None) -> np.ndarray:
        """The mean for each row, over the trees that never saw the sample that it stands for.

        Without `samples`, the rows are the training samples, in order.
        """
        total = self._zeros(len(features))
        for tree, rows, leaves in self.unseen_leaves(features, samples):
            total[rows] += tree.means.take(leaves, axis=0)
        return total / len(self.parts)

    def leaves(self, features: np.ndarray) -> Iterator[tuple[Tree, np.ndarray]]:
        encoded = self.encoding.apply(features)
        for tree in self:
            yield tree, tree.nodes.apply(encoded)

    def unseen_leaves(
        self, features: np.ndarray, samples: np.ndarray | None = None
    ) -> Iterator[tuple[Tree, np.ndarray, np.ndarray]]:
        """Each tree of the whole rounds, the rows that it never saw, and their leaves."""
        encoded, trees = self.encoding.apply(features), iter(self)
        for dealt in self.parts if samples is None else self.parts[:, samples]:
            for part, tree in zip(range(PARTS), trees):
                rows = np.flatnonzero(dealt == part)
                yield tree, rows, tree.nodes.apply(encoded.take(rows, axis=0))

    def _zeros(self, count: int) -> np.ndarray:
        return np.zeros((count, *self.groves[0].means.shape[1:]))


def check_forest(samples: int, settings: TreeSettings) -> None:
    """Refuse, before any long work, a forest that cannot be grown."""
    require("sklearn.tree", "A forest")
    SAMPLES.check(samples, "The forest")
    BAGGED.check(settings.count * min(samples, LARGEST_BAG), "The forest")


def passes(count: int) -> list[slice]:
    """Rows to send down all trees together: few enough to stay in the processor's cache."""
    size = -(-count // -(-count // _ROWS_A_PASS)) if count else 1
    return [slice(start, start + size) for start in range(0, count, size)]


def grow_trees(sites: Sites, targets: np.ndarray, settings: TreeSettings, job: Job) -> Trees:
    """Trees for values shaped (n,), or for class indicators shaped (n, classes).

    The means of indicators are class probabilities.
    The result depends on the seed, never on the threads.
    """
    check_forest(len(sites), settings)
    if not sites.features.shape[1]:
        raise ScorpanError("A forest needs covariates. Give a DEM or another raster.")
    places = place_numbers(sites.xy)
    if places.max() < 1:
        raise ScorpanError("A forest needs samples at two or more locations.")
    encoding = Encoding.of(sites)
    centre, unit = targets.mean(), _LATTICE * (targets.std() or 1.0)
    classes = 0 if targets.ndim == 1 else targets.shape[1]
    grower = Grower(
        codes_of(encoding.apply(sites.features)),
        targets.argmax(axis=1) if classes else np.rint((targets - centre) / unit).astype(np.int64),
        classes,
        _CUTTERS[settings.kind],
        max(1, round(settings.share * len(encoding.origins))),
        settings.largest_leaf,
    )
    rounds = -(-settings.count // PARTS)
    step = max(1, _ROWS_A_TASK // (PARTS * len(targets) * (1 + classes // _CLASSES_LIKE_A_ROW)))

    def grow_rounds(first: int) -> tuple[np.ndarray, Grove]:
        random = np.random.default_rng([settings.seed, first])
        dealt, bags = _deal(places, min(step, rounds - first), random)
        grove = grower.grow(bags[: settings.count - PARTS * first], random)
        return dealt, grove if classes else replace(grove, means=centre + unit * grove.means)

    dealt, groves = zip(*job.map(grow_rounds, range(0, rounds, step)))
    return Trees(encoding, groves, np.vstack(dealt)[: settings.count // PARTS])


def _deal(
    places: np.ndarray, rounds: int, random: np.random.Generator
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each sample's part in each round, and each tree's bag."""
    dealt, order = (
        random.permuted(np.tile(np.arange(count, dtype=np.int32), (rounds, 1)), axis=1)
        for count in (places.max() + 1, len(places))
    )
    dealt = (dealt % PARTS).astype(np.int8)[:, places]
    is_in = np.take_along_axis(dealt, order, 1)[:, None] != np.arange(PARTS)[:, None]
    is_in &= is_in.cumsum(axis=2) <= LARGEST_BAG
    bagged = np.broadcast_to(order[:, None], is_in.shape)[is_in]
    ends = is_in.sum(axis=2).cumsum().tolist()
    return dealt, [bagged[start:stop] for start, stop in zip([0, *ends], ends)]
