"""Inputs that could give a plausible but wrong Monte Carlo result."""

import numpy as np
import pytest
from in_qgis import Log, column, memory_layer, refusal, run
from rasters import write_raster
from variables import box

TEMPORARY = "TEMPORARY_OUTPUT"


def define(name="a", feedback=None, **parameters):
    return run("defineuncertainty", feedback, NAME=name, OUTPUT=TEMPORARY, **parameters)["OUTPUT"]


def propagate(files, expression, **parameters):
    log = Log()
    settings = {"VARIABLES": files, "EXPRESSION": expression, "RUNS": 100, "SAMPLING": "lhs"}
    return run("propagate", log, **settings | parameters), log.text


@pytest.fixture
def ramp(tmp_path):
    """It rises by 1 a row, so it faces north."""
    return write_raster(tmp_path / "ramp.tif", np.indices((20, 20))[0].astype(float))


def test_a_comma_that_may_mark_thousands_is_refused():
    settings = {"NAME": "a", "DISTRIBUTION": "discrete", "OUTPUT": TEMPORARY}
    assert "'1,000'" in refusal("defineuncertainty", VALUES=["1,000", 1], **settings)
    file = define(DISTRIBUTION="discrete", VALUES=["1,5", "0,5", "2.500", "0,5"])
    assert propagate([file], "a")[0]["RESULT_MEAN"] == pytest.approx(2)


@pytest.mark.parametrize("test", ["== 0.1", "<= 0.1", "!= 0.2", "< 0.2"])
def test_a_map_equals_the_decimal_that_it_holds(ramp, test):
    file = define(DISTRIBUTION="discrete", VALUES=[0.1, 0.5, 0.2, 0.5], ACF0=0)
    found, _ = propagate([file], f"a {test}", TEMPLATE=ramp)
    assert found["RESULT_MEAN"] == pytest.approx(0.5, abs=0.01)


def test_codes_too_long_to_tell_apart_are_refused(tmp_path):
    layer = write_raster(tmp_path / "codes.tif", np.full((3, 3), 20_000_000.0))
    settings = {"VARIABLES": [define(MEAN_VALUE=1, SD_VALUE=1)], "LAYERS": [layer]}
    assert "Reclassify" in refusal("propagate", EXPRESSION="a * (layer1 == 20000001)", **settings)


def test_negative_codes_are_kept_and_given_codes_are_logged():
    file = define(DISTRIBUTION="categorical", VALUES=[-1, 0.2, 1, 0.8])
    assert propagate([file], "a == 1")[0]["RESULT_MEAN"] == pytest.approx(0.8)
    define(feedback=(log := Log()), DISTRIBUTION="categorical", VALUES=["2", 0.5, "3a", 0.5])
    assert "2 = 1, 3a = 2" in log.text


def test_means_of_angles_and_class_codes_come_with_a_warning(ramp):
    dem = [define(MEAN=ramp, SD_VALUE=0.1, RANGE=50)]
    assert "aspect_sin" in propagate(dem, "aspect(a)")[1]
    assert "aspect_sin" not in propagate(dem, "aspect(a) > 90")[1]
    classes = [define(DISTRIBUTION="categorical", VALUES=["p", 0.5, "q", 0.5])]
    assert "class codes" in propagate(classes, "a")[1]


def test_the_weaker_correlation_of_skewed_variables_is_told():
    for family, is_told in (("lognormal", True), ("normal", False)):
        files = [define(name, DISTRIBUTION=family, MEAN_VALUE=1, SD_VALUE=2) for name in "ab"]
        _, log = propagate(files, "a + b", CORRELATIONS=["a", "b", -0.8])
        assert ("normal scores" in log) == is_told
        if is_told:
            told = float(log.partition("have about ")[2][:5])
            assert told == pytest.approx((5**-0.8 - 1) / 4, abs=0.04)


def test_narrow_zones_count_their_own_area_and_short_ones_are_named(ramp):
    strips = [box(3.4, 0, 0.2, 20), box(3.1, 0, 0.2, 20), box(0, 5.1, 20, 0.2)]
    others = [box(2.4, 2.4, 0.2, 0.2), box(3.4, -20, 0.2, 40), box(1, 18, 1, 20), box(50, 0, 1, 1)]
    found, log = propagate(
        [define(MEAN=ramp, SD_VALUE=0, RANGE=50)],
        "a",
        ZONES=memory_layer("Polygon", strips + others),
        ZONE_STATISTICS=TEMPORARY,
    )
    areas, means = np.array([400, 400, 400, 4, 400, 200]), [3, 3, 9.5, 2, 3, 1]
    assert column(found["ZONE_STATISTICS"], "area")[:6] == pytest.approx(areas)
    assert column(found["ZONE_STATISTICS"], "total_mean")[:6] == pytest.approx(areas * means)
    assert "2 zones (in the layer's order: 5, 6), down to 10%" in log
    assert "no value in 1 zone (in the layer's order: 7)" in log


def test_the_last_variable_goes_to_the_last_raster_input(ramp):
    files = [define(MEAN=ramp, SD_VALUE=0, RANGE=50), define("s", MEAN_VALUE=10, SD_VALUE=0)]
    settings = {"ALGORITHM": "native:slope", "INPUTS": ["Z_FACTOR", "s"], "RUNS": 2}
    found = run("propagatemodel", VARIABLES=files, **settings)
    assert found["RESULT_MEAN"] == pytest.approx(45, abs=2)


def test_the_report_does_not_rank_a_tie_or_speak_of_empty_classes(ramp, tmp_path):
    files = [define(name, MEAN_VALUE=0, SD_VALUE=1, ACF0=0) for name in "ab"]
    outputs = {"CONTRIBUTIONS": TEMPORARY, "REPORT": tmp_path / "report.html"}
    propagate(files, "a + b", TEMPLATE=ramp, THRESHOLD=0, **outputs)
    report = outputs["REPORT"].read_text(encoding="utf-8")
    assert "contribute about equally" in report
    assert "uncertain everywhere" in report
