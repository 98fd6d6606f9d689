"""The variogram file: a model, with what it was fitted to, so that a wrong use is caught."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...data.documents import DocumentFormat
from ...data.samples import Samples
from ...errors import ScorpanError
from ...geostat.drift import Drift
from ...geostat.models import Variogram
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...prediction.transforms import Transform

FORMAT = DocumentFormat("scorpan-variogram", 1, "variogram file", "Fit variogram")
_TRANSFORM_KEYS = ("kind", "lower", "upper", "power")
# The factors by which a variance may differ. A part of the same survey may well vary less.
_OTHER_FIELD, _OTHER_UNITS = 5.0, 25.0


@dataclass(frozen=True)
class VariogramFile:
    """`variance` is that of the transformed values."""

    variogram: Variogram
    field: str
    transform: Transform
    variance: float
    trend: str = "none"
    covariates: tuple[str, ...] = ()

    def write(self, path: PathLike, job: Job) -> None:
        content = {
            "variogram": self.variogram.to_dict(),
            "field": self.field,
            "transform": {key: getattr(self.transform, key) for key in _TRANSFORM_KEYS},
            "variance": self.variance,
            "trend": self.trend,
            "covariates": list(self.covariates),
        }
        FORMAT.write(path, content, job)

    @classmethod
    def open(cls, path: PathLike) -> VariogramFile:
        with FORMAT.reading(path) as content:
            kind, lower, upper, power = (content["transform"][key] for key in _TRANSFORM_KEYS)
            power = float(power) if kind == "boxcox" else None
            variance = float(content["variance"])
            if not (0 < variance < np.inf and 0 <= (power or 0) < np.inf):
                raise ValueError("its variance or its power is impossible")
            try:
                transform = Transform(kind, float(lower), float(upper), power)
            except ScorpanError as error:
                raise ValueError("its transform is not valid") from error
            described = (str(content["trend"]), tuple(map(str, content["covariates"])))
            variogram = Variogram.from_dict(content["variogram"])
            return cls(variogram, str(content["field"]), transform, variance, *described)

    def transform_for(
        self, samples: Samples, asked: Transform, drift: Drift, job: Job
    ) -> Transform:
        """The transform to krige with. Refuses samples that the variogram cannot describe."""
        own = self.transform
        is_same = own.kind == asked.kind and (
            own.kind != "logit" or (own.lower, own.upper) == (asked.lower, asked.upper)
        )
        fitted_to = f"The variogram file was fitted to '{self.field}' with {own.describe()}"
        is_same_field = self.field.lower() == samples.name.lower()
        if is_same_field and not is_same:
            raise ScorpanError(
                f"{fitted_to}, but TRANSFORM asks for {asked.describe()}. Set TRANSFORM="
                f"{own.kind} to match, or fit the variogram again."
            )
        asked.check(samples)
        transform = replace(asked, power=own.power) if is_same else asked.fitted(samples.values)
        ratio = transform.forward(samples.values).var() / self.variance
        factor = max(ratio, 1 / ratio)
        differs = f"the variance of {transform.label(samples.name)} is {ratio:.3g} times as large"
        if factor > (_OTHER_UNITS if is_same_field else _OTHER_FIELD):
            raise ScorpanError(
                f"{fitted_to}, but here {differs}. Choose the file for this field and these "
                "units, or fit one."
            )
        if factor > _OTHER_FIELD or not is_same_field:
            job.warn(f"{fitted_to}; here {differs}. Is it the right file?")
        if (self.trend, bool(self.covariates)) != (drift.trend, drift.external):
            job.warn(
                f"The variogram file is of the residuals from TREND={self.trend} and "
                f"{len(self.covariates)} covariates, which is not the drift used here. The "
                "variances may be off."
            )
        return transform
