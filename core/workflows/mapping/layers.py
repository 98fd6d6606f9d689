"""Predict an area tile by tile, and write any number of rasters from each prediction."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.area import Area
from ...data.grid import Window
from ...data.writer import Preview, RasterWriter
from ...errors import ScorpanError
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...prediction.predictor import Sites
from .model import Locator

# About a quarter of a second of a forest's work, so that cancel is quick.
TILE_SIZE = 128


@dataclass(frozen=True)
class Layer:
    """One raster of a map. `value` gives (n,) or (n, bands) from a prediction and its sites."""

    key: str
    path: PathLike
    bands: tuple[str, ...]
    value: Callable[[Any, Sites], np.ndarray]
    needs_spread: bool = True
    classes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _TileTask:
    predict: Callable[[Sites], Any]
    layers: Sequence[Layer]
    locator: Locator
    area: Area

    def __call__(self, window: Window) -> list[np.ndarray]:
        size = window.height * window.width
        tiles = [np.full((len(layer.bands), size), np.nan, np.float32) for layer in self.layers]
        grid = self.area.grid
        cells = np.flatnonzero(self.area.valid(window))
        sites, usable = self.locator.sites(grid.centres(window)[cells], grid.crs, Job(threads=1))
        if usable.any():
            sites = sites if usable.all() else sites.take(usable)
            prediction = self.predict(sites)
            for tile, layer in zip(tiles, self.layers):
                tile[:, cells[usable]] = layer.value(prediction, sites).T
        return tiles


def write_layers(
    predict: Callable[[Sites], Any],
    layers: Sequence[Layer],
    locator: Locator,
    area: Area,
    job: Job,
    tile_size: int = TILE_SIZE,
) -> dict[str, Preview]:
    """Write the layers in one pass, and give their previews by key."""
    if not layers:
        return {}
    windows = [
        window
        for block in area.grid.tiles(max(job.tile_size, tile_size))
        for window in block.tiles(min(job.tile_size, tile_size))
    ]
    with job, contextlib.ExitStack() as stack:
        writers = [
            stack.enter_context(
                RasterWriter(layer.path, area.grid, layer.bands, job, classes=layer.classes)
            )
            for layer in layers
        ]
        task = _TileTask(predict, layers, locator, area)
        for window, tiles in zip(windows, job.map(task, windows, remote=True)):
            for writer, tile in zip(writers, tiles):
                writer.write(window, tile)
        if not writers[0].preview.cells:
            raise ScorpanError(
                f"No cell of the map, which covers {area.grid.describe()}, could be predicted. "
                "Check that the template, the mask and the covariates overlap where they have "
                "values, and that samples lie within reach."
            )
    return {layer.key: writer.preview for layer, writer in zip(layers, writers)}
