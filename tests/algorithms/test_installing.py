"""The zip and the wheel, installed as users install them. Both are made from the last commit."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from datasets import ROOT
from rasters import read_raster

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")


def call(*arguments, **settings):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def plugin_zip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call("make", "zip", f"DIST={folder}", cwd=ROOT)
    return folder / "scorpan.zip"


@pytest.fixture
def installed(plugin_zip, tmp_path):
    """The plugin's folder in an empty profile, and qgis_process for that profile."""
    plugins = tmp_path / "profiles" / "default" / "python" / "plugins"
    shutil.unpack_archive(plugin_zip, plugins)
    (tmp_path / "packages").mkdir()
    search = os.pathsep.join([str(tmp_path / "packages"), os.environ.get("PYTHONPATH", "")])
    environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path), "PYTHONPATH": search}
    # Debian's qgis_process is a wrapper that fails; its binary lies beside it.
    program = shutil.which(f"{shutil.which('qgis_process')}.bin") or "qgis_process"

    def qgis_process(algorithm, **parameters):
        values = [f"{name}={value}" for name, value in parameters.items()]
        arguments = [program, "--json", "run", algorithm, "--", *values]
        return subprocess.run(
            arguments, capture_output=True, text=True, env=environment, cwd=tmp_path
        )

    call(program, "plugins", "enable", "scorpan", env=environment, cwd=tmp_path)
    return plugins / "scorpan", qgis_process


def test_the_zip_meets_the_repositorys_rules(plugin_zip, tmp_path):
    names = zipfile.ZipFile(plugin_zip).namelist()
    assert plugin_zip.stat().st_size < 25e6
    assert {name.partition("/")[0] for name in names} == {"scorpan"}
    assert {"scorpan/LICENSE", "scorpan/__init__.py"} <= set(names)
    assert [
        name for name in names if re.search(r"/\.|__pycache__|/tests/|\.(pyc|so|dll|exe)$", name)
    ] == []
    shutil.unpack_archive(plugin_zip, tmp_path)
    metadata = configparser.ConfigParser()
    metadata.read(tmp_path / "scorpan" / "metadata.txt", encoding="utf-8")
    required = "name description about version qgisMinimumVersion author email tracker repository"
    assert all(metadata["general"][key] for key in required.split())
    assert (tmp_path / "scorpan" / metadata["general"]["icon"]).is_file()
    call(sys.executable, "-m", "bandit", "--quiet", "--recursive", tmp_path / "scorpan")


def test_the_main_job_runs_from_the_zip(installed, tmp_path):
    plugin, qgis_process = installed
    meuse = plugin / "examples" / "meuse"
    inputs = {"INPUT": meuse / "meuse.gpkg", "FIELD": "zinc", "DEM": meuse / "dem.tif", "FOLDS": 3}
    done = qgis_process(
        "scorpan:soilmap", **inputs, OUTPUT=tmp_path / "a.tif", REPORT=tmp_path / "a.html"
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"]["R2"] > 0.4
    assert (read_raster(tmp_path / "a.tif") > 0).sum() == 3103


def test_without_the_optional_packages(installed, tmp_path):
    plugin, qgis_process = installed
    for package in ("sklearn", "threadpoolctl", "pykrige", "cubist", "distributed"):
        (tmp_path / "packages" / f"{package}.py").write_text("raise ImportError('not here')")
    meuse = plugin / "examples" / "meuse"
    dem, output = {"DEM": meuse / "dem.tif"}, {"OUTPUT": tmp_path / "a.tif"}
    job = {"INPUT": meuse / "meuse.gpkg", "FIELD": "zinc", **output}
    variable = tmp_path / "zinc.json"
    working = {
        "terrainpyramid": {**dem, **output},
        "ordinarykriging": {**job, "UNCERTAINTY": variable},
        "propagate": {"VARIABLES": variable, "EXPRESSION": "zinc * 2", "RUNS": 9, "SD": "sd.tif"},
        "soilmap": {**job, **dem},
    }
    for algorithm, parameters in working.items():
        done = qgis_process(f"scorpan:{algorithm}", **parameters)
        assert done.returncode == 0, done.stderr
    assert "scikit-learn" in done.stdout
    refused = [
        ("rfmultiscale", dem, "install .*(scikit-learn|python3-sklearn)"),
        ("bootstrapmodel", {**dem, "LEARNER": "cubist"}, "install .*(cubist|scikit-learn|sklearn)"),
        ("ordinarykriging", {"ENGINE": "pykrige"}, "install .*pykrige"),
    ]
    for algorithm, parameters, remedy in refused:
        done = qgis_process(f"scorpan:{algorithm}", **job, **parameters)
        assert done.returncode == 1
        assert re.search(remedy, done.stderr)
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_manuals_python_example_runs_from_a_pip_install(tmp_path, source):
    pip, package = [sys.executable, "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    options = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        call(*pip, "wheel", *options, "--wheel-dir", tmp_path, package)
        (package,) = tmp_path.glob("scorpan-*.whl")
    call(*pip, "install", *options, "--target", tmp_path / "packages", package)
    (tmp_path / "packages" / "qgis.py").write_text("raise ImportError('no QGIS here')")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    page = (ROOT / "help" / "python.md").read_text(encoding="utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", page.partition("\n## In QGIS")[0], re.DOTALL))
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "packages")}
    printed = call(sys.executable, "-c", code, cwd=tmp_path, env=environment)
    assert float(printed.split()[0]) > 0.5
    assert (read_raster(tmp_path / "out" / "zinc.tif") > 0).sum() == 3103
    assert (tmp_path / "out" / "zinc.html").exists()
