"""A forest as a learner of the bootstrap. The fits share the trees between them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..jobs.job import Job
from .learners import BaseLearner
from .trees import Trees, TreeSettings, check_forest, grow_trees

# With fewer, the fits would differ more by chance than by their samples.
_FEWEST_TREES = 20


class Learner(BaseLearner):
    title = "a forest of extremely randomised trees"

    def prepare(self, job: Job) -> None:
        fits = max(self.options.bootstraps, 1)
        self._count = max(self.options.trees // fits, _FEWEST_TREES)
        check_forest(len(self.training), TreeSettings(self._count * fits))

    def fit(self, rows: np.ndarray, seed: int, job: Job) -> Trees:
        some = self.training.take(rows)
        if not np.ptp(some.sites.xy, axis=0).any():  # A resample of very few locations.
            some = self.training
        return grow_trees(some.sites, some.values, TreeSettings(self._count, seed=seed), job)

    def predict(self, fits: Sequence[Trees], features: np.ndarray) -> np.ndarray:
        return np.array([trees.mean(features) for trees in fits])
