"""The text that external programs give as their result."""

import pytest

from scorpan.core.errors import ScorpanError
from scorpan.core.workflows.montecarlo.program_numbers import read_program_numbers


def read(tmp_path, text):
    (tmp_path / "out.txt").write_text(text)
    return read_program_numbers(tmp_path / "out.txt", "the result")


@pytest.mark.parametrize(
    ("text", "values", "labels"),
    [
        ("1.5,2.5\n3 1.5D+03", [1.5, 2.5, 3, 1500], ()),
        ("1, 977", [1, 977], ()),
        ("Total yield\n1.5", [1.5], ()),
        ("a,b\n1,977", [1, 977], ("a", "b")),
        ("a;b\n1,977;1,5", [1.977, 1.5], ("a", "b")),
        ("0,25\t3", [0.25, 3], ()),
        ('"","x"\n"1",1.98', [1.98], ("x",)),
        ('"";"x"\n"p";1,98\n"q";2', [1.98, 2], ("x p", "x q")),
        ('"x" "y"\n"1" 1.5 2', [1.5, 2], ("x", "y")),
        (",x\n0,1.98", [1.98], ("x",)),
    ],
)
def test_tables_as_programs_write_them(tmp_path, text, values, labels):
    found = read(tmp_path, text)
    assert (found.values.ravel().tolist(), found.labels) == (values, labels)


@pytest.mark.parametrize(
    "text", ["1,977", "1,5 2,5", "x\n1,977", "a,b\n1,5,2,5", "1,977;2", "1,234.5;x", "Error 5", ""]
)
def test_text_that_could_be_misread_is_refused(tmp_path, text):
    with pytest.raises(ScorpanError, match="the result h"):
        read(tmp_path, text)
