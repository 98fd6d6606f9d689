"""Transforms of the response, and the way back to the field's own units."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ..data.samples import Samples
from ..errors import ScorpanError
from ..jobs.job import Job
from .distributions import Distribution
from .predictor import Method, Predictor, Sites, Training

_KINDS = ("none", "log", "sqrt", "boxcox", "logit", "automatic")
_SKEWED = 1.0
LIKE_LOGNORMAL = 1.15  # The most `log_inflation` that chance gives a lognormal field.


@dataclass(frozen=True)
class Transform:
    """`power` is Box-Cox's lambda, which `fitted` chooses; the bounds are the logit's.

    Box-Cox is x^lambda / lambda: its usual constant would swallow tiny values.

    `fitted` also settles the kind "automatic". `statistic` says whether a back-transformed
    map is the "mean" or the "median".

    >>> Transform("logit", lower=0, upper=100).forward(np.array([50.0]))
    array([0.])
    """

    kind: str = "none"
    lower: float = 0.0
    upper: float = 100.0
    power: float | None = None
    statistic: str = "mean"

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ScorpanError(f"'{self.kind}' is not a transform. Use {', '.join(_KINDS)}.")
        if self.kind == "logit" and not self.lower < self.upper:
            raise ScorpanError(
                f"LOWER_BOUND ({self.lower:g}) must be less than UPPER_BOUND ({self.upper:g})."
            )

    @property
    def is_identity(self) -> bool:
        return self.kind == "none"

    def label(self, name: str) -> str:
        """The transformed field, for an axis or a sentence."""
        return name if self.is_identity else f"{self.kind}({name})"

    def describe(self) -> str:
        return {
            "none": "no transform",
            "log": "the natural logarithm",
            "sqrt": "the square root",
            "boxcox": f"a Box-Cox transform with lambda {self.power or 0:.2f}",
            "logit": f"the logit between {self.lower:g} and {self.upper:g}",
        }[self.kind]

    def check(self, samples: Samples) -> None:
        """Refuse values outside the transform's domain, by row."""
        values = samples.values
        if self.kind in ("none", "automatic"):
            return
        if self.kind == "logit":
            outside = (values <= self.lower) | (values >= self.upper)
            needs = f"values strictly between {self.lower:g} and {self.upper:g}"
            remedy = "Widen LOWER_BOUND and UPPER_BOUND a little, or use TRANSFORM=none."
        else:
            outside = values < 0 if self.kind == "sqrt" else values <= 0
            needs = "values of zero or more" if self.kind == "sqrt" else "values above zero"
            remedy = f"Use TRANSFORM={'sqrt' if values.min() >= 0 else 'none'}, which fits them."
        if outside.any():
            raise ScorpanError(
                f"The {self.kind} transform needs {needs}, but '{samples.name}' has "
                f"{values[outside][0]:g} and the like in {samples.describe_rows(outside)}. {remedy}"
            )

    def fitted(self, values: np.ndarray) -> Transform:
        """With Box-Cox's lambda by likelihood, kept at 0 or more so that the mean exists."""
        if self.kind == "automatic":
            return replace(self, kind=suggest_transform(values))
        if self.kind != "boxcox" or self.power is not None:
            return self
        # With a geometric mean of 1 the Jacobian is constant, so least variance is most likely.
        scaled = values / np.exp(np.log(values).mean())
        candidates = [replace(self, power=float(power)) for power in np.arange(41) / 20]
        return min(candidates, key=lambda candidate: float(candidate.forward(scaled).var()))

    def forward(self, values: np.ndarray) -> np.ndarray:
        """Values beyond the domain go to an infinity, so that any threshold can be compared."""
        if self.is_identity:
            return values
        with np.errstate(divide="ignore"):
            if self.kind == "logit":
                return logit(np.clip((values - self.lower) / (self.upper - self.lower), 0, 1))
            positive = np.maximum(values, 0)
            if self.kind == "sqrt":
                result = np.sqrt(positive)
            else:
                result = positive**self.power / self.power if self.power else np.log(positive)
        return np.where(values < 0, -np.inf, result)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        if self.is_identity:
            return values
        if self.kind == "logit":
            return self.lower + (self.upper - self.lower) * expit(values)
        if self.kind == "sqrt":
            return np.maximum(values, 0) ** 2
        if self.power:
            return np.maximum(self.power * values, 0) ** (1 / self.power)
        return np.exp(values)

    def apply(self, training: Training) -> Training:
        """Transformed values, with their measurement errors carried over to first order."""
        values, errors = training.values, training.error_variance
        if errors is not None and not self.is_identity:
            errors = errors * self._slope(values, errors) ** 2
        return Training(training.sites, self.forward(values), errors)

    def back(self, distribution: Distribution) -> Distribution:
        return distribution if self.is_identity else BackTransformed(distribution, self)

    def _slope(self, values: np.ndarray, variance: np.ndarray) -> np.ndarray:
        if self.kind == "logit":
            return (self.upper - self.lower) / ((values - self.lower) * (self.upper - values))
        if self.kind == "sqrt":  # Its slope at zero is infinite, but an error's effect is not.
            return 0.5 / np.sqrt(np.maximum(values, np.sqrt(variance) / 4 + 1e-300))
        return values ** ((self.power or 0) - 1)


def skewness(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**3) / (np.mean(centred**2) ** 1.5 or 1))


def suggest_transform(values: np.ndarray) -> str:
    """The mildest of none, sqrt and log under which the values are not strongly skewed.

    >>> suggest_transform(np.exp(np.linspace(-3, 3, 50) ** 3 / 9))
    'log'
    """
    if values.min() < 0 or skewness(values) <= _SKEWED:
        return "none"
    needs_more = values.min() > 0 and skewness(np.sqrt(values)) > _SKEWED
    return "log" if needs_more and log_inflation(values) < LIKE_LOGNORMAL else "sqrt"


def log_inflation(values: np.ndarray) -> float:
    """The mean of a lognormal with these values' logs, over their own mean.

    Values near zero, such as stand-ins for "not detected", spread the logs so widely that a
    back-transformed mean would be many times too high.
    """
    logs = np.log(values)
    return float(np.exp(min(logs.mean() + logs.var() / 2 - np.log(values.mean()), 50)))


@dataclass(frozen=True)
class BackTransformed(Distribution):
    """Quantiles go straight back; the mean and sd are integrals, so they carry no bias."""

    inner: Distribution
    transform: Transform

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.inner.moments(self.transform.inverse)

    @property
    def mean(self) -> np.ndarray:
        return self.quantile(0.5) if self.transform.statistic == "median" else self._moments[0]

    @property
    def sd(self) -> np.ndarray:
        return self._moments[1]

    def quantile(self, probability: float) -> np.ndarray:
        return self.transform.inverse(self.inner.quantile(probability))

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        return self.inner.cdf(self.transform.forward(np.asarray(value, dtype=float)))

    def members(self) -> dict[str, Distribution]:
        return {name: self.transform.back(one) for name, one in self.inner.members().items()}


@dataclass(frozen=True)
class TransformedPredictor:
    """`inner` predicts the transformed field; this predicts the field."""

    inner: Predictor
    transform: Transform

    def predict(self, sites: Sites, *, spread: bool = True) -> Distribution:
        needs_spread = spread or not self.transform.is_identity
        return self.transform.back(self.inner.predict(sites, spread=needs_spread))


@dataclass(frozen=True)
class TransformedMethod:
    inner: Method
    transform: Transform

    def fit(self, training: Training, job: Job) -> TransformedPredictor:
        transform = self.transform.fitted(training.values)
        return TransformedPredictor(self.inner.fit(transform.apply(training), job), transform)
