"""Where to cut many nodes of trees at once.

A cut that sends l of a node's n rows to the left, with a sum S of their values, lowers the squared
error by n (S - l mean)^2 / (l (n - l)). Summed over the indicators of classes, that is Gini's
criterion. Values are whole numbers, so sums are exact and no cut depends on the nodes beside it.

Arrays are flattened for `reduceat` and `cumsum`, and `take` stands in for `repeat`: only those
forms let other threads run meanwhile.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# A row's place, its code's 32 bits and its node share one integer, to be sorted as one.
_PLACE_BITS = 16
MOST_ROWS = 2**_PLACE_BITS
NO_CUT = np.int32(2**31 - 1)  # For a node in which no try has two different codes.
_NO_GAIN = -1.0

Cuts = tuple[np.ndarray, np.ndarray]  # Each node's try, and the highest code that goes left.


class Runs:
    """Stretches of rows that follow one another."""

    def __init__(self, sizes: np.ndarray) -> None:
        self.sizes, self.starts = sizes, sizes.cumsum() - sizes
        self.owners = np.arange(len(sizes)).repeat(sizes)

    def reduce(self, function: np.ufunc, values: np.ndarray) -> np.ndarray:
        """From (tries, rows) to (tries, runs)."""
        if len(self.sizes) == len(self.owners):
            return values
        starts = self.starts + np.arange(0, values.size, values.shape[1])[:, None]
        return function.reduceat(values.ravel(), starts.ravel()).reshape(starts.shape)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From (..., runs) to (..., rows)."""
        return values.take(self.owners, axis=-1)

    def places(self) -> np.ndarray:
        """Of each row in its run, from 1."""
        return np.arange(1, len(self.owners) + 1) - self.spread(self.starts)

    def running_sums(self, values: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Of values shaped (rows,) or (tries, rows), in each try's order, afresh in each run."""
        ordered = values.take(order) if values.ndim == 1 else np.take_along_axis(values, order, 1)
        totals = np.add.reduceat(ordered[0], self.starts)
        ordered[:, self.starts[1:]] -= totals[:-1]
        ordered[1:, 0] -= totals[-1]
        return ordered.cumsum().reshape(order.shape)


@dataclass(frozen=True)
class Nodes:
    """Nodes of two or more rows, and of MOST_ROWS at most in all."""

    rows: Runs
    codes: np.ndarray  # Shaped (tries, rows), of the columns that each row's node tries.
    values: np.ndarray  # 1 for a class.
    classes: Runs  # The rows of one class in one node; for values, `rows` again.

    @property
    def means(self) -> np.ndarray:
        """For each of `classes`, over all rows of its node."""
        sizes = self.rows.spread(self.rows.sizes).take(self.classes.starts)
        return np.add.reduceat(self.values, self.classes.starts) / sizes


def codes_of(values: np.ndarray) -> np.ndarray:
    """Integers that rise with Float32 values, and are quicker to compare and to sort.

    >>> values_of(np.sort(codes_of(np.array([0.5, -3, 2, -0.25], "f4"))))
    array([-3.  , -0.25,  0.5 ,  2.  ], dtype=float32)
    """
    return _mirrored(values.view(np.int32))


def values_of(codes: np.ndarray) -> np.ndarray:
    return _mirrored(codes).view(np.float32)


def random_cuts(nodes: Nodes, rng: np.random.Generator) -> Cuts:
    """The best of one random cut for each try (Geurts et al. 2006)."""
    rows, classes = nodes.rows, nodes.classes
    low, high = (rows.reduce(end, nodes.codes) for end in (np.minimum, np.maximum))
    cuts = _between(low, high, rng.random(low.shape, dtype=np.float32))
    is_left = nodes.codes <= rows.spread(cuts)
    both = classes.reduce(np.add, is_left * (nodes.values * MOST_ROWS + 1))  # Counts as it sums.
    of_node = Runs(np.bincount(rows.owners.take(classes.starts)))
    left = of_node.reduce(np.add, both & (MOST_ROWS - 1))
    gains = of_node.reduce(
        np.add, ((both >> _PLACE_BITS) - of_node.spread(left) * nodes.means) ** 2
    )
    gains /= np.maximum(left * (rows.sizes - left), 1)
    np.copyto(gains, _NO_GAIN, where=low == high)
    chosen = gains.argmax(axis=0), np.arange(len(rows.sizes))
    return chosen[0], np.where(gains[chosen] == _NO_GAIN, NO_CUT, cuts[chosen])


def best_cuts(nodes: Nodes, _rng: np.random.Generator) -> Cuts:
    """The best of all cuts, halfway between two values (Breiman 2001)."""
    rows, count = nodes.rows, len(nodes.values)
    keys, left = _sorted_keys(nodes.codes, rows), rows.places()
    order = keys & (MOST_ROWS - 1)
    if nodes.classes is rows:
        gains = rows.running_sums(nodes.values, order) - left * rows.spread(nodes.means)
        gains *= gains
    else:
        gains = _class_excesses(nodes, order, left)
    gains *= 1 / np.maximum(left * (rows.spread(rows.sizes) - left), 1)
    keys -= order
    np.copyto(gains[:, :-1], _NO_GAIN, where=keys[:, :-1] == keys[:, 1:])
    gains[:, rows.starts + rows.sizes - 1] = _NO_GAIN
    highest = rows.reduce(np.maximum, gains)
    tries, best = highest.argmax(axis=0), highest.max(axis=0)
    tried = gains.take(rows.spread(tries) * count + np.arange(count))
    found = np.flatnonzero(tried == rows.spread(best))
    before = found[found.searchsorted(rows.starts)]
    low, high = nodes.codes[tries, order[tries, [before, before + 1]]]
    return tries, np.where(best == _NO_GAIN, NO_CUT, _between(low, high, np.float32(0.5)))


def _class_excesses(nodes: Nodes, order: np.ndarray, left: np.ndarray) -> np.ndarray:
    """(S - l mean)^2 summed over the classes, in a time that does not grow with their number.

    The square is multiplied out. The k-th row of a class raises S^2 by 2 k - 1.
    """
    rows, classes = nodes.rows, nodes.classes
    rises, in_class = np.empty_like(order), _sorted_keys(nodes.codes, classes) & (MOST_ROWS - 1)
    np.put_along_axis(rises, in_class, 2 * classes.places() - 1, axis=1)
    alike, shares = classes.spread(classes.sizes), left / rows.spread(rows.sizes)
    excesses = rows.running_sums(rises, order) - 2 * shares * rows.running_sums(alike, order)
    return excesses + shares**2 * rows.spread(np.add.reduceat(alike, rows.starts))


def _between(low: np.ndarray, high: np.ndarray, share: np.ndarray | np.float32) -> np.ndarray:
    """Never at `high`, which rounding might reach."""
    start = values_of(low)
    return np.minimum(codes_of(start + (values_of(high) - start) * share), high - 1)


def _sorted_keys(codes: np.ndarray, runs: Runs) -> np.ndarray:
    """By run, code and row. The lowest bits are the row."""
    keys = np.left_shift(codes, _PLACE_BITS, dtype=np.int64)
    highest = runs.owners - MOST_ROWS // 2 + 1  # Signed, so that all of its bits fit.
    keys += (highest << (32 + _PLACE_BITS)) + np.arange(len(runs.owners))
    keys.sort(axis=1)
    return keys


def _mirrored(bits: np.ndarray) -> np.ndarray:
    """A float's bits count away from zero on both sides: negate those with a sign. -0 gives 0."""
    sign = bits >> 31
    return (bits ^ (sign & 0x7FFFFFFF)) - sign
