"""Gaussian fields as sums of plane waves, for ranges that are too long to embed in a torus.

Wave numbers are drawn anew for each field, evenly over their logarithm, with the amplitudes that
the model's spectrum gives them. Over the runs the covariance is the model's at every distance,
also at points off the grid.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import spherical_jn

from ..geostat.models import WITH_KAPPA, Variogram
from .design import Noise
from .lattice import Lattice

_WAVES = 1024
# Waves this much longer than the grid act as a constant; this much shorter than a cell, as noise.
_BEYOND = 30.0
_POINTS_A_STEP = 2000


@dataclass(frozen=True)
class WaveField:
    model: Variogram
    lattice: Lattice
    band: tuple[float, float]  # The logarithms of the lowest and the highest wave number.
    constant_sd: float
    noise_sd: float

    @classmethod
    def of(cls, model: Variogram, lattice: Lattice) -> WaveField:
        cell = np.linalg.svd(lattice.axes(model), compute_uv=False)
        extent = cell.max() * np.hypot(*lattice.span()[1])
        low = float(np.log(min(1, 1 / extent) / _BEYOND))
        high = float(np.log(max(1, 1 / cell.min()) * _BEYOND))
        rest = (_variance(model, low - 12, low), _variance(model, high, high + 150))
        return cls(model, lattice, (low, high), *np.sqrt(rest).tolist())

    @property
    def working_bytes(self) -> int:
        return 16 * self.lattice.cells

    def draw(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """A field with variance 1, at the cells and at the points."""
        turns, amplitudes = self._waves(noise)
        weights = (amplitudes * noise.normal((2, _WAVES))).astype(np.float32)
        level = self.constant_sd * float(noise.normal(()))
        shape, points = self.lattice.shape, self.lattice.points
        cosine, sine = _phases(np.outer(np.arange(shape[0]), turns[0]))
        down = [weights[0] * cosine + weights[1] * sine, weights[1] * cosine - weights[0] * sine]
        cells = np.hstack(down) @ np.hstack(_phases(np.outer(np.arange(shape[1]), turns[1]))).T
        cells += level + self.noise_sd * noise.normal(shape)
        at_points = level + self.noise_sd * noise.normal((len(points),))
        for start in range(0, len(points), _POINTS_A_STEP):
            some = slice(start, start + _POINTS_A_STEP)
            at_points[some] += np.hstack(_phases(points[some] @ turns)) @ weights.ravel()
        return cells, at_points

    def _waves(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """Turns for each row and each column, shaped (2, waves), and the waves' sds."""
        low, high = self.band
        place, height = noise.shared.random((2, _WAVES))
        number = np.exp(low + (np.arange(_WAVES) + place) * (high - low) / _WAVES)
        amplitudes = np.sqrt(_spectrum(self.model, number) * (high - low) / _WAVES)
        if self.model.model == "spherical":  # Its spectrum is simple in space, not in the plane.
            number = number * np.sqrt(1 - height**2)
        # Steps of the golden angle spread the directions evenly at every scale.
        angle = np.pi * (noise.shared.random() + np.arange(_WAVES) * (np.sqrt(5) - 1) / 2)
        vectors = number * np.array([np.cos(angle), np.sin(angle)])
        return self.lattice.axes(self.model) @ vectors / (2 * np.pi), amplitudes


def _spectrum(model: Variogram, number: np.ndarray) -> np.ndarray:
    """The variance for each unit of log(wave number), at a range of 1."""
    if model.model == "spherical":
        return 3 / np.pi * number * spherical_jn(1, number / 2) ** 2
    if model.model == "gaussian":
        return number**2 / 2 * np.exp(-(number**2) / 4)
    kappa = model.kappa if model.model in WITH_KAPPA else 0.5
    square = number**2 / (4 * kappa if model.model == "stein" else 1)
    return 2 * kappa * square * (1 + square) ** (-kappa - 1)


def _variance(model: Variogram, low: float, high: float) -> float:
    steps = 6000
    numbers = np.exp(low + (np.arange(steps) + 0.5) * (high - low) / steps)
    return float(_spectrum(model, numbers).mean() * (high - low))


def _phases(turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angles = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    return np.cos(angles), np.sin(angles)
