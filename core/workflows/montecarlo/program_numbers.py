"""The numbers that an external program prints, or writes to a text file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...data.numbers import is_missing, read_numbers
from ...errors import ScorpanError, counted
from ...uncertainty.montecarlo import Outcome

LARGEST_TEXT_BYTES = 50_000_000

_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_SEPARATOR_BUT_COMMA = re.compile(r"\s*;\s*|,?\s+")
_COMMA_NUMBER = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")
_REMEDY = (
    "Let the program write decimal points and no thousands separators. If the commas separate "
    "numbers, put a space after each, or a name for each column on a first line."
)


def read_program_numbers(path: Path, noun: str) -> Outcome:
    """Rows of numbers, under an optional line of names and then beside an optional column of them.

    Commas separate numbers unless semicolons or tabs do.
    """
    if path.stat().st_size > LARGEST_TEXT_BYTES:
        raise ScorpanError(f"{noun} is too large for a list of numbers. Write a raster instead.")
    lines = list(filter(None, map(str.strip, path.read_text("utf-8-sig", "replace").splitlines())))
    keeps_commas = any(";" in line or "\t" in line for line in lines)
    rows = list(map((_SEPARATOR_BUT_COMMA if keeps_commas else _SEPARATOR).split, lines))
    header = rows.pop(0) if len(rows) > 1 and _is_header(rows[0]) else []
    header = [name.strip('"') for name in header]
    names = [str(row) for row in range(1, len(rows) + 1)]
    if header and _has_row_names(header, rows):
        names = [row.pop(0).strip('"') for row in rows]
        header = header[-len(rows[0]) :]
    fits = all(len(row) == len(header) for row in rows)
    if not (keeps_commas or fits):
        _refuse_unclear_commas(lines[-len(rows) :], header, noun)
    values = _values([cell for row in rows for cell in row], noun)
    endings = [f" {name}" for name in names] if len(rows) > 1 else [""]
    labels = tuple(name + ending for ending in endings for name in header) if fits else ()
    return Outcome(Outcome.of(values, None).values, labels=labels)


def _is_header(row: Sequence[str]) -> bool:
    return any(row) and all(map(_is_name, filter(None, row)))


def _has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """As R and pandas write tables."""
    return all(len(row) > 1 and (not header[0] or _is_name(row[0])) for row in rows)


def _is_name(cell: str) -> bool:
    return _number(cell.replace(",", "")) is None


def _refuse_unclear_commas(lines: Sequence[str], header: Sequence[str], noun: str) -> None:
    words = [word for line in lines for word in line.split()]
    with_comma = [word for word in words if "," in word]
    if with_comma and all(map(_COMMA_NUMBER.fullmatch, with_comma)):
        raise ScorpanError(
            f"{noun} holds '{with_comma[0][:40]}', which may be one number or two. {_REMEDY}"
        )
    if with_comma and header:
        raise ScorpanError(
            f"{noun} has {counted(len(header), 'name')} over rows of another length. {_REMEDY}"
        )


def _values(cells: Sequence[str], noun: str) -> np.ndarray:
    values = [np.nan if "," in cell else _number(cell) for cell in cells]
    if None in values or not values:
        found = f"'{cells[values.index(None)][:40]}'" if values else "nothing"
        raise ScorpanError(f"{noun} holds {found}, where numbers are needed.")
    numbers = np.array(values)
    if places := [at for at, cell in enumerate(cells) if "," in cell]:
        try:
            numbers[places] = read_numbers([cells[at] for at in places], noun)[0]
        except ScorpanError as error:
            raise ScorpanError(
                f"{noun} holds '{cells[places[0]][:40]}', and its commas are unclear. {_REMEDY}"
            ) from error
    return numbers


def _number(text: str) -> float | None:
    if is_missing(text):
        return np.nan
    try:
        return float(text.lower().replace("d", "e"))  # Fortran writes 1.5D+03.
    except ValueError:
        return None
