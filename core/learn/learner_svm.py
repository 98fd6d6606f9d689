"""Support vector regression with a radial kernel, on standardised covariates and values.

The settings are LIBSVM's own: cost 1, epsilon 0.1, and gamma 1 over the number of covariates.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..jobs.job import Job
from ..limits import Limit
from ..optional import require
from .encoding import Encoding
from .learners import BaseLearner
from .ridge import weighted_sums

SAMPLES = Limit("samples", 10_000, "Thin them first, or use LEARNER=forest.")


class Learner(BaseLearner):
    title = "support vector regression with a radial kernel (Chang and Lin 2011)"
    references = (
        "Chang, C.-C. and Lin, C.-J. (2011). LIBSVM: a library for support vector machines. ACM "
        "Transactions on Intelligent Systems and Technology 2(3), 27.",
    )

    def prepare(self, job: Job) -> None:
        SAMPLES.check(len(self.training), "The support vector machine")
        self._encoding = Encoding.of(self.training.sites)
        self._samples = self._encoding.apply(self.training.sites.features).astype(float)
        self._gamma = 1 / len(self.training.sites.columns)

    def fit(self, rows: np.ndarray, seed: int, job: Job) -> np.ndarray:
        """The intercept, followed by each sample's weight."""
        values = self.training.values
        mean, sd = values.mean(), values.std() or 1.0
        rows, times = np.unique(rows, return_counts=True)
        machine = require("sklearn.svm", "A support vector machine").SVR(gamma=self._gamma)
        job.wait_for(lambda: machine.fit(self._samples[rows], (values[rows] - mean) / sd, times))
        weights = np.zeros(len(values))
        weights[rows[machine.support_]] = machine.dual_coef_[0]
        return np.r_[mean + sd * machine.intercept_, sd * weights]

    def predict(self, fits: Sequence[np.ndarray], features: np.ndarray) -> np.ndarray:
        return weighted_sums(fits, self._kernel, features)

    def _kernel(self, features: np.ndarray) -> np.ndarray:
        sites, samples = self._encoding.apply(features).astype(float), self._samples
        squares = np.sum(sites**2, axis=1)[:, None] + np.sum(samples**2, axis=1)
        return np.exp(self._gamma * (2 * sites @ samples.T - squares))
