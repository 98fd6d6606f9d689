"""Tell a table of soil horizons from one of replicates, as both repeat their locations."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

import numpy as np

from ..errors import ScorpanError
from .table import Table

_DEPTH_NAME = re.compile(
    r"depth|horiz|hzn|layer|tiefe|profond|profund|diepte"
    r"|(?<![a-z])(top|bot|bottom|upper|lower|from|to|cm)(?![a-z])"
)
_PLACES_TO_INSPECT = 200


def refuse_horizons(table: Table, field: str, rows: np.ndarray, places: np.ndarray) -> None:
    """Refuse when most places repeat at different depths. `places` numbers each row's location."""
    counts = np.bincount(places)
    repeated = np.flatnonzero(counts > 1)
    if counts[repeated].sum() <= len(places) / 2:
        return
    profiles = [rows[places == place] for place in repeated[:_PLACES_TO_INSPECT]]
    varying = [
        name
        for name, cells in table.columns.items()
        if name != table.find(field)
        and _most([len({str(cells[row]) for row in profile}) > 1 for profile in profiles])
    ]
    depths = [name for name in varying if _DEPTH_NAME.search(name.lower())]
    depths = depths or _stacked_pair(table, varying, profiles)
    if depths:
        raise ScorpanError(
            f"'{table.name}' looks like a table of horizons: {len(repeated):,} of its "
            f"{len(counts):,} locations repeat, with different values of '{depths[0]}'. A map "
            f"of '{field}' would mix the depths. Run depthspline (Harmonise depths) first, or "
            "select the rows of one depth."
        )


def _stacked_pair(table: Table, names: Sequence[str], profiles: Sequence[np.ndarray]) -> list[str]:
    """Two columns, in any language, in which each horizon's bottom is the next one's top."""
    values = {
        name: [{str(table.columns[name][row]) for row in profile} for profile in profiles]
        for name in names
    }
    for top, bottom in itertools.combinations(names, 2):
        stacked = [
            len(tops) == len(bottoms) == len(profile) == len(tops & bottoms) + 1
            for tops, bottoms, profile in zip(values[top], values[bottom], profiles)
        ]
        if _most(stacked):
            return [top, bottom]
    return []


def _most(flags: Sequence[bool]) -> bool:
    return sum(flags) > len(flags) / 2
