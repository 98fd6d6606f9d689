"""A real Dask scheduler and two workers on this computer give the local result."""

import importlib.util
import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from datasets import MEUSE, ROOT
from in_qgis import Log, refusal, run
from rasters import read_raster

distributed = pytest.importorskip("distributed")

FOREST = {
    "INPUT": MEUSE / "meuse.gpkg",
    "FIELD": "zinc",
    "TRANSFORM": "log",
    "DEM": MEUSE / "dem.tif",
    "TREES": 25,
    "CELL_SIZE": 6,
    "CV": "none",
    "OUTPUT": "TEMPORARY_OUTPUT",
    "UPPER": "TEMPORARY_OUTPUT",
}
KRIGING = {
    "INPUT": MEUSE / "meuse.gpkg",
    "FIELD": "log_zinc",
    "CELL_SIZE": 10,
    "OUTPUT": "TEMPORARY_OUTPUT",
    "SD": "TEMPORARY_OUTPUT",
}


class Cluster:
    def __init__(self, folder):
        (folder / "scorpan").symlink_to(ROOT)
        self._folder, self.processes = folder, []
        self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file = folder / "scheduler.json"
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert self.processes[0].poll() is None
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]
        for _ in range(2):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny")

    def _start(self, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local],
                cwd=self._folder,
                env={**os.environ, "PYTHONPATH": str(self._folder)},
                stderr=subprocess.DEVNULL,
            )
        )


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    try:
        with distributed.Client(cluster.address, set_as_default=False) as cluster.client:
            cluster.client.wait_for_workers(2, timeout=120)
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


def assert_same_maps(first, second):
    names = [name for name, value in first.items() if str(value).endswith(".tif")]
    assert len(names) == 2
    for name in names:
        np.testing.assert_array_equal(read_raster(first[name]), read_raster(second[name]))


def tasks_done(client):
    return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_tiles_and_runs_give_the_local_result_and_the_model_travels_once(cluster, tmp_path):
    assert_same_maps(
        run("rfmultiscale", **FOREST), run("rfmultiscale", **FOREST, SCHEDULER=cluster.address)
    )
    done = tasks_done(cluster.client)
    assert min(done) > 3
    received = cluster.client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log))
    assert sum(received.values()) <= 2

    settings = {**KRIGING, "UNCERTAINTY": tmp_path / "zinc.json"}
    remote = run("ordinarykriging", **settings, SCHEDULER=cluster.address)
    assert_same_maps(run("ordinarykriging", **settings), remote)

    if importlib.util.find_spec("pykrige"):
        settings = {**KRIGING, "ENGINE": "pykrige"}
        remote = run("ordinarykriging", **settings, SCHEDULER=cluster.address)
        assert_same_maps(run("ordinarykriging", **settings), remote)

    done = tasks_done(cluster.client)
    settings = {"VARIABLES": [tmp_path / "zinc.json"], "EXPRESSION": "exp(log_zinc)", "RUNS": 20}
    settings |= {"MEAN": "TEMPORARY_OUTPUT", "SD": "TEMPORARY_OUTPUT"}
    assert_same_maps(
        run("propagate", **settings), run("propagate", **settings, SCHEDULER=cluster.address)
    )
    assert sum(tasks_done(cluster.client)) > sum(done)


def test_a_worker_may_die_on_the_way(cluster):
    worker, log = cluster.processes[1], Log()
    log.progressChanged.connect(lambda percent: 50 < percent < 80 and worker.kill())
    remote = run("rfmultiscale", log, **FOREST, SCHEDULER=cluster.address)
    assert worker.wait(timeout=5) < 0
    assert_same_maps(run("rfmultiscale", **FOREST), remote)


def test_a_scheduler_that_does_not_answer_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert f"No Dask scheduler answers at {address}" in refusal(
            "ordinarykriging", **KRIGING, SCHEDULER=address
        )
