"""Which samples predict a target: all of them, blended patches, or the nearest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from ..errors import ScorpanError

MOST_FOR_GLOBAL = 2000


@dataclass(frozen=True)
class Search:
    """Without limits the neighbourhood is chosen. As in gstat, distance ignores anisotropy."""

    max_neighbours: int | None = None
    max_distance: float | None = None

    def __post_init__(self) -> None:
        if any(limit is not None and not limit > 0 for limit in vars(self).values()):
            raise ScorpanError("MAX_NEIGHBOURS and MAX_DISTANCE must be more than 0, or empty.")

    def kind(self, samples: int) -> Literal["global", "patches", "nearest"]:
        if self.max_distance or (self.max_neighbours or samples) < samples:
            return "nearest"
        return "global" if self.max_neighbours or samples <= MOST_FOR_GLOBAL else "patches"

    def describe(self, samples: int) -> str:
        nearest = f"the {self.max_neighbours} nearest" if self.max_neighbours else "all"
        within = f" within {self.max_distance:,g} m" if self.max_distance else ""
        return {
            "global": f"all {samples:,} samples",
            "patches": "overlapping patches of the nearest samples, blended without seams",
            "nearest": f"{nearest} samples{within}",
        }[self.kind(samples)]

    def seconds_a_cell(self, xy: np.ndarray, cell_size: float) -> float:
        """A rough cost on one core, to size tasks by."""
        kind, count = self.kind(len(xy)), len(xy)
        if kind == "global":
            return 5e-9 * count + 2e-11 * count**2
        tree, probes = cKDTree(xy), xy[:: -(-count // 100)]
        if kind == "patches":
            samples_a_cell = tree.query_ball_point(probes, 0.56 * cell_size, return_length=True)
            return 3e-6 + 2e-5 * (samples_a_cell.mean() - 1)
        count = min(self.max_neighbours or count, count)
        if self.max_distance:
            count = min(
                count, tree.query_ball_point(probes, self.max_distance, return_length=True).max()
            )
        return 3e-6 + 1e-8 * count**2 + 1e-11 * count**3
