"""The one Monte Carlo loop, for every kind of model."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.grid import Grid
from ..errors import CancelledError, ScorpanError
from ..jobs.checkpoints import checkpoint
from ..jobs.job import Job
from .sampler import Sampler, Values

_WORKING_BYTES = 1.1e9


@dataclass(frozen=True)
class Run:
    """What a model is given. `number` counts from 1."""

    number: int
    values: Mapping[str, np.ndarray]
    grid: Grid | None


@dataclass(frozen=True)
class Outcome:
    """What a model gives: a map on a grid, or a list of numbers. NaN is no value."""

    values: np.ndarray
    grid: Grid | None = None
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Any, grid: Grid | None) -> Outcome:
        """An array with the shape of the grid is a map."""
        values: np.ndarray = np.ma.filled(np.ma.asarray(result, dtype=float), np.nan)
        if grid is None or values.shape != grid.shape:
            return cls(np.where(np.isfinite(values), values, np.nan).ravel())
        checkpoint()
        with np.errstate(over="ignore"):
            values = values.astype(np.float32)
        values[np.isinf(values)] = np.nan
        return cls(values, grid)


@dataclass(frozen=True)
class Model:
    """`compute` takes the variables in `names`.

    It runs on threads or on a cluster, so it must be serialisable, unless it `stays` in the
    thread that started the job.
    """

    compute: Callable[[Run], Outcome]
    names: tuple[str, ...]
    description: str
    stays: bool = False


class Result(NamedTuple):
    """A run's outcome, and those with only one variable uncertain, in the order of their names."""

    outcome: Outcome
    alone: tuple[Outcome, ...] = ()


def each_draw(sampler: Sampler, names: tuple[str, ...], job: Job) -> Generator[Values]:
    """The variables' values, in the order of the runs."""
    return _each(_Task(sampler, names, None), job)


def each_result(sampler: Sampler, model: Model, job: Job, *, alone: bool) -> Generator[Result]:
    """In the order of the runs. With `alone`, each run is repeated for each variable in turn."""
    centres = sampler.centres(model.names) if alone else {}
    evaluate = _Evaluation(model, centres, sampler.grid)
    if not model.stays:
        yield from _each(_Task(sampler, model.names, evaluate), job)
        return
    with contextlib.closing(each_draw(sampler, model.names, job.split(0, 1)[0])) as draws:
        for run, values in enumerate(draws):
            yield evaluate(run, values)
            job.advance((run + 1) / sampler.design.runs)


@dataclass(frozen=True)
class _Evaluation:
    model: Model
    centres: Values
    grid: Grid | None

    def __call__(self, run: int, values: Values) -> Result:
        outcome = self._compute(run, values)
        if len(self.centres) == 1:
            return Result(outcome, (outcome,))
        cases = [self.centres | {name: values[name]} for name in self.centres]
        return Result(outcome, tuple(self._compute(run, case) for case in cases))

    def _compute(self, run: int, values: Values) -> Outcome:
        try:
            return self.model.compute(Run(run + 1, values, self.grid))
        except (CancelledError, MemoryError):
            raise
        except Exception as error:  # A user's own function can raise anything.
            numbers = [f"{name} = {value:.6g}" for name, value in values.items() if not value.ndim]
            inputs = f" ({', '.join(numbers)})" if numbers else ""
            cause = error if isinstance(error, ScorpanError) else repr(error)
            raise ScorpanError(f"Run {run + 1}{inputs} failed: {cause}") from error


@dataclass(frozen=True)
class _Task:
    sampler: Sampler
    names: tuple[str, ...]
    evaluate: _Evaluation | None

    def __call__(self, runs: range) -> list[Any]:
        draws = self.sampler.draw(runs, self.names)
        return list(draws if self.evaluate is None else map(self.evaluate, runs, draws))


def _each(task: _Task, job: Job) -> Generator[Any]:
    runs, size = range(task.sampler.design.runs), task.sampler.runs_a_task
    threads = min(max(int(_WORKING_BYTES // task.sampler.working_bytes), 1), job.threads)
    parts = [runs[start : start + size] for start in runs[::size]]
    for part in replace(job, threads=threads).map(task, parts, remote=True):
        yield from part
