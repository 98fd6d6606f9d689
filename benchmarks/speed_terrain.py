"""The terrain pyramid beside the same stack scripted with GDAL, and the learners' own targets."""

import os
import threading
import time
from pathlib import Path

import harness
import numpy as np
from harness import Comparison, time_processing, time_python
from landscapes import fractal_surface
from osgeo import gdal
from rasters import band_names, write_raster

SIDE, CELL, OCTAVES = 4000, 10.0, 11


def job_pyramid(folder):
    return _written(folder, compress=False)


def job_pyramid_compressed(folder):
    return _written(folder, compress=True)


def _written(folder, compress):
    dem = write_raster(folder / "dem.tif", 10 * fractal_surface((SIDE, SIDE), 0), CELL)
    path = folder / "stack.tif"
    ours = [time_python("core", _core, dem, path, compress)]
    path.unlink()
    ours.append(time_processing("terrainpyramid", DEM=dem, OUTPUT=path, COMPRESS=compress))
    peers = [time_python("GDAL, SciPy and NumPy", _scripted, dem, folder, compress)]
    for file in folder.glob("octave*.tif"):
        file.unlink()
    peers.append(time_python("... with our write-behind", _writing_behind, dem, folder, compress))
    return Comparison(
        f"Pyramid of a {SIDE:,} x {SIDE:,} DEM: {len(band_names(path))} bands, "
        f"{'compressed alike' if compress else 'uncompressed'}",
        "2x",
        ours,
        peers,
        f"Away from the edges, bands differ by {_disagreement(path, folder):.1e} of their sd.",
    )


def job_pyramid_in_memory(folder):
    dem = write_raster(folder / "dem.tif", 10 * fractal_surface((SIDE, SIDE), 0), CELL)
    ours = time_python("core", _core_in_memory, dem)
    peer = time_python("GDAL, SciPy and NumPy", _scripted, dem, None, False)
    return Comparison("The same pyramid, computed but not written", "2x", [ours], [peer])


def job_cubist_bootstraps(folder):
    hunter = harness.site_data() / "hunter"
    timing = time_processing(
        "bootstrapmodel",
        INPUT=hunter / "HV_subsoilpH.gpkg",
        FIELD="pH60_100cm",
        COVARIATES=[hunter / f"{name}.tif" for name in ("aacn", "insolation", "twi")],
        BOOTSTRAPS=50,
        **{name: folder / f"{name}.tif" for name in ("OUTPUT", "LOWER", "UPPER")},
    )
    return Comparison("50 Cubist bootstraps, validated, on the Hunter grid", "under 60 s", [timing])


def _core(dem, path, compress):
    from scorpan.core.data.raster import Raster
    from scorpan.core.workflows.preparation.pyramid import write_terrain_pyramid

    return lambda: write_terrain_pyramid(Raster.open(dem), path, compress=compress)


def _core_in_memory(dem):
    from scorpan.core.data.raster import Raster
    from scorpan.core.jobs.job import Job
    from scorpan.core.terrain.names import ATTRIBUTES
    from scorpan.core.terrain.pyramid import Pyramid

    def work():
        raster, job = Raster.open(dem), Job()
        grid = raster.grid
        pyramid = Pyramid.build(grid, lambda window: raster.read(grid, window), range(OCTAVES), job)

        def derive(window):
            rows, columns = (np.arange(cut.start, cut.stop) for cut in window.slices)
            for octave in range(OCTAVES):
                pyramid.attributes(octave, ATTRIBUTES, rows, columns)

        list(job.map(derive, grid.tiles(job.tile_size)))

    return work


def _writing_behind(dem, folder, compress):
    """So that the ratio does not rest on how slowly this machine fills its file cache."""
    from scorpan.core.jobs.file_cache import WriteBehind

    files = [WriteBehind(Path(folder, f"octave{octave}.tif")) for octave in range(OCTAVES)]

    def keep_up():
        while True:
            time.sleep(0.1)
            for file in files:
                file.catch_up()

    threading.Thread(target=keep_up, daemon=True).start()
    return _scripted(dem, folder, compress)


def _scripted(dem, folder, compress):
    """Octaves stay in memory, and GDAL may use every core. Without a folder nothing is written."""
    from scipy import ndimage

    from scorpan.core.data.writer import quickest_codec, tiff_options

    options = tiff_options(quickest_codec() if compress else "NONE", os.cpu_count(), is_float=True)
    gdal.UseExceptions()
    gdal.SetConfigOption("GDAL_NUM_THREADS", "ALL_CPUS")

    def work():
        heights = gdal.Open(dem).ReadAsArray()
        for octave in range(OCTAVES):
            if octave:
                for axis in (0, 1):
                    blurred = ndimage.correlate1d(heights, np.array([1, 4, 6, 4, 1]) / 16, axis)
                    heights = blurred.take(range(0, blurred.shape[axis], 2), axis)
            corner, span = 0.5 - 0.5 / 2**octave, SIDE / 2**octave
            gdal.Translate(
                f"{folder}/octave{octave}.tif" if folder else "",
                _attributes(heights, CELL * 2**octave),
                srcWin=[corner, corner, span, span],
                width=SIDE,
                height=SIDE,
                resampleAlg="cubicspline" if octave else "nearest",
                format="GTiff" if folder else "MEM",
                creationOptions=options if folder else [],
            ).FlushCache()

    return work


def _attributes(heights, cell):
    def dataset(layers):
        made = gdal.GetDriverByName("MEM").Create("", *heights.shape, len(layers), gdal.GDT_Float32)
        made.SetGeoTransform((0, cell, 0, 0, 0, -cell))
        for number, layer in enumerate(layers, start=1):
            made.GetRasterBand(number).WriteArray(layer)
        return made

    settings = {"format": "MEM", "alg": "ZevenbergenThorne", "computeEdges": True}
    source = dataset([heights])
    slope, aspect = (
        gdal.DEMProcessing("", source, name, **settings).ReadAsArray()
        for name in ("slope", "aspect")
    )
    east, north, z = (
        np.sin(np.radians(aspect)),
        np.cos(np.radians(aspect)),
        np.pad(heights, 1, "edge"),
    )
    d = ((z[1:-1, 2:] - heights) + (z[1:-1, :-2] - heights)) / (2 * cell**2)
    e = ((z[2:, 1:-1] - heights) + (z[:-2, 1:-1] - heights)) / (2 * cell**2)
    twist = (z[:-2, 2:] - z[:-2, :-2] - z[2:, 2:] + z[2:, :-2]) / (4 * cell**2) * east * north
    profile = -2 * (d * east**2 + e * north**2 + twist)
    return dataset([heights, slope, east, north, -(d + e), profile, -2 * (d + e) - profile])


def _disagreement(path, folder):
    """The largest mean difference of a band. Edges differ, as the script only mirrors them."""
    ours, middle, worst = gdal.Open(str(path)), (1400, 1400, 1200, 1200), 0.0
    for octave in range(9):
        for at, theirs in enumerate(gdal.Open(f"{folder}/octave{octave}.tif").ReadAsArray(*middle)):
            own = ours.GetRasterBand(7 * octave + at + 1).ReadAsArray(*middle)
            worst = max(worst, np.abs(own - theirs).mean() / own.std())
    if worst > 0.01:
        raise AssertionError(f"The stacks differ by {worst:.3f} of a band's sd.")
    return worst
