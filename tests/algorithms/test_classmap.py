from pathlib import Path

import numpy as np
import pytest
from datasets import MEUSE
from in_qgis import Log, column, point_layer, refusal, run
from landscapes import cell_centres
from qgis.core import QgsRasterLayer
from rasters import band_names, read_raster, values_at, write_raster
from sklearn import metrics

NEW = "TEMPORARY_OUTPUT"
NAMES = np.array(["<b>peat</b>", "$clay$", "sand"])


@pytest.fixture
def zones(tmp_path):
    """Three strips of soil that follow one covariate: the settings, places and labels."""
    rows, columns = np.divmod(np.random.default_rng(0).choice(3600, 150, replace=False), 60)
    wetness = write_raster(tmp_path / "wetness.tif", np.indices((60, 60))[1].astype("f4"))
    settings = {"FIELD": "soil", "COVARIATES": [wetness], "TREES": 50, "FOLDS": 5}
    return settings, cell_centres(rows, columns), NAMES[columns // 20]


def test_known_strips_are_mapped_with_their_names(zones, tmp_path):
    settings, xy, labels = zones
    targets = point_layer([*xy[:20], (0, 0)])
    outputs = dict.fromkeys(["PROBABILITY", "ENTROPY", "PREDICTIONS", "REPORT"], NEW)
    outputs.update(OUTPUT=tmp_path / "soil.tif", TARGETS=targets)
    result = run("classmap", INPUT=point_layer(xy, soil=labels), **settings, **outputs)
    codes, probabilities = read_raster(result["OUTPUT"]), read_raster(result["PROBABILITY"])
    layer = QgsRasterLayer(result["OUTPUT"])
    legend = {int(entry.value): entry.label for entry in layer.renderer().classes()}
    assert list(legend.values()) == band_names(result["PROBABILITY"]) == sorted(NAMES)
    assert [legend[code] for code in codes[0, [5, 30, 55]]] == list(NAMES)
    assert result["ACCURACY"] > 0.95
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_array_equal(codes, probabilities.argmax(axis=0) + 1)
    entropy = -np.sum(probabilities * np.log(probabilities + 1e-300), axis=0) / np.log(3)
    np.testing.assert_allclose(read_raster(result["ENTROPY"]), entropy, atol=1e-6)
    mapped = [legend[code] for code in values_at(result["OUTPUT"], xy[:20])]
    assert column(result["PREDICTIONS"], "pred").tolist() == [*mapped, "nan"]
    report = Path(result["REPORT"]).read_text(encoding="utf-8")
    assert "&lt;b&gt;peat" in report
    assert "<b>" not in report


def test_presence_and_absence_keep_their_codes_and_score_as_scikit_learn_does():
    outputs = dict.fromkeys(
        ["OUTPUT", "CV_POINTS", "CONFUSION", "APPLICABILITY", "IMPORTANCE"], NEW
    )
    samples = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "lime", "DEM": MEUSE / "dem.tif"}
    result = run("classmap", **samples, TREES=50, **outputs)
    observed, predicted, presence = (
        column(result["CV_POINTS"], name) for name in ("observed", "pred", "p_1")
    )
    codes = read_raster(result["OUTPUT"])
    assert set(codes[~np.isnan(codes)]) == {0, 1}
    assert observed.astype(int).tolist() == column(samples["INPUT"], "lime").astype(int).tolist()
    assert result["ACCURACY"] == pytest.approx(np.mean(observed == predicted))
    assert result["KAPPA"] == pytest.approx(metrics.cohen_kappa_score(observed, predicted))
    assert result["AUC"] == pytest.approx(metrics.roc_auc_score(observed == "1", presence))
    assert result["BRIER"] == pytest.approx(2 * metrics.brier_score_loss(observed == "1", presence))
    assert result["KAPPA"] > 0.4
    counts = metrics.confusion_matrix(observed, predicted).ravel()
    assert column(result["CONFUSION"], "count").tolist() == counts.tolist()


def test_classes_with_one_sample_or_none_on_the_map_are_reported(zones):
    (settings, xy, labels), log = zones, Log()
    samples = point_layer([*xy, xy[0] + 3, xy[0] + 900], soil=[*labels, "loess", "abroad"])
    result = run("classmap", log, INPUT=samples, **settings, PROBABILITY=NEW, CV_POINTS=NEW)
    assert "loess (1)" in log.text
    assert "not mapped: abroad" in log.text
    assert result["N_CLASSES"] == len(band_names(result["PROBABILITY"])) == 4
    assert column(result["CV_POINTS"], "p_loess")[-1] == 0


def test_validation_points_are_matched_by_name(zones):
    (settings, xy, labels), log = zones, Log()
    sandy = xy[(labels == "sand") & (xy[:, 0] > xy[:, 0].max() - 100)][:4]
    points = point_layer(sandy, soil=["sand", "sand", "sand", "gravel"])
    samples = point_layer(xy, soil=labels)
    result = run("classmap", log, INPUT=samples, **settings, VALIDATION_LAYER=points, REPORT=NEW)
    assert result["ACCURACY"] == 0.75
    assert "no sample has: gravel" in log.text


@pytest.mark.parametrize("scales", ["sweep", "variogram"])
def test_a_folds_own_classes_do_not_reach_its_predictions(zones, scales):
    settings, xy, labels = zones
    settings = {**settings, "DEM": settings["COVARIATES"][0], "SCALES": scales, "TREES": 10}

    def held_out(labels):
        samples = point_layer(xy, soil=labels)
        points = run("classmap", INPUT=samples, **settings, CV_POINTS=NEW)["CV_POINTS"]
        return column(points, "fold") == 1, column(points, "p_sand")

    first, before = held_out(labels)
    after = held_out(np.where(first, "sand", labels))[1]
    np.testing.assert_array_equal(after[first], before[first])
    assert not np.allclose(after[~first], before[~first])


def test_numbers_that_the_raster_cannot_keep_are_pointed_out(zones):
    (settings, xy, labels), log = zones, Log()
    samples = point_layer(xy, soil=np.where(labels == "sand", 300, 2))
    run("classmap", log, INPUT=samples, **settings, CV="none", OUTPUT=NEW)
    assert "1 = 2, 2 = 300" in log.text


def test_patches_that_the_covariates_miss_make_the_uncertain_variable_correlated(zones):
    (settings, xy, _), log = zones, Log()
    samples = point_layer(xy, soil=np.where(xy[:, 1] > np.median(xy[:, 1]), "north", "south"))
    run("classmap", log, INPUT=samples, **settings, CV="none", UNCERTAINTY=NEW)
    assert "The uncertain variable carries it" in log.text


def test_one_class_is_refused(zones):
    settings, xy, _ = zones
    message = refusal("classmap", INPUT=point_layer(xy, soil=["sand"] * len(xy)), **settings)
    assert "every sample has the value sand" in message
