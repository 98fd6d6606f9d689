"""One colour for each class, the same in QGIS and in reports."""

from __future__ import annotations

import colorsys

_FIRST = (
    "#4477aa #ee6677 #228833 #ccbb44 #66ccee #aa3377 "
    "#ee8866 #44aa99 #332288 #997700 #bbbbbb #882255"
)
_GOLDEN_TURN = 0.381966


def class_colour(rank: int) -> str:
    """The colour of the first, second, third... class, counted from 0."""
    first = _FIRST.split()
    if rank < len(first):
        return first[rank]
    channels = colorsys.hsv_to_rgb(rank * _GOLDEN_TURN % 1, 0.35 + 0.2 * (rank % 3), 0.85)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
