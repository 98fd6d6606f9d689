"""Map algebra: what it means, and what it refuses."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from variables import grid_of

from scorpan.core.errors import ScorpanError
from scorpan.core.uncertainty.expression import Expression

VALUES = {"a": np.array([1.5, -2.0, 3.0]), "b": np.array([2.0, 0.5, 3.0])}
NAN = np.nan


def value(text, **values):
    values = values or VALUES
    return Expression.of(text, list(values), {"peat soil": [3]}).evaluate(values).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2 ^ 2 + 2 ** 3 ** 2 - 2 ^ -1", 507.5),
        ("10 - 4 - 3 + 8 / 4 / 2 + 7 % 4", 7),
        ("a > 1 AND b >= 3 or a < -1", [0, 1, 1]),
        ("(a > 1) & !(b = 3)", [1, 0, 0]),
        ("0 < a < b", [1, 0, 0]),
        ("if(a < 0, 0, a) + where(b <> 3, 1, 0)", [2.5, 1, 3]),
        ("1 if a < 0 else 2 if a < 2 else 3", [2, 1, 3]),
        ('max("a@1", b, 1) + clip(a, 0, 2)', [3.5, 1, 5]),
        ('a == "peat soil"', [0, 0, 1]),
        ("sqrt(a) > 0", [1, NAN, 1]),
        ("1 / (a - b) > 0", [0, 0, NAN]),
        ("if(a > 0, log(a) * 0, -1)", [0, -1, 0]),
        ("if(a > 0, nodata, 1)", [NAN, 1, NAN]),
        ("isnull(sqrt(a)) + sqrt(a) ^ 0", [1, NAN, 1]),
        ("degrees(atan(1)) + log10(1e2) + cos(pi)", 46),
    ],
)
def test_meaning(text, expected):
    assert value(text) == pytest.approx(expected, nan_ok=True)


def test_slope_and_aspect_of_a_plane():
    grid = grid_of(4, 5)
    plane = {"dem": -grid.centres(grid.whole)[:, 0].reshape(grid.shape)}
    for text, expected in (("slope(dem)", 45), ("aspect(dem)", 90), ("slope(0 * dem)", 0)):
        found = Expression.of(text, ["dem"]).evaluate(plane, grid)
        assert found == pytest.approx(np.full(grid.shape, expected))


@pytest.mark.parametrize(
    "text",
    [
        *("a.real", "a[0]", "__import__('os')", "import os", "lambda: a", "a; b", "[a for a in b]"),
        *("open('x')", "'text'", "", "a +", "(a", "a b", "c", "sqrt(a, b)", "min(a)", "a\0"),
        *("9 ** 9 ** 9 ** 9", "a ^ 1000000", "pow(a, 10 ^ 9)", "1e999", "1 / 0", "(9^99)^99"),
        *("(" * 3000 + "a" + ")" * 3000, "-" * 9000 + "a", "a^" * 4000 + "a", "a+" * 6000 + "a"),
        *("abs(" * 900 + "a" + ")" * 900, "a<" * 4000 + "a", "a<(" * 14 + "a" + ")<a" * 14),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_what_is_not_map_algebra_is_refused(text):
    with pytest.raises(ScorpanError):
        value(text)


def test_a_long_flat_sum_is_not_deep():
    assert value("+".join(["b"] * 4000)) == [8000, 2000, 12_000]


def _combine(parts):
    """Text with only the brackets that precedence needs, its precedence, and its value."""
    (left, left_rank, x), (symbol, rank, function), (right, right_rank, y) = parts
    left = f"({left})" if left_rank < rank else left
    right = f"({right})" if right_rank <= rank else right
    return f"{left} {symbol} {right}", rank, function(x, y)


LEAVES = st.sampled_from([("a", 9, VALUES["a"]), ("-b", 3, -VALUES["b"]), ("2.5", 9, 2.5)])
OPERATORS = st.sampled_from([("+", 1, np.add), ("-", 1, np.subtract), ("*", 2, np.multiply)])
TREES = st.recursive(
    LEAVES,
    lambda trees: (
        st.tuples(trees, OPERATORS, trees).map(_combine)
        | trees.map(lambda tree: (f"abs({tree[0]})", 9, np.abs(tree[2])))
    ),
    max_leaves=15,
)
PIECES = [*"ab()+-*/^,<=.[]'\"@!& 019e_", "if", "else", "min", "not ", "slope", "import", "é"]


@given(TREES)
def test_any_tree_is_read_back_as_it_was_written(tree):
    assert np.allclose(value(tree[0]), tree[2])


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=12))
def test_any_text_gives_numbers_or_a_message(text):
    with contextlib.suppress(ScorpanError):
        maps = {name: values[None] for name, values in VALUES.items()}
        assert Expression.of(text, list(maps)).evaluate(maps, grid_of(1, 3)).dtype == float
