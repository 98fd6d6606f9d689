"""QGIS models, external programs and features' classes as the model."""

import json
import sys
import tempfile

import numpy as np
import pytest
from datasets import MEUSE, ROOT, shared
from graphical_models import slope_model, temporary_files
from in_qgis import Log, column, memory_layer, refusal, run
from qgis import core as qgis
from qgis.PyQt.QtCore import QEventLoop
from rasters import read_raster
from variables import box

TEMPORARY = "TEMPORARY_OUTPUT"
LINE = ROOT / "examples" / "linear_program"
MAPS = {"MEAN": TEMPORARY, "SD": TEMPORARY, "RUNS": 12, "SEED": 4}


def define(name, **parameters):
    return run("defineuncertainty", NAME=name, OUTPUT=TEMPORARY, **parameters)["OUTPUT"]


@pytest.fixture(scope="module")
def dem():
    return define("dem", MEAN=MEUSE / "dem.tif", SD_VALUE=0.5, RANGE=300)


def test_slope_by_expression_and_by_model_agree_and_nothing_is_left(tmp_path, monkeypatch):
    data = shared("data/spup")
    file = define(
        "dem",
        MEAN=data / "dem30m.tif",
        SD=data / "dem30m_sd.tif",
        MODEL="exponential",
        RANGE=321,
        ACF0=0.78,
    )
    direct = run("propagate", VARIABLES=[file], EXPRESSION="slope(dem)", **MAPS)
    outputs = {key: tmp_path / f"{key}.tif" for key in ("MEAN", "SD")}
    model = slope_model(tmp_path / "slope.model3")
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    before = temporary_files()
    run("propagatemodel", VARIABLES=[file], MODEL_FILE=model, **(MAPS | outputs))
    assert temporary_files() == before
    for key, path in outputs.items():
        assert read_raster(path) == pytest.approx(read_raster(direct[key]), abs=1e-4)
    assert read_raster(outputs["SD"]).mean() > 0.5


def test_an_algorithm_with_an_uncertain_raster_and_number(dem):
    files = [dem, define("k", MEAN_VALUE=30, SD_VALUE=2)]
    direct = run("propagate", VARIABLES=files, EXPRESSION="if(isnull(dem), k, dem)", **MAPS)
    wiring = {"INPUTS": ["INPUT", "dem", "FILL_VALUE", "k"], "PARAMETERS": ["BAND", "1"]}
    found = run("propagatemodel", VARIABLES=files, ALGORITHM="native:fillnodata", **wiring, **MAPS)
    assert read_raster(found["SD"]) == pytest.approx(read_raster(direct["SD"]), rel=1e-4)


def test_a_model_runs_in_a_background_task_as_a_dialog_starts_it(dem, tmp_path):
    algorithm = qgis.QgsApplication.processingRegistry().algorithmById("scorpan:propagatemodel")
    settings = {
        "VARIABLES": [dem],
        "MODEL_FILE": str(slope_model(tmp_path / "a.model3")),
        "RUNS": 3,
    }
    context, log, loop, found = qgis.QgsProcessingContext(), Log(), QEventLoop(), {}
    task = qgis.QgsProcessingAlgRunnerTask(algorithm, settings, context, log)
    task.executed.connect(lambda _, results: (found.update(results), loop.quit()))
    qgis.QgsApplication.taskManager().addTask(task)
    loop.exec()
    assert found["RESULT_MEAN"] == run("propagatemodel", **settings)["RESULT_MEAN"]


def test_a_number_as_the_result(dem):
    direct = run("propagate", VARIABLES=[dem], EXPRESSION="dem", RUNS=12)
    settings = {"VARIABLES": [dem], "ALGORITHM": "native:rasterlayerstatistics", "RUNS": 12}
    assert "Set RESULT" in refusal("propagatemodel", **settings)
    found = run("propagatemodel", RESULT="MEAN", REPORT=TEMPORARY, **settings)
    assert found["RESULT_SD"] == pytest.approx(direct["RESULT_SD"], rel=1e-4)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "either MODEL_FILE or ALGORITHM"),
        ({"ALGORITHM": "native:nothing"}, "no algorithm 'native:nothing'"),
        ({"MODEL_FILE": "absent.model3"}, "not a graphical model"),
        ({"ALGORITHM": "native:slope", "INPUTS": ["DEM", "dem"]}, "Its inputs are INPUT"),
        ({"ALGORITHM": "native:slope", "INPUTS": ["Z_FACTOR", "dem"]}, "Run 1 failed"),
        ({"ALGORITHM": "scorpan:summarise", "RESULT": "SD"}, "Run 1 failed: 'dem' has one band"),
    ],
)
def test_models_that_cannot_run_say_why(dem, parameters, message):
    assert message in refusal("propagatemodel", VARIABLES=[dem], **parameters)


def test_the_linear_program():
    files, x = [LINE / "b0.json", LINE / "b1.json"], np.arange(1, 10)
    settings = {"VARIABLES": files, "RUNS": 60, "SAMPLING": "lhs", "TABLE": TEMPORARY}
    found = run(
        "propagateprogram",
        PROGRAM=sys.executable,
        ARGUMENTS="-S line.py",
        INPUT_TEMPLATES=[LINE / "line.py", LINE / "input.txt.template"],
        RESULT_FILE="output.txt",
        REPORT=TEMPORARY,
        **settings,
    )
    assert column(found["TABLE"], "mean") == pytest.approx(x / 2, abs=0.15)
    assert column(found["TABLE"], "sd") == pytest.approx(np.sqrt(1 + x**2 / 12), rel=0.2)
    direct = run("propagate", EXPRESSION="b0 + b1 * 9", **settings)
    assert column(found["TABLE"], "sd")[8] == pytest.approx(direct["RESULT_SD"], rel=1e-12)


def python(code, more=""):
    arguments = f'-S -c "{code}" {{{{ b0 }}}} {more}'
    return {"VARIABLES": [LINE / "b0.json"], "PROGRAM": sys.executable, "ARGUMENTS": arguments}


def test_arguments_reach_the_program_as_they_are():
    code = "import sys; print('length run'); print(len(sys.argv[2]), sys.argv[3])"
    found = run("propagateprogram", RUNS=3, TABLE=TEMPORARY, **python(code, "'é $HOME; *' {{run}}"))
    assert list(column(found["TABLE"], "result")) == ["length", "run"]
    assert list(column(found["TABLE"], "mean")) == [10, 2]


def test_a_program_takes_and_gives_maps(dem):
    copy = {"PROGRAM": sys.executable, "RESULT_FILE": "out.tif"}
    copy["ARGUMENTS"] = "-S -c \"import os; os.rename('{{dem}}', 'out.tif')\""
    found = run("propagateprogram", VARIABLES=[dem], **copy, **MAPS)
    direct = run("propagate", VARIABLES=[dem], EXPRESSION="dem", **MAPS)
    assert np.array_equal(read_raster(found["SD"]), read_raster(direct["SD"]), equal_nan=True)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (python("import sys; sys.exit('no licence')"), "exit code 1. It said: no licence"),
        (python("import time; time.sleep(60)") | {"TIMEOUT": 0.3}, "stopped after 0.3 s"),
        (python("pass") | {"RESULT_FILE": "out.txt"}, "wrote no 'out.txt'"),
        (python("pass") | {"RESULT_FILE": "../out.txt"}, "own folder"),
        (python("print('*****')"), "holds '*****'"),
        (python("print('1 ' * {{run}})"), "Run 2 gave 2 numbers"),
        (python("print({{b9}})"), "{{b9}} is not among"),
        (python("pass") | {"PROGRAM": "no-such-program"}, "not a program"),
    ],
)
def test_programs_that_fail_say_why(parameters, message):
    assert message in refusal("propagateprogram", RUNS=3, **parameters)


def test_the_rotterdam_tax():
    truth, runs = json.loads(shared("reference/spup/woon_tax.json").read_text()), 3000
    found = run(
        "propagateclasses",
        INPUT=shared("data/spup/woon.gpkg"),
        PROBABILITY_FIELDS=list(truth["tax"]),
        CLASS_VALUES=[cell for row in truth["tax"].items() for cell in row],
        RUNS=runs,
        CONFIDENCE=95,
        OUTPUT=TEMPORARY,
        REPORT=TEMPORARY,
    )
    error = truth["sd"] / np.sqrt(runs)
    assert found["TOTAL_MEAN"] == pytest.approx(truth["mean"], abs=3 * error)
    assert found["TOTAL_SD"] == pytest.approx(truth["sd"], abs=3 * error / np.sqrt(2))
    bounds = [found["TOTAL_LOWER"], found["TOTAL_UPPER"]]
    assert bounds == pytest.approx(truth["normal_approximation_95_interval"], abs=9 * error)
    assert column(found["OUTPUT"], "mean").sum() == pytest.approx(truth["mean"])
    assert np.linalg.norm(column(found["OUTPUT"], "sd")) == pytest.approx(truth["sd"])


def parcels(wet, dry):
    layer = memory_layer("Polygon", [box(0, 0, 1, 1)] * 5, wet=wet, dry=dry, farm=list("aaabb"))
    classes = {"PROBABILITY_FIELDS": ["wet", "dry"], "CLASS_VALUES": ["dry", 0, "wet", "2,0"]}
    return {"INPUT": layer, "SAMPLING": "lhs", **classes}


def test_weights_regions_and_features_without_probabilities():
    log, halves = Log(), [0.5] * 4 + [None]
    settings = {"WEIGHT": "$area", "REGION_FIELD": "farm", "OUTPUT": TEMPORARY}
    found = run("propagateclasses", log, **parcels(halves, halves), **settings)
    assert found["TOTAL_MEAN"] == pytest.approx(400, rel=0.002)
    assert found["TOTAL_SD"] == pytest.approx(100 * np.sqrt(3**2 + 1), rel=0.04)
    assert "leaves out 1 row (5)" in log.text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"PROBABILITY_FIELDS": ["wet"]}, "one row for each"),
        ({"PROBABILITY_FIELDS": ["wet"], "CLASS_VALUES": ["wet", 1]}, "sums to 0.5"),
        ({"WEIGHT": "1 +"}, "not a QGIS expression"),
        ({"WEIGHT": "nullif(farm = 'a', false)"}, "2 rows (4, 5)"),
        ({"WEIGHT": "size"}, "size"),
    ],
)
def test_bad_classes_are_refused(parameters, message):
    assert message in refusal("propagateclasses", **(parcels([0.5] * 5, [0.5] * 5) | parameters))
