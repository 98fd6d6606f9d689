"""Read any raster on any grid or at any points, with NaN wherever it has no value."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Optional

import numpy as np
from osgeo import gdal

from ..errors import ScorpanError
from ..jobs.checkpoints import checked
from ..jobs.staging import PathLike
from ..limits import CELLS
from .crs import as_wkt, near_longitude, transform
from .gdal_errors import gdal_errors
from .grid import Bounds, Grid, Window
from .resampling import Resampling, places_on, sample, window_around

Convert = Optional[Callable[[np.ndarray], np.ndarray]]

# Codes for "no value" that files use without saying so.
MISSING_CODES = (-9999.0, -32767.0, -32768.0, -99999.0, -999999.0)
_HUGE = 1e30
_CACHE_BYTES = 48e6
_REMEDY = "Check that the file exists, is a raster and is not damaged."


@dataclass(frozen=True)
class Band:
    number: int
    name: str
    nodata: float | None
    scale: float
    offset: float
    has_mask: bool
    unit: str


@dataclass(frozen=True)
class Raster:
    """A raster file. Safe to share between threads and to send to cluster workers.

    `grid` is its own grid, turned north-up if need be. Bands are counted from 0.
    """

    path: str
    name: str
    grid: Grid
    bands: tuple[Band, ...]
    classes: tuple[str, ...]  # The first band's names for the codes 0, 1, 2...
    missing_ranges: tuple[tuple[float, float], ...]
    files: tuple[str, ...]  # All that it is read from, such as a virtual raster's sources.
    _stored: Window
    _to_pixels: tuple[float, ...] | None  # None where the file is stored north-up.
    _handles: _Handles = field(compare=False, repr=False)

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        name: str = "",
        crs: str = "",
        missing_ranges: Sequence[tuple[float, float]] = (),
    ) -> Raster:
        """`crs` and `missing_ranges` take what the user has set on a layer, over the file's."""
        path = os.path.abspath(path) if os.path.exists(path) else os.fspath(path)
        name = name or Path(path).stem
        with gdal_errors(f"The raster '{name}' cannot be opened", _REMEDY):
            dataset = gdal.Open(path)
            stored = Window(0, 0, dataset.RasterYSize, dataset.RasterXSize)
        numbers = range(1, dataset.RasterCount + 1)
        bands = tuple(
            _describe(dataset.GetRasterBand(number), number)
            for number in numbers
            if dataset.GetRasterBand(number).GetColorInterpretation() != gdal.GCI_AlphaBand
        )
        if not bands:
            raise ScorpanError(f"The raster '{name}' has no bands. Load one of its sublayers.")
        CELLS.check(stored.height * stored.width, f"The raster '{name}'")
        geotransform = dataset.GetGeoTransform()
        grid = _north_up(geotransform, stored, as_wkt(crs or dataset.GetProjection()))
        to_pixels = (
            None if grid.geotransform == geotransform else gdal.InvGeoTransform(geotransform)
        )
        classes = tuple(dataset.GetRasterBand(1).GetCategoryNames() or ())
        ranges, files = tuple(missing_ranges), tuple(dataset.GetFileList() or ())
        return cls(
            path, name, grid, bands, classes, ranges, files, stored, to_pixels, _Handles(path)
        )

    @property
    def band_names(self) -> list[str]:
        """A name for each band, which tells it from other layers' bands."""
        if len(self.bands) == 1:
            return [self.name]
        return [f"{self.name}_{band.name or band.number}" for band in self.bands]

    def read(
        self,
        grid: Grid | None = None,
        window: Window | None = None,
        band: int = 0,
        resampling: Resampling = "bilinear",
    ) -> np.ndarray:
        """One band on a window of any grid; by default all of its own."""
        grid = grid or self.grid
        return self.read_bands(grid, window or grid.whole, [band], resampling)[0]

    def read_bands(
        self,
        grid: Grid,
        window: Window,
        bands: Sequence[int] | None = None,
        resampling: Resampling = "bilinear",
        convert: Convert = None,
    ) -> np.ndarray:
        """Bands shaped (bands, height, width).

        `convert` maps such a stack to another, cell by cell, before any interpolation: this is
        how angles become sines and cosines before they are averaged.
        """
        own = self._own_window(grid, window)
        if own is not None:
            return self._block(own, bands, convert)
        values = self.at(grid.centres(window), grid.crs, bands, resampling, convert)
        return values.reshape(-1, *window.shape)

    def at_cells(
        self,
        grid: Grid,
        rows: np.ndarray,
        columns: np.ndarray,
        resampling: Resampling = "bilinear",
        convert: Convert = None,
    ) -> np.ndarray:
        """What `read_bands` gives in some cells that lie close together, shaped (bands, n)."""
        window = window_around(rows, columns)
        own = self._own_window(grid, window)
        if own is None:
            return self.at(grid.centres_of(rows, columns), grid.crs, None, resampling, convert)
        return self._block(own, None, convert)[:, rows - window.row, columns - window.column]

    def at(
        self,
        xy: np.ndarray,
        crs: str,
        bands: Sequence[int] | None = None,
        resampling: Resampling = "nearest",
        convert: Convert = None,
    ) -> np.ndarray:
        """Values at points, shaped (bands, n). NaN where the cell that holds a point has none."""
        if bool(crs) != bool(self.grid.crs):
            raise ScorpanError(
                f"'{self.name}' covers {self.grid.describe()}, and is needed at "
                f"{Bounds.of(xy).describe(crs)}. One of them has no CRS: assign it first."
            )
        xy = transform(xy, crs, self.grid.crs)
        rows, columns = self._pixels(near_longitude(xy, self.grid.crs, self.grid.bounds.centre[0]))
        read = partial(self._block, bands=bands, convert=convert)
        depth = len(read(Window(-1, -1, 1, 1)))
        return sample(read, (depth, *self._stored.shape), rows, columns, resampling)

    def thinned(self, cells: int) -> np.ndarray:
        """About this many values of the first band, from rows spread over the raster."""
        height, width = self._stored.shape
        step = max(1, math.isqrt(height * width // cells))
        if step == 1:
            return self._block(self._stored, [0], None).ravel()
        # A few strips, as even one row costs a whole row of compressed tiles.
        starts = np.unique(np.linspace(0, height, 8, endpoint=False).astype(int))
        strips = [Window(int(row), 0, max(1, min(64, height // 8)), width) for row in starts]
        blocks = (self._block(strip, [0], None) for strip in checked(strips))
        return np.concatenate([block.ravel()[::step] for block in blocks])

    def _own_window(self, grid: Grid, window: Window) -> Window | None:
        """Where a window lies in the file, if its cells are the file's."""
        if self._to_pixels is not None:
            return None
        if grid is self.grid:
            return window
        ends = np.array([grid.bounds[:2], grid.bounds[2:]])
        wraps = np.any(near_longitude(ends, grid.crs, self.grid.bounds.centre[0]) != ends)
        return None if wraps else self.grid.window_of(grid, window)

    def _pixels(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._to_pixels is None:
            return places_on(self.grid, xy)
        (x, y), (a, b, c, d, e, f) = xy.T, self._to_pixels
        return d + e * x + f * y, a + b * x + c * y

    def _block(self, window: Window, bands: Sequence[int] | None, convert: Convert) -> np.ndarray:
        chosen = self.bands if bands is None else [self.bands[index] for index in bands]
        block = np.full((len(chosen), *window.shape), np.nan)
        part = window.overlap(self._stored)
        if part is not None:
            failure = f"The raster '{self.name}' cannot be read"
            with gdal_errors(failure, _REMEDY), self._handles.borrow(part) as dataset:
                for values, band, raw in zip(block, chosen, _stored_values(dataset, chosen, part)):
                    values[part.within(window).slices] = self._clean(raw, dataset, band, part)
        return block if convert is None else convert(block)

    def _clean(
        self, raw: np.ndarray, dataset: gdal.Dataset, band: Band, window: Window
    ) -> np.ndarray:
        values = raw.astype(float)
        lowest, highest = values.min(), values.max()
        missing = np.zeros(raw.shape, dtype=bool)
        if not (lowest > max(MISSING_CODES) and highest < _HUGE):
            missing = ~(np.abs(values) < _HUGE) | np.isin(values, MISSING_CODES)
        if raw.dtype.kind in "iu" and raw.itemsize > 1:  # A byte's 255 is often a true value.
            missing |= (raw == np.iinfo(raw.dtype).max) | (values == -(2**31))
        if band.nodata is not None and abs(band.nodata) < _HUGE:
            missing |= values == (np.float32(band.nodata) if raw.dtype == "f4" else band.nodata)
        if band.has_mask:
            mask = dataset.GetRasterBand(band.number).GetMaskBand()
            missing |= mask.ReadAsArray(window.column, window.row, window.width, window.height) == 0
        if (band.scale, band.offset) != (1, 0):
            values = values * band.scale + band.offset
        for low, high in self.missing_ranges:
            missing |= (values >= low) & (values <= high)
        values[missing] = np.nan
        return values


def _stored_values(
    dataset: gdal.Dataset, bands: Sequence[Band], window: Window
) -> Iterator[np.ndarray]:
    """Bands of one type are read together, or GDAL may decode the whole stack for each of them."""
    place = [int(number) for number in (window.column, window.row, window.width, window.height)]
    numbers = [band.number for band in bands]
    for kind, group in groupby(numbers, lambda number: dataset.GetRasterBand(number).DataType):
        together = list(group)
        first = dataset.GetRasterBand(together[0]).ReadAsArray(*place)
        yield first
        if others := together[1:]:
            stored = dataset.ReadRaster(*place, buf_type=kind, band_list=others)
            yield from np.frombuffer(stored, first.dtype).reshape(len(others), *window.shape)


def _describe(band: gdal.Band, number: int) -> Band:
    has_mask = not band.GetMaskFlags() & (gdal.GMF_ALL_VALID | gdal.GMF_NODATA)
    scale, offset = band.GetScale() or 1.0, band.GetOffset() or 0.0
    return Band(
        number,
        band.GetDescription(),
        band.GetNoDataValue(),
        scale,
        offset,
        has_mask,
        band.GetUnitType(),
    )


def _north_up(geotransform: Sequence[float], stored: Window, crs: str) -> Grid:
    west, right_x, down_x, north, right_y, down_y = geotransform
    if down_x == right_y == 0 and right_x > 0 > down_y:
        return Grid(west, north, right_x, -down_y, stored.width, stored.height, crs)
    pixels = [(column, row) for column in (0, stored.width) for row in (0, stored.height)]
    box = Bounds.of(np.array([gdal.ApplyGeoTransform(geotransform, *pixel) for pixel in pixels]))
    cell_width, cell_height = float(np.hypot(right_x, right_y)), float(np.hypot(down_x, down_y))
    return Grid.covering(box, cell_width, cell_height, crs)


class _Handles:
    """Open datasets, each used by one thread at a time. They close with their Raster."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._idle: list[tuple[gdal.Dataset, set[int]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _Handles, (self._path,)

    @contextlib.contextmanager
    def borrow(self, window: Window) -> Iterator[gdal.Dataset]:
        try:
            dataset, cached_rows = self._idle.pop()
        except IndexError:
            dataset, cached_rows = gdal.Open(self._path), set()
        # GDAL would keep what it has read up to a share of all memory: keep a few rows of tiles.
        rows = set(range(window.row // 64, (window.row + window.height - 1) // 64 + 1))
        cached = len(cached_rows) * 64 * dataset.RasterXSize * dataset.RasterCount * 4
        if cached > _CACHE_BYTES and not rows <= cached_rows:
            dataset.FlushCache()
            cached_rows.clear()
        yield dataset
        self._idle.append((dataset, cached_rows | rows))
