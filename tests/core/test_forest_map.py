"""The forest's workflow from Python."""

import numpy as np
import pytest
from landscapes import CELL, as_samples, feature, fractal_surface, landscape
from rasters import NORTH, WEST, read_raster, write_raster

from scorpan.core.data.area import choose_area
from scorpan.core.data.raster import Raster
from scorpan.core.jobs.job import Job
from scorpan.core.learn.trees import TreeSettings
from scorpan.core.workflows.learning.forest import ForestExtras, ForestOptions, map_with_forest
from scorpan.core.workflows.mapping.maps import MapFiles, MapRequest
from scorpan.core.workflows.mapping.splits import ValidationPlan
from scorpan.core.workflows.preparation.covariates import CovariateLayers

pytest.importorskip("sklearn")
SIDE = 150


@pytest.fixture
def mapped(tmp_path):
    sites = landscape(tmp_path / "dem.tif", SIDE, 150)
    values = feature(sites, "slope_o1") + 5 * np.sin(sites.xy[:, 0] / 200)

    def maps(job, shift=0.0):
        corner = (WEST, NORTH - shift)
        heights = fractal_surface((SIDE, SIDE), 0)
        dem = Raster.open(write_raster(tmp_path / f"{shift}.tif", heights, CELL, corner))
        samples = as_samples(sites.xy - (0, shift), values)
        paths = [tmp_path / f"{name}.tif" for name in ("mean", "sd", "inside", "index")]
        area, plan = choose_area(samples, covariate=dem), ValidationPlan("none")
        request = MapRequest(area, MapFiles(*paths[:2]), validation=plan)
        layers, options = CovariateLayers(dem, position=True), ForestOptions(TreeSettings(25))
        map_with_forest(samples, layers, request, options, ForestExtras(*paths[2:]), job)
        return np.array([read_raster(path) for path in paths])

    return maps


def test_neither_tile_size_nor_thread_count_changes_a_cell(mapped):
    assert np.array_equal(mapped(Job(threads=1)), mapped(Job(threads=3, tile_size=37)))


def test_a_shift_of_millions_changes_no_cell(mapped):
    assert np.array_equal(mapped(Job()), mapped(Job(), shift=3e6))
