"""Covariates are aligned, and the same however they are asked for."""

from dataclasses import replace

import numpy as np
import pytest
from landscapes import fractal_surface
from rasters import NORTH, WEST, band_names, read_raster, write_raster

from scorpan.core.data.crs import as_wkt, transform
from scorpan.core.data.raster import Raster
from scorpan.core.errors import ScorpanError
from scorpan.core.jobs.job import Job
from scorpan.core.workflows.preparation.covariates import CovariateLayers, prepare_covariates
from scorpan.core.workflows.preparation.pyramid import write_terrain_pyramid


@pytest.fixture
def raster(tmp_path):
    def make(name, values, *arguments, **settings):
        return Raster.open(write_raster(tmp_path / f"{name}.tif", values, *arguments, **settings))

    return make


def pictures(layers):
    stack = prepare_covariates(layers)
    values = stack.at(*np.indices(stack.grid.shape).reshape(2, -1), Job())
    names = [column.name for column in stack.columns]
    return dict(zip(names, values.T.reshape(-1, *stack.grid.shape)))


def test_scattered_cells_tiles_and_the_written_stack_agree_to_the_last_bit(raster, tmp_path):
    heights = fractal_surface((290, 301), 1)
    heights[100:140, 250:] = np.nan
    dem = raster("dem", heights)
    other = raster("other", fractal_surface((120, 130), 2), 27.3, (WEST - 41, NORTH + 17))
    layers = CovariateLayers(dem, [other], cyclic=[other], multiscale=True, position=True)
    whole, stack = pictures(layers), prepare_covariates(layers)
    rows, columns = np.random.default_rng(0).integers(0, 290, (2, 200))
    expected = np.array(list(whole.values()))
    np.testing.assert_array_equal(stack.at(rows, columns, Job()).T, expected[:, rows, columns])
    write_terrain_pyramid(dem, tmp_path / "stack.tif", job=Job(tile_size=70))
    for name, values in zip(
        band_names(tmp_path / "stack.tif"), read_raster(tmp_path / "stack.tif")
    ):
        np.testing.assert_array_equal(values, whole[name])


def test_a_covariate_in_degrees_is_aligned_on_the_finest_grid(raster):
    fine = raster("fine", np.ones((30, 40)))
    utm, degrees = fine.grid.crs, as_wkt("EPSG:4326")
    corner = transform(np.array([[WEST - 200, NORTH + 200]]), utm, degrees)[0]
    rows, columns = np.indices((20, 30)).reshape(2, -1) + 0.5
    eastings = transform(corner + 5e-4 * np.column_stack([columns, -rows]), degrees, utm)[:, 0]
    coarse = raster("coarse", eastings.reshape(20, 30) - WEST, 5e-4, corner, "EPSG:4326")
    found = pictures(CovariateLayers(continuous=[coarse, fine], position=True))
    np.testing.assert_allclose(found["coarse"], np.tile(np.arange(5, 400, 10), (30, 1)), atol=0.01)
    np.testing.assert_allclose(found["easting"], found["coarse"] - 200, atol=0.01)
    assert found["northing"][0, 0] == 145


def test_a_fine_map_keeps_the_detail_of_a_covariate_beside_a_coarse_dem(raster):
    detail = fractal_surface((60, 60), 3)
    dem = raster("dem", np.tile(np.arange(5.0, 60, 10), (6, 1)), 100)
    layers, job = CovariateLayers(dem, [raster("image", detail)], multiscale=True), Job()
    found = pictures(replace(layers, map_cell=10))
    np.testing.assert_array_equal(found["image"], detail)
    np.testing.assert_allclose(found["elevation_o0_100m"][7, 5:55], np.arange(5.5, 55), rtol=1e-6)
    np.testing.assert_allclose(found["slope_o1_200m"], np.degrees(np.arctan(0.1)), rtol=1e-6)
    assert prepare_covariates(layers, job).grid == dem.grid
    assert "'image' has cells of 10 m" in job.notes[0].text


def test_a_code_in_a_covariate_is_no_value(raster):
    found = pictures(CovariateLayers(continuous=[raster("ndvi", np.array([[0.2, -999, 0.7]]))]))
    assert np.isnan(found["ndvi"]).tolist() == [[False, True, False]]


def test_layers_meet_across_the_date_line(raster):
    values = np.indices((6, 6))[1].astype("f4")
    east = raster("east", values, 1e-3, (179.997, -17), "EPSG:4326")
    west = raster("west", values, 1e-3, (-180.003, -17), "EPSG:4326")
    np.testing.assert_allclose(pictures(CovariateLayers(east, [west]))["west"], values, atol=1e-5)


def test_classes_are_never_mixed_and_angles_never_averaged_across_north(raster):
    chequer = np.indices((5, 5)).sum(axis=0) % 2
    classes = raster("geology", (1 + 8 * chequer).astype("u1"), 40)
    aspect = raster("wind", 10 + 340.0 * chequer, 40)
    found = pictures(CovariateLayers(None, [raster("a", np.ones((20, 20)))], [classes], [aspect]))
    assert set(found["geology"].ravel()) == {1, 9}
    np.testing.assert_allclose(found["wind_cos"], np.cos(np.radians(10)), rtol=1e-6)


def test_nodata_in_aspect_is_flat_but_beyond_its_edge_is_missing(raster):
    aspect = raster("exposure", np.array([[90, np.nan, -1]] * 3))
    found = pictures(CovariateLayers(raster("dem", np.ones((3, 4))), cyclic=[aspect]))
    np.testing.assert_array_equal(found["exposure_sin"][0], [1, 0, 0, np.nan])
    assert np.isnan(pictures(CovariateLayers(cyclic=[aspect]))["exposure_sin"][0, 1])


def test_columns_have_their_scales_and_names_of_their_own(raster):
    dem, slope = raster("dem", np.ones((64, 64))), raster("slope", np.ones((64, 64)))
    layers = CovariateLayers(dem, [slope, slope], min_scale=18, max_scale=70)
    columns = prepare_covariates(layers).columns
    assert {one.octave: one.scale for one in columns} == pytest.approx(
        {1: 20, 2: 40, 3: 80, None: None}
    )
    assert [column.name for column in columns[-2:]] == ["slope (2)", "slope (3)"]
    assert [(one.attribute, one.kind) for one in columns[2:4]] == [
        ("aspect", "sine"),
        ("aspect", "cosine"),
    ]


def test_layers_that_cannot_be_used_are_named(raster):
    dem = raster("dem", fractal_surface((30, 30), 0))
    far = raster("far", np.ones((9, 9)), 10, (WEST + 9000, NORTH))
    for message, layers in {
        "'far' covers x 509000.*'dem' covers x 500000": CovariateLayers(dem, [far]),
        "'dem' has .* classes": CovariateLayers(categorical=[dem]),
        "'dem' covers .*no CRS.*to 'bare'": CovariateLayers(
            dem, [raster("bare", np.ones((9, 9)), crs="")]
        ),
        "'level' has one height": CovariateLayers(raster("level", np.ones((9, 9)))),
        "too large to tell": CovariateLayers(
            categorical=[raster("keys", np.array([[2**26, 2**26 + 1]], "i4"))]
        ),
        "nothing to model with": CovariateLayers(),
    }.items():
        with pytest.raises(ScorpanError, match=message):
            prepare_covariates(layers)
