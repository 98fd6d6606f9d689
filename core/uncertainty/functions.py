"""The operators and functions of map algebra. No value in gives no value out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..data.grid import Grid
from ..errors import ScorpanError
from ..jobs.checkpoints import checked
from ..terrain.attributes import terrain_attributes
from ..terrain.names import ATTRIBUTES
from .statistics import strips

TERRAIN = (*ATTRIBUTES[1:], "aspect")
_LARGEST_EXACT_CODE = 2**24


class Function(NamedTuple):
    compute: Callable[..., Any]
    fewest: int = 1
    most: int = 1


def terrain(name: str, elevation: np.ndarray, grid: Grid) -> np.ndarray:
    """One of TERRAIN. Aspect is in degrees clockwise from north, and has no value where flat."""
    elevation, found = np.broadcast_to(elevation, grid.shape), np.empty(grid.shape)
    for rows in checked(strips(grid.shape)):
        rim = (int(rows.start == 0), int(rows.stop == grid.height)), (1, 1)
        heights = elevation[max(rows.start - 1, 0) : rows.stop + 1]
        attributes = partial(
            terrain_attributes,
            np.pad(heights, rim, constant_values=np.nan),
            *grid.spacing(np.arange(rows.start, rows.stop)),
        )
        if name == "aspect":
            east, north = attributes(["aspect_sin", "aspect_cos"]).astype(float)
            angle = np.degrees(np.arctan2(east, north)) % 360
            found[rows] = np.where((east == 0) & (north == 0), np.nan, angle)
        else:
            found[rows] = attributes([name])[0]
    return found


def _keeping_gaps(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    """NumPy would take a missing value for true or false, or raise it to the power 0."""
    missing = reduce(np.logical_or, map(np.isnan, arguments))
    return np.where(missing, np.nan, function(*arguments))


def _finite(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    """An infinity would pass for a value in a comparison."""
    values = function(*arguments)
    return np.where(np.isinf(values), np.nan, values)


def _choose(condition: Any, when_true: Any, when_false: Any) -> np.ndarray:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, when_true, when_false))


def _compare(test: np.ufunc, one: Any, other: Any) -> np.ndarray:
    """Maps are held as float32, so a cell that holds a number's nearest float32 equals it."""
    if np.ndim(one) == np.ndim(other):
        return test(one, other)
    cells, number = (one, other) if np.ndim(one) else (other, one)
    same = cells == float(np.float32(number))
    is_long_code = _LARGEST_EXACT_CODE <= abs(number) < 2**63
    if is_long_code and test in (np.equal, np.not_equal) and same.any():
        raise ScorpanError(
            f"maps are held with about 7 digits, too few to tell {number:.0f} from the codes next "
            f"to it. Reclassify the map to codes under {_LARGEST_EXACT_CODE:,}."
        )
    return np.where(same, test(number, number), test(one, other))


_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_TESTS: dict[str, Any] = {
    **{name: partial(_compare, test) for name, test in _COMPARISONS.items()},
    "and": np.logical_and,
    "or": np.logical_or,
}
_OF_ONE = {
    **{
        name: getattr(np, name)
        for name in [
            "abs",
            "sqrt",
            "sin",
            "cos",
            "tan",
            "tanh",
            "floor",
            "ceil",
            "sign",
            "degrees",
            "radians",
            "negative",
        ]
    },
    **{name: partial(_finite, getattr(np, name)) for name in ("exp", "log", "log10", "log2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    "ln": partial(_finite, np.log),
    "round": np.rint,
    "not": partial(_keeping_gaps, np.logical_not),
    "isnull": lambda values: np.isnan(values).astype(float),
}
_OF_TWO: dict[str, Any] = {
    **{name: partial(_keeping_gaps, test) for name, test in _TESTS.items()},
    **dict.fromkeys(("^", "pow"), partial(_keeping_gaps, partial(_finite, np.power))),
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": partial(_finite, np.divide),
    "%": np.mod,
    "atan2": np.arctan2,
    "hypot": np.hypot,
}
FUNCTIONS = {
    **{name: Function(compute) for name, compute in _OF_ONE.items()},
    **{name: Function(compute, 2, 2) for name, compute in _OF_TWO.items()},
    **dict.fromkeys(("min", "minimum"), Function(lambda *each: reduce(np.minimum, each), 2, 20)),
    **dict.fromkeys(("max", "maximum"), Function(lambda *each: reduce(np.maximum, each), 2, 20)),
    **dict.fromkeys(("if", "where", "ifelse"), Function(_choose, 3, 3)),
    "clip": Function(np.clip, 3, 3),
}
