"""Moran's I."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

_MOST_RESIDUALS = 3000


def residual_morans_i(xy: np.ndarray, residuals: np.ndarray) -> float:
    """With row-standardised inverse-distance weights, on an even part of a large sample."""
    step = -(-len(xy) // _MOST_RESIDUALS)
    xy, centred = xy[::step], residuals[::step] - residuals[::step].mean()
    distances = cdist(xy, xy)
    weights = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(centred @ (weights @ centred / weights.sum(axis=1)) / (centred @ centred))
