"""The area of applicability (Meyer and Pebesma 2021): where covariates resemble the samples'."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from ..prediction.folds import random_folds
from ..prediction.predictor import Sites
from .encoding import Encoding

_MOST_SAMPLES = 5000
_MOST_FOR_MEAN = 1500
_FOLDS = 10
_DISTANCES_A_PASS = 250_000


@dataclass(frozen=True)
class Applicability:
    """Dissimilarity is the distance to the nearest sample, over the mean distance between samples,
    in standardised covariates that are weighted by their importance.

    The threshold is min(Q3 + 1.5 IQR, largest) of the samples' own dissimilarities from the other
    folds. The folds are random whatever the validation, so inside the area a cell is as well
    known as the samples that calibrated the intervals.
    """

    encoding: Encoding
    weights: np.ndarray  # Of the encoded columns, over the mean distance.
    samples: np.ndarray  # Encoded and weighted.
    held_out: np.ndarray  # The samples' dissimilarities.
    origin: np.ndarray | None = None  # Given where coordinates stand in for covariates.

    @classmethod
    def of(cls, sites: Sites, weights: np.ndarray, seed: int) -> Applicability:
        """`weights` has one for each column, as `Importance.weights` gives them."""
        encoding, random = Encoding.of(sites), np.random.default_rng(seed)
        sites = sites.take(random.permutation(len(sites))[:_MOST_SAMPLES])
        weights, encoded = weights[encoding.origins], encoding.apply(sites.features)
        weights = weights / (pdist(encoded[:_MOST_FOR_MEAN] * weights).mean() or 1.0)
        samples, folds = encoded * weights, random_folds(sites.xy, _FOLDS, seed)
        held_out = [
            _nearest(samples[folds == fold], samples[folds != fold]) for fold in np.unique(folds)
        ]
        return cls(encoding, weights, samples, np.concatenate(held_out))

    @classmethod
    def of_position(cls, sites: Sites, seed: int) -> Applicability:
        """The same rule on distances over the ground, for a map without covariates."""
        origin = sites.xy.min(axis=0)
        placed = Sites(sites.xy, _from_origin(sites.xy, origin))
        # Weights that undo the standardising keep a metre the same in both directions.
        return replace(
            cls.of(placed, Encoding.of(placed).spread.astype(float), seed), origin=origin
        )

    @property
    def threshold(self) -> float:
        low, high = np.quantile(self.held_out, [0.25, 0.75])
        return float(min(high + 1.5 * (high - low), self.held_out.max()))

    def dissimilarity(self, sites: Sites) -> np.ndarray:
        used = self.weights > 0
        features = sites.features if self.origin is None else _from_origin(sites.xy, self.origin)
        points = self.encoding.apply(features)[:, used] * self.weights[used]
        return _nearest(points, self.samples[:, used])

    def inside(self, sites: Sites) -> np.ndarray:
        return self.admits(sites, self.dissimilarity(sites))

    def admits(self, sites: Sites, dissimilarity: np.ndarray) -> np.ndarray:
        """A class that no sample has is outside, however little its covariate weighs."""
        return (dissimilarity <= self.threshold) & ~self.encoding.unseen(sites.features)


def _from_origin(xy: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return np.round(xy - origin, 3).astype(np.float32)


def _nearest(points: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """By matrix products, since a k-d tree is slower in so many dimensions."""
    closeness = np.vstack([samples.T, -0.5 * np.sum(samples**2, axis=1)])
    padded = np.column_stack([points, np.ones(len(points))])
    nearest = np.empty(len(points), dtype=int)
    step = max(1, _DISTANCES_A_PASS // len(samples))
    for start in range(0, len(points), step):
        nearest[start : start + step] = (padded[start : start + step] @ closeness).argmax(axis=1)
    return np.linalg.norm(points - samples[nearest], axis=1)
