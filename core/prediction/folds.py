"""Folds for validation. They depend on the locations and the seed alone.

A fold is a number from 0 for each sample, or -1 for one that always trains. Replicates at one
location share a fold.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial import cKDTree

from ..data.numbers import is_missing
from ..data.samples import class_label, place_numbers
from ..errors import ScorpanError, listing
from ..jobs.checkpoints import checked
from ..jobs.job import Job
from ..limits import CLASSES

_VALIDATION_WORDS = ("val", "test", "hold", "eval", "check")
_CLUSTERED_RATIO = 1.25
_LARGEST_FOLD = 0.5
_MOST_CLUSTERED = 3000
_CANDIDATES = 30


@dataclass(frozen=True)
class Clusters:
    """Ward's clusters of some places, the seeds. Every other place goes with its nearest seed."""

    tree: np.ndarray
    nearest_seed: np.ndarray

    @classmethod
    def of(cls, places: np.ndarray, random: np.random.Generator, most_seeds: int) -> Clusters:
        # Rounding keeps ties on a regular grid the same wherever the grid lies.
        places = np.round((places - places[0]) / np.ptp(places, axis=0).max(), 7)
        seeds = places[np.sort(random.permutation(len(places))[:most_seeds])]
        return cls(linkage(seeds, "ward"), cKDTree(seeds).query(places)[1])

    def cut(self, count: int) -> np.ndarray:
        """Each place's cluster, from 0, when there are at most so many."""
        return fcluster(self.tree, count, "maxclust")[self.nearest_seed] - 1


def leave_one_out(xy: np.ndarray) -> np.ndarray:
    return place_numbers(xy)


def random_folds(xy: np.ndarray, count: int, seed: int | Sequence[int]) -> np.ndarray:
    places = place_numbers(xy)
    return (np.random.default_rng(seed).permutation(places.max() + 1) % count)[places]


def holdout(xy: np.ndarray, share: float, seed: int | Sequence[int]) -> np.ndarray:
    places = place_numbers(xy)
    ranks = np.random.default_rng(seed).permutation(places.max() + 1)
    held = min(max(round(share * len(ranks)), 1), len(ranks) - 1)
    return np.where(ranks[places] < held, 0, -1)


def field_folds(cells: Sequence[object], field: str, validation_value: str = "") -> np.ndarray:
    """From a split field: its validation value against the rest, or each value as a fold.

    Without `validation_value`, one of two values is held out: the one named like "validation"
    or "test", else the rarer.
    """
    labels = np.array(["" if is_missing(cell) else class_label(cell).lower() for cell in cells])
    names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    CLASSES.check(len(names), f"The split field '{field}'")
    wanted = validation_value.strip().lower()
    if len(names) < 2 or (wanted and wanted not in names):
        raise ScorpanError(
            f"The split field '{field}' has the values {listing(map(repr, names.tolist()))}. It "
            "needs two or more, and VALIDATION_VALUE must be one of them."
        )
    if not wanted:
        named = [name for name in names if name.startswith(_VALIDATION_WORDS)]
        if len(named) == 1:
            wanted = named[0]
        elif len(names) > 2:
            return codes - (names[0] == "")
        elif counts[0] == counts[1]:
            raise ScorpanError(
                f"The split field '{field}' has {listing(names)} equally often. Set "
                "VALIDATION_VALUE to the one that marks the validation samples."
            )
        else:
            wanted = names[counts.argmin()]
    return np.where(labels == wanted, 0, -1)


def are_clustered(xy: np.ndarray, map_xy: np.ndarray, count: int) -> bool:
    """Whether the map lies clearly further from the samples than random folds would test.

    The test is kNNDM's one-sided Kolmogorov-Smirnov test at 5%. With thousands of samples it
    flags differences that change no score, so the mean distance must also be a quarter longer.
    """
    places = distinct_places(xy)
    tree = cKDTree(places)
    to_map = np.sort(tree.query(map_xy)[0])
    between = np.sort(tree.query(places, k=2)[0][:, 1])
    lead = np.arange(1, len(between) + 1) / len(between)
    lead = lead - np.searchsorted(to_map, between, side="right") / len(to_map)
    size = len(between) * len(to_map) / (len(between) + len(to_map))
    if np.exp(-2 * size * max(lead.max(), 0) ** 2) >= 0.05:
        return False
    tested = fold_distances(places, random_folds(places, count, 0))
    return bool(to_map.mean() > _CLUSTERED_RATIO * tested.mean())


def spatial_folds(
    xy: np.ndarray, map_xy: np.ndarray, count: int, seed: int | Sequence[int], job: Job
) -> np.ndarray:
    """kNNDM (Linnenbrink et al. 2024): folds as far from each other as the map is from samples.

    Ward clusters of the locations are dealt into folds along their main axis. Of many numbers of
    clusters, the one wins whose distances are nearest the map's by the Wasserstein statistic.
    """
    places = distinct_places(xy)
    centre = places.mean(axis=0)
    places, map_xy = places - centre, map_xy - centre
    clusters = Clusters.of(places, np.random.default_rng(seed), _MOST_CLUSTERED)
    axis = np.linalg.svd(places, full_matrices=False)[2][0]
    along = places @ (axis * np.sign(axis[np.abs(axis).argmax()]))
    levels = (np.arange(200) + 0.5) / 200
    wanted = np.quantile(cKDTree(places).query(map_xy)[0], levels)

    def candidate(number: int) -> tuple[float, np.ndarray]:
        folds = _deal(clusters.cut(number), along, count)
        if np.bincount(folds).max() > max(_LARGEST_FOLD, 1.2 / count) * len(folds):
            return np.inf, folds
        found = np.quantile(fold_distances(places, folds), levels)
        return float(np.abs(found - wanted).mean()), folds

    most = min(len(places), _MOST_CLUSTERED)
    numbers = np.unique(np.geomspace(min(count, most), most, _CANDIDATES).round().astype(int))
    best = min(job.map(candidate, numbers.tolist()), key=lambda pair: pair[0])[1]
    return best[place_numbers(xy)]


def fold_distances(xy: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """From each held-out sample to the nearest one outside its fold."""
    return np.concatenate(
        [
            cKDTree(xy[folds != fold], balanced_tree=False).query(xy[folds == fold])[0]
            for fold in checked(np.unique(folds[folds >= 0]))
        ]
    )


def distinct_places(xy: np.ndarray) -> np.ndarray:
    return xy[np.unique(place_numbers(xy), return_index=True)[1]]


def _deal(clusters: np.ndarray, along: np.ndarray, count: int) -> np.ndarray:
    """Clusters of a fold's size stand alone; neighbours among the rest go to different folds."""
    sizes = np.bincount(clusters)
    order = np.argsort(np.bincount(clusters, along) / np.maximum(sizes, 1), kind="stable")
    large = order[sizes[order] >= len(clusters) / count][: count - 1]
    small = order[~np.isin(order, large)]
    folds = np.empty(len(sizes), dtype=int)
    folds[large] = np.arange(len(large))
    folds[small] = len(large) + np.arange(len(small)) % (count - len(large))
    return folds[clusters]
