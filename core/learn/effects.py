"""Accumulated local effects (Apley and Zhu 2020): how a prediction changes with one covariate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..prediction.predictor import Sites
from .importance import Covariate

Predict = Callable[[np.ndarray], np.ndarray]

_MOST_SAMPLES = 2000
_MOST_BINS, _FEWEST_BINS, _SAMPLES_A_BIN = 24, 4, 10
_MOST_CLASSES = 12


@dataclass(frozen=True)
class Effect:
    """`effect` at each of `values`, about a mean of 0 over the samples, which lie at `observed`.

    For an angle, values run from 0 to its period; for classes, they are the codes.
    """

    covariate: Covariate
    values: np.ndarray
    effect: np.ndarray
    observed: np.ndarray


def local_effect(predict: Predict, sites: Sites, covariate: Covariate) -> Effect:
    """`predict` takes the features of sites. Not for position, which has no single axis."""
    features = sites.features[:: -(-len(sites) // _MOST_SAMPLES)]
    maker = {"cyclic": _of_angle, "categorical": _of_classes}.get(covariate.kind, _of_number)
    return Effect(covariate, *maker(predict, features, covariate))


def _of_number(
    predict: Predict, features: np.ndarray, covariate: Covariate
) -> tuple[np.ndarray, ...]:
    (index,) = covariate.indices
    observed = features[:, index].astype(float)
    edges = np.unique(np.quantile(observed, np.linspace(0, 1, _bin_count(observed) + 1)))
    if len(edges) < 2:
        return edges, np.zeros(1), observed
    steps = _steps(lambda at: predict(_with(features, [index], at[:, None])), observed, edges)
    return edges, _accumulated(steps, observed, edges), observed


def _of_angle(
    predict: Predict, features: np.ndarray, covariate: Covariate
) -> tuple[np.ndarray, ...]:
    """Sine and cosine turn together and keep their length, so flat cells stay flat."""
    by_kind = {column.kind: at for column, at in zip(covariate.columns, covariate.indices)}
    pair, period = [by_kind["sine"], by_kind["cosine"]], covariate.columns[0].period
    sine, cosine = features[:, pair].astype(float).T
    length = np.hypot(sine, cosine)
    observed = np.arctan2(sine, cosine) % (2 * np.pi)
    edges = np.linspace(0, 2 * np.pi, _bin_count(observed) + 1)

    def turned(angle: np.ndarray) -> np.ndarray:
        return predict(_with(features, pair, (length * [np.sin(angle), np.cos(angle)]).T))

    steps = _steps(turned, observed, edges, weights=length > 0)
    # A whole turn ends where it began, so what the steps add up to is error, shared among them.
    effect = _accumulated(steps - steps.mean(), observed, edges)
    return edges * period / (2 * np.pi), effect, observed[length > 0] * period / (2 * np.pi)


def _of_classes(
    predict: Predict, features: np.ndarray, covariate: Covariate
) -> tuple[np.ndarray, ...]:
    """Classes have no neighbours to step between, so each is tried on all samples."""
    (index,) = covariate.indices
    codes, counts = np.unique(features[:, index], return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
    means = np.array([predict(_with(features, [index], code)).mean() for code in codes[common]])
    return codes[common], means - np.average(means, weights=counts[common]), features[:, index]


def _bin_count(observed: np.ndarray) -> int:
    return int(np.clip(len(observed) // _SAMPLES_A_BIN, _FEWEST_BINS, _MOST_BINS))


def _with(features: np.ndarray, indices: list[int], values: np.ndarray) -> np.ndarray:
    changed = features.copy()
    changed[:, indices] = values
    return changed


def _steps(
    predict_at: Predict, observed: np.ndarray, edges: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The mean change across each bin, of the samples that lie in it."""
    bins, count = np.searchsorted(edges[1:-1], observed), len(edges) - 1
    change = predict_at(edges[bins + 1]) - predict_at(edges[bins])
    return np.bincount(bins, change, count) / np.maximum(np.bincount(bins, weights, count), 1)


def _accumulated(steps: np.ndarray, observed: np.ndarray, edges: np.ndarray) -> np.ndarray:
    effect = np.concatenate([[0.0], np.cumsum(steps)])
    return effect - np.interp(observed, edges, effect).mean()
