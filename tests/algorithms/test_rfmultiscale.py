"""The multiscale forest in real QGIS."""

import html

import numpy as np
import pytest
from datasets import MEUSE, read_columns, shared
from in_qgis import Log, column, point_layer, refusal, run
from landscapes import CELL, CRS, cell_centres, feature, landscape, standardised
from rasters import read_raster, values_at, write_raster

pytest.importorskip("sklearn")
TEMPORARY = "TEMPORARY_OUTPUT"
ZINC = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc", "DEM": MEUSE / "dem.tif"}
TABLE = read_columns(MEUSE / "meuse.csv")
XY = np.column_stack([TABLE["x"], TABLE["y"]])


def forest(log=None, **parameters):
    return run("rfmultiscale", log, **{**ZINC, "TREES": 40, **parameters})


def meuse_layer(values=TABLE["log_zinc"], order=slice(None)):
    return point_layer(XY[order], "EPSG:28992", log_zinc=values[order])


def text_of(path):
    with open(path, encoding="utf-8") as file:
        return html.unescape(file.read())


def test_all_octaves_beat_the_finest_on_meuse():
    whole, finest = (forest(TREES=200, CV="random", SCALES=mode) for mode in ("all", "finest"))
    assert whole["R2"] > max(0.63, finest["R2"] + 0.2)
    assert 0.86 < whole["COVERAGE"] < 0.95
    assert (finest["USED_MAX_SCALE"], whole["USED_MAX_SCALE"]) == (40, 1280)


@pytest.mark.parametrize("kriged", [False, True])
def test_the_map_at_a_cell_is_the_prediction_at_its_centre(kriged):
    centres = (np.floor((XY - (178_440, 333_760)) / 40) + 0.5) * 40 + (178_440, 333_760)
    centres = centres[np.isfinite(values_at(ZINC["DEM"], centres))] if kriged else XY
    rasters = {"pred": "OUTPUT", "sd": "SD", "lower": "LOWER", "upper": "UPPER"}
    outputs = dict.fromkeys([*rasters.values(), "PREDICTIONS", "EXCEEDANCE"], TEMPORARY)
    targets = point_layer(centres, "EPSG:28992")
    settings = {"FIELD": "zinc", "TRANSFORM": "log", "THRESHOLD": 500, "KRIGE_RESIDUALS": kriged}
    made = forest(CV="none", TARGETS=targets, **settings, **outputs)
    for field, name in rasters.items():
        expected = column(made["PREDICTIONS"], field)
        assert values_at(made[name], centres) == pytest.approx(expected, rel=1e-6)
    mean, lower, upper, above = (
        read_raster(made[name])[np.isfinite(read_raster(ZINC["DEM"]))]
        for name in ("OUTPUT", "LOWER", "UPPER", "EXCEEDANCE")
    )
    assert ((lower > 0) & (lower < mean) & (mean < upper)).all()
    assert np.array_equal(above > 0.05, upper > 500)


@pytest.mark.parametrize(
    "settings",
    [
        {"SCALES": "variogram"},
        {"SCALES": "sweep", "TREES": 20},
        {"SCALES": "all", "KRIGE_RESIDUALS": True},
        {"SCALES": "finest"},
        {"MIN_SCALE": 80, "MAX_SCALE": 320},
    ],
)
def test_a_folds_values_have_no_part_in_its_predictions(settings):
    def validated(values):
        options = {"CV": "random", "FOLDS": 3, "CV_POINTS": TEMPORARY, **settings}
        points = forest(INPUT=meuse_layer(values), **options)["CV_POINTS"]
        return np.array([column(points, name) for name in ("fold", "pred", "sd", "lower", "upper")])

    before = validated(TABLE["log_zinc"])
    fold = before[0] == 1
    after = validated(np.where(fold, np.random.default_rng(0).normal(9, 3, 155), TABLE["log_zinc"]))
    assert np.array_equal(before[:, fold], after[:, fold])
    assert not np.allclose(before[1, ~fold], after[1, ~fold])


def test_neither_validation_nor_sample_order_changes_any_map():
    outputs = dict.fromkeys(["OUTPUT", "SD", "UPPER", "APPLICABILITY", "DISSIMILARITY"], TEMPORARY)
    first = forest(INPUT=meuse_layer(), CV="none", **outputs)
    shuffled = meuse_layer(order=np.random.default_rng(0).permutation(155))
    second = forest(INPUT=shuffled, CV="spatial", FOLDS=3, **outputs)
    for name in outputs:
        assert np.array_equal(read_raster(first[name]), read_raster(second[name]), equal_nan=True)
    inside = read_raster(first["APPLICABILITY"])
    assert first["SHARE_OUTSIDE"] == pytest.approx(1 - np.nanmean(inside))
    assert (values_at(first["APPLICABILITY"], XY) == 1).all()


@pytest.mark.parametrize(("lowest", "used"), [(0, 40), (29.6, 40), (150, 160)])
def test_limits_from_the_variogram_go_to_the_nearest_octaves(lowest, used):
    made = forest(MIN_SCALE=lowest, MAX_SCALE=677, CV="none", IMPORTANCE=TEMPORARY)
    assert (made["USED_MIN_SCALE"], made["USED_MAX_SCALE"]) == (used, 640)
    scales = column(made["IMPORTANCE"], "scale")
    assert (scales.min(), scales.max()) == (used, 640)
    assert "aspect_o4_640m" in column(made["IMPORTANCE"], "covariate")


def test_hunter_is_not_told_that_its_whole_map_is_good(tmp_path):
    samples, dem = shared("data/hunter/HV_subsoilpH.gpkg"), shared("data/hunter/dem.tif")
    made = forest(INPUT=samples, FIELD="pH60_100cm", DEM=dem, REPORT=tmp_path / "r.html")
    assert made["CV_USED"] == "spatial"
    assert made["R2"] < 0.25
    assert made["SHARE_OUTSIDE"] > 0.7
    text = text_of(made["REPORT"])
    assert f"{made['SHARE_OUTSIDE']:.0%} of the map is outside the area of applicability" in text
    assert "In spatial 10-fold" in text
    assert "in random 10-fold" in text
    assert "Terrain adds nothing beyond position" in text


def test_importance_and_the_report_find_the_driving_octave(tmp_path):
    sites = landscape(tmp_path / "dem.tif", 128, 300)
    values = standardised(feature(sites, "slope_o2")) + np.random.default_rng(0).normal(0, 0.3, 300)
    samples = point_layer(sites.xy, CRS, z=values)
    outputs = {"IMPORTANCE": tmp_path / "i.csv", "REPORT": tmp_path / "r.html"}
    forest(INPUT=samples, FIELD="z", DEM=tmp_path / "dem.tif", CV="none", **outputs)
    assert read_columns(outputs["IMPORTANCE"])["covariate"][0] == "slope_o2_40m"
    assert "leans most on slope at 40 m" in text_of(outputs["REPORT"])
    assert "Terrain tells more than position" in text_of(outputs["REPORT"])


def test_classes_angles_and_position_work_without_a_dem(tmp_path):
    rng = np.random.default_rng(0)
    rock = np.repeat([[30, 10, 20, 77]], 10, axis=1).repeat(40, axis=0).astype("i2")
    rock[0, 0] = 5
    wind = rng.uniform(0, 360, rock.shape)
    truth = 3.0 * (rock == 20) + np.cos(np.radians(wind))
    rows, columns = np.divmod(np.append(0, rng.choice(1199, 400, replace=False) + 1), 30)
    xy = cell_centres(rows, columns)
    log, outputs = Log(), dict.fromkeys(["OUTPUT", "APPLICABILITY", "IMPORTANCE"], TEMPORARY)
    made = forest(
        log,
        INPUT=point_layer(xy, CRS, **{"<b>$x$</b>": truth[rows, columns]}),
        FIELD="<b>$x$</b>",
        DEM=None,
        CATEGORICAL=[write_raster(tmp_path / "rock $^$.tif", rock, CELL)],
        CYCLIC=[write_raster(tmp_path / "wind.tif", wind, CELL)],
        POSITION=True,
        FOLDS=4,
        REPORT=tmp_path / "r.html",
        **outputs,
    )
    mapped, inside = read_raster(made["OUTPUT"]), read_raster(made["APPLICABILITY"])
    assert np.abs(mapped - truth)[:, :30].mean() < 0.1
    assert np.isfinite(mapped).all()
    assert not inside[:, 30:].any()
    assert inside[:, :30].mean() > 0.8
    assert "No sample lies in class 77 of 'rock $^$' (400 cells)" in log.text
    assert "Only one sample lies in class 5" in log.text
    assert list(column(made["IMPORTANCE"], "covariate")) == ["rock $^$", "wind", "position"]
    assert "<b>" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_covariates_go_through_the_pyramid_on_request():
    layers = {"DEM": None, "COVARIATES": [MEUSE / "dist.tif"], "MULTISCALE_COVARIATES": True}
    made = forest(**layers, MAX_SCALE=160, CV="none", IMPORTANCE=TEMPORARY)
    assert sorted(column(made["IMPORTANCE"], "octave")) == [0, 1, 2]


@pytest.mark.parametrize("scales", ["variogram", "sweep"])
def test_a_few_samples_on_flat_ground_give_their_mean(tmp_path, scales):
    rng = np.random.default_rng(0)
    values = rng.normal(5, 1, 12)
    made = forest(
        INPUT=point_layer(cell_centres(*rng.uniform(0, 19, (2, 12))), CRS, z=values),
        FIELD="z",
        DEM=write_raster(tmp_path / "flat.tif", np.zeros((20, 20)), CELL),
        COVARIATES=[write_raster(tmp_path / "even.tif", np.ones((20, 20)), CELL)],
        SCALES=scales,
        KRIGE_RESIDUALS=True,
        CV="loo",
        OUTPUT=TEMPORARY,
        REPORT=tmp_path / "r.html",
    )
    assert read_raster(made["OUTPUT"]) == pytest.approx(values.mean(), abs=0.1)
    assert "no better than" in text_of(made["REPORT"])


def test_a_run_without_any_covariate_is_refused():
    assert "nothing to model with" in refusal("rfmultiscale", **{**ZINC, "DEM": None})


@pytest.mark.parametrize("algorithm", ["rfmultiscale", "scalesweep"])
def test_five_samples_are_too_few_for_a_trend_but_not_for_a_run(tmp_path, algorithm):
    inputs = {**ZINC, "INPUT": meuse_layer(order=slice(0, 100, 20)), "REPORT": tmp_path / "r.html"}
    made = run(algorithm, **inputs, SCALES="variogram", KRIGE_RESIDUALS=True, TREES=5, FOLDS=2)
    assert made["N_SAMPLES"] == 5
    assert "5 samples" in text_of(made["REPORT"])
