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
_TURN = 2 * np.pi
_WIDEST_GAP = _TURN / 4


@dataclass(frozen=True)
class Effect:
    """`effect` at each of `values`, about a mean of 0 over the samples, which lie at `observed`.

    For an angle, values run from 0 to its period, or along the arc that the samples cover, which
    may go on past the period. For classes, they are the codes.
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
    edges, effect = _along(lambda at: predict(_with(features, [index], at[:, None])), observed)
    return edges, effect, observed


def _of_angle(
    predict: Predict, features: np.ndarray, covariate: Covariate
) -> tuple[np.ndarray, ...]:
    """Sine and cosine turn together and keep their length. Flat cells have no angle to turn."""
    by_kind = {column.kind: at for column, at in zip(covariate.columns, covariate.indices)}
    pair, unit = [by_kind["sine"], by_kind["cosine"]], covariate.columns[0].period / _TURN
    features = features[features[:, pair].any(axis=1)]
    if not len(features):
        return np.zeros(1), np.zeros(1), np.zeros(0)
    sine, cosine = features[:, pair].astype(float).T
    length, observed = np.hypot(sine, cosine), np.arctan2(sine, cosine) % _TURN

    def turned(angle: np.ndarray) -> np.ndarray:
        return predict(_with(features, pair, (length * [np.sin(angle), np.cos(angle)]).T))

    ordered = np.sort(observed)
    gaps = np.diff(ordered, prepend=ordered[-1] - _TURN)
    if gaps.max() > _WIDEST_GAP:  # The samples lie on an arc, and say nothing of the rest.
        observed = np.where(observed < ordered[gaps.argmax()], observed + _TURN, observed)
        edges, effect = _along(turned, observed)
    else:
        edges = np.linspace(0, _TURN, _bin_count(observed) + 1)
        steps = _steps(turned, observed, edges)
        # A whole turn ends where it began, so what the steps add up to is error to be shared.
        effect = _accumulated(steps - steps.mean(), observed, edges)
    return edges * unit, effect, observed * unit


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


def _along(predict_at: Predict, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges of bins with equally many samples, and the effect at them."""
    edges = np.unique(np.quantile(observed, np.linspace(0, 1, _bin_count(observed) + 1)))
    steps = _steps(predict_at, observed, edges) if len(edges) > 1 else np.zeros(0)
    return edges, _accumulated(steps, observed, edges)


def _steps(predict_at: Predict, observed: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The mean change across each bin, of the samples that lie in it."""
    bins, count = np.searchsorted(edges[1:-1], observed), len(edges) - 1
    change = predict_at(edges[bins + 1]) - predict_at(edges[bins])
    return np.bincount(bins, change, count) / np.maximum(np.bincount(bins, minlength=count), 1)


def _accumulated(steps: np.ndarray, observed: np.ndarray, edges: np.ndarray) -> np.ndarray:
    effect = np.concatenate([[0.0], np.cumsum(steps)])
    return effect - np.interp(observed, edges, effect).mean()
