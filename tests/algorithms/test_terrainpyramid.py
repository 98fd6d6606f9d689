from pathlib import Path

import numpy as np
import pytest
from datasets import MEUSE
from in_qgis import Log, refusal, run
from osgeo import gdal
from rasters import NORTH, WEST, band_names, read_raster, write_raster

from scorpan.core.data.crs import as_wkt, transform

DEM = MEUSE / "dem.tif"


def bands(dem, **parameters):
    path = run("terrainpyramid", DEM=dem, OUTPUT="TEMPORARY_OUTPUT", **parameters)["OUTPUT"]
    names = band_names(path)
    return dict(zip(names, read_raster(path).reshape(len(names), -1, read_raster(dem).shape[1])))


def test_meuse_has_six_octaves_on_the_cells_of_its_dem(tmp_path):
    result = run("terrainpyramid", DEM=DEM, OUTPUT=tmp_path / "t.tif", REPORT=tmp_path / "t.html")
    names, stack, dem = (
        band_names(result["OUTPUT"]),
        read_raster(result["OUTPUT"]),
        read_raster(DEM),
    )
    assert (result["N_BANDS"], result["MIN_OCTAVE"], result["MAX_OCTAVE"]) == (42, 0, 5)
    assert (names[15], names[-1]) == ("slope_o2_160m", "plan_curvature_o5_1280m")
    assert (np.isnan(stack) == np.isnan(dem)).all()
    np.testing.assert_array_equal(stack[0], dem)
    assert "42 bands" in Path(result["REPORT"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("low", "high", "sizes"),
    [(80, 320, [80, 160, 320]), (29.6, 677, [40, 80, 160, 320, 640]), (130, 150, [160])],
)
def test_the_octaves_within_the_limits_are_written(low, high, sizes):
    found, whole = (
        bands(DEM, ATTRIBUTES=["slope"], MIN_SCALE=low, MAX_SCALE=high),
        bands(DEM, COMPRESS=True),
    )
    assert [int(name.rpartition("_")[2][:-1]) for name in found] == sizes
    for name, values in found.items():
        np.testing.assert_array_equal(values, whole[name])


@pytest.mark.parametrize(
    ("crs", "cell"), [("EPSG:4326", 3e-4), ("EPSG:3857", 40), ("EPSG:2263", 90)]
)
def test_slopes_are_true_in_degrees_web_mercator_and_feet(tmp_path, crs, cell):
    local = as_wkt("+proj=tmerc +lon_0=-73.9 +lat_0=40.7 +datum=WGS84")
    ((west, north),) = transform(np.zeros((1, 2)), local, as_wkt(crs))
    rows, columns = np.indices((40, 50)).reshape(2, -1) + 0.5
    centres = np.column_stack([west + cell * columns, north - cell * rows])
    heights = (transform(centres, as_wkt(crs), local) @ (0.06, -0.08)).reshape(40, 50)
    dem = write_raster(tmp_path / "dem.tif", heights, cell, (west, north), crs)
    for name, values in bands(dem, ATTRIBUTES=["slope", "aspect_sin"]).items():
        expected = np.degrees(np.arctan(0.1)) if name.startswith("slope") else -0.6
        np.testing.assert_allclose(values, expected, rtol=3e-3)


def test_a_south_up_dem_with_undeclared_gaps_is_read_as_terrain(tmp_path):
    heights = 100 + np.indices((300, 280))[0].astype("f4")  # It rises to the north.
    heights[5, 5], heights[9, 9], heights[20, 7] = -9999, np.inf, np.nan
    heights[30:, :260] = -9999
    place = (WEST, 10, 0, NORTH, 0, 10)
    dem = write_raster(tmp_path / "dem.tif", heights, geotransform=place, nodata=None)
    known = np.flipud(np.isfinite(heights) & (heights > 0))
    for name, values in bands(dem, ATTRIBUTES=["slope", "aspect_cos"], Z_FACTOR=10).items():
        assert (np.isnan(values) == ~known).all()
        np.testing.assert_allclose(values[known], 45 if name.startswith("slope") else -1, rtol=1e-5)


@pytest.mark.parametrize(("crs", "unit"), [("EPSG:26910+6360", ""), ("EPSG:26910", "ft")])
def test_heights_have_the_unit_that_the_file_states(tmp_path, crs, unit):
    dem = write_raster(tmp_path / "dem.tif", np.indices((9, 9))[0].astype("f4"), crs=crs)
    if unit:
        dataset = gdal.Open(dem, gdal.GA_Update)
        dataset.GetRasterBand(1).SetUnitType(unit)
        del dataset
    for factor, gradient in ((None, 0.03048), (1, 0.1)):
        slope = bands(dem, Z_FACTOR=factor)["slope_o0_10m"]
        np.testing.assert_allclose(slope, np.degrees(np.arctan(gradient)), rtol=1e-5)


@pytest.mark.parametrize(
    ("code", "kind"), [(-999, "f4"), (-999.9, "f4"), (9999, "i2"), (32767, "i2"), (65535, "u2")]
)
def test_undeclared_codes_are_no_cliffs(tmp_path, code, kind):
    heights = (100 * np.indices((30, 30))[0]).astype(kind)
    heights[:, 7] = code
    slope = bands(write_raster(tmp_path / "dem.tif", heights, 100, nodata=None))["slope_o0_100m"]
    assert np.isnan(slope[:, 7]).all()
    np.testing.assert_allclose(np.delete(slope, 7, axis=1), 45)


def test_a_sea_floor_may_be_999_metres_deep(tmp_path):
    depths = -990 - np.indices((20, 20))[0].astype("f4")
    np.testing.assert_array_equal(
        bands(write_raster(tmp_path / "a.tif", depths))["elevation_o0_10m"], depths
    )


def test_feet_are_pointed_out(tmp_path):
    log = Log()
    dem = write_raster(tmp_path / "dem.tif", np.ones((9, 9)), 30, (1e6, 2e5), "EPSG:2263")
    run("terrainpyramid", log, DEM=dem, OUTPUT="TEMPORARY_OUTPUT")
    assert "heights are taken as metres" in log.text


def test_refusals_name_the_cause_and_leave_no_file(tmp_path):
    output = tmp_path / "out" / "stack.tif"
    for message, parameters in {
        "no CRS": {"DEM": write_raster(tmp_path / "a.tif", np.ones((9, 9)), crs="")},
        "no heights": {"DEM": write_raster(tmp_path / "b.tif", np.full((9, 9), np.nan))},
        "3 or more": {"DEM": write_raster(tmp_path / "c.tif", np.ones((2, 9)))},
        "640, 1,280 m": {"MIN_SCALE": 5000},
        "must not exceed": {"MIN_SCALE": 500, "MAX_SCALE": 100},
        "one band": {"OUTPUT": output.with_suffix(".asc")},
    }.items():
        assert message in refusal("terrainpyramid", **{"DEM": DEM, "OUTPUT": output, **parameters})
    assert not list(output.parent.glob("*"))
