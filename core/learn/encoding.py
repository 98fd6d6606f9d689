"""Covariates as the numbers that a learner sees: standardised values and class indicators."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..limits import CLASSES
from ..prediction.predictor import Sites


@dataclass(frozen=True)
class Encoding:
    """Continuous columns with mean 0 and sd 1, then one indicator for each class of the samples.

    A class that no sample has sets no indicator, so a tree sends it with "all other classes" at
    every split.
    """

    continuous: np.ndarray  # Indices of the columns.
    centre: np.ndarray
    spread: np.ndarray
    classes: dict[int, np.ndarray]  # The samples' codes, by the index of their column.

    @classmethod
    def of(cls, sites: Sites) -> Encoding:
        classes = {}
        for index, column in enumerate(sites.columns):
            if column.kind == "categorical":
                codes, first = np.unique(sites.features[:, index], return_index=True)
                CLASSES.check(len(codes), f"The categorical covariate '{column.name}'")
                # In order of appearance, so that the codes themselves play no part.
                classes[index] = codes[np.argsort(first)]
        continuous = np.setdiff1d(np.arange(sites.features.shape[1]), list(classes))
        values = sites.features[:, continuous].astype(float)
        spread = values.std(axis=0).astype("f4")
        spread[(np.ptp(values, axis=0) == 0) | (spread == 0)] = 1
        return cls(continuous, values.mean(axis=0).astype("f4"), spread, classes)

    @property
    def origins(self) -> np.ndarray:
        """For each encoded column, the index of the column that it came from."""
        indicators = [np.full(len(codes), index) for index, codes in self.classes.items()]
        return np.concatenate([self.continuous, *indicators])

    def apply(self, features: np.ndarray) -> np.ndarray:
        """Float32, row by row in memory, as scikit-learn's trees read it."""
        values = features[:, self.continuous] if self.classes else features
        values = np.subtract(values, self.centre, dtype=np.float32)
        values /= self.spread
        indicators = [features[:, [index]] == codes for index, codes in self.classes.items()]
        return np.ascontiguousarray(np.hstack([values, *indicators]) if indicators else values)

    def unseen(self, features: np.ndarray) -> np.ndarray:
        """Whether each row has a class that no sample has."""
        found = np.zeros(len(features), dtype=bool)
        for index, codes in self.classes.items():
            found |= ~np.isin(features[:, index], codes)
        return found
