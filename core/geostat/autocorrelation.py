"""Moran's I (Moran 1950), its permutation test and its correlogram.

With z the centred values, I = n / sum(W) x z'Wz / z'z.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..errors import ScorpanError
from ..jobs.job import Job
from ..limits import Limit
from .distances import distances
from .empirical import Lags
from .names import ALTERNATIVES, WEIGHT_KINDS
from .pairs import Pairs
from .subsets import scattered_part

LINKS = Limit("pairs of neighbours", 30_000_000, "Lower NEIGHBOURS or DISTANCE.")
MOST_FOR_ALL_PAIRS = 5000
_MOST_RESIDUALS = 3000
_MOST_FOR_CORRELOGRAM = 10_000


@dataclass(frozen=True)
class Weights:
    """Without `distance`, a band is just wide enough to give every sample a neighbour.

    `by_rows` makes each sample's weights sum to 1. None does so for all but a band.
    """

    kind: str = "inverse_distance"
    neighbours: int = 8
    distance: float | None = None
    by_rows: bool | None = None

    def __post_init__(self) -> None:
        if self.kind not in WEIGHT_KINDS:
            raise ScorpanError(
                f"'{self.kind}' is not a kind of weights: {', '.join(WEIGHT_KINDS)}."
            )

    def settled(self, xy: np.ndarray) -> Weights:
        """With what was left open filled in."""
        distance, is_band = self.distance, self.kind == "distance_band"
        if is_band and distance is None:
            distance = float(cKDTree(xy).query(xy, [2])[0].max())
        by_rows = not is_band if self.by_rows is None else self.by_rows
        return Weights(self.kind, self.neighbours, distance, by_rows)

    def matrix(self, xy: np.ndarray) -> Any:
        """Dense or sparse. No sample is its own neighbour."""
        settled = self.settled(xy)
        xy = np.round(xy - xy.min(axis=0), 7)  # Ties then fall the same way at any origin.
        if self.kind == "inverse_distance":
            matrix = distances(xy, xy)
            np.divide(1, matrix, out=matrix, where=matrix > 0)
            if settled.by_rows:
                matrix /= np.maximum(matrix.sum(axis=1, keepdims=True), 1e-300)
            return matrix
        rows, columns = (
            _band(xy, settled.distance or 0)
            if self.kind == "distance_band"
            else _nearest(xy, self.neighbours)
        )
        weights = 1 / np.bincount(rows)[rows] if settled.by_rows else np.ones(len(rows))
        return sparse.csr_matrix((weights, (rows, columns)), shape=(len(xy), len(xy)))


@dataclass(frozen=True)
class MoranTest:
    """`centred` and `lagged` are the values and their neighbours' weighted mean, less the mean."""

    morans_i: float
    permuted: np.ndarray
    centred: np.ndarray
    lagged: np.ndarray

    @property
    def expected(self) -> float:
        return -1 / (len(self.centred) - 1)

    @property
    def z_score(self) -> float:
        spread = self.permuted.std()
        return float((self.morans_i - self.expected) / spread) if spread > 1e-12 else np.nan

    def p_value(self, alternative: str = "positive") -> float:
        """The observed arrangement counts as one of the permutations."""
        excess = self.permuted - self.morans_i
        above, below = (
            (1 + np.sum(side >= -1e-12)) / (1 + len(excess)) for side in (excess, -excess)
        )
        either = min(1.0, 2 * above, 2 * below)
        return float(dict(zip(ALTERNATIVES, (above, below, either)))[alternative])


@dataclass(frozen=True)
class Correlogram:
    """Moran's I with weight 1 for the pairs of each lag."""

    pairs: np.ndarray
    distance: np.ndarray
    morans_i: np.ndarray

    @property
    def chance(self) -> np.ndarray:
        """About how far I strays from its expectation one time in 20."""
        return 1.96 / np.sqrt(self.pairs)


def moran_test(
    xy: np.ndarray, values: np.ndarray, weights: Weights, permutations: int, seed: int, job: Job
) -> MoranTest:
    matrix, centred = weights.matrix(xy), values - values.mean()
    sums = np.asarray(matrix.sum(axis=1)).ravel()
    batch = int(np.clip(500_000 // len(xy), 1, 100))

    def permute(first: int) -> np.ndarray:
        rng = np.random.default_rng([seed, first])
        count = min(batch, permutations - first)
        return _morans_i(
            matrix, sums.sum(), np.column_stack([rng.permutation(centred) for _ in range(count)])
        )

    permuted = np.concatenate(list(job.map(permute, range(0, permutations, batch))))
    lagged = matrix @ centred / np.where(sums > 0, sums, np.nan)
    return MoranTest(float(_morans_i(matrix, sums.sum(), centred)), permuted, centred, lagged)


def correlogram(xy: np.ndarray, values: np.ndarray, job: Job) -> Correlogram:
    part, edges = scattered_part(xy, _MOST_FOR_CORRELOGRAM), Lags().edges(xy)
    scores = (values[part] - values.mean()) / values.std()
    sums = Pairs(xy[part], scores, edges, np.multiply).sums(job)[:, 0]
    pairs, distance, products = sums[:, sums[0] > 0]
    return Correlogram(pairs.astype(int), distance / pairs, products / pairs)


def residual_morans_i(xy: np.ndarray, residuals: np.ndarray) -> float:
    """With row-standardised inverse-distance weights, on a scattered part of a large sample."""
    part = scattered_part(xy, _MOST_RESIDUALS)
    matrix = Weights().matrix(xy[part])
    return float(_morans_i(matrix, matrix.sum(), residuals[part] - residuals[part].mean()))


def _morans_i(matrix: Any, total: float, centred: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        products = np.sum(centred * (matrix @ centred), axis=0)
        return len(centred) * products / (total * np.sum(centred**2, axis=0))


def _nearest(xy: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if count >= len(xy) - 1:
        raise ScorpanError(
            f"NEIGHBOURS is {count}, which makes neighbours of all {len(xy)} samples. Lower it."
        )
    LINKS.check(count * len(xy), "The weights matrix")
    found = cKDTree(xy).query(xy, np.arange(2, count + 2))[1]
    return np.repeat(np.arange(len(xy)), count), found.ravel()


def _band(xy: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
    tree, reach = cKDTree(xy), distance + 1e-6
    probes = xy[:: -(-len(xy) // 500)]
    each = tree.query_ball_point(probes, reach, return_length=True).mean() - 1
    LINKS.check(each * len(xy), "The weights matrix")
    first, second = tree.query_pairs(reach, output_type="ndarray").T
    if len(first) in (0, len(xy) * (len(xy) - 1) // 2):
        raise ScorpanError(
            f"{'All' if len(first) else 'No two'} samples lie within {distance:g} m of each other. "
            "Change DISTANCE, or leave it empty to have it chosen."
        )
    return np.concatenate([first, second]), np.concatenate([second, first])
