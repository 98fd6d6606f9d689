"""Tell a table of soil horizons from one of replicates, as both repeat their locations."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

import numpy as np

from ..errors import ScorpanError
from ..jobs.checkpoints import checked
from ..jobs.job import Job
from .numbers import is_missing
from .table import Table

_DEPTH_NAME = re.compile(
    r"depth|horiz|hzn|tiefe|profond|profund|diepte"
    r"|(?<![a-z])(hz|hor|layer|top|bot|bottom|upper|lower|from|to|von|bis|cm)(?![a-z])"
)
_DESIGNATION = re.compile(r"\d?[OAEBC]{1,2}[bcfghkmprstwxyz]{1,3}\d?")  # Such as Ap or 2Bt1.
_INTERVAL = re.compile(r"(\d{1,3}) ?[-–] ?(\d{1,3}) ?(?:cm)?")
_PLACES_TO_INSPECT = 200


def refuse_horizons(
    table: Table, field: str, rows: np.ndarray, places: np.ndarray, job: Job
) -> None:
    """Refuse when places repeat at different depths. `places` numbers each row's location."""
    counts = np.bincount(places)
    repeated = np.flatnonzero(counts > 1)
    is_usual = counts[repeated].sum() > len(places) / 2
    if not is_usual and len(repeated) < 3:
        return
    profiles = [rows[places == place] for place in repeated[:_PLACES_TO_INSPECT]]
    varying = [
        name
        for name, cells in table.columns.items()
        if name != table.find(field)
        and _most([len({str(cells[row]) for row in profile}) > 1 for profile in profiles])
    ]
    depths = [name for name in varying if _holds_depths(name, table.columns[name], profiles)]
    depths = depths or _stacked_pair(table, varying, profiles)
    if depths:
        raise ScorpanError(
            f"'{table.name}' looks like a table of horizons: {len(repeated):,} of its "
            f"{len(counts):,} locations repeat, with different values of '{depths[0]}'. A map "
            f"of '{field}' would mix the depths. Run depthspline (Harmonise depths) first, or "
            "select the rows of one depth."
        )
    if is_usual:
        job.warn(
            f"{len(repeated):,} of the {len(counts):,} locations repeat, and are taken for "
            "replicates. If they are different depths or dates, run depthspline first, or select "
            "the rows of one."
        )


def place_horizons(
    xy: np.ndarray, rows: np.ndarray, profiles: Sequence[object]
) -> tuple[np.ndarray, np.ndarray]:
    """One point for each row, as tables often give the place on a profile's first row only."""
    placed = np.isfinite(xy).all(axis=1)
    by_row = np.full((len(profiles), 2), np.nan)
    by_row[rows[placed]] = xy[placed]
    known = {
        profiles[row]: by_row[row] for row in checked(rows[placed]) if not is_missing(profiles[row])
    }
    for row in checked(np.flatnonzero(np.isnan(by_row[:, 0])).tolist()):
        by_row[row] = known.get(profiles[row], np.nan)
    return by_row, np.arange(len(profiles))


def _holds_depths(name: str, cells: Sequence[object], profiles: Sequence[np.ndarray]) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_DEPTH_NAME.search(words)) or _most(
        [any(_names_a_depth(str(cells[row]).strip()) for row in own) for own in profiles]
    )


def _names_a_depth(text: str) -> bool:
    """20-40 does, but 12-1 is more likely a site and its replicate."""
    interval = _INTERVAL.fullmatch(text)
    return int(interval[1]) < int(interval[2]) if interval else bool(_DESIGNATION.fullmatch(text))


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
