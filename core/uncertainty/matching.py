"""A normal error on the transformed scale that gives a map's own mean and sd.

Held-out errors are seldom normal, and a back-transform magnifies the difference in their tails.
"""

from __future__ import annotations

import numpy as np

from ..prediction.distributions import Normal
from ..prediction.transforms import BackTransformed, Transform

_STEPS, _STEPS_FOR_LOG = 12, 2


def matching_normal(found: BackTransformed) -> Normal:
    """By fixed-point steps, which are exact for the logarithm and near it for the others."""
    transform = found.transform
    mean, sd = found.inner.moments(transform.inverse)
    normal = Normal(found.inner.mean, found.inner.sd)
    with np.errstate(all="ignore"):
        centre, spread = transform.forward(mean), _log_spread(mean, sd, transform)
        for _ in range(_STEPS_FOR_LOG if transform.kind == "log" else _STEPS):
            mean, sd = normal.moments(transform.inverse)
            shift = centre - transform.forward(mean)
            factor = spread / _log_spread(mean, sd, transform)
            usable = np.isfinite(shift) & np.isfinite(factor)
            normal = Normal(
                normal.centre + np.where(usable, shift, 0),
                normal.scale * np.where(usable, factor, 1),
            )
    return normal


def _log_spread(mean: np.ndarray, sd: np.ndarray, transform: Transform) -> np.ndarray:
    """The sd of the logarithm of a lognormal that starts at the nearest bound."""
    if transform.kind == "logit":
        mean = np.minimum(mean - transform.lower, transform.upper - mean)
    return np.sqrt(np.log1p((sd / mean) ** 2))
