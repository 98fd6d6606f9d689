"""Ordinary kriging through PyKrige, with a variogram of ours."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from ..limits import Limit
from ..optional import require
from ..prediction.distributions import Normal
from ..prediction.predictor import Sites, Training
from .drift import Drift
from .kriging import Kriging, KrigingPredictor
from .models import Variogram
from .search import Search

PYKRIGE_SAMPLES = Limit("samples", 3000, "Use ENGINE=scorpan, which has no such limit.")


def not_in_pykrige(what: str) -> ScorpanError:
    return ScorpanError(f"ENGINE=pykrige cannot do {what}. Leave that out, or use ENGINE=scorpan.")


@dataclass(frozen=True)
class PyKrige:
    kriging: Kriging

    def __post_init__(self) -> None:
        if self.kriging.drift != Drift():
            raise not_in_pykrige("TREND, COVARIATES or KNOWN_MEAN")
        if self.kriging.search.max_distance:
            raise not_in_pykrige("MAX_DISTANCE")
        if self.kriging.search.max_neighbours == 1:
            raise not_in_pykrige("MAX_NEIGHBOURS=1")

    def fit(self, training: Training, job: Job) -> PyKrigePredictor:
        engine = require("pykrige.ok", "ENGINE=pykrige")
        PYKRIGE_SAMPLES.check(len(training), "The input of ENGINE=pykrige")
        if training.error_variance is not None:
            raise not_in_pykrige("ERROR_FIELD")
        # PyKrige has no patches, so validation must not use them either.
        search = Search(self.kriging.search.max_neighbours or len(training))
        own = replace(self.kriging, search=search).fit(training, job)
        variogram, data = own.variogram, own.solver.data
        closest = search.max_neighbours if (search.max_neighbours or 0) < len(data) else None
        if closest and variogram.ratio < 1:
            raise ScorpanError(
                "ENGINE=pykrige cannot do MAX_NEIGHBOURS with an anisotropic variogram: it would "
                "pick other neighbours than the validation. Use ANISOTROPY=none or ENGINE=scorpan."
            )
        model = engine.OrdinaryKriging(
            *(data.xy - own.solver.covariance.origin).T,
            data.values[:, 0],
            variogram_model="custom",
            variogram_parameters=[],
            variogram_function=partial(_semivariance, variogram),
            anisotropy_scaling=1 / variogram.ratio,
            anisotropy_angle=90 - variogram.azimuth,
        )
        return PyKrigePredictor(**vars(own), model=model, closest=closest)


@dataclass(frozen=True)
class PyKrigePredictor(KrigingPredictor):
    """Validation solves the same equations in closed form, which PyKrige has no way to do."""

    model: Any
    closest: int | None

    def predict(self, sites: Sites, *, spread: bool = True) -> Normal:
        x, y = (sites.xy - self.solver.covariance.origin).T
        backend = "loop" if self.closest else "vectorized"
        found = self.model.execute("points", x, y, backend=backend, n_closest_points=self.closest)
        return self.solver.normal(*map(np.asarray, found))


def _semivariance(variogram: Variogram, _parameters: list, distance: np.ndarray) -> np.ndarray:
    return variogram.semivariance(distance)
