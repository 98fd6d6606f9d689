"""Propagate uncertain inputs through any model, or keep their realisations."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data.grid import Grid
from ..data.raster import Raster
from ..data.writer import RasterWriter
from ..errors import ScorpanError, counted
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..uncertainty.expression import Expression
from ..uncertainty.montecarlo import Model, Outcome, Run, each_draw, each_result
from ..uncertainty.names import expression_name
from ..uncertainty.sampler import Sampler
from .definition import Band
from .summary import run_names, split_for_summary, summarise_runs
from .summary_request import Summary, SummaryRequest
from .uncertain_inputs import SIMULATED_CELLS, UncertainInputs, check_alignment, known_cells


@dataclass(frozen=True)
class Propagation:
    inputs: UncertainInputs
    description: str  # Of the model.
    sampler: Sampler
    summary: Summary


def propagate(
    inputs: UncertainInputs,
    model: str | Callable[..., Any] | Model,
    request: SummaryRequest | None = None,
    job: Job | None = None,
    layers: Sequence[Raster] = (),
) -> Propagation:
    """Run a model on realisations of the inputs, and summarise what it gives.

    The model is an expression, which may use the certain `layers` by name; or a function that
    takes the variables by name and gives a map, a number or several; or a `Model`.
    """
    job, request = job or Job(), request or SummaryRequest()
    grid = inputs.grid or next((layer.grid for layer in layers), None)
    with job:
        reading, preparing, rest = job.split(0.2, 0.5, 10)
        running, writing = split_for_summary(rest, request)
        certain: dict[str, np.ndarray] = {}
        if isinstance(model, str):
            model, certain = _expression_model(model, inputs, layers, grid, reading)
        elif not isinstance(model, Model):
            name = getattr(model, "__name__", "")
            model = Model(_Function(model), inputs.names, f"the function {name}".strip())
        sampler = inputs.sampler(model.names, grid, preparing)
        known = [known_cells(sampler.variables[name]) for name in model.names]
        known += [~np.isnan(values) for values in certain.values()]
        if inputs.template is not None and grid is not None:
            known.append(~np.isnan(Band(inputs.template).read(grid, reading)))
            model = replace(model, compute=_Masked(model.compute, known[-1]))
        alone = request.shares or bool(request.files.contributions)
        if alone and not model.names:
            raise ScorpanError("CONTRIBUTIONS needs a model that uses an uncertain variable.")
        running.status(f"Running the model {inputs.design.runs:,} times")
        results = each_result(sampler, model, running, alone=alone)
        summary = summarise_runs(results, inputs.design, request, writing, model.names)
        if grid is not None and summary.grid == grid:
            _warn_of_empty_cells(summary, known, job)
    return Propagation(inputs, model.description, sampler, summary)


def simulate(inputs: UncertainInputs, folder: PathLike, job: Job | None = None) -> dict[str, Path]:
    """Write NAME.tif for each variable, with one band for each run, and give the paths.

    A plain number fills the grid, or one cell if there is none.
    """
    job = job or Job()
    bands = run_names(inputs.design.runs)
    paths = {name: Path(folder, f"{name}.tif") for name in inputs.names}
    if len({name.casefold() for name in paths}) < len(paths):
        raise ScorpanError("Two VARIABLES differ only in case, so they would share a file.")
    for path in paths.values():
        _refuse_to_replace(path)
    with job, contextlib.ExitStack() as files:
        preparing, running = job.split(1, 20)
        sampler = inputs.sampler(inputs.names, inputs.grid, preparing)
        grid = inputs.grid or Grid(0, 1, 1, 1, 1, 1)
        mask = np.zeros(grid.shape, dtype=np.float32)
        if inputs.template is not None:
            mask *= Band(inputs.template).read(grid, preparing)
        writers = {
            name: files.enter_context(RasterWriter(path, grid, bands, job))
            for name, path in paths.items()
        }
        draws = each_draw(sampler, inputs.names, running.status("Simulating"))
        for run, values in enumerate(files.enter_context(contextlib.closing(draws))):
            for name, writer in writers.items():
                writer.write(grid.whole, values[name] + mask, run)
    return paths


def _refuse_to_replace(path: Path) -> None:
    """The user names only the folder, where NAME.tif may well be the map that NAME came from."""
    if path.exists() and Raster.open(path).bands[0].name != run_names(1)[0]:
        raise ScorpanError(
            f"{path} exists and does not hold realisations, so it would be lost. Choose another "
            "folder."
        )


@dataclass(frozen=True)
class _Function:
    function: Callable[..., Any]

    def __call__(self, run: Run) -> Outcome:
        """It gets copies, which it may change."""
        values = {name: one.astype(float)[()] for name, one in run.values.items()}
        return Outcome.of(self.function(**values), run.grid)


@dataclass(frozen=True)
class _Algebra:
    expression: Expression
    certain: Mapping[str, np.ndarray]

    def __call__(self, run: Run) -> Outcome:
        values = self.expression.evaluate({**self.certain, **run.values}, run.grid, run.check)
        return Outcome.of(np.broadcast_to(values, run.grid.shape if run.grid else ()), run.grid)


@dataclass(frozen=True)
class _Masked:
    """The mask is laid on the result, so that terrain attributes keep their neighbours."""

    compute: Callable[[Run], Outcome]
    mask: np.ndarray

    def __call__(self, run: Run) -> Outcome:
        outcome = self.compute(run)
        if outcome.grid != run.grid:
            return outcome
        return replace(outcome, values=np.where(self.mask, outcome.values, np.nan))


def _expression_model(
    text: str, inputs: UncertainInputs, layers: Sequence[Raster], grid: Grid | None, job: Job
) -> tuple[Model, dict[str, np.ndarray]]:
    """The model, and the values of the layers that it uses."""
    bands = _layer_names(layers)
    classes: dict[str, list[float]] = {}
    for variable in inputs.variables:
        for label, code in zip(variable.classes, variable.values):
            classes.setdefault(label, []).append(code)
    expression = Expression.of(text, list(dict.fromkeys([*inputs.names, *bands])), classes)
    if expression.needs_grid and grid is None:
        raise ScorpanError("Terrain attributes need a map, but every input is a plain number.")
    certain = {}
    for name in sorted(expression.names & set(bands)):
        if name in inputs.names or len(bands[name]) > 1:
            raise ScorpanError(
                f"Several of VARIABLES and LAYERS are called '{name}'. Rename one, or write "
                "layer1, layer2... for the layers in their order."
            )
        if grid is not None:
            certain[name] = _read_layer(name, bands[name][0], grid, job)
    names = tuple(name for name in inputs.names if name in expression.names)
    return Model(_Algebra(expression, certain), names, f"the expression {text.strip()}"), certain


def _layer_names(layers: Sequence[Raster]) -> dict[str, list[Band]]:
    bands: dict[str, list[Band]] = {}
    for number, layer in enumerate(layers, start=1):
        for name in dict.fromkeys([expression_name(layer.name), layer.name, f"layer{number}"]):
            for index in range(len(layer.bands)):
                spelling = f"{name}@{index + 1}" if index else name
                bands.setdefault(spelling, []).append(Band(layer, index))
    return bands


def _read_layer(name: str, band: Band, grid: Grid, job: Job) -> np.ndarray:
    """A layer may hold classes or angles, so its values are never blended."""
    SIMULATED_CELLS.check(grid.cells, f"'{name}'")
    job.protect(band.raster.path)
    values = band.read(grid, job, "nearest")
    check_alignment(name, band.raster.grid, grid, ~np.isnan(values), job)
    return values


def _warn_of_empty_cells(summary: Summary, known: Sequence[np.ndarray], job: Job) -> None:
    empty = np.isnan(summary.maps["mean"])
    for cells in known:
        empty &= cells
    if count := int(empty.sum()):
        job.warn(f"At {counted(count, 'cell')} the inputs have values, but no run gave a result.")
