"""Trees that were grown together, and the leaves that rows fall in."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..optional import require

LEAF = -1


@dataclass(frozen=True)
class Tree:
    nodes: Any  # scikit-learn's tree structure, whose compiled `apply` finds the leaves of rows.
    means: np.ndarray  # Of the targets at each node, shaped (nodes,) or (nodes, targets).
    bag: np.ndarray  # The samples that it was grown on, in random order.


@dataclass(frozen=True)
class Grove:
    """Tree t has the nodes from `roots[t]` up to the next root, and `bags[t]`.

    A row goes left if its value in the node's column is at most the threshold.
    """

    bags: list[np.ndarray]
    roots: np.ndarray
    children: np.ndarray  # Shaped (2, nodes): left and right, counted from the root, or LEAF.
    column: np.ndarray
    threshold: np.ndarray
    means: np.ndarray

    def walk(self, encoded: np.ndarray) -> np.ndarray:
        """Each tree's mean for each row. For a few rows, this is quicker than making `trees`."""
        roots, rows = self.roots[:, None], np.arange(len(encoded))
        nodes = roots.repeat(len(rows), axis=1)
        while True:
            goes_left = encoded[rows, self.column.take(nodes)] <= self.threshold.take(nodes)
            below = self.children.take(nodes + ~goes_left * len(self.column))
            is_leaf = below == LEAF
            if is_leaf.all():
                return self.means.take(nodes, axis=0)
            nodes = np.where(is_leaf, nodes, roots + below)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a cluster: without `trees`, which are larger and quickly made again."""
        return Grove, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        make, arguments, blank = _blank_tree()
        nodes, values = np.zeros(len(self.means), blank["nodes"].dtype), np.zeros(len(self.means))
        nodes["left_child"], nodes["right_child"] = self.children
        nodes["feature"], nodes["threshold"] = self.column, self.threshold
        starts, made = self.roots.tolist(), []
        for bag, start, stop in zip(self.bags, starts, [*starts[1:], len(nodes)]):
            own = {"nodes": nodes[start:stop], "values": values[start:stop].reshape(-1, 1, 1)}
            tree = make(*arguments)
            tree.__setstate__({**blank, **own, "node_count": stop - start})
            made.append(Tree(tree, self.means[start:stop], bag))
        return tuple(made)


@cache
def _blank_tree() -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """What this version of scikit-learn needs to make a copy of a tree."""
    regressor = require("sklearn.tree", "A forest").DecisionTreeRegressor()
    return regressor.fit([[0]], [0]).tree_.__reduce__()
