"""The colours of classes and the limits of ramps, the same in QGIS and in reports."""

from __future__ import annotations

import colorsys

import numpy as np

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


def stretch(*pictures: np.ndarray) -> tuple[float, float]:
    """Limits for a colour ramp that a few extreme cells do not decide."""
    values = np.concatenate([picture[np.isfinite(picture)] for picture in pictures])
    low, high = np.quantile(values, [0.02, 0.98]) if len(values) else (0.0, 1.0)
    return float(low), float(high)
