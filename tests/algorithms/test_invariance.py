"""Maps and scores ignore the samples' order and the origin, and follow the units."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_qgis import point_layer, run
from rasters import NORTH, WEST, read_raster, write_raster
from scipy.ndimage import gaussian_filter

FEET = "+proj=utm +zone=31 +datum=WGS84 +units=ft"
SETTINGS = {
    "ordinarykriging": {},
    "universalkriging": {"TREND": "linear"},
    "rfmultiscale": {"TREES": 20},
    "bootstrapmodel": {"LEARNER": "linear", "BOOTSTRAPS": 5},
    "soilmap": {"TREES": 20},
}


def mapped(algorithm, folder, seed, order=slice(None), north=0.0, feet=False, unit=1.0):
    """The map, its sd and its RMSE in the original units, and its R²."""
    rng = np.random.default_rng(seed)
    dem = (300 * gaussian_filter(rng.normal(size=(24, 24)), 3)).astype("f4")
    cells = rng.uniform(0, 24, (50, 2))
    values = 20 + dem[tuple(cells.astype(int).T)] / dem.std() + rng.normal(0, 0.3, 50)
    metre, crs = (0.3048, FEET) if feet else (1.0, "EPSG:32631")
    corner = np.array([WEST, NORTH + north]) / metre
    xy = corner + cells[:, ::-1] * [10, -10] / metre
    raster = write_raster(folder / "dem.tif", dem, 10 / metre, corner, crs)
    found = run(
        algorithm,
        INPUT=point_layer(xy[order], f"PROJ4:{crs}" if feet else crs, z=values[order] * unit),
        FIELD="z",
        **{"TEMPLATE" if "kriging" in algorithm else "DEM": raster},
        **SETTINGS[algorithm],
        CV="random",
        FOLDS=3,
        OUTPUT="TEMPORARY_OUTPUT",
        SD="TEMPORARY_OUTPUT",
    )
    scaled = [
        read_raster(found["OUTPUT"]).ravel(),
        read_raster(found["SD"]).ravel(),
        [found["RMSE"]],
    ]
    return np.append(np.concatenate(scaled) / unit, 1 - found["R2"])


@pytest.mark.parametrize("algorithm", SETTINGS)
@settings(max_examples=3)
@given(
    seed=st.integers(0, 1000), millions=st.integers(1, 5), unit=st.sampled_from([1e-4, 3.7, 1e4])
)
def test_order_origin_and_units(tmp_path_factory, algorithm, seed, millions, unit):
    expected = mapped(algorithm, tmp_path_factory.mktemp("plain"), seed)
    changes = {
        "order": np.random.default_rng(seed).permutation(50),
        "north": -1e6 * millions,
        "feet": True,
        "unit": unit,
    }
    for name, value in changes.items():
        found = mapped(algorithm, tmp_path_factory.mktemp(name), seed, **{name: value})
        # The rasters are Float32.
        np.testing.assert_allclose(
            found, expected, rtol=0 if name == "order" else 1e-5, err_msg=name
        )
