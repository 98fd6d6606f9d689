"""The Matern correlation, without a Bessel function call for every pair of points."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.special import gammaln, kve

_FIRST, _LAST, _STEP = -40.0, 7.0, 0.005  # Of the table, in log distance.


def matern(u: np.ndarray, kappa: float) -> np.ndarray:
    """2^(1 - kappa) / Gamma(kappa) u^kappa K_kappa(u), to 1e-10 (Stein 1999).

    >>> matern(np.array([0.0, 1.0]), 1.0).round(6)
    array([1.      , 0.601907])
    """
    if kappa in (0.5, 1.5, 2.5):
        decay = np.negative(u)
        np.exp(decay, out=decay)
        if kappa > 0.5:
            decay *= 1 + u if kappa == 1.5 else 1 + u * (1 + u / 3)
        return decay
    position = np.clip(u, np.exp(_FIRST + _STEP / 2), np.exp(_LAST - _STEP))
    np.log(position, out=position)
    position -= _FIRST
    position *= 1 / _STEP
    index = position.astype(np.intp)
    position -= index
    highest, *others = _cubics(kappa)
    result = highest.take(index)
    for coefficients in others:
        result *= position
        result += coefficients.take(index)
    return result


@lru_cache(maxsize=32)
def _cubics(kappa: float) -> np.ndarray:
    """Hermite's cubic on each step of the table, highest power first."""
    logs = np.arange(_FIRST, _LAST + _STEP, _STEP)
    u = np.exp(logs)
    with np.errstate(over="ignore", invalid="ignore"):
        factor = np.exp((1 - kappa) * np.log(2) - gammaln(kappa) + kappa * logs - u)
        value, slope = factor * kve(kappa, u), -_STEP * factor * u * kve(kappa - 1, u)
    at_zero = ~np.isfinite(value + slope) | (logs < _FIRST + 1.5 * _STEP)
    value[at_zero], slope[at_zero] = 1.0, 0.0
    rise, start, end = np.diff(value), slope[:-1], slope[1:]
    return np.array([start + end - 2 * rise, 3 * rise - 2 * start - end, start, value[:-1]])
