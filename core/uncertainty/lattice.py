"""Where a field is simulated: the cells of a grid, and any points between or beyond them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..geostat.models import Variogram

MARGIN = 2  # Cells needed around the four that surround a point.


@dataclass(frozen=True)
class Lattice:
    """`steps` is as `Grid.steps`. `points` are (row, column), whole at the cells' centres."""

    shape: tuple[int, int]
    steps: np.ndarray
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def cells(self) -> int:
        return self.shape[0] * self.shape[1]

    def axes(self, model: Variogram) -> np.ndarray:
        """`(row, column) @ axes` is a plane in which the model is isotropic, with range 1."""
        return self.steps.T[::-1] @ model.axes

    def span(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row and column, and the shape, that hold the cells and surround the points."""
        first = np.vstack([np.floor(self.points) - MARGIN, (0, 0)]).min(axis=0)
        end = np.vstack([np.floor(self.points) + MARGIN + 2, self.shape]).max(axis=0)
        return first.astype(int), (end - first).astype(int)
