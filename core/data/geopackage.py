"""A GeoPackage can hold many layers, so replacing the file may lose more than one output."""

from __future__ import annotations

import contextlib
import sqlite3
from pathlib import Path

from ..errors import ScorpanError, listing
from ..jobs.staging import PathLike


def refuse_to_replace_layers(path: PathLike) -> None:
    file = Path(path).resolve()
    if file.suffix.lower() != ".gpkg" or not file.is_file():
        return
    try:
        with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            names = [name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")]
    except sqlite3.DatabaseError:
        return  # Not a GeoPackage, so it has no layers to lose.
    others = [name for name in names if name not in (file.stem, "layer_styles")]
    if others:
        raise ScorpanError(
            f"'{file.name}' holds other layers ({listing(others)}), which would be lost. "
            "Give the output another file name."
        )
