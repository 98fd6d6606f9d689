"""Angles and other cyclic values as a sine and a cosine, so that the two ends of a cycle meet."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import ScorpanError
from .names import COMPASS


@dataclass(frozen=True)
class Cycle:
    """`flat_code` marks cells without a direction, which get 0 for both sine and cosine.

    >>> Cycle(flat_code=-1).encode(np.array([[90.0, -1.0]])).round(6)
    array([[1., 0.],
           [0., 0.]])
    """

    period: float = COMPASS
    flat_code: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.period < np.inf:
            raise ScorpanError(
                f"PERIOD is {self.period:g}. Give the length of one cycle, such as 360 for "
                "degrees or 12 for months."
            )

    def encode(self, values: np.ndarray) -> np.ndarray:
        """From (bands, ...) to (2 x bands, ...): each band's sine, then its cosine."""
        angles = values % self.period * (2 * np.pi / self.period)
        pairs = np.stack([np.sin(angles), np.cos(angles)], axis=1)
        if self.flat_code is not None:
            is_flat = values.astype(np.float32) == np.float32(self.flat_code)
            pairs = np.where(is_flat[:, None], 0, pairs)
        return pairs.reshape(2 * len(values), *values.shape[1:])


def find_flat_code(values: np.ndarray, period: float, has_nodata: bool) -> float | None:
    """The code for "no direction" that a sample of a raster's values shows, if any.

    It is -1, unless other negative values show that the cycle runs through it. It is 0 for what
    `gdaldem aspect -zero_for_flat` writes: measured degrees, without a nodata value, that are
    exactly north far more often than they are exactly east, south or west.
    """
    if np.any((values < 0) & (values != -1)):
        return None
    if period == COMPASS and not has_nodata and not np.any(values == -1):
        north, *others = (np.count_nonzero(values == angle) for angle in (0, 90, 180, 270))
        is_measured = len(np.unique(values[values % 1 > 0])) > 50
        if is_measured and north > 3 * max(others) + 20:
            return 0.0
    return -1.0
