"""What a mapping job asks of its covariates."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from ..data.grid import Grid
from ..jobs.job import Job
from .predictor import Column


class Covariates(Protocol):
    """Covariate values on the cells of one grid. A location takes the cell that holds it, so
    training and mapping see the same value there. Shared between threads and cluster workers.
    """

    @property
    def grid(self) -> Grid: ...

    @property
    def columns(self) -> tuple[Column, ...]: ...

    def at(self, rows: np.ndarray, columns: np.ndarray, job: Job) -> np.ndarray:
        """The values at these cells of the grid, shaped (n, columns), NaN where missing.

        The cells are the samples', scattered over the grid, or those of one tile of the map.
        """
