"""Ordinary kriging through PyKrige, with a variogram of ours."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.linalg import lu_factor, lu_solve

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
_OUR_INVERSE = "scorpan"  # Its name in PyKrige's table of ways to invert.
_COLUMNS_A_TASK = 500


def not_in_pykrige(what: str) -> ScorpanError:
    return ScorpanError(f"ENGINE=pykrige cannot do {what}. Leave that out, or use ENGINE=scorpan.")


def without_patches(search: Search, samples: int) -> Search:
    return Search(search.max_neighbours or samples)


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
        search = without_patches(self.kriging.search, len(training))
        fitting, inverting = job.split(3, 1)
        own = replace(self.kriging, search=search).fit(training, fitting)
        variogram, data = own.variogram, own.solver.data
        closest = search.max_neighbours if (search.max_neighbours or 0) < len(data) else None
        if closest and variogram.ratio < 1:
            raise ScorpanError(
                "ENGINE=pykrige cannot do MAX_NEIGHBOURS with an anisotropic variogram: it would "
                "pick other neighbours than the validation. Use ANISOTROPY=none or ENGINE=scorpan."
            )
        build = partial(
            engine.OrdinaryKriging,
            *(data.xy - own.solver.covariance.origin).T,
            data.values[:, 0],
            variogram_model="custom",
            variogram_parameters=[],
            variogram_function=partial(_semivariance, variogram),
            anisotropy_scaling=1 / variogram.ratio,
            anisotropy_angle=90 - variogram.azimuth,
        )
        model = job.wait_for(build)
        model.pseudo_inv, model.pseudo_inv_type = True, _OUR_INVERSE
        # PyKrige would build and invert its matrix for every tile, deaf to a cancel meanwhile.
        matrix = job.wait_for(partial(model._get_kriging_matrix, len(data)))
        model._get_kriging_matrix = _Kept(matrix if closest else _Inverted.of(matrix, inverting))
        return PyKrigePredictor(**vars(own), model=model, closest=closest)


@dataclass(frozen=True)
class _Kept:
    matrix: np.ndarray | _Inverted

    def __call__(self, _samples: int) -> np.ndarray | _Inverted:
        return self.matrix


@dataclass(frozen=True)
class _Inverted:
    """Not an array, so that a PyKrige which used it as one would fail and not map nonsense."""

    inverse: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, job: Job) -> _Inverted:
        factors, pivots = lu_factor(matrix)
        parts = np.array_split(np.eye(len(matrix)), -(-len(matrix) // _COLUMNS_A_TASK), axis=1)
        # SciPy shifts the pivots in place while it solves, so threads cannot share them.
        columns = job.map(lambda part: lu_solve((factors, pivots.copy()), part), parts)
        # The same but for rounding, which is smaller this way round in PyKrige's inverse @ b.
        return cls(np.hstack(list(columns)).T)


@dataclass(frozen=True)
class PyKrigePredictor(KrigingPredictor):
    """Validation solves the same equations in closed form, which PyKrige has no way to do."""

    model: Any
    closest: int | None

    def predict(self, sites: Sites, *, spread: bool = True) -> Normal:
        x, y = (sites.xy - self.solver.covariance.origin).T
        require("pykrige.ok", "ENGINE=pykrige").P_INV[_OUR_INVERSE] = attrgetter("inverse")
        backend = "loop" if self.closest else "vectorized"
        found = self.model.execute("points", x, y, backend=backend, n_closest_points=self.closest)
        return self.solver.normal(*map(np.asarray, found))


def _semivariance(variogram: Variogram, _parameters: list, distance: np.ndarray) -> np.ndarray:
    return variogram.semivariance(distance)
