"""Each parametric distribution as scipy.stats has it, from its mean, sd or bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln

_POSITIVE = "a mean above 0"
NEEDS = {
    "lognormal": _POSITIVE,
    "gamma": _POSITIVE,
    "exponential": "a mean of 0 or more",
    "chisquare": "a mean of 0 or more",
    "weibull": "a mean above 0, and an sd from 0.0001 to 100 times the mean",
    "poisson": "a mean of 0 or more",
    "geometric": "a mean of 0 or more",
    "beta": "a mean between MINIMUM and MAXIMUM (0 and 1 unless given), and an sd under "
    "sqrt((mean - MINIMUM) (MAXIMUM - mean))",
    "triangular": "a MODE from MINIMUM to MAXIMUM",
    "t": "more than 2 degrees of freedom",
    "f": "degrees of freedom above 0",
    "binomial": "a whole number of trials, and a mean from 0 to that number",
    "negative_binomial": "a mean above 0, and an sd above its square root",
    "hypergeometric": "whole numbers, none above the population",
}
DISCRETE = ("poisson", "binomial", "negative_binomial", "geometric", "hypergeometric")


def scipy_form(
    family: str, parameters: Mapping[str, Any], shapes: Sequence[float]
) -> tuple[Any, tuple[Any, ...]]:
    """The scipy distribution and its arguments. Impossible parameters give NaN in its methods."""
    from scipy import stats  # Slow to import, and normal variables do without it.

    mean, sd = (np.asarray(parameters.get(key, np.nan), dtype=float) for key in ("mean", "sd"))
    low, high = parameters.get("minimum", 0.0), parameters.get("maximum", 1.0)
    if family in ("uniform", "triangular") and "sd" in parameters:
        reach = sd * np.sqrt(3 if family == "uniform" else 6)
        low, high = mean - reach, mean + reach
    peak = (parameters["mode"] - low) / (high - low) if "mode" in parameters else 0.5
    first = np.float64(shapes[0] if shapes else np.nan)
    forms = {
        "normal": lambda: (stats.norm, mean, sd),
        "lognormal": lambda: (stats.lognorm, *_lognormal(mean, sd)),
        "uniform": lambda: (stats.uniform, low, high - low),
        "triangular": lambda: (stats.triang, peak, low, high - low),
        "beta": lambda: (stats.beta, *_beta(mean, sd, low, high - low)),
        "gamma": lambda: (stats.gamma, (mean / sd) ** 2, 0, sd**2 / mean),
        "poisson": lambda: (stats.poisson, mean),
        "exponential": lambda: (stats.expon, 0, mean),
        "weibull": lambda: (stats.weibull_min, *_weibull(mean, sd)),
        "logistic": lambda: (stats.logistic, mean, sd * np.sqrt(3) / np.pi),
        "t": lambda: (stats.t, first, mean, sd * np.sqrt(1 - 2 / first)),
        "cauchy": lambda: (stats.cauchy, mean, sd),
        "chisquare": lambda: (stats.chi2, mean),
        "f": lambda: (stats.f, *shapes),
        "binomial": lambda: (stats.binom, first, mean / first),
        "negative_binomial": lambda: (stats.nbinom, mean**2 / (sd**2 - mean), mean / sd**2),
        "geometric": lambda: (stats.geom, 1 / (1 + mean), -1),
        "hypergeometric": lambda: (stats.hypergeom, *shapes),
    }
    distribution, *arguments = forms[family]()
    return distribution, tuple(arguments)


def _lognormal(mean: np.ndarray, sd: np.ndarray) -> tuple[Any, ...]:
    spread = (sd / mean) ** 2
    return np.sqrt(np.log1p(spread)), 0, mean / np.sqrt(1 + spread)


def _beta(mean: np.ndarray, sd: np.ndarray, low: float, width: float) -> tuple[Any, ...]:
    share = (mean - low) / width
    size = share * (1 - share) / (sd / width) ** 2 - 1
    return share * size, (1 - share) * size, low, width


def _weibull(mean: np.ndarray, sd: np.ndarray) -> tuple[Any, ...]:
    """The shape follows from sd / mean alone, but not in closed form."""
    inverses = np.geomspace(5e-5, 16, 2000)
    ratios = np.sqrt(np.expm1(gammaln(1 + 2 * inverses) - 2 * gammaln(1 + inverses)))
    inverse = np.exp(np.interp(np.log(sd / mean), np.log(ratios), np.log(inverses), np.nan, np.nan))
    return 1 / inverse, 0, mean / np.exp(gammaln(1 + inverse))
