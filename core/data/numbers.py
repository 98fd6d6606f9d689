"""Numbers as people type them in tables: decimal commas, blanks, "NA" and "<0.1"."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from ..errors import ScorpanError, listing
from ..jobs.checkpoints import checked, checkpoint

_MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "#nv", "nan", "null", "none", "-", "--", "–", "—", ".", "?"]
)
_CODES = (-9, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999.9, 999, 9999, 99999, 32767, 65535)
_GROUP_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"[+-]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_PLAIN_SIGNS = str.maketrans("−０１２３４５６７８９．，", "-0123456789.,")
_PLAIN_CHARACTERS = re.compile(r"[0-9.eE+\-\n]*")
_SURELY_DECIMAL = re.compile(r"\.(?!\d{3}$)|\d{4}\.", re.MULTILINE)
_OTHER = {",": ".", ".": ","}


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip().lower() in _MISSING
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def missing_codes(values: np.ndarray) -> np.ndarray:
    """Which values are a code such as -999 that stands apart from all others.

    >>> missing_codes(np.array([6.5, -99, 7.1, 999])), missing_codes(np.array([640, 999, 1022]))
    (array([False,  True, False,  True]), array([False, False, False]))
    """
    is_code = np.isin(values, _CODES)
    others = values[~is_code & ~np.isnan(values)]
    if not len(others):
        return is_code
    low, high = others.min(), others.max()
    reach = 5 * (high - low)
    return is_code & (
        (values < low - reach) | (values > high + reach) | ((values < 0) & (low >= 0))
    )


def read_numbers(
    cells: Sequence[object], field: str, *, below_limit: str | None = None, first_row: int = 1
) -> tuple[np.ndarray, int]:
    """A column as floats with NaN for missing values, and how many were under a detection limit.

    `below_limit` is "refuse" or "half" in a column that may hold values such as "<0.1".

    >>> read_numbers(["6,5", "NA", "<0.2", 7], "pH", below_limit="half")
    (array([6.5, nan, 0.1, 7. ]), 1)
    """

    def refuse(indices: Sequence[int], problem: str, remedy: str) -> NoReturn:
        rows = listing(f"row {index + first_row}: {str(cells[index])[:30]}" for index in indices)
        raise ScorpanError(f"The field '{field}' has {problem} ({rows}). {remedy}")

    checkpoint()
    if (plain := _plain_numbers(cells)) is not None:
        return plain, 0
    values = np.full(len(cells), np.nan)
    texts: dict[int, str] = {}
    for index, cell in checked(enumerate(cells)):
        if isinstance(cell, (int, float, np.number)):
            values[index] = cell
        elif not is_missing(cell):
            texts[index] = _GROUP_SPACE.sub("", str(cell).strip().translate(_PLAIN_SIGNS))

    censored = [index for index, text in texts.items() if below_limit and text[0] in "<≤"]
    if censored and below_limit != "half":
        refuse(
            censored,
            "values under a detection limit",
            "Leaving them out would bias the map. Set BELOW_LIMIT to 'half' to use half the "
            "limit, or replace them with numbers.",
        )
    for index in censored:
        texts[index] = texts[index].lstrip("<≤= ")

    readings = {index: _readings(text) for index, text in checked(texts.items())}
    if unreadable := [index for index, found in readings.items() if not found]:
        refuse(unreadable, "values that are not numbers", "Correct them, or leave them empty.")
    mark = _decimal_mark(readings, texts)
    unclear = []
    for index, found in checked(readings.items()):
        if len(set(found.values())) == 1:
            values[index] = next(iter(found.values()))
        elif mark:
            values[index] = found[mark]
        else:
            unclear.append(index)
    if unclear:
        refuse(
            unclear,
            "ambiguous values, in which a comma or point may mark decimals or thousands",
            "Save the numbers with a decimal point and no thousands separator.",
        )
    values[censored] /= 2
    values[~np.isfinite(values)] = np.nan
    return values, len(censored)


def _plain_numbers(cells: Sequence[object]) -> np.ndarray | None:
    """The usual column, of numbers or of text that needs no interpreting, all at once."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {str}:
        text = "\n".join(filter(None, cells))  # type: ignore[arg-type]
        if not _PLAIN_CHARACTERS.fullmatch(text) or (
            "." in text and not _SURELY_DECIMAL.search(text)
        ):
            return None
        cells = [cell or None for cell in cells]
    elif not kinds <= {int, float}:
        return None
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        return None
    return np.where(np.isfinite(values), values, np.nan)


def _readings(text: str) -> dict[str, float]:
    """The value of a text under each decimal mark that makes it a number."""
    found: dict[str, float] = {}
    if _NUMBER.fullmatch(text):
        for mark, separator in _OTHER.items():
            if text.count(mark) < 2 and (
                separator not in text or _GROUPED[separator].fullmatch(text)
            ):
                found[mark] = float(text.replace(separator, "").replace(mark, "."))
    return found


def _decimal_mark(readings: dict[int, dict[str, float]], texts: dict[int, str]) -> str | None:
    """The mark by which to read values such as 1,234, if the rest of the column settles it."""
    open_marks = {
        "," if "," in texts[index] else "."
        for index, found in checked(readings.items())
        if len(set(found.values())) > 1
    }
    proof = [index for index, found in readings.items() if len(found) == 1]
    proven = {next(iter(readings[index])) for index in proof}
    # Only a column that is seen to group thousands has a value like 1,234 read that way.
    grouping = any(_OTHER[next(iter(readings[at]))] in texts[at] for at in checked(proof))
    if len(proven) == 1 and (grouping or open_marks <= proven):
        return proven.pop()
    with_point = sum("." in text for text in texts.values())
    with_comma = sum("," in text for text in texts.values())
    is_usual = open_marks == {"."} and with_point > with_comma
    return "." if is_usual and not _look_like_thousands(readings, texts) else None


def _look_like_thousands(readings: dict[int, dict[str, float]], texts: dict[int, str]) -> bool:
    """As in 640, 870, 1.022: the values with a point would be tiny beside the others."""
    pointed = [found for index, found in readings.items() if "." in texts[index]]
    whole = [abs(found["."]) for index, found in readings.items() if texts[index].isdecimal()]
    if not whole or any(len(found) == 1 for found in pointed):
        return False
    return bool(10 * np.median([abs(found["."]) for found in pointed]) < np.median(whole))
