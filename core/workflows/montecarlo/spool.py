"""Quantiles need every run, so the runs wait on disk and come back a strip at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...data.grid import Grid, Window
from ...jobs.job import Job
from ...jobs.staging import check_free_space
from ...uncertainty.statistics import quantiles

_VALUES_A_STRIP = 8_000_000


class Spool:
    def __init__(self, grid: Grid, runs: int, job: Job) -> None:
        self._grid, self._runs, self._file = grid, runs, job.scratch() / "runs.f32"
        needed = 4 * grid.cells * runs
        check_free_space(self._file.parent, needed, "Keeping all runs for QUANTILES")

    def add(self, values: np.ndarray) -> None:
        with open(self._file, "ab") as file:
            file.write(np.ascontiguousarray(values, dtype=np.float32).data)

    def quantiles(
        self, probabilities: Sequence[float], job: Job
    ) -> Iterator[tuple[Window, np.ndarray]]:
        grid = self._grid
        rows = max(1, _VALUES_A_STRIP // (self._runs * grid.width))
        strips = [
            Window(row, 0, min(rows, grid.height - row), grid.width)
            for row in range(0, grid.height, rows)
        ]
        found = job.map(lambda strip: quantiles(self._read(strip), probabilities), strips)
        return zip(strips, found)

    def _read(self, strip: Window) -> np.ndarray:
        values = np.empty((self._runs, strip.height * strip.width), dtype=np.float32)
        with open(self._file, "rb") as file:
            for run, row in enumerate(values):
                file.seek(4 * (run * self._grid.cells + strip.row * strip.width))
                file.readinto(row.data)
        return values
