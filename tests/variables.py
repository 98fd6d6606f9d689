"""Uncertain variables and simulations for tests."""

import numpy as np
from osgeo import ogr
from rasters import NORTH, WEST

from scorpan.core.data.crs import as_wkt
from scorpan.core.data.grid import Grid
from scorpan.core.data.polygons import Polygons
from scorpan.core.jobs.job import Job
from scorpan.core.uncertainty.design import Design
from scorpan.core.uncertainty.marginals import Parametric
from scorpan.core.uncertainty.sampler import Sampler
from scorpan.core.uncertainty.variable import Variable

CRS = as_wkt("EPSG:32631")


def grid_of(height, width, cell=10.0):
    return Grid(WEST, NORTH, cell, cell, width, height, CRS)


def unit_normal(name, dependence):
    return Variable(name, Parametric("normal", {"mean": 0.0, "sd": 1.0}), dependence)


def draws(variables, grid, runs, correlations=(), sampling="random"):
    """Each variable's runs, stacked."""
    sampler = Sampler.of(variables, correlations, grid, Design(runs, sampling), Job())
    return stacked(sampler)


def stacked(sampler):
    names = list(sampler.variables)
    found = list(sampler.draw(range(sampler.design.runs), names))
    return {name: np.array([values[name] for values in found], dtype=float) for name in names}


def box(row, column, height, width, cell=10.0):
    """WKT around a block of the cells of `grid_of`."""
    west, east = WEST + column * cell, WEST + (column + width) * cell
    north, south = NORTH - row * cell, NORTH - (row + height) * cell
    corners = [(west, north), (east, north), (east, south), (west, south), (west, north)]
    return "POLYGON((" + ",".join(f"{x} {y}" for x, y in corners) + "))"


def zones_of(*shapes):
    return Polygons(tuple(bytes(ogr.CreateGeometryFromWkt(s).ExportToWkb()) for s in shapes), CRS)


def spherical(distance, reach):
    u = np.minimum(np.asarray(distance) / reach, 1)
    return 1 - 1.5 * u + 0.5 * u**3
