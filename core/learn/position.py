"""Whether terrain tells a forest more than where it is: coarse octaves can act as coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..jobs.job import Job
from ..prediction.predictor import Column, Sites
from .sweep import try_forest
from .trees import TreeSettings

_DIRECTIONS = 8


def with_position(sites: Sites, origin: np.ndarray) -> Sites:
    """With coordinates along several axes, so that trees are not held to north and east."""
    angles = np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS
    along = np.round(sites.xy - origin, 3) @ [np.cos(angles), np.sin(angles)]
    columns = [Column(f"axis_{at}", "position", kind="position") for at in range(_DIRECTIONS)]
    features = np.hstack([sites.features, along]).astype(np.float32)
    return Sites(sites.xy, features, (*sites.columns, *columns))


@dataclass(frozen=True)
class TerrainGain:
    """Out-of-bag R² of forests that know position and any other covariates."""

    without_terrain: float
    with_terrain: float
    tolerance: float  # How far they may differ by chance.

    @property
    def is_real(self) -> bool:
        return self.with_terrain - self.without_terrain > self.tolerance


def terrain_gain(
    sites: Sites, terrain: Sequence[int], targets: np.ndarray, settings: TreeSettings, job: Job
) -> TerrainGain:
    """`terrain` are the indices of the columns that come from the DEM."""
    placed = with_position(sites, sites.xy.min(axis=0))
    others = [at for at in range(len(placed.columns)) if at not in terrain]
    without, both = (
        try_forest(some, targets, settings, (), part)
        for some, part in zip((placed.with_columns(others), placed), job.split(1, 3))
    )
    return TerrainGain(without.r2, both.r2, both.tolerance_beside(without))
