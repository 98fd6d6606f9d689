"""Variogram models, in gstat's conventions (Pebesma 2004)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from ..errors import ScorpanError
from .matern import matern
from .names import MODELS

WITH_KAPPA = ("matern", "stein")
KAPPA_LIMITS = (0.05, 20.0)
SMALLEST_RATIO = 0.001


@dataclass(frozen=True)
class Variogram:
    """gamma(0) = 0, and otherwise nugget + psill (1 - correlation(h / range)).

    With u = h / range the correlations are: spherical 1 - 1.5 u + 0.5 u^3, and 0 beyond 1;
    exponential exp(-u); gaussian exp(-u^2); matern the Matern function of u; stein that of
    2 sqrt(kappa) u. The linear model rises by `psill` over each `range` (over each metre if that
    is 0) and never levels off, so its "correlation" 1 - u means something only up to a constant.

    `range` is that of the long axis, which points `azimuth` degrees clockwise from north; `ratio`
    is the short range over the long one.

    >>> Variogram("spherical", nugget=1, psill=4, range=100).semivariance(np.array([0, 50, 200]))
    array([0.  , 3.75, 5.  ])
    """

    model: str
    nugget: float
    psill: float
    range: float
    kappa: float = 0.5
    azimuth: float = 0.0
    ratio: float = 1.0

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise ScorpanError(f"'{self.model}' is not a variogram model: {', '.join(MODELS)}.")
        needs = {
            "nugget": (self.nugget >= 0, "0 or more"),
            "psill": (self.psill >= 0, "0 or more"),
            "range": (self.range > 0 or (self.range == 0 and not self.has_sill), "more than 0"),
            "kappa": (KAPPA_LIMITS[0] <= self.kappa <= KAPPA_LIMITS[1], "from 0.05 to 20"),
            "azimuth": (True, "an angle in degrees"),
            "ratio": (SMALLEST_RATIO <= self.ratio <= 1, "short over long range, 0.001 to 1"),
        }
        for name, (is_valid, allowed) in needs.items():
            value = getattr(self, name)
            if not (is_valid and math.isfinite(value)):
                raise ScorpanError(f"{name.upper()} is {value:g}. It must be {allowed}.")
        if self.sill == 0:
            raise ScorpanError("NUGGET and PSILL are both 0. One of them must be more than 0.")

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Variogram:
        """For `DocumentFormat.reading`, which reports a KeyError or ValueError as damage."""
        numbers = [float(content[field.name]) for field in fields(cls)[1:]]
        try:
            return cls(content["model"], *numbers)
        except ScorpanError as error:
            raise ValueError(str(error).rstrip(".")) from error

    def to_dict(self) -> dict[str, Any]:
        content = asdict(self)
        return {key: value if key == "model" else float(value) for key, value in content.items()}

    def times(self, factor: float) -> Variogram:
        """With all semivariances multiplied."""
        return replace(self, nugget=self.nugget * factor, psill=self.psill * factor)

    @property
    def sill(self) -> float:
        return self.nugget + self.psill

    @property
    def has_sill(self) -> bool:
        return self.model != "linear"

    @property
    def is_smooth(self) -> bool:
        """Whether the surface has a slope everywhere, so that noise needs a nugget to go to."""
        return self.model == "gaussian" or (self.model in WITH_KAPPA and self.kappa > 1)

    @property
    def practical_range(self) -> float:
        """Where the correlation has fallen to 0.05; for the spherical model, to 0."""
        if self.model in ("spherical", "linear"):
            return self.range if self.has_sill else math.inf
        u = np.geomspace(100, 0.01, 4000)
        return self.range * float(np.interp(0.05, self.shape(u), u))

    @property
    def axes(self) -> np.ndarray:
        """`xy @ axes` is a plane in which the model is isotropic and its range is 1."""
        sine, cosine = math.sin(math.radians(self.azimuth)), math.cos(math.radians(self.azimuth))
        turned = np.array([[sine, cosine / self.ratio], [cosine, -sine / self.ratio]])
        return turned / (self.range or 1.0)

    def shape(self, u: np.ndarray) -> np.ndarray:
        """The correlation at an array of distances that are measured in ranges."""
        if self.model == "spherical":
            within = np.minimum(u, 1.0)
            result = within * within
            result -= 3
            result *= within
            result *= 0.5
            result += 1
            return result
        if self.model == "linear":
            return 1 - u
        if self.model == "gaussian":
            return np.exp(-(u * u))
        if self.model == "stein":
            return matern(2 * math.sqrt(self.kappa) * u, self.kappa)
        return matern(u, self.kappa if self.model == "matern" else 0.5)

    def distance(self, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
        """The distance along the long axis that is as well correlated as an offset east, north."""
        (a, b), (c, d) = self.axes * (self.range or 1.0)
        return np.hypot(a * dx + c * dy, b * dx + d * dy)

    def correlation(self, distance: np.ndarray | float) -> np.ndarray:
        """Of the structured part alone, along the long axis. It is 1 at distance 0."""
        u = np.asarray(distance, dtype=float) / (self.range or 1.0)
        return self.shape(np.atleast_1d(u)).reshape(u.shape)

    def covariance(self, distance: np.ndarray | float) -> np.ndarray:
        """With the nugget at distance 0."""
        return self.psill * self.correlation(distance) + self.nugget * np.equal(distance, 0)

    def semivariance(self, distance: np.ndarray | float) -> np.ndarray:
        return self.psill * (1 - self.correlation(distance)) + self.nugget * np.greater(distance, 0)

    def describe(self) -> str:
        """A phrase for a log or a report."""
        if self.psill == 0:
            return f"a pure nugget of {self.nugget:.4g}"
        name = {"gaussian": "Gaussian", "matern": "Matérn", "stein": "Stein"}.get(self.model)
        parts = [f"nugget {self.nugget:.4g}"]
        if self.has_sill:
            parts += [f"partial sill {self.psill:.4g}", f"range {_metres(self.range)}"]
        else:
            parts += [f"slope {self.psill / (self.range or 1.0):.4g} a metre"]
        if self.model in WITH_KAPPA:
            parts += [f"kappa {self.kappa:g}"]
        if self.ratio < 1:
            parts += [f"long axis at {self.azimuth:.0f}°", f"anisotropy ratio {self.ratio:.2f}"]
        article = "an" if self.model == "exponential" else "a"
        return f"{article} {name or self.model} variogram ({', '.join(parts)})"


def _metres(distance: float) -> str:
    return f"{distance:,.0f} m" if distance >= 100 else f"{distance:.3g} m"
