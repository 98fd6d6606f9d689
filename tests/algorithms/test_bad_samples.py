"""Samples as users bring them give the clean data's result, or a message that names the cause."""

import numpy as np
import pytest
from datasets import MEUSE
from in_qgis import Log, column, memory_layer, point_layer, refusal, run
from osgeo import gdal
from qgis.core import QgsProcessingFeatureSourceDefinition, QgsProject, QgsVectorLayer
from rasters import NORTH, WEST, read_raster, write_raster

RNG = np.random.default_rng(5)
XY = (RNG.uniform(0, 1000, (30, 2)) + np.array([WEST, NORTH - 1000])).round(1)
PH = (6 + np.sin((XY[:, 0] - WEST) / 200) + RNG.normal(0, 0.1, 30)).round(2)
MODEL = {"MODEL": "spherical", "NUGGET": 0, "PSILL": 0.5, "RANGE": 600}
TAKING_SAMPLES = ["ordinarykriging", "fitvariogram", "variogramscalerange", "moransi", "soilmap"]


def kriged(source, log=None, **settings):
    """The results, with the predictions at the 30 places as "pred"."""
    settings = {"FIELD": "pH", "TARGETS": point_layer(XY), **MODEL, **settings}
    found = run("ordinarykriging", log, INPUT=source, PREDICTIONS="TEMPORARY_OUTPUT", **settings)
    return {**found, "pred": column(found["PREDICTIONS"], "pred")}


def refused(source, algorithm="ordinarykriging", **settings):
    return refusal(
        algorithm, INPUT=source, **{"FIELD": "pH", "OUTPUT": "TEMPORARY_OUTPUT", **settings}
    )


def with_values(cells):
    return point_layer(XY, pH=[*cells, *map(str, PH[len(cells) :])])


def test_two_samples_at_one_place_are_merged():
    log = Log()
    layer = point_layer([XY[0], *XY[:19]], pH=[4, 6, *PH[1:19]])
    found = kriged(layer, log, OUTPUT="TEMPORARY_OUTPUT")
    assert (found["N_SAMPLES"], found["pred"][0]) == (19, pytest.approx(5))
    assert "Merged 2 samples at 1 duplicate location" in log.text
    assert np.isfinite(read_raster(found["OUTPUT"])).all()


@pytest.mark.parametrize("algorithm", TAKING_SAMPLES)
@pytest.mark.parametrize("names", [("top", "bottom"), ("von", "bis")])
def test_a_horizon_table_points_to_the_depth_spline(algorithm, names):
    depths = dict(zip(names, ([0, 20, 50] * 10, [20, 50, 90] * 10)))
    assert "depthspline" in refused(
        point_layer(np.repeat(XY[:10], 3, axis=0), pH=PH, **depths), algorithm
    )


def test_replicates_are_not_taken_for_horizons():
    ids = [f"{site}-{core}" for site in range(15) for core in (1, 2)]
    layer = point_layer(np.repeat(XY[:15], 2, axis=0), pH=PH, replicate=[1, 2] * 15, id=ids)
    np.testing.assert_allclose(kriged(layer)["pred"][:15], PH.reshape(15, 2).mean(axis=1))


@pytest.mark.parametrize("algorithm", TAKING_SAMPLES)
@pytest.mark.parametrize(
    ("xy", "values", "need"),
    [
        ([XY[0]] * 10, PH[:10], "different locations"),
        (XY, [7] * 30, "constant"),
        (XY[:3], PH[:3], "5 or more"),
        (XY, [None] * 30, "0 usable values"),
        (XY[:0], [], "0 usable values"),
    ],
    ids=["one place", "constant", "three", "all NULL", "no rows"],
)
def test_too_little_to_map(algorithm, xy, values, need):
    message = refused(point_layer(xy, pH=values), algorithm)
    assert "'pH'" in message
    assert need in message


def test_each_kind_of_dropped_row_is_logged():
    shapes = [f"POINT({x} {y})" for x, y in XY[:29]] + [None]
    log = Log()
    layer = memory_layer("Point", shapes, pH=[None, None, None, np.nan, *PH[4:]])
    found = kriged(layer, log, CV_POINTS="TEMPORARY_OUTPUT")
    assert found["N_SAMPLES"] == 25
    np.testing.assert_array_equal(column(found["CV_POINTS"], "observed"), PH[4:29])
    for line in ("3 rows with a missing value", "1 row with NaN", "1 row with an empty geometry"):
        assert line in log.text


def test_a_text_column_with_a_decimal_comma_and_gaps():
    found = kriged(with_values(["6,5", "NA", "", "-9999"]))
    assert (found["N_SAMPLES"], found["pred"][0]) == (27, pytest.approx(6.5))


def test_values_under_a_detection_limit():
    layer = with_values(["5", "<0.1"])
    assert all(word in refused(layer) for word in ("row 2: <0.1", "BELOW_LIMIT"))
    assert kriged(layer, BELOW_LIMIT="half")["pred"][1] == pytest.approx(0.05)


def test_an_ambiguous_comma():
    assert all(
        word in refused(with_values(["1,234"])) for word in ("row 1: 1,234", "decimal point")
    )


def test_zeros_and_negatives_under_log():
    message = refused(with_values(["1", "0", "2", "0"]), TRANSFORM="log")
    assert all(word in message for word in ("rows 2, 4", "TRANSFORM=sqrt"))
    assert "TRANSFORM=none" in refused(with_values(["-1"]), TRANSFORM="log")


CSV = "x,y,pH\n" + "".join(f"{x},{y},{value}\n" for (x, y), value in zip(XY, PH))
SAVED = {
    "plain": CSV,
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CSV.replace("\n", "\r\n"),
    "capitals and spaces": CSV.replace("x,y,pH", "X, Y, PH "),
    "empty rows": CSV.replace("\n", "\n,,\n\n", 3) + ",,\n",
    "title in a row of its own": "Field survey,,\n,,\n" + CSV,
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_tables_as_they_are_saved(tmp_path, text, suffix):
    path = tmp_path / "prélèvements 1.csv"
    path.write_bytes(text.encode())
    if suffix == "xlsx":
        gdal.VectorTranslate(str(path.with_suffix(".xlsx")), str(path), format="XLSX")
    found = kriged(path.with_suffix(f".{suffix}"), X_FIELD="x", Y_FIELD="y", CRS="EPSG:32631")
    np.testing.assert_allclose(found["pred"], PH, atol=1e-9)


def test_a_title_that_hides_the_columns_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("Field survey, May\n" + CSV)
    assert "title" in refused(tmp_path / "a.csv", X_FIELD="x", Y_FIELD="y", CRS="EPSG:32631")


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [("MultiPoint", "MULTIPOINT(({} {}))"), ("PointZM", "POINT ZM({} {} 9 4)")],
)
def test_other_kinds_of_point(kind, pattern):
    layer = memory_layer(kind, [pattern.format(x, y) for x, y in XY], pH=PH)
    np.testing.assert_allclose(kriged(layer)["pred"], PH, atol=1e-9)


def test_polygons_are_not_samples():
    assert "Centroids" in refused(MEUSE / "fields.gpkg", FIELD="name")


def test_selected_features_and_unsaved_edits():
    layer = point_layer(XY, pH=PH)
    QgsProject.instance().addMapLayer(layer)
    layer.startEditing()
    layer.changeAttributeValue(1, 0, 9.5)
    layer.selectByIds(list(range(1, 13)))
    found = kriged(QgsProcessingFeatureSourceDefinition(layer.id(), True))
    layer.rollBack()
    QgsProject.instance().removeMapLayer(layer)
    assert (found["N_SAMPLES"], found["pred"][0]) == (12, pytest.approx(9.5))


@pytest.mark.parametrize(
    "crs", ["EPSG:4326", "EPSG:3857", "PROJ4:+proj=utm +zone=31 +datum=WGS84 +units=ft"]
)
def test_degrees_feet_and_web_mercator_are_measured_in_metres(crs):
    layer = point_layer(XY[:20], pH=PH[:20])
    moved = run("native:reprojectlayer", INPUT=layer, TARGET_CRS=crs, OUTPUT="TEMPORARY_OUTPUT")
    # UTM itself is 0.04% short on its central meridian.
    np.testing.assert_allclose(kriged(moved["OUTPUT"])["pred"], kriged(layer)["pred"], atol=1e-3)


@pytest.mark.parametrize(
    ("algorithm", "raster"), [("ordinarykriging", "TEMPLATE"), ("rfmultiscale", "DEM")]
)
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "no CRS"),
        ({"CRS": "EPSG:28992", "X_FIELD": "y", "Y_FIELD": "x"}, "seem to be swapped"),
        ({"CRS": "EPSG:32631"}, "do not overlap"),
        ({"CRS": "EPSG:4326"}, "does not exist"),
    ],
)
def test_samples_that_miss_the_raster_get_both_extents(algorithm, raster, settings, cause):
    settings = {"FIELD": "zinc", raster: MEUSE / "dem.tif", **settings}
    message = refused(MEUSE / "meuse.csv", algorithm, **settings)
    assert all(word in message for word in (cause, "178605 to 181390", "178440 to 181560"))


def test_a_millimetre_grid_over_a_county_is_refused():
    message = refused(
        point_layer(XY, pH=PH), CELL_SIZE=0.001, EXTENT="480000,520000,5680000,5720000"
    )
    assert "1,600,000,000,000,000 cells; the limit is 4,000,000,000" in message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"EXCEEDANCE": "TEMPORARY_OUTPUT"}, "needs THRESHOLD"),
        ({"PREDICTIONS": "TEMPORARY_OUTPUT"}, "needs TARGETS"),
        ({"CV": "field"}, "needs SPLIT_FIELD"),
        ({"CV": "kfold"}, "Choose from: automatic, loo"),
        ({"FOLDS": 1}, "at least 2"),
        ({"X_FIELD": "x"}, "needs Y_FIELD"),
        ({"TEMPLATE": str(MEUSE / "mask.tif"), "CELL_SIZE": 10}, "TEMPLATE already sets"),
        ({"TEMPLATE": str(MEUSE / "mask.tif"), "OUTPUT": str(MEUSE / "mask.tif")}, "also an input"),
        ({"TRANSFORM": "logit", "LOWER_BOUND": 100}, "less than UPPER_BOUND"),
        ({"OUTPUT": "map.png"}, "not a format for maps"),
    ],
)
def test_mistakes_are_caught_before_the_run(settings, words):
    from qgis.core import QgsApplication, QgsProcessingContext

    algorithm = QgsApplication.processingRegistry().createAlgorithmById("scorpan:ordinarykriging")
    parameters = {"INPUT": QgsVectorLayer(str(MEUSE / "meuse.gpkg")), "FIELD": "zinc", **settings}
    is_valid, message = algorithm.checkParameterValues(parameters, QgsProcessingContext())
    assert not is_valid
    assert words in message


@pytest.mark.parametrize(
    "place", [(0, 0), XY[0, ::-1], XY[0] / (1, 10)], ids=["0", "swap", "digit"]
)
def test_one_stray_place_does_not_stretch_the_map(place):
    log, output = Log(), {"OUTPUT": "TEMPORARY_OUTPUT"}
    found = kriged(point_layer([place, *XY[1:]], pH=PH), log, **output)
    clean = kriged(point_layer(XY[1:], pH=PH[1:]), **output)
    np.testing.assert_array_equal(read_raster(found["OUTPUT"]), read_raster(clean["OUTPUT"]))
    assert "far from all others" in log.text


def test_half_the_rows_swapped():
    assert "far apart" in refused(point_layer([*XY[:15], *XY[15:, ::-1] / 7], pH=PH))


def test_codes_for_missing_values_and_a_typing_error():
    log = Log()
    assert kriged(with_values(["-999", "-99", "9999"]), log)["N_SAMPLES"] == 27
    assert kriged(with_values(["650"]), log)["N_SAMPLES"] == 30
    assert all(words in log.text for words in ("code -999", "extreme values, such as 650"))


@pytest.mark.parametrize(
    "columns",
    [{"a": ["Ap", "Bt", "C"]}, {"a": ["0-20", "20-40", "40-60"]}, {"SoilTop": [0, 30, 60]}],
    ids=["designations", "ranges", "name"],
)
def test_a_few_profiles_among_topsoil_samples(columns):
    columns = {name: cells * 4 + cells[:1] * 18 for name, cells in columns.items()}
    xy = [*np.repeat(XY[:4], 3, axis=0), *XY[12:]]
    assert "depthspline" in refused(point_layer(xy, pH=PH, **columns))


def test_a_class_called_none_is_a_class(tmp_path):
    layer = point_layer(XY, erosion=["None", "Na", "Severe", "NA", None] * 6)
    dem = write_raster(tmp_path / "dem.tif", np.add.outer(np.arange(10.0), np.arange(10) ** 2), 100)
    found = run("classmap", INPUT=layer, FIELD="erosion", DEM=dem, TREES=5, CV="none")
    assert (found["N_CLASSES"], found["N_SAMPLES"]) == (3, 18)


def test_bare_decimal_commas_between_commas(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,pH\n" + "".join(f"{x},{y},6,{x:.0f}\n" for x, y in XY))
    assert "more cells" in refused(tmp_path / "a.csv", CRS="EPSG:32631")


def test_validation_points_must_be_independent():
    layer, whole = point_layer(XY[:20], pH=PH[:20]), point_layer(XY, pH=PH)
    found = kriged(layer, VALIDATION_LAYER=whole, CV_POINTS="TEMPORARY_OUTPUT")
    np.testing.assert_array_equal(column(found["CV_POINTS"], "observed"), PH[20:])
    assert found["RMSE"] == pytest.approx(np.sqrt(np.mean((found["pred"] - PH)[20:] ** 2)))
    assert "lies on one of the samples" in refused(layer, VALIDATION_LAYER=layer)


def test_the_date_line_is_no_edge():
    degrees = (XY - XY.mean(axis=0)) / 1e5 + (0, -17)
    across = np.column_stack([degrees[:, 0] % 360 - 180, degrees[:, 1]])
    settings = {"TARGET_CRS": "EPSG:4326", "CELL_SIZE": 50, "OUTPUT": "TEMPORARY_OUTPUT"}
    here, there = (
        read_raster(kriged(point_layer(xy, "EPSG:4326", pH=PH), **settings)["OUTPUT"])
        for xy in (degrees, across)
    )
    assert np.abs(np.subtract(here.shape, there.shape)).max() <= 1
    assert there.mean() == pytest.approx(here.mean(), abs=0.03)


@pytest.mark.parametrize(
    "xy", [XY / 1e5, (XY - (320_000, 5_370_000)) / 1000], ids=["degrees", "km"]
)
def test_coordinates_in_another_unit_than_the_crs(xy):
    assert "seem to be degrees or kilometres" in refused(point_layer(xy, pH=PH))


def test_an_empty_file(tmp_path):
    (tmp_path / "a.csv").touch()
    assert "is empty" in refused(tmp_path / "a.csv")
