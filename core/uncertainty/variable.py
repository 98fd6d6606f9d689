"""An uncertain variable on arrays: its distribution at each cell, and how cells depend."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Union

import numpy as np

from ..errors import ScorpanError
from ..geostat.models import Variogram
from .conditioning import KrigingErrors
from .design import Noise
from .marginals import Parametric, Tabulated
from .names import CORRELOGRAMS

INDEPENDENT = Variogram("spherical", nugget=1.0, psill=0.0, range=1.0)


@dataclass(frozen=True)
class Regions:
    """One draw for each region, shared by its cells. Cells numbered -1 have no value."""

    numbers: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray) -> Regions:
        """From any codes, with NaN for none."""
        numbers, known = np.full(codes.shape, -1, dtype=np.int32), ~np.isnan(codes)
        numbers[known] = np.unique(codes[known], return_inverse=True)[1]
        return cls(numbers)

    @cached_property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    def draw(self, noise: Noise) -> np.ndarray:
        """Standard normal scores at the cells."""
        return np.append(noise.normal((self.count,)), np.float32("nan"))[self.numbers]


@dataclass(frozen=True)
class Realisations:
    """Nothing is drawn: `read` gives the values of a run, which is counted from 0."""

    read: Callable[[int], np.ndarray]


# None is one draw for all cells. A Variogram has a sill of 1, and is the scores' correlogram.
Dependence = Union[None, Variogram, Regions, KrigingErrors, Realisations]


@dataclass(frozen=True)
class Variable:
    """`own_cells` are those it was defined on, if larger than the grid's: each has one nugget."""

    name: str
    marginal: Parametric | Tabulated
    dependence: Dependence = None
    own_cells: Regions | None = None

    @property
    def is_number(self) -> bool:
        return self.dependence is None and not np.ndim(self.marginal.known())


def correlogram(model: str, reach: float, acf0: float = 1.0, kappa: float = 0.5) -> Variogram:
    """Correlation `acf0` at the shortest distance, which falls off over the range `reach` (m)."""
    if model not in CORRELOGRAMS:
        raise ScorpanError(f"'{model}' is not a correlogram. Use {', '.join(CORRELOGRAMS)}.")
    if not 0 <= acf0 <= 1:
        raise ScorpanError(f"ACF0 is {acf0:g}. It is a correlation, from 0 to 1.")
    return Variogram(model, 1 - acf0, acf0, reach, kappa) if acf0 and reach else INDEPENDENT
