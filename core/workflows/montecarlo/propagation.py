"""Propagate uncertain inputs through any model, or keep their realisations."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.grid import Grid
from ...data.raster import Raster
from ...data.writer import RasterWriter
from ...errors import ScorpanError, counted
from ...jobs.job import Job
from ...jobs.staging import PathLike, check_free_space
from ...uncertainty.expression import Expression
from ...uncertainty.montecarlo import Model, Outcome, Run, each_draw, each_result
from ...uncertainty.names import expression_name
from ...uncertainty.sampler import Sampler
from .definition import Band
from .summary import run_names, split_for_summary, summarise_runs
from .summary_request import Summary, SummaryRequest
from .uncertain_inputs import (
    UncertainInputs,
    check_alignment,
    check_size,
    known_cells,
    warn_of_gaps,
)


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
    with job:
        reading, preparing, rest = job.split(0.2, 0.5, 10)
        running, writing = split_for_summary(rest, request)
        certain: dict[str, np.ndarray] = {}
        if isinstance(model, str):
            model, certain, grid = _expression_model(model, inputs, layers, request, reading)
        else:
            if not isinstance(model, Model):
                name = getattr(model, "__name__", "")
                model = Model(_Function(model), inputs.names, f"the function {name}".strip())
            grid = inputs.grid_for(model.names, layers)
        sampler = inputs.sampler(model.names, grid, preparing)
        known = {name: known_cells(sampler.variables[name]) for name in model.names}
        known |= {name: ~np.isnan(values) for name, values in certain.items()}
        mask = None
        if inputs.template is not None and grid is not None:
            mask = ~np.isnan(Band(inputs.template).read(grid, reading))
            model = replace(model, compute=_Masked(model.compute, mask))
        alone = request.shares or bool(request.files.contributions)
        if alone and not model.names:
            raise ScorpanError("CONTRIBUTIONS needs a model that uses an uncertain variable.")
        running.status(f"Running the model {inputs.design.runs:,} times")
        results = each_result(sampler, model, running, alone=alone)
        summary = summarise_runs(results, inputs.design, request, writing, model.names)
        if grid is not None and summary.grid == grid:
            _warn_of_empty_cells(summary, known, mask, job)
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
    own_grid = inputs.grid_for(inputs.names)
    grid = own_grid or Grid(0, 1, 1, 1, 1, 1)
    _check_room(folder, grid, len(paths) * len(bands))
    with job, contextlib.ExitStack() as files:
        preparing, running = job.split(1, 20)
        sampler = inputs.sampler(inputs.names, own_grid, preparing)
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


def _check_room(path: PathLike, grid: Grid, bands: int) -> None:
    """Before the variables are read, which takes long on a grid that large."""
    check_size(grid)
    check_free_space(path, 4 * grid.cells * bands, f"A stack of {bands:,} realisations")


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
        values = self.expression.evaluate({**self.certain, **run.values}, run.grid)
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
    text: str, inputs: UncertainInputs, layers: Sequence[Raster], request: SummaryRequest, job: Job
) -> tuple[Model, dict[str, np.ndarray], Grid | None]:
    """The model, the values of the layers that it uses, and the grid of its results."""
    bands = _layer_names(layers)
    classes: dict[str, list[float]] = {}
    for variable in inputs.variables:
        for label, code in zip(variable.classes, variable.values):
            classes.setdefault(label, []).append(code)
    expression = Expression.of(text, list(dict.fromkeys([*inputs.names, *bands])), classes)
    for caveat in expression.caveats([one.name for one in inputs.variables if one.classes]):
        job.warn(caveat)
    used = {id(band.raster) for name in expression.names for band in bands.get(name, ())}
    grid = inputs.grid_for(expression.names, [one for one in layers if id(one) in used] or layers)
    if grid is not None and request.files.realisations:
        _check_room(request.files.realisations, grid, inputs.design.runs)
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
    model = Model(_Algebra(expression, certain), names, f"the expression {text.strip()}")
    return model, certain, grid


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
    check_size(grid)
    job.protect(band.raster.path)
    values = band.read(grid, job, "nearest")
    check_alignment(name, band.raster.grid, grid, ~np.isnan(values), job)
    return values


def _warn_of_empty_cells(
    summary: Summary, known: Mapping[str, np.ndarray], mask: np.ndarray | None, job: Job
) -> None:
    empty = np.isnan(summary.maps["mean"])
    warn_of_gaps(empty, known, mask, job)
    for cells in (*known.values(), np.True_ if mask is None else mask):
        empty &= cells
    if count := int(empty.sum()):
        job.warn(f"At {counted(count, 'cell')} the inputs have values, but no run gave a result.")
