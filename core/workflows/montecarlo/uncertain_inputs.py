"""The inputs of a Monte Carlo job, and their sampler on one grid."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...data.grid import Grid
from ...data.raster import Raster
from ...errors import ScorpanError, listing
from ...geostat.models import Variogram
from ...jobs.job import Job
from ...limits import Limit
from ...uncertainty.coregionalisation import Correlation, changed_correlations
from ...uncertainty.design import Design
from ...uncertainty.sampler import Sampler
from ...uncertainty.variable import Regions, Variable
from .definition import Definition, cell_side, is_coarser

SIMULATED_CELLS = Limit(
    "cells", 40_000_000, "Each run is a whole map. Use a coarser or smaller one (TEMPLATE)."
)
_MOST_LOST = 0.1


@dataclass(frozen=True)
class UncertainInputs:
    """`template` gives the grid and the cells that count; else see `grid_for`."""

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

    def grid_for(self, names: Collection[str], layers: Sequence[Raster] = ()) -> Grid | None:
        """The finest grid of the named variables; else the first of the layers, or of the rest."""
        if self.template is not None:
            return self.template.grid
        used = [one.grid for one in self.variables if one.grid and one.name in names]
        finest = [grid for grid in used if not any(is_coarser(grid, other) for other in used)]
        others = [one.grid for one in self.variables if one.grid]
        return next(iter([*finest, *(layer.grid for layer in layers), *others]), None)

    def sampler(self, names: Collection[str], grid: Grid | None, job: Job) -> Sampler:
        """For the named variables, and for those that are correlated with any."""
        job.status("Preparing the variables")
        for definition in self.variables:
            for band in definition.bands:
                job.protect(band.raster.path)
        if grid is not None:
            check_size(grid)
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
        sampler = Sampler.of(variables, self.correlations, grid, self.design, embedding)
        for warning in changed_correlations(variables, self.correlations):
            job.warn(warning)
        return sampler


def check_size(grid: Grid) -> None:
    SIMULATED_CELLS.check(grid.cells, f"A grid of {grid.width:,} by {grid.height:,} cells")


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
    if own.window_of(grid, grid.whole) is not None:
        return
    sizes = f"from cells of {cell_side(own):,.4g} m to the results' {cell_side(grid):,.4g} m"
    if is_coarser(grid, own):
        job.warn(f"'{name}' was resampled {sizes}, and loses detail. Set TEMPLATE to keep it.")
    else:
        job.info(f"'{name}' was resampled {sizes}.")


def warn_of_gaps(
    empty: np.ndarray, known: Mapping[str, np.ndarray], mask: np.ndarray | None, job: Job
) -> None:
    """Name the inputs that cost the results many cells of the `mask`, or of the other inputs."""
    maps = {name: cells for name, cells in known.items() if cells.ndim}
    wanted = np.any(list(maps.values()), axis=0) if mask is None else mask
    whose = "that other inputs cover" if mask is None else "of TEMPLATE"
    for name, cells in maps.items():
        share = np.sum(wanted & empty & ~cells) / max(int(wanted.sum()), 1)
        if share > _MOST_LOST:
            job.warn(
                f"'{name}' has no value in {share:.0%} of the cells {whose}, so the maps, "
                "averages and totals leave those out."
            )


def _placed(definition: Definition, grid: Grid | None, job: Job) -> Variable:
    variable = definition.on(grid, job)
    if grid and (own := definition.grid):
        check_alignment(definition.name, own, grid, known_cells(variable), job)
        model = variable.dependence
        if isinstance(model, Variogram) and model.nugget and is_coarser(grid, own):
            job.warn(
                f"Each cell of the results takes the independent error of one cell of "
                f"'{definition.name}', so the sd of averages and totals is up to "
                f"{cell_side(grid) / cell_side(own):.3g} times too large."
            )
    return variable
