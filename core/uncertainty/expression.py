"""An expression whose names and functions have been checked, ready to be evaluated."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from ..data.grid import Grid
from ..errors import ScorpanError, counted, listing
from ..jobs.checkpoints import checkpoint
from .functions import FUNCTIONS, TERRAIN, terrain
from .parser import Step, parse

LARGEST_EXPONENT = 100
_CONSTANTS = {"pi": math.pi, "nodata": math.nan}

# A constant, the name of a value, or a call.
_Item = Union[float, str, Step]


@dataclass(frozen=True)
class Expression:
    """Map algebra.

    >>> Expression.of("if(x > 2, x ^ 2, 0)", ["x"]).evaluate({"x": np.array([1, 3])})
    array([0., 9.])
    """

    text: str
    items: tuple[_Item, ...]

    @classmethod
    def of(
        cls, text: str, names: Sequence[str], classes: Mapping[str, Sequence[float]] | None = None
    ) -> Expression:
        """`classes` gives the codes that each class name has; in quotes it stands for its code."""
        items: list[_Item] = []
        for step in parse(text):
            if step.kind == "call":
                _add_call(items, step)
            elif step.kind == "number":
                items.append(_constant(float(step.text)))
            else:
                items.append(_resolve(step, names, classes or {}))
        return cls(text, tuple(items))

    @property
    def names(self) -> set[str]:
        return {item for item in self.items if isinstance(item, str)}

    @property
    def needs_grid(self) -> bool:
        return any(isinstance(item, Step) and item.text in TERRAIN for item in self.items)

    def caveats(self, categorical: Collection[str]) -> list[str]:
        """Why the mean of the runs may mislead. `categorical` names the variables of classes."""
        last = self.items[-1]
        if isinstance(last, Step) and last.text == "aspect":
            return [
                "Aspect is an angle, but its runs are summarised as plain numbers: 359 and 1 have "
                "the mean 180, so slopes that face north come out wrong. Propagate aspect_sin and "
                "aspect_cos instead."
            ]
        if isinstance(last, str) and last in categorical:
            return [
                f"'{last}' is categorical, so the mean and sd are those of its class codes. For "
                f"the probability of a class, write {last} == its code."
            ]
        return []

    def evaluate(self, values: Mapping[str, Any], grid: Grid | None = None) -> np.ndarray:
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for item in self.items:
                if not isinstance(item, Step):
                    value = values[item] if isinstance(item, str) else item
                    stack.append(np.asarray(value, dtype=float))
                elif item.text in TERRAIN and grid is not None:
                    stack[-1] = terrain(item.text, stack[-1], grid)
                else:
                    arguments = stack[-item.arguments :]
                    stack[-item.arguments :] = [FUNCTIONS[item.text].compute(*arguments)]
                checkpoint()
        return np.asarray(stack[0])


def _add_call(items: list[_Item], step: Step) -> None:
    """A call on constants alone becomes its result, so that absurd ones show before any run."""
    if step.text not in FUNCTIONS and step.text not in TERRAIN:
        known = sorted(name for name in (*FUNCTIONS, *TERRAIN) if name[0].isalpha())
        raise ScorpanError(
            f"'{step.text[:40]}' is not a function of map algebra. Use {', '.join(known)}."
        )
    compute, fewest, most = FUNCTIONS.get(step.text, (None, 1, 1))
    if not fewest <= step.arguments <= most:
        wanted = counted(most, "argument") if fewest == most else f"{fewest} to {most} arguments"
        raise ScorpanError(f"The function {step.text} takes {wanted}, not {step.arguments}.")
    last, arguments = items[-1], items[-step.arguments :]
    if step.text in ("^", "pow") and isinstance(last, float) and abs(last) > LARGEST_EXPONENT:
        raise ScorpanError(
            f"The expression has the power {last:g}; the limit is {LARGEST_EXPONENT}. Check it."
        )
    if compute and all(isinstance(one, float) and not math.isnan(one) for one in arguments):
        with np.errstate(all="ignore"):
            items[-step.arguments :] = [_constant(float(compute(*np.array(arguments))))]
    else:
        items.append(step)


def _constant(value: float) -> float:
    if not math.isfinite(value):
        raise ScorpanError(
            "The expression has a constant part that is too large or has no value, such as a "
            "division by 0. Check its numbers."
        )
    return value


def _resolve(step: Step, names: Sequence[str], classes: Mapping[str, Sequence[float]]) -> _Item:
    text = step.text
    if step.kind == "quoted" and text in classes and text not in names:
        if len(set(classes[text])) > 1:
            raise ScorpanError(f"The class '{text}' has several codes. Use the code, not the name.")
        return float(classes[text][0])
    for spelling in (text, text.removesuffix("@1")):
        if spelling in names:
            return spelling
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    known = f" The classes are {listing(classes, 20)}." if classes else ""
    raise ScorpanError(
        f"The expression uses '{text[:40]}', which is not among VARIABLES and LAYERS. Their "
        f"names are {listing(names, 20)}.{known}"
    )
