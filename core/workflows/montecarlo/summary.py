"""Summarise runs as they come, so that memory does not grow with their number."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Generator, Iterator, Sequence
from functools import partial

import numpy as np

from ...data.grid import Grid, Window
from ...data.raster import Raster
from ...data.writer import RasterWriter
from ...errors import ScorpanError, counted, listing
from ...jobs.job import Job
from ...limits import Limit
from ...uncertainty.design import Design
from ...uncertainty.montecarlo import Outcome, Result
from ...uncertainty.statistics import LIKELIHOODS, MapMoments, Series, likelihood, ratio
from .spool import Spool
from .summary_request import Summary, SummaryRequest, quantile_name
from .uncertain_inputs import SIMULATED_CELLS
from .zone_totals import AREA_TOLERANCE, KEPT_VALUES, ZoneStatistics, ZoneTotals

STACKED_RUNS = Limit("bands", 65_535, "Use fewer RUNS.")

_SHOWN_RUNS, _SHOWN_SIDE = 3, 500
_VALUES_A_READ = 16_000_000


def summarise(stack: Raster, request: SummaryRequest, job: Job | None = None) -> Summary:
    """Summarise a raster that has one band for each run."""
    job = job or Job()
    with job:
        job.protect(stack.path)
        if len(stack.bands) < 2:
            raise ScorpanError(
                f"'{stack.name}' has one band, but one for each run is needed. Make it with "
                "Simulate, or merge the runs into separate bands."
            )
        reading, writing = split_for_summary(job, request)
        results = _each_band(stack, reading.status("Reading the runs"))
        return summarise_runs(results, Design(len(stack.bands)), request, writing)


def split_for_summary(job: Job, request: SummaryRequest) -> list[Job]:
    """The parts for making the runs and for writing their summary."""
    return job.split(10, 4 if request.files.quantiles else 0.5)


def summarise_runs(
    results: Generator[Result],
    design: Design,
    request: SummaryRequest,
    job: Job,
    names: Sequence[str] = (),
) -> Summary:
    """`names` are the variables of each result's `alone`."""
    if design.runs < 2:
        raise ScorpanError("A summary needs 2 or more RUNS, and 100 or more to be of use.")
    with job, contextlib.closing(results), contextlib.ExitStack() as files:
        first = next(results)
        collector = _Collector(first, design, request, files, job)
        for result in itertools.chain([first], results):
            collector.add(result)
        return collector.finish(names)


def run_names(runs: int) -> list[str]:
    """For the bands of a stack."""
    STACKED_RUNS.check(runs, "A raster of realisations")
    return [f"run_{number}" for number in range(1, runs + 1)]


def thinned(values: np.ndarray) -> np.ndarray:
    """A map with few enough cells to draw."""
    step = -(-max(values.shape) // _SHOWN_SIDE)
    return values[::step, ::step].copy()


class _Collector:
    """Results that are not maps are treated as a map of one column."""

    def __init__(
        self,
        first: Result,
        design: Design,
        request: SummaryRequest,
        files: contextlib.ExitStack,
        job: Job,
    ) -> None:
        self._first, self._design, self._request, self._job = first.outcome, design, request, job
        self._runs, grid, size = 0, first.outcome.grid, first.outcome.values.size
        if not size:
            raise ScorpanError("The model gave no value in its first run.")
        if grid is None:
            KEPT_VALUES.check(size * design.runs, "The result")
            if request.zones is not None:
                raise ScorpanError("ZONES need a map, but the model's results are plain numbers.")
        self._grid = grid or Grid(0, size, 1, 1, 1, size)
        self._moments, *self._alone = (
            MapMoments(self._cells(outcome), design) for outcome in (first.outcome, *first.alone)
        )
        self._above = np.zeros(self._grid.shape, dtype=np.int32)
        self._kept: list[np.ndarray] = []
        totals = (self._grid, request.area_unit, design.runs, job)
        self._whole = ZoneTotals(None, *totals) if grid else None
        self._zones = None if request.zones is None else ZoneTotals(request.zones, *totals)
        self._spool = Spool(self._grid, design.runs, job) if request.files.quantiles else None
        self._stack = None
        if path := request.files.realisations:
            writer = RasterWriter(path, self._grid, run_names(design.runs), job)
            self._stack = files.enter_context(writer)

    def add(self, result: Result) -> None:
        values = self._cells(result.outcome)
        for taker in (self._moments, self._whole, self._zones, self._spool):
            if taker is not None:
                taker.add(values)
        for moments, outcome in zip(self._alone, result.alone):
            moments.add(self._cells(outcome))
        if self._request.threshold is not None:
            self._above += values > values.dtype.type(self._request.threshold)
        if self._stack is not None:
            self._stack.write(self._grid.whole, values, self._runs)
        if self._first.grid is None:
            self._kept.append(values[:, 0])
        elif self._runs < _SHOWN_RUNS:
            self._kept.append(thinned(values))
        self._runs += 1

    def finish(self, names: Sequence[str]) -> Summary:
        design, request = self._design, self._request
        summing, writing = self._job.split(1, 9 if request.files.quantiles else 1)
        summing.status("Writing the summary")
        counts = self._moments.map_of(lambda part: part.count, np.int32)
        if not counts.any():
            raise ScorpanError(
                "No run gave any value. Check that the inputs overlap where they have values, "
                "and that the model is defined for them."
            )
        summing.advance(0.2)
        maps = self._maps(counts)
        alone = {
            name: one.map_of(lambda part: part.sd**2, "f4") for name, one in zip(names, self._alone)
        }
        summing.advance(1)
        self._write(maps, alone, writing)
        whole, zones = (
            totals.finish(counts, design, request.confidence) if totals else None
            for totals in (self._whole, self._zones)
        )
        labels: tuple[str, ...]
        if whole:
            labels, overall, shown = ("average of the map",), whole.averages, tuple(self._kept)
        else:
            labels = self._first.labels or tuple(map(str, range(1, counts.size + 1)))
            overall, shown = Series.of(np.array(self._kept), design, request.confidence), ()
        incomplete = self._announce_gaps(counts, zones)
        grid = self._first.grid
        return Summary(
            request, design, grid, labels, overall, maps, whole, zones, shown, incomplete, alone
        )

    def _cells(self, outcome: Outcome) -> np.ndarray:
        first = self._first
        if outcome.grid != first.grid or outcome.values.shape != first.values.shape:
            raise ScorpanError(
                f"Run {self._runs + 1} gave {_describe(outcome)}, but the first gave "
                f"{_describe(first)}. Every run must give the same cells or count of numbers."
            )
        return outcome.values.reshape(self._grid.shape)

    def _maps(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        map_of = partial(self._moments.map_of, kind=self._first.values.dtype)
        maps = {
            "mean": map_of(lambda part: part.mean),
            "sd": map_of(lambda part: part.sd),
            "mc_error": map_of(lambda part: part.error),
            "missing": map_of(lambda part: self._runs - part.count),
        }
        maps["relative_error"] = ratio(maps["sd"], np.abs(maps["mean"]))
        if self._request.threshold is not None:
            exceedance = ratio(self._above, counts)
            maps["exceedance"] = exceedance.astype(maps["mean"].dtype)
            maps["likelihood"] = likelihood(exceedance).astype(maps["mean"].dtype)
        return maps

    def _write(self, maps: dict[str, np.ndarray], alone: dict[str, np.ndarray], job: Job) -> None:
        request, grid = self._request, self._grid
        above = f"> {request.threshold or 0:g}"
        titles = {"exceedance": f"P({above})", "likelihood": f"likelihood of {above}"}
        if self._first.grid is None and any(vars(request.files).values()):
            job.warn("The results are plain numbers, so each raster is one column of them.")
        for key, values in maps.items():
            if path := getattr(request.files, key):
                classes = LIKELIHOODS if key == "likelihood" else ()
                with RasterWriter(path, grid, [titles.get(key, key)], job, classes=classes) as out:
                    _write_tiles(out, grid, values, job)
        if path := request.files.contributions:
            total = np.sum(list(alone.values()), axis=0)
            with RasterWriter(path, grid, list(alone), job) as out:
                for band, variance in enumerate(alone.values()):
                    _write_tiles(out, grid, ratio(variance, total), job, band)
        if self._spool is not None and (path := request.files.quantiles):
            names = [quantile_name(probability) for probability in request.probabilities]
            with RasterWriter(path, grid, names, job) as out:
                for strip, values in self._spool.quantiles(request.probabilities, job):
                    out.write(strip, values)

    def _announce_gaps(self, counts: np.ndarray, zones: ZoneStatistics | None) -> int:
        incomplete = (counts > 0) & (counts < self._runs)
        if cells := int(incomplete.sum()):
            self._job.warn(
                f"At {counted(cells, 'cell' if self._first.grid else 'result')}, up to "
                f"{self._runs - counts[incomplete].min():,} of the {self._runs:,} runs gave no "
                "value, as the root of a negative number would. The statistics there are of the "
                "other runs, and may be biased. The MISSING output counts them."
            )
        if zones is not None:
            _announce_short_zones(zones, self._job)
        return cells


def _announce_short_zones(zones: ZoneStatistics, job: Job) -> None:
    def named(which: np.ndarray) -> str:
        numbers = listing(np.flatnonzero(which) + 1)
        return f"{counted(int(which.sum()), 'zone')} (in the layer's order: {numbers})"

    if (empty := zones.area == 0).any():
        job.warn(f"The map has no value in {named(empty)}.")
    if (short := ~empty & (zones.coverage < 1 - AREA_TOLERANCE - 1e-9)).any():
        job.warn(
            f"The map has values in under {1 - AREA_TOLERANCE:.0%} of the area of {named(short)}, "
            f"down to {100 * zones.coverage[short].min():.2g}%. Their totals and averages are of "
            "that part only."
        )


def _write_tiles(
    out: RasterWriter, grid: Grid, values: np.ndarray, job: Job, band: int = 0
) -> None:
    for window in grid.tiles(1024):
        job.check()
        out.write(window, values[window.slices], band)


def _describe(outcome: Outcome) -> str:
    grid = outcome.grid
    if grid is None:
        return counted(outcome.values.size, "number")
    return f"{grid.width} by {grid.height} cells over {grid.describe()}"


def _each_band(stack: Raster, job: Job) -> Generator[Result]:
    """Several bands at a time, as some files store all bands of a cell together."""
    grid, runs = stack.grid, range(len(stack.bands))
    SIMULATED_CELLS.check(grid.cells, f"'{stack.name}'")
    size = max(1, _VALUES_A_READ // grid.cells)
    for start in runs[::size]:
        for index, values in enumerate(_bands(stack, runs[start : start + size], job), start):
            job.advance(index / len(runs))
            yield Result(Outcome(values, grid))


def _bands(stack: Raster, bands: range, job: Job) -> Iterator[np.ndarray]:
    values = np.empty((len(bands), *stack.grid.shape), dtype=np.float32)

    def fill(window: Window) -> None:
        values[:, window.slices[0], window.slices[1]] = stack.read_bands(stack.grid, window, bands)

    list(job.split(0, 1)[0].map(fill, stack.grid.tiles(256)))
    return iter(values)
