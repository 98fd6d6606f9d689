"""Write a raster tile by tile, in the format that its name asks for."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal

from .. import __version__
from ..errors import CancelledError, ScorpanError
from ..jobs.file_cache import WriteBehind
from ..jobs.job import Job
from ..jobs.staging import PathLike, check_free_space
from .gdal_errors import gdal_errors
from .geopackage import refuse_to_replace_layers
from .grid import Grid, Window

NODATA = -9999.0
CLASS_NODATA = 255
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".img": "HFA", ".asc": "AAIGrid", ".gpkg": "GPKG"}
_SINGLE_BAND = ("AAIGrid", "GPKG")
_PREVIEW_SIDE = 500
_PREVIEW_CELLS = 3_000_000  # Of all bands together.
_FLUSH_BYTES = 64e6
_MOST_CACHED_BYTES = 1e9
_REMEDY = "Check that the disk has room and that the folder can be written to."


@dataclass(frozen=True)
class Preview:
    """What a report needs of a finished raster. Cells without a value are NaN."""

    grid: Grid
    band_names: tuple[str, ...]
    picture: np.ndarray  # Every band, thinned to a few hundred cells a side at most.
    cells: int  # Of the first band, with a value.
    mean: float  # Of the first band, over all those cells.


def check_format(path: PathLike, bands: int = 1) -> str:
    """The GDAL driver for a file name, or a refusal."""
    name = Path(path).name
    driver = DRIVERS.get(Path(path).suffix.lower())
    if driver is None:
        raise ScorpanError(f"'{name}' is not a format for maps. Use {', '.join(DRIVERS)}.")
    if bands > 1 and driver in _SINGLE_BAND:
        raise ScorpanError(f"'{name}' can hold one band, but this output has {bands}. Use .tif.")
    if driver == "GPKG":
        refuse_to_replace_layers(path)
    return driver


def quickest_codec() -> str:
    """Zstandard, if this GDAL has it. Maps keep to Deflate, which all other programs read."""
    known = gdal.GetDriverByName("GTiff").GetMetadataItem("DMD_CREATIONOPTIONLIST")
    return "ZSTD" if "ZSTD" in known else "DEFLATE"


def tiff_options(codec: str, threads: int, *, is_float: bool) -> list[str]:
    options = ["TILED=YES", "INTERLEAVE=BAND", "BIGTIFF=IF_SAFER", f"COMPRESS={codec}"]
    if codec != "NONE":
        options += ["ZSTD_LEVEL=1" if codec == "ZSTD" else "ZLEVEL=1", f"NUM_THREADS={threads}"]
        # The predictor for floats packs a little tighter, but would double Zstandard's time.
        options += ["PREDICTOR=2" if codec == "ZSTD" else "PREDICTOR=3"] * is_float
    return options


class RasterWriter:
    """A Float32 raster or, with `classes`, a byte raster whose code i is `classes[i]`.

    Use it in a `with` block inside `with job:`, from one thread. NaN is written as nodata, and
    a class named "" is a code that is not in use. With the codec "NONE", write every cell.
    """

    def __init__(
        self,
        path: PathLike,
        grid: Grid,
        band_names: Sequence[str],
        job: Job,
        *,
        classes: Sequence[str] = (),
        codec: str = "DEFLATE",
    ) -> None:
        self._driver = check_format(path, len(band_names))
        self._failure = f"'{Path(path).name}' could not be written"
        self._grid, self._band_names, self._job = grid, tuple(band_names), job
        self._type = np.dtype(np.uint8 if classes else np.float32)
        self._nodata = CLASS_NODATA if classes else NODATA
        self._staged = job.stage(path)
        size = grid.cells * len(band_names) * self._type.itemsize
        check_free_space(self._staged.parent, size, f"'{Path(path).name}'")
        self._tiff = self._staged if self._driver == "GTiff" else job.scratch() / "tiles.tif"
        self._behind = WriteBehind(self._tiff) if size > _MOST_CACHED_BYTES else None
        with gdal_errors(self._failure, _REMEDY):
            self._dataset = self._create(classes, codec)
        longest = min(_PREVIEW_SIDE, math.isqrt(_PREVIEW_CELLS // len(band_names)))
        self._stride = math.ceil(max(grid.shape) / longest)
        shape = [math.ceil(side / self._stride) for side in grid.shape]
        self._picture = np.full((len(band_names), *shape), np.nan, "f4")
        self._cells, self._total, self._unflushed = 0, 0.0, 0

    def write(self, window: Window, values: np.ndarray, first_band: int = 0) -> None:
        """Values shaped (height, width) or (bands, height, width)."""
        with np.errstate(over="ignore"):
            stack = values.reshape(-1, *window.shape).astype(np.float32, copy=False)
        known = np.isfinite(stack)
        self._remember(window, first_band, stack, known)
        stored = stack if known.all() else np.where(known, stack, np.float32(self._nodata))
        stored = stored.astype(self._type, copy=False)
        with gdal_errors(self._failure, _REMEDY):
            bands = list(range(first_band + 1, first_band + len(stored) + 1))
            place = window.column, window.row, window.width, window.height
            # Before GDAL 3.3 this takes only bytes, and no array.
            self._dataset.WriteRaster(*place, stored.tobytes(), band_list=bands)
            self._unflushed += stored.nbytes
            if self._unflushed > _FLUSH_BYTES:  # Or GDAL's cache would grow with the map.
                self._dataset.FlushCache()
                self._unflushed = 0
                if self._behind:
                    self._behind.catch_up()

    @property
    def preview(self) -> Preview:
        mean = self._total / self._cells if self._cells else math.nan
        return Preview(self._grid, self._band_names, self._picture, self._cells, mean)

    def __enter__(self) -> RasterWriter:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            with gdal_errors(self._failure, _REMEDY):
                try:
                    if error is None:
                        self._dataset.FlushCache()
                        self._convert()
                finally:
                    self._dataset = None
        except ScorpanError:
            if error is None:
                raise

    def _create(self, classes: Sequence[str], codec: str) -> gdal.Dataset:
        options = tiff_options(codec, self._job.threads, is_float=not classes)
        grid, kind = self._grid, gdal.GDT_Byte if classes else gdal.GDT_Float32
        dataset = gdal.GetDriverByName("GTiff").Create(
            str(self._tiff), grid.width, grid.height, len(self._band_names), kind, options
        )
        # GDAL appends through a small buffer, at half the speed at which it overwrites. So lay the
        # tiles out first, which is free where files can have holes.
        if codec == "NONE" and os.name == "posix":
            del dataset
            dataset = gdal.Open(str(self._tiff), gdal.GA_Update)
        dataset.SetGeoTransform(grid.geotransform)
        dataset.SetProjection(grid.crs)
        dataset.SetMetadata({"SCORPAN_VERSION": __version__, **self._job.provenance})
        for number, name in enumerate(self._band_names, start=1):
            band = dataset.GetRasterBand(number)
            band.SetDescription(name)
            band.SetNoDataValue(self._nodata)
            if classes:
                band.SetCategoryNames(list(classes))
        return dataset

    def _convert(self) -> None:
        if self._driver == "GTiff":
            return
        options = {"AAIGrid": ["SIGNIFICANT_DIGITS=9"], "GPKG": ["TILE_FORMAT=TIFF"]}
        # A GeoPackage would store bytes as a picture, without nodata.
        kind = gdal.GDT_Float32 if self._driver == "GPKG" else gdal.GDT_Unknown
        try:
            gdal.Translate(
                str(self._staged),
                self._dataset,
                format=self._driver,
                outputType=kind,
                creationOptions=options.get(self._driver, []),
                callback=self._goes_on,
            ).FlushCache()
        finally:
            self._job.check()

    def _goes_on(self, *_progress: object) -> bool:
        """GDAL calls this, so it must not raise."""
        try:
            self._job.check()
        except CancelledError:
            return False
        return True

    def _remember(self, window: Window, band: int, stack: np.ndarray, known: np.ndarray) -> None:
        if band == 0:
            self._cells += int(np.count_nonzero(known[0]))
            self._total += float(stack[0][known[0]].sum(dtype=float))
        step = self._stride
        some = ..., slice(-window.row % step, None, step), slice(-window.column % step, None, step)
        thinned = np.where(known[some], stack[some], np.nan)
        corner = math.ceil(window.row / step), math.ceil(window.column / step)
        self._picture[band:][: len(stack)][(..., *Window(*corner, *thinned.shape[1:]).slices)] = (
            thinned
        )
