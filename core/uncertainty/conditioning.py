"""Conditional simulation: the errors that a kriged map may have (Journel and Huijbregts 1978).

A field with the map's variogram is simulated at the cells and at the samples, and kriged from its
values at the samples with the map's own weights. The field less its kriged map is a possible
error: 0 at the samples, with the kriging variance and the kriging covariances elsewhere.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..geostat.models import Variogram
from ..jobs.checkpoints import checkpoint
from ..jobs.job import Job
from ..prediction.predictor import Sites
from .design import Noise
from .fields import Field, gaussian_field
from .lattice import Lattice

if TYPE_CHECKING:
    from ..geostat.kriging import KrigingPredictor

_SAME_PLACE_CELLS = 1e-7
_CELLS_A_STEP = 8192
_LINEAR_RANGES = 1000


@dataclass(frozen=True)
class KrigingErrors:
    predictor: KrigingPredictor
    variogram: Variogram  # With a sill.
    lattice: Lattice  # Its points are the samples.
    field: Field
    cells: np.ndarray  # Those that are mapped, as flat indices.
    sites: Sites  # Of those cells.

    @classmethod
    def of(
        cls,
        predictor: KrigingPredictor,
        lattice: Lattice,
        cells: np.ndarray,
        sites: Sites,
        job: Job,
    ) -> KrigingErrors:
        variogram = _with_sill(predictor.variogram, lattice)
        return cls(
            predictor, variogram, lattice, gaussian_field(variogram, lattice, job), cells, sites
        )

    def kriged_map(self, job: Job) -> np.ndarray:
        """The map whose errors these are."""
        mean = np.full(self.lattice.cells, np.nan, dtype=np.float32)

        def fill(start: int) -> None:
            some = slice(start, start + _CELLS_A_STEP)
            found = self.predictor.predict(self.sites.take(some), spread=False)
            mean[self.cells[some]] = found.mean

        list(job.map(fill, range(0, len(self.cells), _CELLS_A_STEP)))
        return mean.reshape(self.lattice.shape)

    def draw(self, noises: Sequence[Noise]) -> np.ndarray:
        """One field for each noise. They are kriged together, as the weights are the cost."""
        errors = np.empty((len(noises), self.lattice.cells), dtype=np.float32)
        observed = np.empty((len(self.lattice.points), len(noises)))
        for run, noise in enumerate(noises):
            checkpoint()
            errors[run], observed[:, run] = self._unconditional(noise)
        krige = self.predictor.interpolator(observed)
        for start in range(0, len(self.cells), _CELLS_A_STEP):
            checkpoint()
            some = slice(start, start + _CELLS_A_STEP)
            errors[:, self.cells[some]] -= krige(self.sites.take(some)).T
        return errors.reshape(-1, *self.lattice.shape)

    def _unconditional(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        shape, points = self.lattice.shape, self.lattice.points
        cells, samples = self.field.draw(noise)
        structured, nugget = (
            float(np.sqrt(part)) for part in (self.variogram.psill, self.variogram.nugget)
        )
        cells = structured * cells + nugget * noise.normal(shape)
        samples = structured * samples + nugget * noise.normal(samples.shape)
        nearest = np.rint(points).astype(int)
        is_centre = (np.abs(points - nearest) < _SAME_PLACE_CELLS) & (nearest >= 0)
        shared = (is_centre & (nearest < shape)).all(axis=1)
        samples[shared] = cells[tuple(nearest[shared].T)]
        if (variance := self.predictor.training.error_variance) is not None:
            samples += np.sqrt(variance) * noise.normal(samples.shape)
        return cells.ravel(), samples


def _with_sill(variogram: Variogram, lattice: Lattice) -> Variogram:
    """A linear model is the start of an exponential one, whose far-off sill kriging ignores."""
    if variogram.has_sill:
        return variogram
    extent = np.linalg.norm(lattice.span()[1][:, None] * lattice.axes(variogram), axis=1).sum()
    factor = _LINEAR_RANGES * float(extent)
    reach = (variogram.range or 1.0) * factor
    return replace(variogram, model="exponential", range=reach, psill=variogram.psill * factor)
