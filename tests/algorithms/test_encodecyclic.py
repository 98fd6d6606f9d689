import numpy as np
import pytest
from in_qgis import Log, refusal, run
from landscapes import fractal_surface
from osgeo import gdal
from rasters import band_names, read_raster, write_raster


def encoded(path, **parameters):
    return read_raster(
        run("encodecyclic", INPUT=path, OUTPUT="TEMPORARY_OUTPUT", **parameters)["OUTPUT"]
    )


@pytest.fixture
def terrace(tmp_path):
    """A DEM with a level terrace, and the cells well inside that."""
    heights, flat = fractal_surface((60, 60), 0), np.zeros((60, 60), dtype=bool)
    heights[20:40, 20:40], flat[22:38, 22:38] = 200, True
    return write_raster(tmp_path / "dem.tif", heights), flat


@pytest.mark.parametrize("period", [360, 12, 2 * np.pi])
def test_quarter_turns_in_any_period(tmp_path, period):
    values = np.array([[0, 0.25, 0.5, 0.75, 1, np.nan]]) * period
    path = write_raster(tmp_path / "in.tif", values)
    result = run("encodecyclic", INPUT=path, PERIOD=period, OUTPUT=tmp_path / "out.tif")
    expected = [[0, 1, 0, -1, 0, np.nan], [1, 0, -1, 0, 1, np.nan]]
    np.testing.assert_allclose(read_raster(result["OUTPUT"])[:, 0], expected, atol=1e-7)
    assert band_names(result["OUTPUT"]) == ["sine", "cosine"]


def test_flat_cells_from_qgis_have_no_direction(terrace):
    dem, flat = terrace
    aspect = run("native:aspect", INPUT=dem, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    assert np.isnan(encoded(aspect)[:, flat]).all()
    assert (encoded(aspect, DEM=dem)[:, flat] == 0).all()


def test_gdals_zero_for_flat_is_not_north_unless_the_user_says_so(terrace, tmp_path):
    (dem, flat), aspect = terrace, str(tmp_path / "aspect.tif")
    gdal.DEMProcessing(aspect, dem, "aspect", zeroForFlat=True)
    found = encoded(aspect)
    assert (found[:, flat] == 0).all()
    np.testing.assert_allclose(np.hypot(*found[:, 1:15, 1:-1]), 1, atol=1e-6)
    assert (encoded(aspect, FLAT_VALUE=-1)[1, flat] == 1).all()


def test_minus_one_is_flat_only_among_positive_angles(tmp_path):
    coded = write_raster(tmp_path / "a.tif", np.array([[-1.0, 90.0]]))
    signed = write_raster(tmp_path / "b.tif", np.array([[-1.0, -90.0]]))
    assert encoded(coded)[:, 0, 0].tolist() == [0, 0]
    assert encoded(signed)[1, 0, 0] == pytest.approx(np.cos(np.radians(1)))


def test_a_wrong_period_is_noticed(tmp_path):
    log, path = Log(), write_raster(tmp_path / "a.tif", np.linspace(0, 6.28, 50)[None])
    run("encodecyclic", log, INPUT=path, OUTPUT="TEMPORARY_OUTPUT")
    assert "radians" in log.text
    assert "PERIOD" in refusal("encodecyclic", INPUT=path, PERIOD=0, OUTPUT="TEMPORARY_OUTPUT")
