"""Multiple linear regression. With few samples for each covariate, it is shrunk by a ridge."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..jobs.job import Job
from .encoding import Encoding
from .learners import Explanation
from .ridge import LEAST_PENALTY, RidgeLearner
from .rules import equation

_SAMPLES_A_TERM = 10


class Learner(RidgeLearner):
    title = "linear regression"

    def prepare(self, job: Job) -> None:
        self._encoding = Encoding.of(self.training.sites)
        samples, count = self.design.shape
        self.penalties = np.full(count, LEAST_PENALTY * samples)
        if samples < _SAMPLES_A_TERM * count:
            job.info(
                f"There are {samples:,} samples for {count:,} terms, too few for plain least "
                "squares, so the coefficients are shrunk (ridge regression)."
            )
            self.tune(np.zeros(count, dtype=int), job)

    def terms(self, features: np.ndarray) -> np.ndarray:
        return self._encoding.apply(features).astype(float)

    def explain(self, fits: Sequence[np.ndarray], response: str, job: Job) -> Explanation:
        encoding, columns = self._encoding, self.training.sites.columns
        names = [columns[at].name for at in encoding.continuous] + [
            f"[{columns[at].name} = {code:.8g}]"
            for at, codes in encoding.classes.items()
            for code in codes
        ]
        weights, count = np.array(fits), len(encoding.continuous)
        slopes = weights[:, 1:]
        slopes[:, :count] /= encoding.spread
        intercept = np.mean(weights[:, 0] - slopes[:, :count] @ encoding.centre)
        text = equation(response, intercept, list(zip(names, slopes.mean(axis=0))))
        if len(fits) == 1:
            return Explanation(text)
        rows = list(zip(names, slopes.mean(axis=0), slopes.std(axis=0, ddof=1)))
        caption = "The mean and the standard deviation over the fits, in the covariates' own units."
        return Explanation(text, ["Term", "Coefficient", "Standard error"], rows, caption)
