"""An additive model of penalised cubic splines (Eilers and Marx 1996), cyclic ones for angles.

Every covariate has its own penalty, which can shrink its curve to nothing. Beyond the samples'
range a curve stays level.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ..jobs.job import Job
from .importance import covariates_of
from .ridge import RidgeLearner

_SPLINES = 8
# Beside the penalty on bending, this one lets a straight line shrink too.
_SHRINKAGE = 0.02


class Learner(RidgeLearner):
    title = "an additive model of penalised splines (Eilers and Marx 1996)"
    references = (
        "Eilers, P. H. C. and Marx, B. D. (1996). Flexible smoothing with B-splines and "
        "penalties. Statistical Science 11, 89–121.",
    )

    def prepare(self, job: Job) -> None:
        sites = self.training.sites
        self._angles = [one.indices for one in covariates_of(sites.columns) if one.kind == "cyclic"]
        kinds = np.array([column.kind for column in sites.columns])
        self._numbers = np.flatnonzero((kinds == "continuous") | (kinds == "position"))
        self._classes = {
            at: np.unique(sites.features[:, at]) for at in np.flatnonzero(kinds == "categorical")
        }
        numbers = sites.features[:, self._numbers].astype(float)
        self._lowest, spans = numbers.min(axis=0), np.ptp(numbers, axis=0)
        self._spans = np.where(spans > 0, spans, np.inf)
        sizes = [_SPLINES] * (len(self._numbers) + len(self._angles))
        sizes += [len(codes) for codes in self._classes.values()]
        self.tune(np.repeat(np.arange(len(sizes)), sizes), job)

    def terms(self, features: np.ndarray) -> np.ndarray:
        knots = np.arange(_SPLINES)
        along = np.clip((features[:, self._numbers] - self._lowest) / self._spans, 0, 1)
        curves = _bell((1 + along * (_SPLINES - 3))[..., None] - knots) @ _whitening(False)
        terms = [curves.reshape(len(features), len(self._numbers) * _SPLINES)]
        for pair in self._angles:
            sine, cosine = features[:, pair].astype(float).T[..., None]
            apart = np.arctan2(sine, cosine) / (2 * np.pi) * _SPLINES - knots
            bells = _bell((apart + _SPLINES / 2) % _SPLINES - _SPLINES / 2) - 1 / _SPLINES
            # The effect fades with the pair's length, to nothing on flat ground.
            terms.append(np.hypot(sine, cosine) * bells @ _whitening(True))
        return np.hstack([*terms, *(features[:, [at]] == one for at, one in self._classes.items())])


def _bell(distance: np.ndarray) -> np.ndarray:
    """The cubic B-spline, at distances in knots."""
    outer = np.maximum(2 - np.abs(distance), 0)
    inner = np.maximum(outer - 1, 0)
    return (outer * outer * outer - 4 * inner * inner * inner) / 6


@cache
def _whitening(is_cyclic: bool) -> np.ndarray:
    """Turns the penalty on second differences into a plain ridge."""
    same = np.eye(_SPLINES)
    bends = np.diff(np.vstack([same, same[:2]]) if is_cyclic else same, 2, axis=0)
    return np.linalg.inv(np.linalg.cholesky(bends.T @ bends + _SHRINKAGE * same)).T
