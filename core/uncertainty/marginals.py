"""The distribution of a variable at each cell, as a function of a standard normal score.

Correlated scores give correlated values, whatever the distribution: a Gaussian copula.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Union

import numpy as np
from scipy.special import ndtr

from ..errors import ScorpanError
from ..jobs.checkpoints import checkpoint
from ..prediction.transforms import Transform
from .families import DISCRETE, NEEDS, scipy_form

Value = Union[float, np.ndarray]  # One number, or one for each cell with NaN for none.

SUM_TOLERANCE = 0.02
_CELLS_A_STEP = 30_000
_TINY = 1e-15


@dataclass(frozen=True)
class Parametric:
    """`minimum` and `maximum` truncate, where they are not the distribution's own bounds.

    With a `transform`, the distribution is that of the transformed variable.

    >>> Parametric("normal", {"mean": 10.0, "sd": 2.0}).at(np.array([-1.0, 0.5]))
    array([ 8., 11.])
    """

    family: str
    parameters: Mapping[str, Value]
    shapes: tuple[float, ...] = ()
    transform: Transform = field(default_factory=Transform)
    classes: ClassVar[tuple[str, ...]] = ()

    def known(self) -> Any:
        """Where every parameter has a value."""
        return _known(list(self.parameters.values()))

    def check(self, name: str) -> None:
        parameters = self.parameters
        if not parameters.get("minimum", -np.inf) < parameters.get("maximum", np.inf):
            raise ScorpanError(f"The MINIMUM of '{name}' must be less than its MAXIMUM.")
        if np.any(parameters.get("sd", 0) < 0):
            raise ScorpanError(
                f"The sd of '{name}' is negative ({np.nanmin(parameters['sd']):g}). Give 0 or "
                "more; if that value stands for no data, declare it as the raster's nodata."
            )
        known = self.known()
        impossible = known & ~np.isfinite(self.at(np.zeros(np.shape(known))))
        if impossible.any():
            found = ", ".join(
                f"{key} {np.broadcast_to(value, impossible.shape)[impossible][0]:g}"
                for key, value in parameters.items()
            )
            needs = [NEEDS[self.family]] if self.family in NEEDS else []
            needs += ["some probability from MINIMUM to MAXIMUM"] * self._is_truncated
            shapes = "".join(f", shape {shape:g}" for shape in self.shapes)
            raise ScorpanError(
                f"'{name}' cannot be {self.family} with {(found + shapes).lstrip(', ')}. That "
                f"needs {', and '.join(needs) or 'finite parameters'}."
            )

    def at(self, scores: np.ndarray) -> np.ndarray:
        if self.family == "normal" and not self._is_truncated:
            values = self.parameters["mean"] + self.parameters["sd"] * scores.astype(float)
            return self.transform.inverse(values)
        known = self.known()
        shape = np.broadcast_shapes(np.shape(known), scores.shape)
        cells = np.flatnonzero(np.broadcast_to(known, shape))
        scores, values = np.broadcast_to(scores, shape).ravel(), np.full(shape, np.nan)
        for start in range(0, len(cells), _CELLS_A_STEP):
            checkpoint()
            some = cells[start : start + _CELLS_A_STEP]
            parameters = self.of_cell(some).parameters
            with np.errstate(all="ignore"):
                values.reshape(-1)[some] = self._quantiles(scores[some].astype(float), parameters)
        return self.transform.inverse(values)

    def centre(self) -> np.ndarray:
        """The median."""
        return self.at(np.zeros(()))

    def of_cell(self, cell: int | np.ndarray) -> Parametric:
        """At one or more flat indices."""
        taken = {key: _take(value, cell) for key, value in self.parameters.items()}
        return replace(self, parameters=taken)

    @property
    def _is_truncated(self) -> bool:
        return "minimum" in self.parameters or "maximum" in self.parameters

    def _quantiles(self, scores: np.ndarray, parameters: Mapping[str, Any]) -> np.ndarray:
        distribution, arguments = scipy_form(self.family, parameters, self.shapes)
        low, high = parameters.get("minimum", -np.inf), parameters.get("maximum", np.inf)
        share = np.clip(ndtr(scores), _TINY, 1 - _TINY)
        if self._is_truncated:
            under = np.ceil(low) - 1 if self.family in DISCRETE else low
            values = _truncated(distribution, arguments, share, under, high)
        else:
            values = distribution.ppf(share, *arguments)
        mean = parameters.get("mean", np.nan)
        is_certain = parameters.get("sd", np.nan if self.family == "t" else mean) == 0
        return np.clip(np.where(is_certain, mean, values), low, high)


@dataclass(frozen=True)
class Tabulated:
    """Each of `values` has its probability. A categorical variable's values are class codes."""

    values: tuple[float, ...]
    probabilities: tuple[Value, ...]
    classes: tuple[str, ...] = ()

    def known(self) -> Any:
        return _known(self.probabilities)

    def improper(self) -> np.ndarray:
        """Where the probabilities are negative, or miss a sum of 1 by more than rounding."""
        wrong = np.abs(sum(self.probabilities) - 1) > SUM_TOLERANCE
        for probability in self.probabilities:
            wrong = wrong | (probability < 0)
        return np.asarray(wrong)

    def check(self, name: str) -> None:
        wrong = self.improper()
        if wrong.any():
            found = [np.broadcast_to(one, wrong.shape)[wrong][0] for one in self.probabilities]
            raise ScorpanError(
                f"The probabilities of '{name}' must be 0 or more and sum to 1, but "
                f"{', '.join(f'{one:.3g}' for one in found)} sum to {sum(found):.3g}. Give one "
                "for every class, as fractions and not percentages."
            )

    def at(self, scores: np.ndarray) -> np.ndarray:
        target = ndtr(scores.astype(float)) * sum(self.probabilities)
        chosen, reached = np.zeros(np.shape(target), dtype=np.uint8), np.zeros(())
        for probability in self.probabilities[:-1]:
            reached = reached + probability
            chosen += target >= reached
        return np.where(np.isnan(target), np.nan, np.array(self.values)[chosen])

    def centre(self) -> np.ndarray:
        """The likeliest class, or the median of a discrete variable."""
        if not self.classes:
            return self.at(np.zeros(()))
        likeliest = np.argmax(np.broadcast_arrays(*self.probabilities), axis=0)
        return np.where(self.known(), np.array(self.values)[likeliest], np.nan)

    def of_cell(self, cell: int) -> Tabulated:
        return replace(self, probabilities=tuple(_take(one, cell) for one in self.probabilities))


def _take(value: Value, cell: int | np.ndarray) -> Value:
    return np.ravel(value)[cell] if np.ndim(value) else value


def _known(values: Sequence[Value]) -> Any:
    known: Any = np.True_
    for value in values:
        known = known & ~np.isnan(value)
    return known


def _truncated(
    distribution: Any, arguments: tuple[Any, ...], share: np.ndarray, low: float, high: float
) -> np.ndarray:
    """Far in the upper tail the cdf rounds to 1, so the survival function is used there."""
    start, stop = (distribution.cdf(bound, *arguments) for bound in (low, high))
    values = distribution.ppf(
        np.where(stop > start, start + share * (stop - start), np.nan), *arguments
    )
    if np.any(is_far := start > 0.999):
        start, stop = (distribution.sf(bound, *arguments) for bound in (low, high))
        above = np.where(start > stop, start + share * (stop - start), np.nan)
        values = np.where(is_far, distribution.isf(above, *arguments), values)
    return values
