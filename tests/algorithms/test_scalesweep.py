"""The sweep of scales in real QGIS."""

import numpy as np
import pytest
from datasets import MEUSE
from in_qgis import column, point_layer, refusal, run
from landscapes import CRS, feature, landscape, standardised

pytest.importorskip("sklearn")
ZINC = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc", "DEM": MEUSE / "dem.tif"}


def test_meuse_gains_accuracy_and_loses_pattern_with_coarser_scales(tmp_path):
    made = run(
        "scalesweep", **ZINC, TREES=150, OUTPUT="TEMPORARY_OUTPUT", REPORT=tmp_path / "r.html"
    )
    assert list(column(made["OUTPUT"], "series")) == ["additive"] * 6 + ["subtractive"] * 6
    assert list(column(made["OUTPUT"], "scale")) == [40, 80, 160, 320, 640, 1280] * 2
    r2, morans_i = column(made["OUTPUT"], "r2"), column(made["OUTPUT"], "morans_i")
    assert r2[5] == r2[6] > r2[0] + 0.2
    assert morans_i[0] > 0.08 > 0.03 > abs(morans_i[5])
    assert made["MAX_SCALE"] == 40 * 2 ** made["MAX_OCTAVE"] >= 640
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"{made['MAX_SCALE']:,.0f} m (octave" in text
    assert text.count("<figure>") == 2


@pytest.mark.parametrize("scheme", ["automatic", "random", "spatial", "holdout", "layer"])
def test_every_way_of_scoring_finds_the_driving_octave(tmp_path, scheme):
    sites = landscape(tmp_path / "dem.tif", 128, 450)
    values = standardised(feature(sites, "slope_o2")) + np.random.default_rng(0).normal(0, 0.3, 450)
    points = point_layer(sites.xy[300:], CRS, z=values[300:]) if scheme == "layer" else None
    limits = []
    for seed in range(1, 6):  # About one sweep in ten goes two octaves too far by chance.
        made = run(
            "scalesweep",
            INPUT=point_layer(sites.xy[:300], CRS, z=values[:300]),
            FIELD="z",
            DEM=tmp_path / "dem.tif",
            VALIDATION_LAYER=points,
            CV=scheme,
            FOLDS=3,
            REPEATS=2 if scheme == "holdout" else 1,
            SEED=seed,
            TREES=50 if scheme == "automatic" else 15,
            REPORT=tmp_path / "r.html" if (scheme, seed) == ("layer", 1) else None,
        )
        assert made["MIN_SCALE"] <= 40 <= made["MAX_SCALE"]
        limits.append((made["MIN_SCALE"], made["MAX_SCALE"]))
    lowest, highest = np.median(limits, axis=0)
    assert 20 <= lowest <= highest <= 80


def test_one_octave_is_its_own_range(tmp_path):
    limits = {"MIN_SCALE": 160, "MAX_SCALE": 160}
    made = run("scalesweep", **ZINC, **limits, TREES=20, REPORT=tmp_path / "r.html")
    assert (made["MIN_SCALE"], made["MAX_SCALE"], made["MIN_OCTAVE"]) == (160, 160, 2)


def test_covariates_without_a_pyramid_are_refused():
    inputs = {**ZINC, "DEM": None, "COVARIATES": [MEUSE / "dist.tif"]}
    assert "no scales to sweep" in refusal("scalesweep", **inputs)


def test_the_default_lands_within_an_octave_of_the_published_protocol():
    quick = run("scalesweep", **ZINC)
    thorough = run("scalesweep", **ZINC, CV="random", FOLDS=10, REPEATS=10, TREES=30)
    for name in ("MIN_OCTAVE", "MAX_OCTAVE"):
        assert abs(quick[name] - thorough[name]) <= 1
