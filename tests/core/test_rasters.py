import numpy as np
import pytest
from osgeo import gdal
from rasters import NORTH, WEST, band_names, read_raster, write_raster

from scorpan.core.data.crs import Frame, as_wkt, transform
from scorpan.core.data.grid import Grid, Window
from scorpan.core.data.raster import Raster
from scorpan.core.data.writer import RasterWriter
from scorpan.core.errors import ScorpanError
from scorpan.core.jobs.job import Job

UTM = as_wkt("EPSG:32631")
GRID = Grid(WEST, NORTH, 10, 10, 30, 20, UTM)


def plane(xy):
    return 0.3 * (xy[:, 0] - WEST) - 0.2 * (xy[:, 1] - NORTH)


def stored_plane(path, geotransform, shape=(80, 90), crs="EPSG:32631"):
    rows, columns = np.indices(shape).reshape(2, -1) + 0.5
    a, b, c, d, e, f = geotransform
    xy = np.column_stack([a + b * columns + c * rows, d + e * columns + f * rows])
    values = plane(transform(xy, as_wkt(crs), UTM)).reshape(shape)
    return Raster.open(write_raster(path, values, crs=crs, geotransform=geotransform))


@pytest.mark.parametrize(
    ("geotransform", "crs"),
    [
        ((WEST - 100, 10, 0, NORTH + 100, 0, -10), "EPSG:32631"),
        ((WEST - 103, 7, 0, NORTH + 101, 0, -13), "EPSG:32631"),
        ((WEST - 100, 10, 0, NORTH - 500, 0, 10), "EPSG:32631"),
        ((WEST - 400, 9, 3, NORTH + 100, 3, -9), "EPSG:32631"),
        ((2.997, 0.0002, 0, 51.456, 0, -0.0002), "EPSG:4326"),
    ],
    ids=["same cells", "other cells", "south-up", "rotated", "degrees"],
)
def test_a_plane_is_the_same_on_any_grid(tmp_path, geotransform, crs):
    raster = stored_plane(tmp_path / "plane.tif", geotransform, crs=crs)
    expected = plane(GRID.centres(GRID.whole)).reshape(GRID.shape)
    np.testing.assert_allclose(raster.read(GRID), expected, atol=1e-3)
    tile = Window(3, 7, 5, 9)
    np.testing.assert_array_equal(raster.read(GRID, tile), raster.read(GRID)[tile.slices])


def test_no_kind_of_missing_value_is_read_as_terrain(tmp_path):
    values = np.array([[1, np.nan, np.inf, -9999, -3.4e38, -32768, 7]], dtype="f4")
    raster = Raster.open(write_raster(tmp_path / "a.tif", values, nodata=None))
    np.testing.assert_array_equal(raster.read(), [[1, *[np.nan] * 5, 7]])


def test_scale_and_offset_apply_after_nodata(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.array([[0, 150]], dtype="u2"), nodata=0)
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.GetRasterBand(1).SetScale(0.1)
    dataset.GetRasterBand(1).SetOffset(100)
    del dataset
    np.testing.assert_array_equal(Raster.open(path).read(), [[np.nan, 115]])


def test_a_mask_band_hides_cells(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.array([[5, 6]], dtype="u1"))
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
    dataset.GetRasterBand(1).GetMaskBand().WriteArray(np.array([[255, 0]]))
    del dataset
    np.testing.assert_array_equal(Raster.open(path).read(), [[5, np.nan]])


def test_nodata_neither_spreads_nor_drags_its_neighbours(tmp_path):
    values = np.full((4, 4), 50.0)
    values[1, 1] = np.nan
    fine = Grid(WEST, NORTH, 5, 5, 8, 8, UTM)
    found = Raster.open(write_raster(tmp_path / "a.tif", values)).read(fine)
    np.testing.assert_allclose(found, np.kron(values, np.ones((2, 2))))


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "dem.tif").write_text("not a raster")
    with pytest.raises(ScorpanError, match="'dem' cannot be opened"):
        Raster.open(tmp_path / "dem.tif")


@pytest.mark.parametrize(
    ("suffix", "driver"), [("tif", "GTiff"), ("asc", "AAIGrid"), ("img", "HFA"), ("gpkg", "GPKG")]
)
def test_writes_the_format_that_the_name_asks_for(tmp_path, suffix, driver):
    values = np.random.default_rng(0).normal(size=GRID.shape).astype("f4")
    values[2, 3] = np.nan
    path = tmp_path / f"map.{suffix}"
    with Job() as job, RasterWriter(path, GRID, ["pH"], job) as writer:
        for window in GRID.tiles(16):
            writer.write(window, values[window.slices])
    dataset = gdal.Open(str(path))
    assert (dataset.GetDriver().ShortName, dataset.GetGeoTransform()) == (driver, GRID.geotransform)
    np.testing.assert_allclose(read_raster(path), values, rtol=1e-7)
    assert suffix != "tif" or band_names(path) == ["pH"]


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:2263", "EPSG:32618"])
def test_distances_are_metres_on_the_ground(crs):
    # On WGS 84 at 40.7 degrees north, these steps measure 1110.48 m north and 845.15 m east.
    degrees = np.array([[-74.0, 40.695], [-74.0, 40.705], [-74.005, 40.7], [-73.995, 40.7]])
    xy = transform(degrees, as_wkt("EPSG:4326"), as_wkt(crs))
    metres = Frame.around(xy, as_wkt(crs)).to_metres(xy, as_wkt(crs))
    lengths = np.linalg.norm(metres[1::2] - metres[::2], axis=1)
    np.testing.assert_allclose(lengths, [1110.48, 845.15], rtol=5e-4)


def test_cells_in_degrees_narrow_towards_the_pole():
    grid = Grid(10, 60.5, 1, 1, 2, 61, as_wkt("EPSG:4326"))
    widths, heights = grid.spacing(np.array([0, 60]))
    np.testing.assert_allclose([*widths, *heights], [55_800, 111_319, 111_412, 110_574], rtol=1e-4)


def test_a_raster_that_is_written_behind_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("scorpan.core.data.writer._MOST_CACHED_BYTES", 0)
    monkeypatch.setattr("scorpan.core.data.writer._FLUSH_BYTES", 0)
    grid, values = (
        Grid(WEST, NORTH, 10, 10, 700, 300, UTM),
        np.arange(630_000.0).reshape(3, 300, -1),
    )
    values[1, ::7] = np.nan
    with Job() as job, RasterWriter(tmp_path / "a.tif", grid, "abc", job, codec="NONE") as writer:
        for window in grid.tiles(200):
            writer.write(window, values[(slice(1, 3), *window.slices)], 1)
            writer.write(window, values[0][window.slices])
    np.testing.assert_array_equal(read_raster(tmp_path / "a.tif"), values)
    np.testing.assert_array_equal(writer.preview.picture, values[:, ::2, ::2])
    assert band_names(tmp_path / "a.tif") == ["a", "b", "c"]


def test_bands_of_several_types_keep_their_own_values_in_any_order(tmp_path):
    rng = np.random.default_rng(0)
    kinds = ["i2", "i2", "f8", "f8", "f8", "u1", "f4"]
    bands = [(rng.uniform(-200, 200, (9, 7)) % 250).astype(kind) for kind in kinds]
    bands[1][4, 3] = 32767  # A missing value in this type alone.
    files = [write_raster(tmp_path / f"{at}.tif", band) for at, band in enumerate(bands)]
    gdal.BuildVRT(str(tmp_path / "stack.vrt"), files, separate=True).FlushCache()
    raster, expected = Raster.open(tmp_path / "stack.vrt"), np.array(bands, dtype=float)
    expected[1, 4, 3] = np.nan
    for order in ([0, 1, 2, 3, 4, 5, 6], [4, 2, 3, 6, 1, 0]):
        found = raster.read_bands(raster.grid, Window(2, 1, 6, 4), order)
        np.testing.assert_array_equal(found, expected[order, 2:8, 1:5])
