"""A quantile forest's distributions, calibrated on samples that its trees never saw."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ..prediction.distributions import Calibrated, Distribution

# Quantiles are kept at these normal scores, which is finer in the tails than equal steps.
KNOTS = np.linspace(-2.5, 2.5, 21)
_STEP = KNOTS[1] - KNOTS[0]
_PRIOR_TREES = 15
_MOST_NARROWING = 0.5


def knots_of(draws: np.ndarray) -> np.ndarray:
    """The quantiles at KNOTS, shaped (knots, n), of draws shaped (n, groups, trees).

    Each group gives its own quantiles, which are averaged: so groups of the out-of-bag size
    spread as widely as the out-of-bag trees that calibrate them. The draws are sorted in place.
    """
    draws.sort(axis=2)
    ordered, count = draws.mean(axis=1).T, draws.shape[2]
    ranks = np.clip(ndtr(KNOTS) * (count + 1) - 1, 0, count - 1)
    below, share = ranks.astype(int), (ranks % 1)[:, None]
    return ordered[below] * (1 - share) + ordered[np.minimum(below + 1, count - 1)] * share


def rmse_of(predicted: np.ndarray, observed: np.ndarray) -> float:
    """Never quite 0, so that even a perfect fit has errors that can be standardised."""
    floor = 1e-6 * (observed.std() or abs(observed[0]) or 1.0)
    return max(float(np.sqrt(np.mean((observed - predicted) ** 2))), floor)


def trust_in(trees: int) -> float:
    """The weight of so many trees' own spread, against that of the overall error."""
    return trees / (trees + _PRIOR_TREES)


def steadied(knots: np.ndarray, centre: np.ndarray, rmse: float, trees: int) -> np.ndarray:
    """Quantiles from so many trees, drawn a little towards normal errors of the overall size.

    That tames the noise of few trees and parts tied values, so the quantiles always rise. From
    one standard deviation outwards they stay on their own side of the mean.
    """
    offsets = knots - centre
    offsets[KNOTS <= -1] = np.minimum(offsets[KNOTS <= -1], 0)
    offsets[KNOTS >= 1] = np.maximum(offsets[KNOTS >= 1], 0)
    trust = trust_in(trees)
    return centre + trust * offsets + (1 - trust) * rmse * KNOTS[:, None]


@dataclass(frozen=True)
class ForestQuantiles(Distribution):
    """Each site has its own curve from normal score to value: `knots`, continued as lines of
    slope `rmse`. A site's own slope would let one outlier on a narrow curve blow up the wide ones.

    Were the forest right, held-out samples would lie at standard normal scores on their curves.
    `scores` is where they do lie, sorted, and the p quantile is read at their p quantile
    (distributional conformal prediction; Chernozhukov et al. 2021).
    """

    centre: np.ndarray
    knots: np.ndarray
    scores: np.ndarray
    rmse: float
    narrowing: float = 1.0  # Of the sd, where held-out errors do not bear out the long tails.

    @classmethod
    def calibrated(
        cls, centre: np.ndarray, knots: np.ndarray, observed: np.ndarray
    ) -> ForestQuantiles:
        """From held-out predictions of the `observed` values."""
        raw = cls(centre, knots, KNOTS, rmse_of(centre, observed))
        found = replace(raw, scores=np.sort(raw._score_of(observed)))
        typical = np.sqrt(np.mean(found.errors_of(observed) ** 2))
        return replace(found, narrowing=float(np.clip(typical, _MOST_NARROWING, 1)))

    @property
    def mean(self) -> np.ndarray:
        return self.centre

    @cached_property
    def sd(self) -> np.ndarray:
        return np.sqrt(sum(weight * (values - self.centre) ** 2 for values, weight in self.nodes()))

    def quantile(self, probability: float) -> np.ndarray:
        return self._value_at(float(self._calibration.quantile(probability)[0]))

    def cdf(self, value: float | np.ndarray) -> np.ndarray:
        return self._calibration.cdf(self._score_of(value))

    def nodes(self) -> Iterator[tuple[np.ndarray, float]]:
        """Shifted so that their mean is the forest's."""
        shift = self.scores.mean()
        points = [(score[0] + shift, weight) for score, weight in self._calibration.nodes()]
        middle = sum(weight * self._value_at(score) for score, weight in points)
        for score, weight in points:
            yield self.centre + self.narrowing * (self._value_at(score) - middle), weight

    def errors_of(self, observed: np.ndarray) -> np.ndarray:
        """(observed - predicted) / sd."""
        return (observed - self.centre) / self.sd

    @property
    def _calibration(self) -> Calibrated:
        return Calibrated(np.zeros(1), np.ones(1), self.scores)

    def _value_at(self, score: float) -> np.ndarray:
        inside = min(max(score, KNOTS[0]), KNOTS[-1])
        position = (inside - KNOTS[0]) / _STEP
        below = min(int(position), len(KNOTS) - 2)
        low, high = self.knots[below], self.knots[below + 1]
        values = low + (position - below) * (high - low)
        return values + (score - inside) * self.rmse

    def _score_of(self, value: float | np.ndarray) -> np.ndarray:
        inside = np.clip(value, self.knots[0], self.knots[-1])
        below = (self.knots[1:-1] <= inside).sum(axis=0)
        sites = np.arange(len(below))
        low, high = self.knots[below, sites], self.knots[below + 1, sites]
        beyond = (value - inside) / self.rmse
        return KNOTS[below] + _STEP * (inside - low) / (high - low) + beyond
