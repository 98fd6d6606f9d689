import numpy as np
import pytest
from in_qgis import Log, column, point_layer, refusal, run

FIELDS = {"PROFILE_FIELD": "id", "TOP_FIELD": "top", "BOTTOM_FIELD": "bottom", "FIELD": "clay"}
ROWS = [
    ("b", 0, 10, 20),
    ("b", 10, 30, 30),
    ("b", 30, 60, 24),
    ("gap", 30, 60, 8),
    ("gap", 0, 10, 2),
    ("one", 0, 25, 7),
    ("overlap", 0, 30, 5),
    ("overlap", 10, 60, 5),
]


def horizons(rows=ROWS, per_centimetre=1):
    names, tops, bottoms, values = zip(*rows)
    xy = [(500_000 - 100 * names.index(name), 5_700_000) for name in names]
    depths = {"top": np.array(tops) * per_centimetre, "bottom": np.array(bottoms) * per_centimetre}
    return point_layer(xy, id=names, clay=values, **depths)


@pytest.mark.parametrize(("unit", "factor"), [("cm", 1), ("m", 0.01)])
def test_one_point_for_each_profile_with_its_means(tmp_path, unit, factor):
    log, settings = Log(), {"DEPTHS": "0,10,30,60", "SMOOTHING": 0, "DEPTH_UNIT": unit}
    outputs = {"OUTPUT": tmp_path / "clay.gpkg", "REPORT": tmp_path / "clay.html"}
    found = run("depthspline", log, INPUT=horizons(ROWS, factor), **FIELDS, **settings, **outputs)
    assert column(found["OUTPUT"], "id").tolist() == ["b", "gap", "one", "overlap"]
    np.testing.assert_allclose(column(found["OUTPUT"], "clay_0_10"), [20, 2, 7, 5])
    np.testing.assert_allclose(column(found["OUTPUT"], "clay_30_60"), [24, 8, np.nan, 5])
    middle = column(found["OUTPUT"], "clay_10_30")
    np.testing.assert_allclose(middle[[0, 2, 3]], [30, 7, 5])
    assert 2 < middle[1] < 8
    assert all(word in log.text for word in ("gaps", "overlapping", "one horizon"))
    assert "8 horizons of 4 profiles" in outputs["REPORT"].read_text()


def test_mistakes_in_the_depths_are_named():
    settings = {**FIELDS, "OUTPUT": "TEMPORARY_OUTPUT"}
    assert "DEPTH_UNIT=m" in refusal("depthspline", INPUT=horizons(ROWS, 0.01), **settings)
    upside_down = horizons([*ROWS, ("b", 90, 60, 1)])
    assert "deeper than 'bottom' in row 9" in refusal("depthspline", INPUT=upside_down, **settings)


def test_a_profile_name_used_at_two_places_is_refused():
    layer = point_layer(
        [(5e5, 57e5), (5e5, 58e5)], id=["a", "a"], top=[0, 0], bottom=[9, 9], clay=[1, 2]
    )
    assert "different places" in refusal(
        "depthspline", INPUT=layer, OUTPUT="TEMPORARY_OUTPUT", **FIELDS
    )


def test_a_spreadsheets_habits(tmp_path):
    """The place is on the first row only, one depth is a code, and the spline would pass 100."""
    rows = "a,500000,5700000,0,15,40\na,,,15,25,99\na,,,25,40,100\na,,,40,60,99\na,,,-9999,90,1\n"
    (tmp_path / "a.csv").write_text("id,x,y,top,bottom,clay\n" + rows)
    settings = {"CRS": "EPSG:32631", "DEPTHS": "0,15,20,30", "SMOOTHING": 0, **FIELDS}
    found = run("depthspline", INPUT=tmp_path / "a.csv", OUTPUT="TEMPORARY_OUTPUT", **settings)
    values = [column(found["OUTPUT"], f"clay_{name}")[0] for name in ("0_15", "20_30")]
    assert values == pytest.approx([40, 100])
