"""Parts of a large sample that depend on its locations alone."""

from __future__ import annotations

import numpy as np

from ..data.samples import place_numbers
from ..jobs.checkpoints import checkpoint


def shuffled(xy: np.ndarray) -> np.ndarray:
    """All indices in a scattered order that is the same however the samples were ordered."""
    by_place = np.argsort(place_numbers(xy), kind="stable")
    return by_place[np.random.default_rng(0).permutation(len(xy))]


def scattered_part(xy: np.ndarray, most: int) -> np.ndarray:
    """The indices of all the samples, or of `most` of them from all over."""
    return np.arange(len(xy)) if len(xy) <= most else np.sort(shuffled(xy)[:most])


def compact_groups(xy: np.ndarray, count: int) -> list[np.ndarray]:
    """The indices of `count` groups of neighbours, whose sizes differ by one at most.

    >>> compact_groups(np.array([[0.0, 0], [9, 0], [1, 1], [8, 1]]), 2)
    [array([0, 2]), array([3, 1])]
    """
    if count <= 1:
        return [np.arange(len(xy))]
    checkpoint()
    width, height = np.ptp(xy, axis=0)
    order = np.argsort(xy[:, int(height > 1.001 * width)], kind="stable")
    first = count // 2
    cut = len(xy) * first // count
    halves = ((order[:cut], first), (order[cut:], count - first))
    return [half[group] for half, parts in halves for group in compact_groups(xy[half], parts)]
