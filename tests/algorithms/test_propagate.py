"""Defining variables, their files, and the expression and stack tools, in QGIS."""

import json
import shutil

import numpy as np
import pytest
from datasets import MEUSE, shared
from in_qgis import Log, column, memory_layer, refusal, run
from rasters import band_names, read_raster, write_raster
from variables import box

TEMPORARY = "TEMPORARY_OUTPUT"


def define(name="z", feedback=None, **parameters):
    parameters = {"NAME": name, "OUTPUT": TEMPORARY, **parameters}
    return run("defineuncertainty", feedback, **parameters)["OUTPUT"]


def mean_of(file, expression="z"):
    found = run("propagate", VARIABLES=[file], EXPRESSION=expression, RUNS=5, MEAN=TEMPORARY)
    return read_raster(found["MEAN"])


def test_carbon_nitrogen_ratio(tmp_path):
    data, runs = shared("data/spup"), 1000
    files = [
        define(n, MEAN=data / f"{n}.tif", SD=data / f"{n}_sd.tif", RANGE=1000, ACF0=acf0)
        for n, acf0 in (("OC", 0.6), ("TN", 0.4))
    ]
    found = run(
        "propagate",
        VARIABLES=files,
        CORRELATIONS=["OC", "TN", 0.7],
        EXPRESSION="OC / TN",
        RUNS=runs,
        THRESHOLD=20,
        REPORT=tmp_path / "report.html",
        **dict.fromkeys(["MEAN", "SD", "QUANTILES", "EXCEEDANCE", "LIKELIHOOD"], TEMPORARY),
    )
    maps = {key: read_raster(found[key]) for key in ("MEAN", "SD", "QUANTILES", "EXCEEDANCE")}
    for cell in json.loads(shared("reference/spup/cn_ratio.json").read_text())["cells"]:
        truth, at = cell["rho_0.7"], (..., cell["row"], cell["col"])
        error = 3.5 * truth["sd"] / np.sqrt(runs)
        assert maps["MEAN"][at] == pytest.approx(truth["mean"], abs=error)
        assert maps["SD"][at] == pytest.approx(truth["sd"], abs=0.8 * error)
        quantiles = [truth["quantiles"][key] for key in ("0.05", "0.5", "0.95")]
        assert maps["QUANTILES"][at] == pytest.approx(quantiles, abs=2.5 * error)
        assert maps["EXCEEDANCE"][at] == pytest.approx(truth["p_above_20"], abs=0.055)
    ratio = read_raster(data / "OC.tif") / read_raster(data / "TN.tif")
    assert np.nanmean(maps["MEAN"] / ratio) == pytest.approx(1.003095, abs=2e-4)
    assert np.nanmean(maps["SD"] / ratio) == pytest.approx(0.078995, abs=2e-4)
    assert "OC / TN" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_error_field_on_a_certain_layer_with_zones_and_shares(tmp_path):
    layer = write_raster(tmp_path / "my layer.tif", np.full((2, 10, 12), 5.0) * [[[1]], [[2]]])
    files = [
        define("e", MEAN_VALUE=0, SD_VALUE=1, ACF0=0),
        define("k", DISTRIBUTION="discrete", VALUES=[-1, 0.5, 1, 0.5]),
    ]
    zones = memory_layer("Polygon", [box(0, 0, 5, 5)], name="<b>x</b>", label=["a"])
    found = run(
        "propagate",
        VARIABLES=files,
        LAYERS=[layer],
        EXPRESSION='my_layer + "my layer@2" + e + k',
        RUNS=400,
        SAMPLING="lhs",
        ZONES=zones,
        AREA_UNIT="cell",
        **dict.fromkeys(["ZONE_STATISTICS", "CONTRIBUTIONS", "REPORT", "TABLE"], TEMPORARY),
    )
    assert column(found["ZONE_STATISTICS"], "total_mean") == pytest.approx([375], abs=0.5)
    assert column(found["ZONE_STATISTICS"], "sd") == pytest.approx([np.sqrt(1.04)], rel=0.04)
    assert band_names(found["CONTRIBUTIONS"]) == ["e", "k"]
    assert read_raster(found["CONTRIBUTIONS"]).mean(axis=(1, 2)) == pytest.approx(0.5, abs=0.01)
    assert found["TOTAL_MEAN"] == pytest.approx(1800, abs=2)
    assert column(found["TABLE"], "mean") == pytest.approx([found["RESULT_MEAN"]])


def test_plain_numbers_need_no_grid():
    file = define("k", DISTRIBUTION="lognormal", MEAN_VALUE=2, SD_VALUE=1, REPORT=TEMPORARY)
    found = run(
        "propagate", VARIABLES=[file], EXPRESSION="log(k)", SAMPLING="lhs", REPORT=TEMPORARY
    )
    assert found["RESULT_MEAN"] == pytest.approx(np.log(2) - np.log(1.25) / 2, abs=0.015)
    assert found["RESULT_SD"] == pytest.approx(np.sqrt(np.log(1.25)), rel=0.08)


def test_classes_from_probability_rasters_then_summarise(tmp_path):
    sand = np.array([[1.0, 0.25, 0.0]])
    rasters = [
        write_raster(tmp_path / f"{n}.tif", p) for n, p in (("sand", sand), ("clay", 1 - sand))
    ]
    file = define("soil", DISTRIBUTION="categorical", PROBABILITIES=rasters, REPORT=TEMPORARY)
    stack = run("simulate", VARIABLES=[file], RUNS=200, SAMPLING="lhs", OUTPUT=tmp_path / "runs")
    assert stack["FIRST"] == str(tmp_path / "runs" / "soil.tif")
    found = run(
        "summarise", INPUT=stack["FIRST"], THRESHOLD=1, EXCEEDANCE=TEMPORARY, REPORT=TEMPORARY
    )
    assert read_raster(found["EXCEEDANCE"]) == pytest.approx(1 - sand)


def test_the_runs_of_one_model_are_the_input_of_the_next():
    dem = define("dem", MEAN=MEUSE / "dem.tif", SD_VALUE=1, RANGE=200)
    settings = {"RUNS": 8, "SD": TEMPORARY}
    first = run(
        "propagate", VARIABLES=[dem], EXPRESSION="slope(dem)", REALISATIONS=TEMPORARY, RUNS=8
    )
    slope = define(
        "s", DISTRIBUTION="realisations", REALISATIONS=first["REALISATIONS"], REPORT=TEMPORARY
    )
    chained = run(
        "propagate", VARIABLES=[slope, dem], EXPRESSION="s * dem", REPORT=TEMPORARY, **settings
    )
    direct = run("propagate", VARIABLES=[dem], EXPRESSION="slope(dem) * dem", **settings)
    assert np.array_equal(read_raster(chained["SD"]), read_raster(direct["SD"]), equal_nan=True)
    assert "8 realisations, too few" in refusal("propagate", VARIABLES=[slope], EXPRESSION="s")


def test_simulating_into_the_folder_of_the_map_does_not_replace_it(tmp_path):
    source = write_raster(tmp_path / "z.tif", np.full((2, 2), 3.0))
    file = define(MEAN=source, SD_VALUE=1)
    assert "would be lost" in refusal("simulate", VARIABLES=[file], OUTPUT=tmp_path)
    assert (read_raster(source) == 3).all()
    for runs in (2, 3):
        stack = run("simulate", VARIABLES=[file], RUNS=runs, OUTPUT=tmp_path / "runs")["FIRST"]
    assert len(read_raster(stack)) == 3


def test_a_file_outlives_its_folder_and_its_sources(tmp_path):
    source = write_raster(tmp_path / "source.tif", np.full((4, 5), 3.0))
    define(MEAN=source, SD=source, RANGE=30, OUTPUT=tmp_path / "old" / "é z.json")
    before = mean_of(tmp_path / "old" / "é z.json")
    shutil.move(tmp_path / "old", tmp_path / "new")
    (tmp_path / "source.tif").unlink()
    assert np.array_equal(mean_of(tmp_path / "new" / "é z.json"), before)
    (tmp_path / "new" / "é z.scorpan-sd.tif").unlink()
    message = refusal("propagate", VARIABLES=[tmp_path / "new" / "é z.json"], EXPRESSION="z")
    assert "é z.scorpan-sd.tif" in message


def test_version_1_of_a_kriged_variable_stays_readable(tmp_path):
    """Written out by hand, so that a change to the writer cannot change it too."""
    write_raster(tmp_path / "map.tif", np.log([[7.0, 9.0]]), corner=(0, 10), crs="")
    variogram = {"model": "exponential", "nugget": 0, "psill": 0.02, "range": 10, "kappa": 0.5}
    kriging = {
        "kind": "kriging",
        "variogram": variogram | {"azimuth": 0, "ratio": 1},
        **{"trend": "none", "known_mean": 2, "max_neighbours": None, "max_distance": None},
        **{"crs": "", "metres_per_unit": 1, "error_variance": None, "covariates": []},
        **{"x": [5, -900, -900, 900, 900], "y": [5, 0, 900, 0, 900], "values": [1.9, 1, 2, 3, 2]},
    }
    content = {
        **{"format": "scorpan-uncertain-variable", "version": 1, "name": "z"},
        "distribution": "normal",
        "parameters": {"mean": {"raster": "map.tif", "band": 1}, "sd": 0},
        "transform": {"kind": "log", "lower": 0, "upper": 100, "power": 0},
        "dependence": kriging,
    }
    (tmp_path / "z.json").write_text(json.dumps(content))
    settings = {"EXPRESSION": "log(z)", "RUNS": 500, "MEAN": TEMPORARY, "SD": TEMPORARY}
    found = run("propagate", VARIABLES=[tmp_path / "z.json"], **settings)
    assert read_raster(found["MEAN"])[0] == pytest.approx(np.log([7, 9]), abs=0.02)
    expected = [0, np.sqrt(0.02 * (1 - np.exp(-2)))]
    assert read_raster(found["SD"])[0] == pytest.approx(expected, abs=0.013)


def test_defining_again_replaces_only_what_is_its_own(tmp_path):
    theirs = write_raster(tmp_path / "z.scorpan-mean.tif", np.full((2, 2), 1.0))
    sources = [write_raster(tmp_path / f"s{n}.tif", np.full((2, 2), float(n))) for n in (2, 3, 4)]
    file, copy = tmp_path / "z.json", tmp_path / "kept.json"
    for source in sources[:2]:
        define(MEAN=source, SD_VALUE=0, OUTPUT=file)
    assert len(list(tmp_path.glob("z.scorpan-*.tif"))) == 2
    shutil.copy(file, copy)
    define(MEAN=sources[2], SD_VALUE=0, OUTPUT=file)
    assert [one[0, 0] for one in (read_raster(theirs), mean_of(copy), mean_of(file))] == [1, 3, 4]
    companion = tmp_path / "z.scorpan-mean-3.tif"
    assert "also an input" in refusal("propagate", VARIABLES=[file], EXPRESSION="z", MEAN=companion)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer Scorpan"),
        ({"format": "scorpan-variogram"}, "not a Scorpan uncertain-variable file"),
        ({"name": "../z"}, "damaged"),
        ({"distribution": "zipf"}, "damaged"),
        ({"dependence": {"kind": "correlogram"}}, "damaged"),
        ({"parameters": {"mean": "1", "sd": 1}}, "damaged"),
        ({"parameters": {"mean": {"raster": "../a.tif", "band": 1}, "sd": 1}}, "beside it"),
        ({"parameters": {"mean": {"raster": "z.json", "band": 1}, "sd": 1}}, "not a GeoTIFF"),
    ],
)
def test_a_damaged_foreign_or_newer_file_is_named(tmp_path, change, message):
    file = tmp_path / "z.json"
    define(MEAN_VALUE=1, SD_VALUE=1, OUTPUT=file)
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert message in refusal("propagate", VARIABLES=[file], EXPRESSION="z")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"NAME": "soil C"}, "Try 'soil_C'"),
        ({"SD_VALUE": None}, "SD or SD_VALUE"),
        ({"MEAN": MEUSE / "dem.tif"}, "not both"),
        ({"ACF0": 0.5}, "ACF0 needs RANGE"),
        ({"DISTRIBUTION": "gamma", "MEAN_VALUE": -1}, "a mean above 0"),
        ({"DISTRIBUTION": "t"}, "degrees of freedom"),
        ({"DISTRIBUTION": "discrete", "VALUES": [1, 0.5, 2, 0.3]}, "sum to 0.8"),
    ],
)
def test_bad_definitions_are_refused(parameters, message):
    valid = {"NAME": "z", "MEAN_VALUE": 1, "SD_VALUE": 1, "OUTPUT": TEMPORARY}
    assert message in refusal("defineuncertainty", **(valid | parameters))


def test_rasters_that_cannot_serve_are_refused_or_named(tmp_path):
    bare = write_raster(tmp_path / "bare.tif", np.ones((3, 3)), crs="")
    settings = {"NAME": "z", "OUTPUT": TEMPORARY}
    assert "no CRS" in refusal("defineuncertainty", MEAN=bare, SD_VALUE=1, RANGE=50, **settings)
    far = write_raster(tmp_path / "far.tif", np.ones((3, 3)))
    assert "'far' covers" in refusal(
        "defineuncertainty", MEAN=MEUSE / "dem.tif", SD=far, **settings
    )
    log = Log()
    holed = write_raster(tmp_path / "holed.tif", np.where(np.eye(3), -9999.0, 1), nodata=None)
    define(feedback=log, MEAN=far, SD=holed)
    assert "no value in 3 cells" in log.text
    assert "Without RANGE" in log.text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"EXPRESSION": "z.__class__"}, "Only map algebra"),
        ({"EXPRESSION": "y"}, "Their names are z"),
        ({"EXPRESSION": "slope(z)"}, "need a map"),
        ({"EXPRESSION": "sqrt(-z - 99)"}, "No run gave any value"),
        ({"EXCEEDANCE": TEMPORARY}, "needs THRESHOLD"),
        ({"PROBABILITIES": "5, 95"}, "from 0 to 1"),
        ({"CORRELATIONS": ["z", "y", 0.5]}, "'y' is not among"),
        ({"RUNS": 10**7}, "at most 100,000"),
    ],
)
def test_bad_propagations_are_refused(parameters, message):
    valid = {"VARIABLES": [define(MEAN_VALUE=1, SD_VALUE=1)], "EXPRESSION": "z"}
    assert message in refusal("propagate", **(valid | parameters))
