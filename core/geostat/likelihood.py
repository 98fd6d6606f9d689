"""The restricted likelihood (REML) of a variogram, with its gradient.

It is exact for a few hundred samples. For more it is a composite likelihood: groups of
neighbours, and ever sparser groups that span more of the area, are taken as independent.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg.lapack import dtrtri

from .covariance import LINEAR_MARGIN
from .distances import distances
from .models import Variogram
from .solver import CHUNK, Trend, factorise
from .subsets import compact_groups, shuffled

MOST_EXACT = 600
_BUDGET = 400_000  # Pairs of samples in one evaluation.
_SMALLEST_GROUP = 100
_THINNING = 6
_STEP = 1e-6
_TRACE = 1e-10  # Of nugget, without which a smooth model's matrix is singular.


def natural_parameters(variogram: Variogram) -> np.ndarray:
    """What gradients refer to: the nugget, the partial sill and the numbers of axes @ axes'."""
    axes = variogram.axes
    return np.array([variogram.nugget, variogram.psill, *(axes @ axes.T).ravel()])


class Likelihood:
    """For coordinates that span about 1. `drift` is shaped (n, p)."""

    def __init__(
        self, xy: np.ndarray, values: np.ndarray, drift: np.ndarray, errors: np.ndarray
    ) -> None:
        groups = _groups(xy)
        # A term that the chosen groups happen not to see is left out.
        basis, strengths, _ = np.linalg.svd(drift[groups.ravel()], full_matrices=False)
        basis = basis[:, strengths > 1e-8 * strengths.max(initial=0)]
        columns = np.dstack([basis.reshape(*groups.shape, basis.shape[1]), values[groups]])
        wholes = (xy[groups] - xy[groups].mean(axis=1, keepdims=True), columns, errors[groups])
        step = max(CHUNK // groups.shape[1] ** 2, 1)
        self._batches = [
            [whole[at : at + step] for whole in wholes] for at in range(0, len(groups), step)
        ]
        self.count = groups.size - basis.shape[1]
        self.has_errors = bool(errors.any())

    def at(self, variogram: Variogram) -> Evaluation:
        return Evaluation([_Batch(variogram, *batch) for batch in self._batches], self.count)


class Evaluation:
    """The likelihood of one variogram, or of its covariances times any `scale`."""

    def __init__(self, batches: list[_Batch], count: int) -> None:
        self._batches, self._count = batches, count
        self._products = np.sum([batch.products for batch in batches], axis=0)
        self._trend = Trend.solve(self._products[:-1])
        self._contrast = np.append(-self._trend.coefficients, 1.0)
        squares = sum(np.sum((batch.white @ self._contrast) ** 2) for batch in batches)
        self.squares = max(float(squares), 1e-12)  # Of the whitened residuals.

    def deviance(self, scale: float = 1.0) -> float:
        """Minus twice the log likelihood, but for a constant."""
        determinants = sum(batch.log_determinant for batch in self._batches)
        determinants += np.linalg.slogdet(self._products[:-1, :-1])[1]
        return float(determinants + self._count * np.log(scale) + self.squares / scale)

    def gradient(self, scale: float = 1.0) -> np.ndarray:
        fitted = np.outer(self._contrast, self._contrast) / scale
        fitted[:-1, :-1] += self._trend.covariance
        return np.sum([batch.gradient(fitted) for batch in self._batches], axis=0)


class _Batch:
    """A few groups of samples under one variogram."""

    def __init__(
        self, variogram: Variogram, xy: np.ndarray, columns: np.ndarray, errors: np.ndarray
    ) -> None:
        self._variogram, self._xy = variogram, xy
        self._apart = np.array([distances(plane, plane) for plane in xy @ variogram.axes])
        self._correlation = variogram.shape(self._apart)
        self._margin = 0 if variogram.has_sill else LINEAR_MARGIN
        matrices = self._correlation + self._margin
        matrices *= variogram.psill
        own = np.arange(xy.shape[1])
        matrices[:, own, own] += max(variogram.nugget, _TRACE * variogram.psill) + errors
        lower = factorise(matrices)
        self.log_determinant = 2 * np.log(lower[:, own, own]).sum()
        self._whitener = np.array([dtrtri(one.T, overwrite_c=True)[0].T for one in lower])
        self.white = self._whitener @ columns
        self.products = np.einsum("gni,gnj->ij", self.white, self.white)

    def gradient(self, fitted: np.ndarray) -> np.ndarray:
        """The deviance changes by the sum of `sensitivity` times the change in the covariances."""
        transposed, xy, apart = self._whitener.transpose(0, 2, 1), self._xy, self._apart
        duals = transposed @ self.white
        sensitivity = transposed @ self._whitener
        sensitivity -= duals @ fitted @ duals.transpose(0, 2, 1)
        by_nugget = np.einsum("gnn->", sensitivity)
        by_psill = np.vdot(sensitivity, self._correlation) + self._margin * sensitivity.sum()
        by_square = self._variogram.shape(apart * (1 + _STEP))
        by_square -= self._correlation
        by_square *= sensitivity
        by_square /= apart * apart + 1e-30
        # The sum of by_square d d' over the offsets d of all pairs, without forming them.
        pulls = by_square.sum(axis=2)[..., None] * xy - by_square @ xy
        by_metric = np.einsum("gni,gnj->ij", xy, pulls) * self._variogram.psill / _STEP
        return np.array([by_nugget, by_psill, *by_metric.ravel()])


def _groups(xy: np.ndarray) -> np.ndarray:
    """Sample indices, shaped (groups, size)."""
    if len(xy) <= MOST_EXACT:
        return np.arange(len(xy))[None]
    count = len(xy) // max(_BUDGET // len(xy) * 2 // 3, _SMALLEST_GROUP)
    size, order = len(xy) // max(count, 2), shuffled(xy)
    most = 3 * _BUDGET // 4 // size**2 if size < 2 * _SMALLEST_GROUP else len(xy)
    groups: list[np.ndarray] = []
    while True:
        count = max(len(order) // size, 1)
        level = [order[group[:size]] for group in compact_groups(xy[order], count)]
        chosen = np.random.default_rng(0).permutation(count)[:most]
        groups += [level[index] for index in chosen]
        if count == 1:
            return np.array(groups)
        order, most = order[: max(count // _THINNING, 1) * size], max(most // _THINNING, 3)
