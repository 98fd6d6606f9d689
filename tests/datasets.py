"""Where the tests find data."""

import csv
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
MEUSE = ROOT / "examples" / "meuse"


def shared(relative):
    """A file of the data and reference values that may not be shipped; skips without it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs {relative}, which is not distributed with Scorpan")
    return path


def read_columns(path):
    """A CSV file as arrays by name: numbers where possible, with NaN for empty fields."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    columns = {}
    for name, texts in zip(header, zip(*rows)):
        try:
            columns[name] = np.array([float(text or "nan") for text in texts])
        except ValueError:
            columns[name] = np.array(texts)
    return columns
