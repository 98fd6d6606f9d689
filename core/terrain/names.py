"""The attributes and octaves by name and size. Dialogs import this, so it needs no NumPy."""

from __future__ import annotations

import math

from ..errors import ScorpanError

ATTRIBUTES = (
    "elevation",
    "slope",
    "aspect_sin",
    "aspect_cos",
    "mean_curvature",
    "profile_curvature",
    "plan_curvature",
)
FEWEST_CELLS = 3
COMPASS = 360.0  # The period of an aspect.


def octave_count(shape: tuple[int, int]) -> int:
    """How many octaves a grid has, with octave 0: halving stops before a side is under 3 cells.

    >>> octave_count((104, 78))
    6
    """
    side, count = min(shape), 1
    while (side := (side + 1) // 2) >= FEWEST_CELLS:
        count += 1
    return count


def nearest_octave(scale: float, cell_size: float, count: int) -> int:
    """Of `count` octaves, the one whose cell size is nearest to `scale` as a ratio.

    >>> nearest_octave(677, 40, 6), nearest_octave(0, 40, 6), nearest_octave(1e6, 40, 6)
    (4, 0, 5)
    """
    return round(min(math.log2(max(scale / cell_size, 1)), count - 1))


def check_scales(lowest: float | None, highest: float | None) -> None:
    if lowest is not None and highest is not None and lowest > highest:
        raise ScorpanError(f"MIN_SCALE ({lowest:g} m) must not exceed MAX_SCALE ({highest:g} m).")


def band_name(attribute: str, octave: int, cell_size: float) -> str:
    """With the octave's own cell size, from that of octave 0.

    >>> band_name("slope", 2, 40), band_name("slope", 0, 0.5), band_name("slope", 1, 23.71)
    ('slope_o2_160m', 'slope_o0_0.5m', 'slope_o1_47.4m')
    """
    scale = cell_size * 2**octave
    return f"{attribute}_o{octave}_{scale:{'.0f' if scale >= 100 else '.3g'}}m"
