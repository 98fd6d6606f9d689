"""Grow many regression trees together, one depth at a time.

One step of NumPy then serves thousands of nodes, which is several times quicker than growing each
tree by itself in scikit-learn.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..jobs.checkpoints import checkpoint
from .cuts import MOST_ROWS, NO_CUT, Cuts, Nodes, Runs, values_of
from .grove import LEAF, Grove

Cutter = Callable[[Nodes, np.random.Generator], Cuts]

LARGEST_BAG = 10_000
_VALUES_A_STEP = 200_000  # Few enough to stay in the processor's cache.
_SHUFFLES = 128


class _Depth(NamedTuple):
    """The nodes at one depth. `parents` are those that are cut, which `column` is about."""

    trees: np.ndarray
    means: np.ndarray
    parents: np.ndarray
    column: np.ndarray
    threshold: np.ndarray


class _Frontier(NamedTuple):
    """Nodes, with their samples one after the other."""

    samples: np.ndarray
    sizes: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    def only(self, wanted: np.ndarray) -> _Frontier:
        if wanted.all():
            return self
        return _Frontier(self.samples.compress(wanted.repeat(self.sizes)), self.sizes[wanted])


@dataclass(frozen=True)
class Grower:
    """A node tries `tries` columns; or all, if none of those varies in it.

    It stays whole if it has `largest_leaf` samples or fewer, or if they all have the same target.
    """

    codes: np.ndarray  # Of the values, shaped (samples, columns), row by row in memory.
    targets: np.ndarray  # Whole numbers: values, or classes counted from 0.
    classes: int  # 0 for values.
    cutter: Cutter
    tries: int
    largest_leaf: int

    def grow(self, bags: list[np.ndarray], rng: np.random.Generator) -> Grove:
        """A tree for each bag of up to LARGEST_BAG samples."""
        count = self.codes.shape[1]
        # A stretch of one of these is a random choice of columns, and far cheaper than a shuffle.
        shuffles = np.tile(rng.random((_SHUFFLES, count)).argsort(axis=1), 2)
        frontier = self._roots(bags)
        trees, depths = np.arange(len(bags), dtype=np.min_scalar_type(len(bags))), []
        while len(trees):
            targets, starts = self.targets.take(frontier.samples), frontier.starts
            means = self._means(targets, frontier)
            is_open = (frontier.sizes > self.largest_leaf) & _is_mixed(targets, starts)
            parents, frontier = np.flatnonzero(is_open), frontier.only(is_open)
            column, threshold = self._cut(frontier, shuffles, self.tries, rng)
            if (is_stuck := threshold == NO_CUT).any():
                again = self._cut(frontier.only(is_stuck), shuffles, count, rng)
                column[is_stuck], threshold[is_stuck] = again
            is_cut = threshold != NO_CUT
            depth = _Depth(trees, means, parents[is_cut], column[is_cut], threshold[is_cut])
            depths.append(depth)
            frontier = self._children(frontier.only(is_cut), depth)
            trees = np.tile(trees[depth.parents], 2)
        return _grove(bags, depths)

    def _roots(self, bags: list[np.ndarray]) -> _Frontier:
        if self.classes:  # Cuts keep the order, so a class's samples stay together in every node.
            bags = [bag[self.targets[bag].argsort(kind="stable")] for bag in bags]
        return _Frontier(np.concatenate(bags, dtype=np.intp), np.array(list(map(len, bags))))

    def _means(self, targets: np.ndarray, frontier: _Frontier) -> np.ndarray:
        """Of the values, shaped (nodes,), or each class's share, shaped (nodes, classes)."""
        if not self.classes:
            return np.add.reduceat(targets, frontier.starts) / frontier.sizes
        pairs = Runs(frontier.sizes).owners * self.classes + targets
        counts = np.bincount(pairs, minlength=len(frontier.sizes) * self.classes)
        return counts.reshape(-1, self.classes) / frontier.sizes[:, None]

    def _cut(
        self,
        frontier: _Frontier,
        shuffles: np.ndarray,
        tries: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each node's column and threshold, a few thousand rows at a time."""
        count, sizes, starts = self.codes.shape[1], frontier.sizes, frontier.starts
        column, threshold = np.empty(len(sizes), np.intp), np.empty(len(sizes), np.int32)
        drawn = rng.integers(_SHUFFLES * count, size=len(sizes))
        stretches = drawn + drawn // count * count
        step = min(_VALUES_A_STEP // tries, MOST_ROWS - LARGEST_BAG)
        each_try, first = np.arange(tries)[:, None], 0
        while first < len(sizes):
            checkpoint()
            some = slice(first, int(starts.searchsorted(starts[first] + step, "right")))
            rows, columns = Runs(sizes[some]), shuffles.take(stretches[some] + each_try)
            samples = frontier.samples[starts[first] :][: len(rows.owners)]
            chosen, threshold[some] = self.cutter(self._nodes(samples, rows, columns), rng)
            column[some], first = shuffles.take(stretches[some] + chosen), some.stop
        return column, threshold

    def _nodes(self, samples: np.ndarray, rows: Runs, columns: np.ndarray) -> Nodes:
        cells = rows.spread(columns)
        cells += samples * self.codes.shape[1]
        codes, targets = self.codes.take(cells), self.targets.take(samples)
        if not self.classes:
            return Nodes(rows, codes, targets, rows)
        ends = np.flatnonzero(np.diff(rows.owners * self.classes + targets, append=-1))
        return Nodes(rows, codes, np.ones_like(targets), Runs(np.diff(ends, prepend=-1)))

    def _children(self, parents: _Frontier, depth: _Depth) -> _Frontier:
        """All left children, then all right ones."""
        samples, sizes = parents
        values = self.codes.take(samples * self.codes.shape[1] + depth.column.repeat(sizes))
        is_left = values <= depth.threshold.repeat(sizes)
        left = np.add.reduceat(is_left, parents.starts, dtype=np.intp)
        sides = samples.compress(is_left), samples.compress(~is_left)
        return _Frontier(np.concatenate(sides), np.concatenate([left, sizes - left]))


def _is_mixed(targets: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.minimum.reduceat(targets, starts) < np.maximum.reduceat(targets, starts)


def _grove(bags: list[np.ndarray], depths: Sequence[_Depth]) -> Grove:
    """The nodes tree by tree, instead of depth by depth."""
    trees, means, _, columns, thresholds = map(np.concatenate, zip(*depths))
    order, counts = trees.argsort(kind="stable"), np.bincount(trees)
    roots, number = counts.cumsum() - counts, np.empty_like(order)
    number[order] = np.arange(len(order))
    parents, children, first = [], [], 0
    for depth in depths:
        parents.append(first + depth.parents)
        first += len(depth.trees)
        children.append(first + np.arange(2 * len(depth.parents)).reshape(2, -1))
    cut = np.concatenate(parents)
    links, threshold = np.full((3, len(order)), LEAF, np.int32), np.zeros(len(order), np.float32)
    links[:2, number[cut]] = number[np.hstack(children)] - roots[trees[cut]]
    links[2, number[cut]], threshold[number[cut]] = columns, values_of(thresholds)
    return Grove(bags, roots, links[:2], links[2], threshold, means[order])
