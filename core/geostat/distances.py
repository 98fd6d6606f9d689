"""Distances in the plane."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between points shaped (n, 2) and (m, 2), or between each pair of two stacks of them."""
    if first.ndim == 2:
        squares = cdist(first, second, "sqeuclidean")  # NumPy's square root is the quicker.
    else:
        squares, north = (first[:, :, None, axis] - second[:, None, :, axis] for axis in (0, 1))
        squares *= squares
        north *= north
        squares += north
    return np.sqrt(squares, out=squares)


def diagonal(xy: np.ndarray) -> float:
    """Of the box around the points."""
    return float(np.hypot(*np.ptp(xy, axis=0)))
