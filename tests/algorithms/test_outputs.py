"""Outputs appear whole or not at all, in the format asked for, and users' text stays text."""

import contextlib
import json
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from command_line import command
from datasets import MEUSE, read_columns
from in_qgis import Log, column, point_layer, refusal, run
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject, QgsRasterLayer
from rasters import band_names, read_raster, write_raster

from scorpan.core import __version__

KRIGING = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "zinc", "MODEL": "spherical", "FIT": "wls"}
ON_MASK = {**KRIGING, "TEMPLATE": MEUSE / "mask.tif"}


@pytest.fixture
def older(tmp_path):
    """An output from an earlier run."""
    (tmp_path / "zinc.tif").write_text("the older map")
    return tmp_path / "zinc.tif"


def visible_files(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.name[0] != "."}


@contextlib.contextmanager
def disk_full_after(size):
    """Writes past this size fail, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_other_formats_hold_the_same_map(tmp_path):
    expected = read_raster(run("ordinarykriging", **ON_MASK, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"])
    for suffix, driver in {"asc": "AAIGrid", "gpkg": "GPKG", "img": "HFA"}.items():
        path = run("ordinarykriging", **ON_MASK, OUTPUT=tmp_path / f"zinc é.{suffix}")["OUTPUT"]
        assert gdal.Open(path).GetDriver().ShortName == driver
        assert QgsRasterLayer(path).crs().authid() == "EPSG:28992"
        np.testing.assert_allclose(read_raster(path), expected, rtol=1e-7)


def test_a_geotiff_is_tiled_compressed_and_says_what_made_it():
    path = run("ordinarykriging", **ON_MASK, SEED=7, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    dataset = gdal.Open(path)
    assert dataset.GetRasterBand(1).GetBlockSize() == [256, 256]
    assert dataset.GetMetadata("IMAGE_STRUCTURE")["COMPRESSION"] == "DEFLATE"
    assert band_names(path) == ["zinc"]
    metadata = dataset.GetMetadata()
    assert (metadata["SCORPAN_VERSION"], metadata["SCORPAN_SEED"]) == (__version__, "7")
    assert json.loads(metadata["SCORPAN_PARAMETERS"])["MODEL"] == "spherical"
    assert str(MEUSE) not in str(metadata)


def test_a_map_and_its_bounds_share_one_stretch(tmp_path):
    names = ("OUTPUT", "LOWER", "UPPER", "SD")
    found = run("ordinarykriging", **ON_MASK, **{name: tmp_path / f"{name}.tif" for name in names})
    layers = [QgsRasterLayer(found[name]) for name in names]
    stretches = [
        (one.renderer().classificationMin(), one.renderer().classificationMax()) for one in layers
    ]
    assert stretches[0] == stretches[1] == stretches[2] != stretches[3]


@pytest.mark.parametrize("output", ["OUTPUT", "CV_POINTS"])
def test_no_input_or_other_layer_is_replaced(tmp_path, output):
    copy = shutil.copy(MEUSE / "meuse.gpkg", tmp_path / "project.gpkg")
    assert "also an input" in refusal("ordinarykriging", **{**KRIGING, "INPUT": copy, output: copy})
    assert "other layers" in refusal("ordinarykriging", **KRIGING, **{output: copy})
    assert len(column(copy, "zinc")) == 155


def test_cancel_keeps_the_older_output(older):
    log = Log()
    log.progressChanged.connect(lambda percent: percent > 70 and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(
            "ordinarykriging",
            log,
            **KRIGING,
            CELL_SIZE=3,
            OUTPUT=older,
            SD=older.with_name("sd.tif"),
        )
    assert list(older.parent.iterdir()) == [older]
    assert older.read_text() == "the older map"


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("OUTPUT", "a.tif"),
        ("OUTPUT", "a.asc"),
        ("CV_POINTS", "a.csv"),
        ("CV_POINTS", "a.gpkg"),
        ("CV_POINTS", "a.shp"),
        ("REPORT", "a.html"),
    ],
)
def test_a_full_disk_keeps_the_older_output(tmp_path, name, file):
    run("ordinarykriging", **ON_MASK, REPORT="TEMPORARY_OUTPUT")  # Caches are written first.
    (tmp_path / file).write_text("older")
    with disk_full_after(30_000):
        message = refusal("ordinarykriging", **KRIGING, CELL_SIZE=20, **{name: tmp_path / file})
    assert "disk" in message
    assert visible_files(tmp_path) == {file: "older"}


@pytest.mark.parametrize("span", [(-1, 101), (30, 60)], ids=["throughout", "for a while"])
def test_a_full_disk_leaves_no_holes_in_a_pyramid(older, tmp_path_factory, span):
    """Its tiles are laid out beforehand, so one that was not written would read as zeros."""
    heights = np.random.default_rng(0).normal(100, 5, (1024, 1024))
    dem, log = write_raster(tmp_path_factory.mktemp("dem") / "dem.tif", heights), Log()

    def fill_or_free(percent):
        full.close()
        if span[0] < percent < span[1]:
            full.enter_context(disk_full_after(30_000))

    log.progressChanged.connect(fill_or_free)
    with contextlib.ExitStack() as full, pytest.raises(QgsProcessingException, match="disk"):
        run("terrainpyramid", log, DEM=dem, OUTPUT=older)
    assert visible_files(older.parent) == {"zinc.tif": "the older map"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_a_stopped_qgis_process_fails_and_keeps_the_older_output(older, stop):
    arguments = command("scorpan:ordinarykriging", "--json", **KRIGING, CELL_SIZE=0.5, OUTPUT=older)
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not list(older.parent.glob(".scorpan-*/zinc.tif")):
            time.sleep(0.05)
        assert process.poll() is None
        process.send_signal(stop)
        assert process.wait() != 0
    assert visible_files(older.parent) == {"zinc.tif": "the older map"}


@pytest.mark.parametrize("name", ["<b>x</b>", "=1+1", r"$\nonsense{$"])
def test_users_text_stays_text(tmp_path, name):
    meuse = read_columns(MEUSE / "meuse.csv")
    xy = np.column_stack([meuse["x"], meuse["y"]])
    layer = point_layer(xy, "EPSG:28992", name, **{name: meuse["zinc"], "note": ["=2+2"] * 155})
    outputs = {"OUTPUT": "a.tif", "REPORT": "a.html", "CV_POINTS": "a.csv"}
    settings = {key: tmp_path / file for key, file in outputs.items()}
    run("ordinarykriging", **{**ON_MASK, "INPUT": layer, "FIELD": name}, **settings)
    assert "<b>" not in (tmp_path / "a.html").read_text()
    assert band_names(tmp_path / "a.tif") == [name]
    table = read_columns(tmp_path / "a.csv")
    assert not any(header.startswith("=") for header in table)
    assert set(table["note"]) == {"'=2+2"}


def test_a_users_own_style_is_kept_and_ours_is_renewed(tmp_path):
    (tmp_path / "own.qml").write_text("the user's style")
    outputs = {"OUTPUT": tmp_path / "map.tif", "SD": tmp_path / "own.tif"}
    run("ordinarykriging", **ON_MASK, **outputs)
    run("ordinarykriging", **{**ON_MASK, "FIELD": "log_zinc"}, **outputs)
    assert (tmp_path / "own.qml").read_text() == "the user's style"
    assert QgsRasterLayer(str(outputs["OUTPUT"])).renderer().classificationMax() < 10


def test_outputs_load_named_and_styled():
    import processing

    outputs = dict.fromkeys(["OUTPUT", "CV_POINTS"], "TEMPORARY_OUTPUT")
    inputs = {name: str(value) for name, value in ON_MASK.items()}
    processing.runAndLoadResults("scorpan:ordinarykriging", {**inputs, **outputs})
    project = QgsProject.instance()
    renderers = {one.name(): one.renderer().type() for one in project.mapLayers().values()}
    project.removeAllMapLayers()
    assert renderers == {
        "zinc: prediction": "singlebandpseudocolor",
        "zinc: validation points": "graduatedSymbol",
    }


def test_the_source_of_a_virtual_raster_is_an_input(tmp_path):
    source = shutil.copy(MEUSE / "mask.tif", tmp_path / "mask.tif")
    gdal.BuildVRT(str(tmp_path / "mask.vrt"), [str(source)]).FlushCache()
    settings = {**KRIGING, "TEMPLATE": tmp_path / "mask.vrt", "OUTPUT": source}
    assert "also an input" in refusal("ordinarykriging", **settings)


def test_a_cancel_leaves_no_half_written_table_in_a_database(tmp_path):
    file = tmp_path / "results.gpkg"

    class CancelOnceItIsOpen(Log):
        def isCanceled(self):
            return file.exists()

    table = f"ogr:dbname='{file}' table=\"zinc\" (geom)"
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(
            "ordinarykriging",
            CancelOnceItIsOpen(),
            **KRIGING,
            TARGETS=MEUSE / "meuse.gpkg",
            PREDICTIONS=table,
        )
    assert len(column(file, "pred")) == 155
