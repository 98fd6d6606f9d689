"""The kriging equations, for every kind of kriging and every neighbourhood.

With K the covariance among the samples, c that to a target, and F and f the drift there:

    beta     = (F' K^-1 F)^-1 F' K^-1 z,  with covariance S = (F' K^-1 F)^-1
    gap      = f - F' K^-1 c
    mean     = c' K^-1 z + gap' beta
    variance = prior - c' K^-1 c + gap' S gap

Simple kriging has no drift, and ordinary kriging a column of ones (Cressie 1993, chapter 3).
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dtrtri

from ..errors import ScorpanError
from ..jobs.job import Job
from .covariance import Covariance
from .search import MOST_FOR_GLOBAL

CHUNK = 60_000  # Numbers in one array that the processor's cache holds.
_ROWS_A_STRIP = 500
_FEWEST_TARGETS = 256  # Below this, reading a large matrix costs more than multiplying by it.


@dataclass(frozen=True)
class Observations:
    """Samples at distinct places. `values` is shaped (n, k): k fields share the weights."""

    xy: np.ndarray
    plane: np.ndarray
    drift: np.ndarray
    values: np.ndarray
    error_variance: np.ndarray

    def __len__(self) -> int:
        return len(self.xy)

    def take(self, rows: np.ndarray) -> Observations:
        return Observations(*(column[rows] for column in vars(self).values()))


class Estimate(NamedTuple):
    """For t targets of m points each: means (t, m, k), and covariances (t, m, m)."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[Estimate]) -> Estimate:
        return cls(*map(np.concatenate, zip(*parts)))


class Neighbourhood(Protocol):
    """A rule for which samples predict a target."""

    def estimate(self, xy: np.ndarray, drift: np.ndarray, spread: bool) -> Estimate:
        """At targets (t, 2), with their drift (t, m, p). Covariances need `spread`."""

    def leave_one_out(self, job: Job) -> Estimate:
        """Each sample's observed value, measurement error included, from the other samples."""


@dataclass(frozen=True)
class Trend:
    """The drift's coefficients (p, k) and their covariance (p, p); or one of each per target."""

    coefficients: np.ndarray
    covariance: np.ndarray

    @classmethod
    def solve(cls, products: np.ndarray) -> Trend:
        """From F' K^-1 [F z], shaped (..., p, p + k)."""
        terms = products.shape[-2]
        covariance = np.linalg.inv(products[..., :terms])
        return cls(covariance @ products[..., terms:], covariance)

    def krige(self, drift: np.ndarray, weighted: np.ndarray, remaining: np.ndarray) -> Estimate:
        """From f (t, m, p), c' K^-1 [F z] (t, m, p + k) and prior - c' K^-1 c (t, m, m)."""
        terms = drift.shape[-1]
        gap = drift - weighted[..., :terms]
        mean = weighted[..., terms:] + _times(gap, self.coefficients)
        return Estimate(mean, remaining + gram(_times(gap, self.covariance), gap))


def factorise(matrices: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        raise ScorpanError(
            "The kriging equations have no stable solution: the variogram is too smooth for "
            "samples so close together. Give a larger NUGGET, or use MODEL=exponential."
        ) from None


def gram(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """first @ second' for stacks shaped (t, m, n)."""
    if first.shape[1] == 1:
        return np.einsum("tmn,tmn->tm", first, second)[:, :, None]
    return np.ascontiguousarray(first) @ np.ascontiguousarray(second).transpose(0, 2, 1)


class System:
    """One set of samples, factorised once for any number of targets: the global neighbourhood.

    `trend` replaces the one that these samples would give.
    """

    def __init__(
        self,
        covariance: Covariance,
        data: Observations,
        trend: Trend | None = None,
        job: Job | None = None,
    ) -> None:
        self._covariance, self._data = covariance, data
        self._whitener = _whitener(covariance, data, job or Job())
        white = self._whitener @ np.hstack([data.drift, data.values])
        self._duals = white.T @ self._whitener
        self.products = white[:, : data.drift.shape[1]].T @ white
        self._trend = trend

    def over(self, covariance: Covariance) -> System:
        """The same factorisation, for another block."""
        other = copy.copy(self)
        other._covariance = covariance
        return other

    @property
    def trend(self) -> Trend:
        return self._trend or Trend.solve(self.products)

    def estimate(self, xy: np.ndarray, drift: np.ndarray, spread: bool) -> Estimate:
        covariance, count = self._covariance, len(self._data)
        targets, parts = covariance.plane(xy), len(covariance.prior)
        weighted = np.empty((len(xy), parts, len(self._duals)))
        remaining = np.tile(covariance.prior, (len(xy), 1, 1))
        step = max(max(2 * CHUNK // count, _FEWEST_TARGETS) // len(covariance.offsets), 1)
        for start in range(0, len(xy), step):
            some = slice(start, start + step)
            towards = covariance.towards(self._data.plane, targets[some]).reshape(count, -1)
            weighted[some] = (self._duals @ towards).T.reshape(-1, parts, len(self._duals))
            if spread:
                white = self._whiten(towards).reshape(count, -1, parts).transpose(1, 2, 0)
                remaining[some] -= gram(white, white)
        return self.trend.krige(drift, weighted, remaining)

    def leave_one_out(self, job: Job) -> Estimate:
        return self.held_out(np.arange(len(self._data))[:, None])

    def held_out(self, groups: np.ndarray) -> Estimate:
        """Each row of sample indices from the other samples, in closed form (Dubrule 1983).

        With P the precision of the residuals, the errors are P_ii^-1 (P z)_i and their covariance
        is P_ii^-1. They are NaN where the other samples leave the drift open.
        """
        trend, terms = self.trend, self._data.drift.shape[1]
        white, duals = self._whitener.T[groups], self._duals.T[groups]
        drift, plain = duals[..., :terms], gram(white, white)
        precision = plain
        if self._trend is None:
            precision = plain - gram(drift @ trend.covariance, drift)
        smallest = np.linalg.eigvalsh(precision)[:, 0]
        is_open = (smallest < 1e-8 * np.linalg.eigvalsh(plain)[:, 0])[:, None, None]
        covariance = np.where(is_open, np.nan, np.linalg.inv(np.where(is_open, plain, precision)))
        errors = covariance @ (duals[..., terms:] - drift @ trend.coefficients)
        if self._trend is not None:
            gap = covariance @ drift
            covariance = covariance + gram(gap @ trend.covariance, gap)
        return Estimate(self._data.values[groups] - errors, covariance)

    def _whiten(self, towards: np.ndarray) -> np.ndarray:
        """Multiplies by strips of rows, to leave out most of the triangle of zeros."""
        count = len(towards)
        step = 16 * max(count // 160, 2)
        white = np.empty_like(towards)
        for start in range(0, count, step):
            stop = start + step
            np.matmul(self._whitener[start:stop, :stop], towards[:stop], out=white[start:stop])
        return white


def _whitener(covariance: Covariance, data: Observations, job: Job) -> np.ndarray:
    """L^-1, where L L' = K. Many samples join a strip at a time, so that cancel is quick."""
    count = len(data)
    if count <= MOST_FOR_GLOBAL:
        return _inverse(factorise(covariance.among(data.plane, data.error_variance)))
    lower, inverse = np.zeros((2, count, count))
    strips = [slice(at, at + _ROWS_A_STRIP) for at in range(0, count, _ROWS_A_STRIP)]
    for number, new in enumerate(strips):
        job.advance((new.start / count) ** 3)
        for old in strips[:number]:
            job.check()
            known = slice(old.start)
            between = covariance.between(data.plane[old], data.plane[new])
            between -= lower[old, known] @ lower[new, known].T
            lower[new, old] = solve_triangular(lower[old, old], between, lower=True).T
        left = lower[new, : new.start]
        own = covariance.among(data.plane[new], data.error_variance[new])
        lower[new, new] = factorise(own - left @ left.T)
        inverse[new, new] = _inverse(lower[new, new].copy())
        for old in strips[:number]:
            below = slice(old.start, new.start)
            inverse[new, old] = -inverse[new, new] @ (lower[new, below] @ inverse[below, old])
    return inverse


def _inverse(lower: np.ndarray) -> np.ndarray:
    """It overwrites `lower`."""
    return dtrtri(lower.T, overwrite_c=True)[0].T


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    if matrix.ndim == 3:
        return stack @ matrix
    rows = stack.reshape(stack.shape[0] * stack.shape[1], -1) if stack.size else stack
    return (rows @ matrix).reshape(*stack.shape[:2], matrix.shape[1])
