"""A variogram as covariances between samples and what is predicted: points, or blocks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .distances import diagonal, distances
from .models import Variogram

SAME_PLACE_METRES = 1e-6
# The linear model has a covariance only up to a constant, which an unknown mean absorbs. Any
# above the samples' diameter (in ranges) makes it positive definite.
LINEAR_MARGIN = 100.0


@dataclass(frozen=True)
class Block:
    """An area as points at `offsets` (metres) from its centre, with weights that sum to 1.

    It is predicted as one average or, if `is_joint`, as all its points with their covariances.
    Either way without the nugget, which averages out over any area.
    """

    offsets: np.ndarray
    weights: np.ndarray
    is_joint: bool = False

    @classmethod
    def square(cls, size: float, order: int = 4) -> Block:
        """At Gauss-Legendre points, as in gstat."""
        nodes, weights = np.polynomial.legendre.leggauss(order)
        offsets = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2) * size / 2
        return cls(offsets, np.outer(weights, weights).ravel() / 4)


@dataclass(frozen=True)
class Covariance:
    """Works in the plane where the model is isotropic and its range is 1."""

    variogram: Variogram
    origin: np.ndarray
    constant: float = 0.0
    block: Block | None = None

    @classmethod
    def around(cls, variogram: Variogram, xy: np.ndarray) -> Covariance:
        margin = 0 if variogram.has_sill else LINEAR_MARGIN * diagonal(xy @ variogram.axes)
        return cls(variogram, xy.mean(axis=0), margin * variogram.psill)

    def plane(self, xy: np.ndarray) -> np.ndarray:
        # Not by BLAS, whose rounding of one point depends on how many come with it.
        x, y = xy[:, 0] - self.origin[0], xy[:, 1] - self.origin[1]
        return np.column_stack(
            [x * along_x + y * along_y for along_x, along_y in self.variogram.axes.T]
        )

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.zeros((1, 2)) if self.block is None else self.block.offsets @ self.variogram.axes

    @cached_property
    def total(self) -> float:
        """The variance at a point, with a trace of nugget to keep rounding from the solver."""
        model = self.variogram
        structured = float(model.psill + self.constant)
        return structured + max(model.nugget, structured * (1e-10 if model.is_smooth else 1e-14))

    @cached_property
    def prior(self) -> np.ndarray:
        """The covariance of what is predicted for one target, shaped (m, m)."""
        if self.block is None:
            return np.array([[self.total]])
        within, weights = self._at(distances(self.offsets, self.offsets)), self.block.weights
        return within if self.block.is_joint else np.array([[weights @ within @ weights]])

    def among(self, samples: np.ndarray, error_variance: np.ndarray) -> np.ndarray:
        """Of samples shaped (..., n, 2)."""
        matrix = self.between(samples, samples)
        own = np.arange(samples.shape[-2])
        matrix[..., own, own] = self.total + error_variance
        return matrix

    def between(self, samples: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of different samples, which share no nugget however near they are."""
        return self._at(distances(samples, others))

    def towards(self, samples: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """From samples (..., n, 2) to targets (..., t, 2), shaped (..., n, t, m)."""
        if self.block is None:
            apart = distances(samples, targets)
            result = self._at(apart)
            same = SAME_PLACE_METRES / (self.variogram.range or 1.0)
            if apart.min() < same:
                result[apart < same] = self.total
            return result[..., None]
        points = (targets[..., None, :] + self.offsets).reshape(*targets.shape[:-2], -1, 2)
        result = self._at(distances(samples, points))
        result = result.reshape(*result.shape[:-1], -1, len(self.offsets))
        return result if self.block.is_joint else result @ self.block.weights[:, None]

    def _at(self, apart: np.ndarray) -> np.ndarray:
        result = self.variogram.shape(apart)
        result *= self.variogram.psill
        if self.constant:
            result += self.constant
        return result
