"""Stationary Gaussian fields with variance 1, by circulant embedding (Dietrich and Newsam 1997).

The grid is laid in a torus that is large enough not to wrap around. That is exact when the
torus's spectrum has no negative part. Where none of an affordable size has, waves are summed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Union

import numpy as np
from scipy import fft

from ..geostat.models import Variogram
from ..jobs.checkpoints import checkpoint
from ..jobs.job import Job
from .design import Noise
from .lattice import Lattice
from .waves import WaveField

if TYPE_CHECKING:
    from .between import Between

_NEGLIGIBLE_CORRELATION = 1e-4
# The covariance may be off by this share of the semivariance between neighbouring cells.
_TOLERANCE = 1e-3
_SMALL_TORUS, _LARGE_TORUS, _MOST_GROWTH = 250_000, 20_000_000, 9


@dataclass(frozen=True)
class TorusField:
    size: tuple[int, int]
    amplitudes: np.ndarray  # Of the half spectrum.
    lattice: Lattice
    between: Between | None

    @property
    def working_bytes(self) -> int:
        return 16 * self.size[0] * self.size[1]

    def draw(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """A field at the cells and at the points."""
        first, (height, width) = self.lattice.span()
        spectrum = noise.normal((*self.amplitudes.shape, 2)).view(np.complex64)[..., 0]
        spectrum *= self.amplitudes
        checkpoint()
        rows = fft.ifft(spectrum, axis=0, norm="ortho", overwrite_x=True)[:height]
        field = fft.irfft(rows, self.size[1], axis=1, norm="ortho")[:, :width]
        at_points = np.empty(0) if self.between is None else self.between.draw(field, noise)
        height, width = self.lattice.shape
        return field[-first[0] :, -first[1] :][:height, :width], at_points


Field = Union[TorusField, WaveField]


def gaussian_field(model: Variogram, lattice: Lattice, job: Job) -> Field:
    """The structured part of a model with a sill; its nugget and partial sill play no part."""
    axes, (first, shape) = lattice.axes(model), lattice.span()
    one_cell = np.linalg.norm(axes, axis=1).min(keepdims=True)
    tolerance = _TOLERANCE * (1 - model.shape(one_cell)[0])
    affordable = max(_SMALL_TORUS, min(_MOST_GROWTH * lattice.cells, _LARGE_TORUS))
    for size in _torus_sizes(model, axes, shape):
        if size[0] * size[1] > max(affordable, 1.5 * lattice.cells):
            break
        variances = _spectrum(model, axes, size, job)
        if -2 * variances[variances < 0].sum() <= tolerance:
            # An inverse real transform counts each column twice, but for these.
            variances[:, 1 : (size[1] + 1) // 2] /= 2
            amplitudes = np.sqrt(np.maximum(variances, 0) * size[0] * size[1]).astype(np.float32)
            between = None
            if len(lattice.points):
                from .between import Between  # It needs slow imports, which most fields do not.

                between = Between.of(model, axes, lattice.points - first, job)
            return TorusField(size, amplitudes, lattice, between)
    return WaveField.of(model, lattice)


def _torus_sizes(
    model: Variogram, axes: np.ndarray, shape: np.ndarray
) -> Iterator[tuple[int, int]]:
    """From the smallest that does not wrap around, to one that holds the whole correlation."""
    distances = np.geomspace(0.1, 100, 301)
    for negligible in (_NEGLIGIBLE_CORRELATION, _NEGLIGIBLE_CORRELATION**2):
        reach = distances[np.argmax(model.shape(distances) < negligible)]
        reach = np.ceil(reach * np.linalg.norm(np.linalg.inv(axes), axis=0))
        whole = np.maximum(shape + reach, 2 * reach)
        factor, sides = 2.0, np.zeros(2)
        while (sides < whole).any():
            sides = np.minimum(whole, factor * shape)
            height, width = (fft.next_fast_len(int(min(side, 1e9)), True) for side in sides)
            yield height, width
            factor *= 1.5


def _spectrum(model: Variogram, axes: np.ndarray, size: tuple[int, int], job: Job) -> np.ndarray:
    """The variance of each wave on the torus."""
    rows, columns = (fft.fftfreq(side, 1 / side) for side in size)
    half = np.empty((size[0], size[1] // 2 + 1), dtype=complex)
    step = max(1, 200_000 // size[1])
    for start in range(0, size[0], step):
        job.check()
        x, y = (rows[start : start + step, None] * down + columns * right for down, right in axes.T)
        half[start : start + step] = fft.rfft(model.shape(np.sqrt(x * x + y * y)), axis=1)
    return fft.fft(half, axis=0, overwrite_x=True).real / (size[0] * size[1])
