"""Terrain attributes and their pyramid, against closed forms and other programs."""

import numpy as np
import pytest
from datasets import shared
from rasters import NORTH, WEST, band_names, read_raster
from scipy import ndimage

from scorpan.core.data.crs import as_wkt
from scorpan.core.data.grid import Grid, Window
from scorpan.core.data.raster import Raster
from scorpan.core.jobs.job import Job
from scorpan.core.terrain.attributes import terrain_attributes
from scorpan.core.terrain.names import ATTRIBUTES, octave_count
from scorpan.core.terrain.pyramid import Pyramid


def pyramid_of(values, width=10.0, height=10.0, **settings):
    grid = Grid(WEST, NORTH, width, height, *values.shape[::-1], as_wkt("EPSG:32631"))
    octaves = range(octave_count(values.shape))
    return Pyramid.build(grid, lambda window: values[window.slices], octaves, Job(), **settings)


def whole(pyramid, octave):
    cells = [np.arange(side) for side in pyramid.grid.shape]
    return dict(zip(ATTRIBUTES, pyramid.attributes(octave, ATTRIBUTES, *cells)))


def hills(shape, seed=0):
    return 500 + 300 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)


def ragged(shape):
    """Where there is data: a slanting band with a lake, single holes and an island."""
    rows, columns = np.indices(shape)
    known = np.abs(rows - 0.8 * columns - 5) < 22 + 4 * np.sin(columns / 3)
    known &= np.hypot(rows - 30, columns - 32) > 6
    known &= (rows % 7 > 0) | (columns % 5 > 0)
    known = ndimage.binary_opening(known, np.ones((2, 2)))
    known[-4:, :3] = True
    return known


@pytest.mark.parametrize(("name", "dem"), [("meuse", "meuse/dem"), ("zlatibor", "spup/dem30m")])
def test_octave_0_matches_gdal_saga_and_richdem(name, dem):
    raster = Raster.open(shared(f"data/{dem}.tif"))
    ours = whole(Pyramid(raster.grid, lambda window: raster.read(window=window)), 0)
    theirs = {}
    for program in ("gdaldem", "richdem", "saga"):
        path = shared(f"reference/terrain/{name}_{program}.tif")
        theirs[program] = dict(zip(band_names(path), read_raster(path)))
    aspect = np.radians(theirs["gdaldem"]["aspect"])
    for attribute, expected, tolerance in [
        ("slope", theirs["saga"]["slope"], 1e-4),
        ("slope", theirs["gdaldem"]["slope"], 1e-4),
        ("aspect_sin", np.sin(aspect), 1e-5),
        ("aspect_cos", np.cos(aspect), 1e-5),
        ("mean_curvature", theirs["richdem"]["curvature"] / 200, 1e-8),
        ("profile_curvature", -theirs["richdem"]["profile_curvature"] / 100, 1e-8),
        ("plan_curvature", theirs["richdem"]["planform_curvature"] / 100, 1e-8),
    ]:
        known = ~np.isnan(expected)
        assert known.sum() > 2000
        np.testing.assert_allclose(ours[attribute][known], expected[known], atol=tolerance, rtol=0)


@pytest.mark.parametrize("shape", [(64, 80), (65, 81), (50, 67)])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_plane_stays_that_plane_up_to_every_edge(shape, has_gaps):
    rows, columns = np.indices(shape)
    plane = 900 + 0.3 * 10 * columns + 0.4 * 25 * rows  # It rises to the east and the south.
    known = ragged(shape) if has_gaps else np.ones(shape, dtype=bool)
    pyramid = pyramid_of(np.where(known, plane, np.nan), 10, 25)
    expected = {"slope": np.degrees(np.arctan(0.5)), "aspect_sin": -0.6, "aspect_cos": 0.8}
    for octave in range(octave_count(shape)):
        found = whole(pyramid, octave)
        np.testing.assert_allclose(found.pop("elevation")[known], plane[known], atol=1e-3)
        for name, values in found.items():
            np.testing.assert_allclose(values[known], expected.get(name, 0), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("shape", [(256, 256), (255, 257)])
def test_an_off_centre_bump_stays_in_place(shape):
    rows, columns = np.indices(shape)
    pyramid = pyramid_of(50 * np.exp(-((rows - 107) ** 2 + (columns - 149) ** 2) / 72))
    for octave in range(octave_count(shape)):
        elevation = whole(pyramid, octave)["elevation"]
        peak = np.unravel_index(elevation.argmax(), shape)
        assert np.abs(np.subtract(peak, (107, 149))).max() <= 2**octave / 8
        if octave < 5:  # Beyond that its skirts leave the grid.
            assert ndimage.center_of_mass(elevation) == pytest.approx((107, 149), abs=0.01)


def test_a_slanting_ridge_keeps_its_curvature_at_every_octave():
    y, x = 10.0 * np.indices((257, 257))
    pyramid = pyramid_of(800 - 1e-4 * (0.6 * x + 0.8 * y) ** 2)
    for octave in range(6):
        flank = {name: layer[128, 131] for name, layer in whole(pyramid, octave).items()}
        assert flank["mean_curvature"] == pytest.approx(1e-4, rel=1e-4)
        assert flank["profile_curvature"] == pytest.approx(2e-4, rel=1e-4)
        assert flank["plan_curvature"] == pytest.approx(0, abs=1e-8)


def test_octaves_are_the_binomial_blur_at_every_second_cell():
    values = hills((90, 77))
    pyramid = pyramid_of(values)
    for octave in (1, 2, 3):
        for axis in (0, 1):
            values = ndimage.correlate1d(values, np.array([1, 4, 6, 4, 1]) / 16, axis)
        values = values[::2, ::2]
        found = pyramid.surface(octave, Window(0, 0, *values.shape))
        np.testing.assert_allclose(found[2:-2, 2:-2], values[2:-2, 2:-2], rtol=1e-13)


def test_flat_ground_has_no_slope_direction_or_curvature_even_beside_gaps():
    known = ragged((64, 80))
    pyramid = pyramid_of(np.where(known, 1234.567, np.nan))
    for octave in range(5):
        found = whole(pyramid, octave)
        for name in ATTRIBUTES[1:]:
            assert not found[name][known].any()


def test_gaps_make_no_cliffs():
    values, known = hills((64, 80)), ragged((64, 80))
    full, holed = pyramid_of(values), pyramid_of(np.where(known, values, np.nan))
    for octave in range(1, 5):
        found = whole(holed, octave)
        assert found["slope"][known].max() < whole(full, 0)["slope"].max()
        assert np.abs(found["elevation"][known] - 500).max() < 1.1 * np.abs(values - 500).max()


def test_no_value_depends_on_the_window_or_on_what_is_kept():
    values = np.where(ragged((70, 90)) | (np.arange(90) > 40), hills((70, 90)), np.nan)
    kept, remade = pyramid_of(values), pyramid_of(values, most_kept=30)
    rng = np.random.default_rng(1)
    for octave in range(5):
        expected = np.array(list(whole(kept, octave).values()))
        for tile in [Window(20, 60, 9, 8), Window(69, 89, 1, 1), *kept.grid.tiles(37)]:
            rows, columns = (np.unique(rng.integers(cut.start, cut.stop, 9)) for cut in tile.slices)
            found = remade.attributes(octave, ATTRIBUTES, rows, columns)
            np.testing.assert_array_equal(found, expected[:, rows][:, :, columns])


def test_a_stack_gives_what_its_layers_give():
    stack = np.array([hills((9, 12), seed) for seed in range(3)])
    stack[1, 4, 5] = stack[:, 0] = np.nan
    widths = np.linspace(9, 11, 7)
    found = terrain_attributes(stack, widths, 10)
    assert (np.isnan(found) == np.isnan(stack[:, 1:-1, 1:-1])).all()
    for run, layer in enumerate(stack):
        np.testing.assert_array_equal(found[:, run], terrain_attributes(layer, widths, 10))


@pytest.mark.parametrize(
    ("shape", "halvings"), [((860, 675), 8), ((400, 400), 7), ((5, 99), 1), ((4, 99), 0)]
)
def test_halving_stops_before_three_cells(shape, halvings):
    assert octave_count(shape) == halvings + 1
