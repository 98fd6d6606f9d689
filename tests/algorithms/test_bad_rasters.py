"""Rasters as users bring them. The field is linear in the covariate, so its map is known."""

import numpy as np
import pytest
from in_qgis import Log, point_layer, run
from osgeo import gdal
from rasters import NORTH, WEST, read_raster, values_at, write_raster

from scorpan.core.data.crs import as_wkt, transform

CELLS = np.random.default_rng(2).choice(900, 60, replace=False)
CENTRES = np.indices((30, 30)).reshape(2, -1).T[:, ::-1] * (10, -10) + (WEST + 5, NORTH - 5)
MODEL = {"MODEL": "spherical", "NUGGET": 0, "PSILL": 1, "RANGE": 50}
MAPS = dict.fromkeys(["OUTPUT", "VARIANCE"], "TEMPORARY_OUTPUT")


def wetness(xy):
    """Bilinear interpolation keeps this exact on any grid that is not turned."""
    x, y = (xy - (WEST, NORTH)).T / 100
    return x * y + x


def stored(path, geotransform, crs="EPSG:32631"):
    rows, columns = np.indices((120, 120)).reshape(2, -1) + 0.5
    a, b, c, d, e, f = geotransform
    xy = np.column_stack([a + b * columns + c * rows, d + e * columns + f * rows])
    values = wetness(transform(xy, as_wkt(crs), as_wkt("EPSG:32631"))).reshape(120, 120)
    return write_raster(path, values, crs=crs, geotransform=geotransform)


def drifted(folder, covariate, log=None):
    samples = point_layer(CENTRES[CELLS], z=3 + 2 * wetness(CENTRES[CELLS]))
    template = write_raster(folder / "template.tif", np.ones((30, 30)))
    inputs = {"INPUT": samples, "FIELD": "z", "COVARIATES": [covariate], "TEMPLATE": template}
    return run("universalkriging", log, **inputs, **MODEL, **MAPS)


@pytest.mark.parametrize(
    ("geotransform", "crs"),
    [
        ((WEST - 100, 10, 0, NORTH - 500, 0, 10), "EPSG:32631"),
        ((WEST - 53, 4, 0, NORTH + 41, 0, -7), "EPSG:32631"),
        ((WEST - 250, 5, 2, NORTH + 20, 2, -5), "EPSG:32631"),
        ((2.999, 0.00006, 0, 51.452, 0, -0.00004), "EPSG:4326"),
    ],
    ids=["south-up", "cells not square", "rotated", "degrees"],
)
def test_a_covariate_on_any_grid_is_aligned_with_the_dem(tmp_path, geotransform, crs):
    expected = 3 + 2 * wetness(CENTRES)
    found = run(
        "bootstrapmodel",
        INPUT=point_layer(CENTRES[CELLS], z=expected[CELLS]),
        FIELD="z",
        DEM=write_raster(tmp_path / "dem.tif", np.random.default_rng(0).normal(50, 1, (30, 30))),
        COVARIATES=[stored(tmp_path / "wetness.tif", geotransform, crs)],
        SCALES="finest",
        LEARNER="linear",
        CV="none",
        OUTPUT="TEMPORARY_OUTPUT",
    )
    np.testing.assert_allclose(read_raster(found["OUTPUT"]).ravel(), expected, atol=0.01)


def test_gaps_are_never_values_and_the_covariate_that_cost_samples_is_named(tmp_path):
    packed = ((wetness(CENTRES) - 7) / 0.01).reshape(30, 30)
    packed[:2], packed[2:4], packed[4:6] = np.nan, np.inf, -9999
    path = write_raster(tmp_path / "wetness.tif", packed, nodata=None)
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.GetRasterBand(1).SetScale(0.01)
    dataset.GetRasterBand(1).SetOffset(7)
    del dataset
    log, lost = Log(), int(np.sum(CELLS < 180))
    found = drifted(tmp_path, path, log)
    expected = np.where(np.arange(900) < 180, np.nan, 3 + 2 * wetness(CENTRES))
    np.testing.assert_allclose(read_raster(found["OUTPUT"]).ravel(), expected, atol=1e-4)
    assert found["N_SAMPLES"] == 60 - lost
    assert f"Left out {lost} samples where 'wetness' has no value" in log.text


def test_a_cell_centre_on_a_sample_has_no_variance(tmp_path):
    variance = drifted(tmp_path, stored(tmp_path / "a.tif", (WEST, 10, 0, NORTH, 0, -10)))[
        "VARIANCE"
    ]
    assert (values_at(variance, CENTRES[CELLS]) == 0).all()
    assert np.sum(read_raster(variance) > 0) == 900 - 60


def test_whole_tiles_without_values(tmp_path):
    dem = np.full((30, 600), np.nan)
    dem[:, :30] = 50 + wetness(CENTRES).reshape(30, 30)
    samples = point_layer(CENTRES[CELLS], z=wetness(CENTRES[CELLS]))
    settings = {"DEM": write_raster(tmp_path / "dem.tif", dem), "TREES": 20, "CV": "none"}
    found = run("rfmultiscale", INPUT=samples, FIELD="z", **settings, OUTPUT="TEMPORARY_OUTPUT")
    mapped = read_raster(found["OUTPUT"])
    np.testing.assert_array_equal(np.isnan(mapped), np.isnan(dem))
    assert np.corrcoef(mapped[:, :30].ravel(), wetness(CENTRES))[0, 1] > 0.98
