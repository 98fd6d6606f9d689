"""Uncertain inputs whose grids differ."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from in_qgis import Log, refusal, run
from rasters import read_raster, write_raster

from scorpan.core.workflows.montecarlo.definition import Definition

TEMPORARY = "TEMPORARY_OUTPUT"


@pytest.fixture
def define(tmp_path):
    def variable(name, shape, cell, **more):
        mean = write_raster(tmp_path / f"{name}.tif", np.ones(shape), cell=cell)
        settings = {"NAME": name, "MEAN": mean, "SD_VALUE": 1, "OUTPUT": TEMPORARY, **more}
        return run("defineuncertainty", **settings)["OUTPUT"]

    return variable


def propagated(variables, expression, runs=5, **more):
    log, settings = Log(), {"EXPRESSION": expression, "RUNS": runs, "MEAN": TEMPORARY, **more}
    return run("propagate", log, VARIABLES=variables, **settings), log.text


@pytest.mark.parametrize(("more", "share"), [({}, 1), ({"RANGE": 1, "ACF0": 0.36}, 0.64)])
def test_an_independent_error_keeps_its_own_cells_in_any_order(define, more, share):
    fine, coarse = define("a", (30, 30), 10), define("b", (3, 3), 100, **more)
    first, second = (
        propagated(order, "b + 0 * a", 500)[0] for order in ([fine, coarse], [coarse, fine])
    )
    assert first["RESULT_SD"] == second["RESULT_SD"]
    assert first["RESULT_SD"] == pytest.approx(np.sqrt(share / 9 + (1 - share) / 900), rel=0.1)


def test_only_inputs_in_use_set_the_grid(define, tmp_path):
    variables = [define("b", (3, 3), 100), define("a", (30, 30), 10)]
    layers = [tmp_path / "b.tif", tmp_path / "a.tif"]
    for expression, side in (("slope(a)", 30), ("b", 3), ("layer2", 30)):
        found, log = propagated(variables, expression, LAYERS=layers if "2" in expression else None)
        assert read_raster(found["MEAN"]).shape == (side, side)
        assert "resampled" not in log


def test_a_coarser_template_is_warned_of(define, tmp_path):
    template = write_raster(tmp_path / "grid.tif", np.ones((3, 3)), cell=100)
    _, log = propagated([define("a", (30, 30), 10)], "a", TEMPLATE=template)
    assert "from cells of 10 m to the results' 100 m, and loses detail" in log
    assert "up to 10 times too large" in log


def test_the_input_that_costs_cells_is_named(define):
    variables = [define("a", (30, 30), 10), define("b", (30, 3), 10)]
    _, log = propagated(variables, "a + b")
    assert "'b' has no value in 90% of the cells" in log
    assert "'a' has no value" not in log
    assert "has no value" not in propagated(variables, "if(isnull(b), a, b)")[1]


def test_realisations_without_room_are_refused_before_any_is_read(define, tmp_path, monkeypatch):
    settings = {"VARIABLES": [define("a", (30, 30), 10), define("b", (30, 30), 10)], "RUNS": 200}
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e6))
    monkeypatch.delattr(Definition, "on")
    assert "MB free" in refusal("simulate", **settings, OUTPUT=tmp_path / "runs")
    settings |= {"RUNS": 400, "EXPRESSION": "a"}
    assert "MB free" in refusal("propagate", **settings, REALISATIONS=TEMPORARY)
