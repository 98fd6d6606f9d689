import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorpan.core.data.numbers import read_numbers
from scorpan.core.errors import ScorpanError

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["6,5", "NA", "", " 7.25 ", None], [6.5, NAN, NAN, 7.25, NAN]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "2,345.5"], [1234, 2345.5]),
        (["1.234", "2.345,5"], [1234, 2345.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["5.123", "6", "１１．７"], [5.123, 6, 11.7]),
        (["5.123", "6.456", "6,5"], [5.123, 6.456, 6.5]),
        (["0,123", "1234,567"], [0.123, 1234.567]),
        (["1 234,5", "1\u00a0000", "2'500", "1,000,000"], [1234.5, 1000, 2500, 1e6]),
        (["−3", "+2", "1e3", "1,5E-2", ".5"], [-3, 2, 1000, 0.015, 0.5]),
        ([1, 2.5, float("inf"), True], [1, 2.5, NAN, 1]),
    ],
)
def test_reads_numbers_as_typed(cells, expected):
    np.testing.assert_array_equal(read_numbers(cells, "pH")[0], expected)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["12", "1,234"], ["ambiguous", "row 2: 1,234", "decimal point"]),
        (["12.5", "1,234"], ["ambiguous"]),
        (["640", "257", "1.022"], ["ambiguous", "row 3"]),
        (["12,5", "13,5", "1.234"], ["ambiguous", "row 3"]),
        (["3", "<0.1"], ["detection limit", "row 2: <0.1", "BELOW_LIMIT"]),
        (["3", "high", "5-7", "1.2.3", "1_0", ">50"], ["not numbers", "row 2: high", "row 6"]),
    ],
)
def test_refuses_what_it_would_have_to_guess(cells, words):
    with pytest.raises(ScorpanError) as caught:
        read_numbers(cells, "pH", below_limit="refuse")
    assert all(word in str(caught.value) for word in ["'pH'", *words])


def test_half_the_detection_limit():
    values, halved = read_numbers(["< 0,5", "3", "<=2"], "Cd", below_limit="half")
    assert (values.tolist(), halved) == ([0.25, 3, 1], 2)


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    st.sampled_from(["{:.2f}", "{:,.2f}", "{:.4f}", "{:,.1f}"]),
    st.booleans(),
)
def test_a_consistent_spelling_is_never_misread(tenths, pattern, is_european):
    texts = [pattern.format(value / 10) for value in tenths]
    if is_european:
        texts = [text.translate(str.maketrans(",.", ".,")) for text in texts]
    np.testing.assert_allclose(read_numbers(texts, "z")[0], np.array(tenths) / 10)
