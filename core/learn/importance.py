"""Permutation importance, on samples that the trees never saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..jobs.job import Job
from ..prediction.predictor import Column, Sites
from .trees import Trees

# Small samples are shuffled several times, and large ones in part, to about this many rows.
_ROWS = 1500
_MOST_SHUFFLES = 10


@dataclass(frozen=True)
class Covariate:
    """Columns that mean one thing: a single column, an angle's sine and cosine, or position."""

    columns: tuple[Column, ...]
    indices: tuple[int, ...]

    @property
    def kind(self) -> str:
        """One of continuous, categorical, cyclic and position."""
        kind = self.columns[0].kind
        return "cyclic" if kind in ("sine", "cosine") else kind

    @property
    def attribute(self) -> str:
        return "position" if self.kind == "position" else self.columns[0].attribute

    @property
    def octave(self) -> int | None:
        return self.columns[0].octave

    @property
    def scale(self) -> float | None:
        return self.columns[0].scale

    @property
    def name(self) -> str:
        """As in band names, such as aspect_o2_160m."""
        first = self.columns[0]
        if len(self.columns) == 1:
            return first.name
        octave = "" if first.octave is None else first.name[first.name.rfind(f"_o{first.octave}") :]
        return self.attribute + octave


def covariates_of(columns: Sequence[Column]) -> list[Covariate]:
    groups: dict[object, list[int]] = {}
    for index, column in enumerate(columns):
        angle = (column.source, column.attribute, column.octave)
        key = {"sine": angle, "cosine": angle, "position": "position"}.get(column.kind, index)
        groups.setdefault(key, []).append(index)
    return [
        Covariate(tuple(columns[at] for at in group), tuple(group)) for group in groups.values()
    ]


@dataclass(frozen=True)
class Importance:
    """The R² that is lost when a covariate, or a whole octave, is shuffled among the samples.

    Covariates are in falling order. Correlated ones stand in for each other, so an octave
    may lose more than its covariates do one by one.
    """

    covariates: tuple[Covariate, ...]
    losses: np.ndarray
    by_octave: dict[int, float]

    def weights(self, columns: Sequence[Column]) -> np.ndarray:
        """For distances between sites: 0 for a column that is not used or does not help."""
        gains = np.maximum(self.losses, 0) if self.losses.max() > 0 else np.ones(len(self.losses))
        found = {
            column: gain / np.sqrt(len(covariate.columns))
            for covariate, gain in zip(self.covariates, gains)
            for column in covariate.columns
        }
        return np.array([found.get(column, 0.0) for column in columns])

    def as_columns(self) -> dict[str, list[object]]:
        return {
            "covariate": [one.name for one in self.covariates],
            "attribute": [one.attribute for one in self.covariates],
            "octave": [one.octave for one in self.covariates],
            "scale": [one.scale for one in self.covariates],
            "importance": self.losses.tolist(),
        }


def permutation_importance(
    trees: Trees, sites: Sites, targets: np.ndarray, seed: int, job: Job
) -> Importance:
    """`sites` and `targets` are what the trees were grown on: values, or class indicators."""
    random = np.random.default_rng(seed)
    shuffles = range(int(np.clip(_ROWS // len(sites), 1, _MOST_SHUFFLES)))
    samples = np.concatenate([random.permutation(len(sites))[:_ROWS] for _ in shuffles])
    donors = np.concatenate([random.permutation(len(sites))[:_ROWS] for _ in shuffles])
    variance = np.sum(targets.var(axis=0)) or 1.0

    def unexplained(indices: Sequence[int]) -> float:
        features = sites.features[samples]
        features[:, indices] = sites.features[donors][:, indices]
        errors = trees.out_of_bag(features, samples) - targets[samples]
        return float(np.sum(errors**2) / len(samples) / variance)

    covariates = covariates_of(sites.columns)
    octaves: dict[int, list[int]] = {}
    for index, column in enumerate(sites.columns):
        if column.octave is not None:
            octaves.setdefault(column.octave, []).append(index)
    groups = [[], *(list(one.indices) for one in covariates), *octaves.values()]
    intact, *shuffled = job.map(unexplained, groups)
    losses = np.array(shuffled) - intact
    order = np.argsort(-losses[: len(covariates)], kind="stable")
    by_octave = dict(sorted(zip(octaves, losses[len(covariates) :].tolist())))
    return Importance(tuple(covariates[at] for at in order), losses[order], by_octave)
