"""The restricted likelihood (REML) of a variogram, with its gradient.

It is exact for a few hundred samples. For more it is a composite likelihood: groups of
neighbours, and ever sparser groups that span more of the area, are taken as independent.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from .covariance import LINEAR_MARGIN, distances
from .models import Variogram
from .solver import CHUNK, Trend, factorise
from .subsets import compact_groups, shuffled

MOST_EXACT = 600
_BUDGET = 400_000  # Pairs of samples in one evaluation.
_SMALLEST_GROUP = 100
_THINNING = 6
_STEP = 1e-6


@dataclass(frozen=True)
class Deviance:
    """Minus twice the log likelihood, but for a constant, of a variogram times `scale`.

    `gradient` is by the nugget, the partial sill and the four numbers of axes @ axes'.
    """

    value: float
    scale: float
    gradient: np.ndarray


def natural_parameters(variogram: Variogram) -> np.ndarray:
    """What `Deviance.gradient` refers to."""
    axes = variogram.axes
    return np.array([variogram.nugget, variogram.psill, *(axes @ axes.T).ravel()])


class Likelihood:
    """For coordinates that span about 1. `drift` is shaped (n, p)."""

    def __init__(
        self,
        xy: np.ndarray,
        values: np.ndarray,
        drift: np.ndarray,
        errors: np.ndarray,
        groups: np.ndarray,
    ) -> None:
        self._xy = xy[groups] - xy[groups].mean(axis=1, keepdims=True)
        self._errors = errors[groups]
        # A term that the chosen groups happen not to see is left out.
        basis, strengths, _ = np.linalg.svd(drift[groups.ravel()], full_matrices=False)
        basis = basis[:, strengths > 1e-8 * strengths.max(initial=0)]
        self._columns = np.dstack([basis.reshape(*groups.shape, basis.shape[1]), values[groups]])
        self.count = groups.size - basis.shape[1]
        self.has_errors = bool(self._errors.any())

    def deviance(self, variogram: Variogram, *, rescale: bool, gradient: bool = True) -> Deviance:
        """With `rescale`, nugget and partial sill are multiplied by the most likely factor."""
        step = max(CHUNK // self._xy.shape[1] ** 2, 1)
        batches = [
            _Batch(
                variogram,
                *(whole[at : at + step] for whole in (self._xy, self._columns, self._errors)),
            )
            for at in range(0, len(self._xy), step)
        ]
        products = np.sum([batch.products for batch in batches], axis=0)
        trend = Trend.solve(products[:-1])
        contrast = np.append(-trend.coefficients, 1.0)
        squares = max(sum(np.sum((batch.white @ contrast) ** 2) for batch in batches), 1e-300)
        scale = squares / self.count if rescale else 1.0
        value = sum(batch.log_determinant for batch in batches) + squares / scale
        value += self.count * np.log(scale) + np.linalg.slogdet(products[:-1, :-1])[1]
        slopes = np.zeros(6)
        if gradient:
            fitted = np.outer(contrast, contrast) / scale
            fitted[:-1, :-1] += trend.covariance
            slopes += np.sum([batch.gradient(fitted) for batch in batches], axis=0)
        return Deviance(float(value), float(scale), slopes)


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
        matrices[:, own, own] += variogram.nugget + errors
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


def likelihood_groups(xy: np.ndarray) -> np.ndarray:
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
