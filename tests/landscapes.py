"""Synthetic terrain and samples with a known truth, for tests and benchmarks."""

import numpy as np
from rasters import NORTH, WEST, write_raster

from scorpan.core.data.raster import Raster
from scorpan.core.data.samples import read_samples
from scorpan.core.data.table import Table
from scorpan.core.jobs.job import Job
from scorpan.core.prediction.predictor import Column, Sites, Training
from scorpan.core.workflows.preparation.covariates import CovariateLayers, prepare_covariates

CELL, CRS = 10.0, "EPSG:32631"


def fractal_surface(shape, seed, exponent=1.6):
    """Heights with relief at every scale: amplitudes fall as frequency to the `exponent`."""
    rng = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    frequency[0, 0] = np.inf
    heights = np.fft.irfft2(np.fft.rfft2(rng.normal(size=shape)) / frequency**exponent, shape)
    return (200 + 20 * heights / heights.std()).astype("f4")


def landscape(path, side, count, seed=0):
    """A DEM at `path`, and `count` cell centres on it as sites with all its covariates."""
    write_raster(path, fractal_surface((side, side), seed), CELL)
    stack = prepare_covariates(CovariateLayers(Raster.open(path)))
    cells = np.random.default_rng(seed).choice(side * side, count, replace=False)
    rows, columns = np.divmod(cells, side)
    return Sites(cell_centres(rows, columns), stack.at(rows, columns, Job()), stack.columns)


def cell_centres(rows, columns):
    return np.column_stack([WEST + CELL * (columns + 0.5), NORTH - CELL * (rows + 0.5)])


def feature(sites, name):
    """The column whose name starts so."""
    index = next(at for at, column in enumerate(sites.columns) if column.name.startswith(name))
    return sites.features[:, index].astype(float)


def standardised(values):
    return (values - values.mean()) / values.std()


def as_samples(xy, values):
    table = Table({"x": xy[:, 0].tolist(), "y": xy[:, 1].tolist(), "z": values.tolist()})
    return read_samples(table, "z", crs=CRS)


def write_samples(path, xy, values):
    """A CSV file with x, y and z, in CRS."""
    np.savetxt(path, np.column_stack([xy, values]), delimiter=",", header="x,y,z", comments="")
    return str(path)


def plain_training(count, truth, seed=0, columns=None):
    """Uniform covariates from 0 to 1 at random places, with `truth(features, rng)` as values."""
    rng = np.random.default_rng(seed)
    columns = columns or tuple(Column(name, name) for name in "abcd")
    features = rng.random((count, len(columns)), dtype="f4")
    return Training(Sites(1000 * rng.random((count, 2)), features, columns), truth(features, rng))


def coverage(distribution, values, confidence):
    lower, upper = distribution.interval(confidence)
    return np.mean((values >= lower) & (values <= upper))
