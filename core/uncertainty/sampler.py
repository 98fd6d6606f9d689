"""Draw the values of all variables for any run."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.grid import Grid
from ..jobs.checkpoints import checkpoint
from ..jobs.job import Job
from .conditioning import KrigingErrors
from .coregionalisation import Correlation, Group, correlated_groups
from .design import Design, Noise
from .fields import Field, gaussian_field
from .lattice import Lattice
from .variable import Realisations, Regions, Variable

Values = dict[str, np.ndarray]  # By name: a float32 map, or a number with no dimensions.

_KRIGED_VALUES_A_TASK, _MOST_RUNS_A_TASK = 24_000_000, 25


@dataclass(frozen=True)
class Sampler:
    """It holds no state, so runs can be drawn in any order, on any worker."""

    variables: Mapping[str, Variable]
    groups: tuple[tuple[Group, Field | None], ...]
    grid: Grid | None
    design: Design

    @classmethod
    def of(
        cls,
        variables: Sequence[Variable],
        correlations: Sequence[Correlation],
        grid: Grid | None,
        design: Design,
        job: Job,
    ) -> Sampler:
        groups = correlated_groups(variables, correlations)
        fields = {
            model: gaussian_field(model, Lattice(grid.shape, grid.steps), job)
            for model in {group.model for group in groups}
            if model and grid
        }
        paired = tuple((group, fields[group.model] if group.model else None) for group in groups)
        return cls({variable.name: variable for variable in variables}, paired, grid, design)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape if self.grid else ()

    @property
    def runs_a_task(self) -> int:
        """Conditional runs share the cost of the kriging weights."""
        if not (self.grid and self.kriged):
            return 1
        runs = _KRIGED_VALUES_A_TASK // (self.grid.cells * len(self.kriged))
        return min(max(runs, 1), _MOST_RUNS_A_TASK)

    @property
    def working_bytes(self) -> int:
        """Roughly what one task needs, with its model and its waiting results."""
        fields = [field for _, field in self.groups if field]
        fields += [errors.field for errors in self.kriged.values()]
        a_cell = 40 + 16 * len(self.variables) + 4 * self.runs_a_task * (2 + len(self.kriged))
        largest = max((field.working_bytes for field in fields), default=0)
        return int(np.prod(self.shape)) * a_cell + largest

    def draw(self, runs: range, names: Collection[str]) -> Iterator[Values]:
        """The values of the named variables, run by run."""
        kriged = {
            name: errors.draw([Noise(self.design, run, name) for run in runs])
            for name, errors in self.kriged.items()
            if name in names
        }
        for index, run in enumerate(runs):
            checkpoint()
            scores = self.scores(run, names) | {name: kriged[name][index] for name in kriged}
            yield {name: _stored(self._values(name, run, scores)) for name in names}

    def centres(self, names: Collection[str]) -> Values:
        """What each variable is when it is taken as certain."""
        centres = {name: self.variables[name].marginal.centre() for name in names}
        return {
            name: _stored(
                centre if self.variables[name].is_number else centre + np.zeros(self.shape)
            )
            for name, centre in centres.items()
        }

    def scores(self, run: int, names: Collection[str]) -> Values:
        """Standard normal, for those of the named variables that have them, and their partners."""
        scores: Values = {}
        for group, field in self.groups:
            name = group.names[0]
            dependence = self.variables[name].dependence
            has_scores = not isinstance(dependence, (KrigingErrors, Realisations))
            if set(group.names).isdisjoint(names) or not has_scores:
                continue
            if isinstance(dependence, Regions):
                scores[name] = dependence.draw(Noise(self.design, run, name))
            else:
                scores |= self._mixed(group, field, run, () if dependence is None else self.shape)
        return scores

    @property
    def kriged(self) -> dict[str, KrigingErrors]:
        found = {name: variable.dependence for name, variable in self.variables.items()}
        return {name: one for name, one in found.items() if isinstance(one, KrigingErrors)}

    def _values(self, name: str, run: int, scores: Values) -> np.ndarray:
        variable = self.variables[name]
        if isinstance(variable.dependence, Realisations):
            return variable.dependence.read(run)
        return variable.marginal.at(scores[name])

    def _mixed(self, group: Group, field: Field | None, run: int, shape: tuple[int, ...]) -> Values:
        mixed = np.zeros((len(group.names), *shape), dtype=np.float32)
        # Nuggets can only be correlated on common cells, and the largest understate no error.
        own_cells = filter(None, (self.variables[name].own_cells for name in group.names))
        largest = min(own_cells, key=lambda cells: cells.count, default=None)
        for name, structured, nugget in zip(group.names, group.structured.T, group.nugget.T):
            noise = Noise(self.design, run, name)
            if field is not None and structured.any():
                mixed += np.multiply.outer(structured.astype(np.float32), field.draw(noise)[0])
            checkpoint()
            if nugget.any():
                white = largest.draw(noise) if largest else noise.normal(shape)
                mixed += np.multiply.outer(nugget.astype(np.float32), white)
        return dict(zip(group.names, mixed))


def _stored(values: np.ndarray) -> np.ndarray:
    """A map as a file would hold it, so that every kind of model gets the same numbers."""
    with np.errstate(over="ignore"):
        return np.asarray(values, dtype=np.float32 if np.ndim(values) else float)
