"""The inputs of a Monte Carlo job, and their sampler on one grid."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..data.grid import Grid
from ..data.raster import Raster
from ..errors import ScorpanError, listing
from ..jobs.job import Job
from ..limits import Limit
from ..uncertainty.coregionalisation import Correlation
from ..uncertainty.design import Design
from ..uncertainty.sampler import Sampler
from ..uncertainty.variable import Regions, Variable
from .definition import Definition

SIMULATED_CELLS = Limit(
    "cells", 40_000_000, "Each run is a whole map. Use a coarser or smaller one (TEMPLATE)."
)


@dataclass(frozen=True)
class UncertainInputs:
    """`template` gives the grid and the cells that count; else the first raster gives the grid."""

    variables: Sequence[Definition]
    design: Design = field(default_factory=Design)
    correlations: Sequence[Correlation] = ()
    template: Raster | None = None

    def __post_init__(self) -> None:
        if not self.variables:
            raise ScorpanError("Give one or more uncertain-variable files as VARIABLES.")
        if twice := {name for name in self.names if self.names.count(name) > 1}:
            raise ScorpanError(
                f"Several VARIABLES are called '{twice.pop()}'. Give each its own NAME."
            )
        for variable in self.variables:
            if 0 < len(variable.stack) < self.design.runs:
                raise ScorpanError(
                    f"'{variable.name}' has {len(variable.stack):,} realisations, too few for "
                    f"{self.design.runs:,} runs. Set RUNS to that many or fewer."
                )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @property
    def grid(self) -> Grid | None:
        if self.template is not None:
            return self.template.grid
        return next((one.grid for one in self.variables if one.grid), None)

    def sampler(self, names: Collection[str], grid: Grid | None, job: Job) -> Sampler:
        """For the named variables, and for those that are correlated with any."""
        job.status("Preparing the variables")
        for definition in self.variables:
            for band in definition.bands:
                job.protect(band.raster.path)
        if grid is not None:
            SIMULATED_CELLS.check(grid.cells, f"A grid of {grid.width:,} by {grid.height:,} cells")
        if unused := [name for name in self.names if name not in names]:
            job.warn(f"The model does not use {listing(unused)}.")
        needed = {*names, *(name for pair in self.correlations for name in pair[:2])}
        if unknown := needed - set(self.names):
            raise ScorpanError(
                f"'{unknown.pop()}' is not among the VARIABLES, which are {listing(self.names)}."
            )
        definitions = [one for one in self.variables if one.name in needed]
        *reading, embedding = job.split(*[1] * (len(definitions) + 1))
        variables = [_placed(one, grid, part) for one, part in zip(definitions, reading)]
        return Sampler.of(variables, self.correlations, grid, self.design, embedding)


def known_cells(variable: Variable) -> np.ndarray:
    known = variable.marginal.known()
    if isinstance(variable.dependence, Regions):
        known = known & (variable.dependence.numbers >= 0)
    return np.asarray(known)


def check_alignment(name: str, own: Grid, grid: Grid, known: np.ndarray, job: Job) -> None:
    """Refuse an input that has no value on the grid, and say when one is resampled."""
    if not known.any():
        raise ScorpanError(
            f"'{name}' covers {own.describe()}, and has no value on the grid of the results, "
            f"which covers {grid.describe()}. Check the CRS and the extent of each input."
        )
    if own.window_of(grid, grid.whole) is None:
        job.info(f"'{name}' was resampled to the grid of the results.")


def _placed(definition: Definition, grid: Grid | None, job: Job) -> Variable:
    variable = definition.on(grid, job)
    if grid and definition.grid:
        check_alignment(definition.name, definition.grid, grid, known_cells(variable), job)
    return variable
