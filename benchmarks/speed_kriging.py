"""Kriging, leave-one-out and the empirical variogram, beside gstat, PyKrige and SAGA."""

from functools import partial

import harness
import numpy as np
from gstat import training_of, wavy
from harness import Comparison, Timing, time_command, time_processing, time_python, time_r
from osgeo import gdal
from rasters import NORTH, WEST, read_raster
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist

from scorpan.core.data.area import choose_area
from scorpan.core.data.grid import Bounds
from scorpan.core.data.samples import read_samples
from scorpan.core.geostat.empirical import empirical_variogram
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.models import Variogram
from scorpan.core.geostat.search import Search
from scorpan.core.geostat.spec import VariogramSpec
from scorpan.core.jobs.job import Job
from scorpan.core.workflows.geostatistics.kriging import KrigingSettings, krige
from scorpan.core.workflows.mapping.maps import MapFiles, MapRequest
from scorpan.core.workflows.mapping.splits import ValidationPlan

SIDE, CRS = 10_000, "EPSG:32631"
GIVEN = {"model": "exponential", "nugget": 0.09, "psill": 1.0, "range": 600.0}
VARIOGRAM = Variogram(**GIVEN)
MODEL = {name.upper(): value for name, value in GIVEN.items()}
R_SETUP = """
library(sp); library(gstat)
samples <- read.csv('{folder}/samples.csv'); coordinates(samples) <- ~x + y
model <- vgm(1, 'Exp', 600, 0.09)
"""


def job_global(folder):
    write_samples(folder, 1000)
    ours = our_maps(folder, 500)
    peers = [
        whole_map(partial(gstat_map, folder, 500), 500, 16),
        whole_map(partial(time_python, "PyKrige", pykrige_map, folder, 500), 500, 40),
        whole_map(partial(saga_map, folder, 500), 500, 16),
    ]
    agreement = agree(folder, "gstat", "pykrige", "saga")
    return Comparison("Global kriging, 1,000 samples to 500 x 500", "8x", ours, peers, agreement)


def job_default(folder):
    xy, values = write_samples(folder, 20_000)
    fitted = time_processing("ordinarykriging", **inputs(folder, 1000))
    ours = [
        *our_maps(folder, 1000),
        Timing("... fitted and validated", fitted.seconds, fitted.peak_mb),
    ]
    peers = nearest_peers(folder)
    cells = centres(1000, 100)[::37]
    exact = global_means(xy, values, cells)
    own, theirs = (
        np.sqrt(np.mean((answer[0, : 100 * 1000 : 37] - exact) ** 2))
        for answer in (answer_of(folder, "core"), answer_of(folder, "gstat"))
    )
    assert own < theirs
    agreement = f"RMS distance from global kriging: {own:.4f}; with 32 neighbours {theirs:.4f}."
    return Comparison(
        "Default kriging, 20,000 samples to 1,000 x 1,000", "10x", ours, peers, agreement
    )


def job_32_neighbours(folder):
    write_samples(folder, 20_000)
    ours, peers = our_maps(folder, 1000, 32), nearest_peers(folder)
    title = "32 neighbours, 20,000 samples to 1,000 x 1,000"
    return Comparison(title, "2x", ours, peers, agree(folder, "gstat", "saga"))


def job_leave_one_out(folder):
    xy, values = write_samples(folder, 1000)
    ours = [
        time_python("core", core_leave_one_out, folder),
        time_processing("ordinarykriging", **table(folder), **MODEL, CV="loo"),
    ]
    # What krige.cv does for each sample.
    one = "krige(z ~ 1, samples[-i, ], samples[i, ], model, debug.level = 0)$var1.pred"
    work = f"found <- sapply(1:40, function(i) {one})"
    save = f"writeBin(found, '{folder}/gstat.bin')"
    peer = time_r("gstat", R_SETUP.format(folder=folder), work, save).scaled(25, "from 40 samples")
    own = Kriging(VARIOGRAM).fit(training_of(xy, values), Job()).held_out(np.arange(1000), Job())
    gap = np.abs(own.mean[:40] - np.fromfile(folder / "gstat.bin")).max()
    assert gap < 1e-8
    return Comparison("Leave-one-out, 1,000 samples", "100x", ours, [peer], f"Within {gap:.0e}.")


def job_empirical_variogram(folder):
    write_samples(folder, 20_000)
    ours = [
        time_python("core", core_variogram, folder),
        time_processing("fitvariogram", **table(folder), **MODEL, EMPIRICAL=folder / "lags.csv"),
    ]
    save = f"writeBin(found$gamma, '{folder}/gstat.bin')"
    peer = time_r(
        "gstat", R_SETUP.format(folder=folder), "found <- variogram(z ~ 1, samples)", save
    )
    own = np.genfromtxt(folder / "lags.csv", delimiter=",", names=True)["gamma"]
    gap = np.abs(own / np.fromfile(folder / "gstat.bin") - 1).max()
    assert gap < 1e-6
    return Comparison(
        "Empirical variogram, 20,000 samples", "3x", ours, [peer], f"Within {gap:.0e}."
    )


def job_100000_samples(folder):
    write_samples(folder, 100_000)
    small, large = (
        time_processing("ordinarykriging", **inputs(folder, side), REPORT=folder / "report.html")
        for side in (632, 2000)
    )
    assert np.isfinite(read_raster(folder / "processing_sd.tif")).all()
    growth = f"Ten times the cells take {large.seconds / small.seconds:.1f} times as long."
    return Comparison(
        "Default kriging, 100,000 samples to 2,000 x 2,000", "under 2 GB", [large], [], growth
    )


def write_samples(folder, count):
    xy, values = wavy(count, side=SIDE, reach=GIVEN["range"])
    xy += (WEST, NORTH - SIDE)
    rows = np.column_stack([xy, values])
    np.savetxt(folder / "samples.csv", rows, "%.17g", ",", header="x,y,z", comments="")
    return xy, values


def load_samples(folder):
    rows = np.loadtxt(f"{folder}/samples.csv", delimiter=",", skiprows=1)
    return rows[:, :2], rows[:, 2]


def table(folder):
    return {"INPUT": folder / "samples.csv", "FIELD": "z", "CRS": CRS}


def inputs(folder, side):
    grid = {"EXTENT": f"{WEST},{WEST + SIDE},{NORTH - SIDE},{NORTH}", "CELL_SIZE": SIDE / side}
    maps = {"OUTPUT": folder / "processing.tif", "SD": folder / "processing_sd.tif"}
    return {**table(folder), **grid, **maps}


def centres(side, rows):
    """Of the map's first rows."""
    down, across = (np.indices((rows, side)).reshape(2, -1) + 0.5) * SIDE / side
    return np.column_stack([WEST + across, NORTH - down])


def our_maps(folder, side, neighbours=None):
    given = {**inputs(folder, side), **MODEL, "MAX_NEIGHBOURS": neighbours, "CV": "none"}
    return [
        time_python("core", core_map, folder, side, neighbours),
        time_processing("ordinarykriging", **given),
    ]


def nearest_peers(folder):
    """Without PyKrige, which would hold several matrices of 20,000 x 20,000 numbers."""
    return [
        whole_map(partial(timer, folder, 1000, neighbours=32), 1000, 100)
        for timer in (gstat_map, saga_map)
    ]


def whole_map(timer, side, rows):
    """A peer's time for all rows, from two rows and from `rows`, so its set-up counts once."""
    few, more = timer(2), timer(rows)
    seconds = few.seconds + (more.seconds - few.seconds) * (side - 2) / (rows - 2)
    return Timing(more.name, seconds, more.peak_mb, f"from {rows} of {side} rows")


def answer_of(folder, name):
    """Means and variances, row by row."""
    if name == "core":
        return np.array([read_raster(folder / f"core{end}.tif").ravel() for end in ("", "_var")])
    if name == "saga":  # Means only: its variances are lower than gstat's and PyKrige's.
        return read_raster(folder / "saga.sdat").reshape(1, -1)
    return np.fromfile(folder / f"{name}.bin").reshape(2, -1)


def agree(folder, *peers):
    own, gaps = answer_of(folder, "core"), {}
    for name in peers:
        theirs = answer_of(folder, name)
        # gstat ranks neighbours in single precision, so it breaks a few near ties otherwise.
        gaps[name] = np.quantile(np.abs(own[: len(theirs), : theirs.shape[1]] - theirs), 0.9999)
        assert gaps[name] < 1e-5, gaps
    return f"Within {max(gaps.values()):.0e} of {', '.join(peers)}."


def global_means(xy, values, cells):
    """Global ordinary kriging by conjugate gradients, as its matrix is too large to factorise."""
    covariance = np.empty((len(xy), len(xy)), np.float32)
    for rows in np.array_split(np.arange(len(xy)), 40):
        covariance[rows] = VARIOGRAM.covariance(cdist(xy[rows], xy))
    system = LinearOperator(covariance.shape, lambda weights: covariance @ weights.astype("f4"))
    for_values, for_ones = (cg(system, side)[0] for side in (values, np.ones(len(xy))))
    mean = for_values.sum() / for_ones.sum()
    duals = for_values - mean * for_ones
    parts = np.array_split(cells, 20)
    return mean + np.concatenate([VARIOGRAM.covariance(cdist(part, xy)) @ duals for part in parts])


def core_map(folder, side, neighbours):
    def work():
        samples = read_samples(f"{folder}/samples.csv", "z", crs=CRS)
        extent = Bounds(WEST, NORTH - SIDE, WEST + SIDE, NORTH)
        area = choose_area(samples, extent=extent, cell_size=SIDE / side)
        files = MapFiles(f"{folder}/core.tif", variance=f"{folder}/core_var.tif")
        request = MapRequest(area, files, validation=ValidationPlan("none"))
        krige(samples, request, KrigingSettings(VariogramSpec(**GIVEN), search=Search(neighbours)))

    return work


def core_leave_one_out(folder):
    training = training_of(*load_samples(folder))
    return lambda: Kriging(VARIOGRAM).fit(training, Job()).held_out(np.arange(len(training)), Job())


def core_variogram(folder):
    return partial(empirical_variogram, *load_samples(folder), Job())


def gstat_map(folder, side, rows, neighbours="Inf"):
    centres(side, rows).tofile(folder / "cells.bin")
    cells = f"t(matrix(readBin('{folder}/cells.bin', 'double', {2 * side * rows}), nrow = 2))"
    setup = f"{R_SETUP.format(folder=folder)}cells <- SpatialPoints({cells})"
    work = f"found <- krige(z ~ 1, samples, cells, model, nmax = {neighbours}, debug.level = 0)"
    save = f"writeBin(c(found$var1.pred, found$var1.var), '{folder}/gstat.bin')"
    return time_r("gstat", setup, work, save)


def pykrige_map(folder, side, rows):
    from pykrige.ok import OrdinaryKriging

    def work():
        parameters = [VARIOGRAM.sill, 3 * VARIOGRAM.range, VARIOGRAM.nugget]
        model = OrdinaryKriging(*xy.T, values, "exponential", parameters)
        np.array(model.execute("points", *centres(side, rows).T)).tofile(f"{folder}/pykrige.bin")

    xy, values = load_samples(folder)
    return work


def saga_map(folder, side, rows, neighbours=None):
    options = ["X_POSSIBLE_NAMES=x", "Y_POSSIBLE_NAMES=y", "AUTODETECT_TYPE=YES"]
    source = gdal.OpenEx(str(folder / "samples.csv"), gdal.OF_VECTOR, open_options=options)
    gdal.VectorTranslate(str(folder / "samples.shp"), source, format="ESRI Shapefile").FlushCache()
    cells = centres(side, rows)
    (west, south), (east, north) = cells.min(axis=0), cells.max(axis=0)
    settings = {
        "POINTS": folder / "samples.shp",
        "FIELD": "z",
        "TARGET_USER_SIZE": SIDE / side,
        "TARGET_USER_XMIN": west,
        "TARGET_USER_XMAX": east,
        "TARGET_USER_YMIN": south,
        "TARGET_USER_YMAX": north,
        "PREDICTION": folder / "saga.sgrd",
        "VARIANCE": folder / "saga_var.sgrd",
        "TQUALITY": 1,
        "VAR_NSKIP": 50,
        "VAR_MODEL": "0.09 + 1 - exp(-x / 600)",
    }
    if neighbours:
        settings |= {"SEARCH_POINTS_ALL": 0, "SEARCH_POINTS_MAX": neighbours}
    arguments = [f"-{name}={value}" for name, value in settings.items()]
    command = [harness.peer("saga_cmd"), "-f=q", "statistics_kriging", 0, *arguments]
    return time_command("SAGA", command, harness.peer_environment())
