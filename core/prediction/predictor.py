"""A method is fitted on samples and gives a predictor; a predictor gives distributions.

Validation, back-transforms, maps, point targets and reports are written once against these.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol, runtime_checkable

import numpy as np

from ..jobs.job import Job
from .distributions import Distribution

ColumnKind = Literal["continuous", "categorical", "sine", "cosine", "position"]


@dataclass(frozen=True)
class Column:
    """What one column of covariate values means.

    The sine and cosine of one angle share `attribute` and `octave`. A categorical column holds
    the raster's own class codes.
    """

    name: str
    attribute: str
    source: str = ""  # The layer that it came from, for messages.
    kind: ColumnKind = "continuous"
    octave: int | None = None
    scale: float | None = None  # The octave's cell size in metres.
    period: float = 360.0


@dataclass(frozen=True)
class Sites:
    """Locations in metres, shaped (n, 2), with their covariate values, shaped (n, columns)."""

    xy: np.ndarray
    features: np.ndarray
    columns: tuple[Column, ...] = ()

    @classmethod
    def at(cls, xy: np.ndarray) -> Sites:
        """Locations without covariates."""
        xy = np.asarray(xy, dtype=float).reshape(-1, 2)
        return cls(xy, np.empty((len(xy), 0), dtype=np.float32))

    def __len__(self) -> int:
        return len(self.xy)

    def take(self, rows: np.ndarray | slice) -> Sites:
        return Sites(self.xy[rows], self.features[rows], self.columns)

    def with_columns(self, indices: Sequence[int]) -> Sites:
        kept = tuple(self.columns[index] for index in indices)
        return Sites(self.xy, self.features[:, list(indices)], kept)


@dataclass(frozen=True)
class Training:
    """Sites with observed values, and optionally the variance of each measurement."""

    sites: Sites
    values: np.ndarray
    error_variance: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Training:
        errors = None if self.error_variance is None else self.error_variance[rows]
        return Training(self.sites.take(rows), self.values[rows], errors)

    def with_values(self, values: np.ndarray) -> Training:
        return replace(self, values=values)


class Predictor(Protocol):
    """A fitted model. It is shared between threads and sent to cluster workers.

    One whose errors have no model of their own, as a forest's have not, also has
    `held_out_errors`: (observed - predicted) / sd of each training sample, predicted without it.
    """

    def predict(self, sites: Sites, *, spread: bool = True) -> Distribution:
        """The predictive distribution at each site; the mean is NaN where there is none.

        With `spread=False` only the mean will be read, so the spread may be skipped. A site's
        result must not depend on which other sites are asked for with it.
        """


class Method(Protocol):
    """A way to make a predictor. All that it learns from the values, it learns in `fit`."""

    def fit(self, training: Training, job: Job) -> Predictor: ...


@runtime_checkable
class SelfValidating(Protocol):
    """A predictor that validates without being fitted again, as kriging does."""

    def held_out(self, folds: np.ndarray, job: Job) -> Distribution:
        """Each training sample with `folds >= 0`, in order, predicted without its fold.

        Samples in fold -1 always train.
        """
