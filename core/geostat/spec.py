"""What a user fixes of a variogram, and what is left to fit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import ScorpanError
from .empirical import Lags
from .models import WITH_KAPPA, Variogram
from .names import ANISOTROPIES, FITS

NUMBERS = ("nugget", "psill", "range", "kappa", "azimuth", "ratio")
_STRONGEST = 2.3  # Minus the logarithm of the smallest ratio that is fitted along an axis.


@dataclass(frozen=True)
class VariogramSpec:
    """A number that is given is held fixed; None is fitted. `lags` serve least squares."""

    model: str = "automatic"
    fit: str = "automatic"
    nugget: float | None = None
    psill: float | None = None
    range: float | None = None
    kappa: float | None = None
    azimuth: float | None = None
    ratio: float | None = None
    anisotropy: str = "automatic"
    lags: Lags = field(default_factory=Lags)

    def __post_init__(self) -> None:
        for name, options in (("fit", FITS), ("anisotropy", ANISOTROPIES)):
            if getattr(self, name) not in options:
                raise ScorpanError(f"{name.upper()} must be one of {', '.join(options)}.")
        model = "matern" if self.model == "automatic" else self.model
        self.held(Variogram(model, 1.0, 1.0, 1.0))
        if self.anisotropy == "none" and self.ratio not in (None, 1):
            raise ScorpanError("RATIO asks for anisotropy, but ANISOTROPY is none. Drop one.")

    @property
    def given(self) -> dict[str, float]:
        values = {name: getattr(self, name) for name in NUMBERS}
        return {name: float(value) for name, value in values.items() if value is not None}

    def held(self, variogram: Variogram) -> Variogram:
        """The variogram with the given numbers in it."""
        return replace(variogram, **self.given)  # type: ignore[arg-type]

    @property
    def axes(self) -> Axes:
        """The anisotropy that is asked for. That of the automatic model is tried apart."""
        is_asked = self.anisotropy == "fit" or self.azimuth is not None or self.ratio is not None
        if self.anisotropy == "none" or self.ratio == 1 or not is_asked:
            return Axes(0.0, 1.0)
        return Axes(self.azimuth, self.ratio)

    @property
    def tries_anisotropy(self) -> bool:
        is_automatic = self.model == self.anisotropy == "automatic"
        return is_automatic and self.azimuth is None and self.ratio is None

    @property
    def complete(self) -> Variogram | None:
        """The variogram, if nothing is left to fit. Kappa is then 0.5 unless given, as in gstat."""
        has_range = self.range is not None or self.model == "linear"
        is_open = self.nugget is None or self.psill is None or not has_range or self.axes.bounds
        if self.model == "automatic" or is_open:
            return None
        return self.held(Variogram(self.model, 1.0, 1.0, float(self.model != "linear")))

    def candidates(
        self, automatic: Sequence[tuple[str, float]], kappas: Sequence[float]
    ) -> list[VariogramSpec]:
        """One spec for each model and kappa to try."""
        if self.model == "automatic":
            pairs = list(automatic) if self.kappa is None else [("matern", self.kappa)]
        elif self.model in WITH_KAPPA and self.kappa is None:
            pairs = [(self.model, kappa) for kappa in kappas]
        else:
            pairs = [(self.model, self.kappa or 0.5)]
        return [replace(self, model=model, kappa=kappa) for model, kappa in pairs]


@dataclass(frozen=True)
class Axes:
    """Geometric anisotropy as the free numbers of a search. None is fitted."""

    azimuth: float | None
    ratio: float | None

    @property
    def is_isotropic(self) -> bool:
        return self.ratio == 1

    @property
    def bounds(self) -> list[tuple[float, float]]:
        if self.ratio is not None:
            return [(-math.pi, 2 * math.pi)] * (self.azimuth is None)
        return (
            [(-_STRONGEST, _STRONGEST)] * 2 if self.azimuth is None else [(0.0, 1.3 * _STRONGEST)]
        )

    @property
    def starts(self) -> list[list[float]]:
        if self.ratio is not None and self.azimuth is None:
            return [[turn * math.pi / 4] for turn in range(4)]
        return [[0.0] * len(self.bounds)]

    def at(self, free: Sequence[float] | np.ndarray) -> tuple[float, float]:
        """The azimuth and the ratio.

        With both free the numbers are -log(ratio) (cos, sin)(2 azimuth), in which isotropy is an
        ordinary point and not an edge.
        """
        if self.ratio is not None:
            return math.degrees(free[0]) % 180 if self.azimuth is None else self.azimuth, self.ratio
        if self.azimuth is not None:
            return self.azimuth, min(math.exp(-free[0]), 1.0)
        return math.degrees(math.atan2(free[1], free[0])) / 2 % 180, math.exp(-math.hypot(*free))
