"""Kriging from a notebook: tiles, threads and cancel."""

import numpy as np
import pytest
from gstat import wavy
from landscapes import as_samples
from numpy.testing import assert_allclose
from rasters import NORTH, WEST, read_raster

from scorpan.core.data.area import choose_area
from scorpan.core.errors import CancelledError
from scorpan.core.geostat.search import Search
from scorpan.core.jobs.job import Feedback, Job
from scorpan.core.workflows.geostatistics.kriging import KrigingSettings, krige
from scorpan.core.workflows.mapping.maps import MapFiles, MapRequest


def make(folder, count, settings, job, shift=0.0):
    xy, values = wavy(count)
    samples = as_samples(xy + np.array([WEST, NORTH + shift]), values)
    files = MapFiles(folder / "mean.tif", folder / "sd.tif")
    request = MapRequest(choose_area(samples, cell_size=25), files)
    result = krige(samples, request, settings, job=job)
    return read_raster(files.mean), read_raster(files.sd), result.map.validation.scores.rmse


@pytest.mark.parametrize(
    ("count", "settings"),
    [
        (150, KrigingSettings(trend="linear", block_size=50)),
        (150, KrigingSettings(search=Search(16))),
        (2200, KrigingSettings()),
    ],
)
def test_tiles_threads_and_origin_do_not_change_the_map(tmp_path, count, settings):
    one = make(tmp_path, count, settings, Job(threads=1))
    other = make(tmp_path, count, settings, Job(threads=3, tile_size=16), shift=-3e6)
    for first, second in zip(one, other):
        assert_allclose(first, second, atol=1e-6)


def test_cancelling_the_fit_leaves_nothing(tmp_path):
    class Impatient(Feedback):
        asked = 0

        def cancelled(self):
            self.asked += 1
            return self.asked > 15

    with pytest.raises(CancelledError):
        make(tmp_path, 300, KrigingSettings(), Job(Impatient()))
    assert not list(tmp_path.iterdir())
