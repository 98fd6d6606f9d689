"""Means over blocks and polygons.

Kriging a transformed field over an area gives the mean of the transformed values: under a log, a
geometric mean. The field's own mean there is that of the back-transformed points, and its spread
comes from simulating those points together, conditionally on the samples.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from ..errors import ScorpanError
from ..jobs.job import Job
from ..prediction.distributions import Normal
from ..prediction.predictor import Sites, Training
from ..prediction.transforms import Transform
from .covariance import Block
from .kriging import Kriging, KrigingPredictor, Solver
from .patches import pooled_trend
from .solver import System, factorise

_BLOCK_DRAWS, _AREA_DRAWS = 256, 4000
_BLOCKS_A_PASS = 128
_MOST_FOR_AREA = 1200


@dataclass(frozen=True)
class BlockKriging:
    """The mean over a square of `size` metres around each site.

    `transform` is the fitted one that the values have been through.
    """

    kriging: Kriging
    size: float
    transform: Transform = field(default_factory=Transform)

    def __post_init__(self) -> None:
        if not self.size > 0:
            raise ScorpanError("BLOCK_SIZE must be more than 0. Leave it empty to krige points.")

    def fit(self, training: Training, job: Job) -> BlockPredictor:
        fitting, solving = job.split(4, 1)
        points = self.kriging.fit(training, fitting)
        variogram = points.variogram
        # gstat's 4 x 4 points are too few where the field changes between them.
        is_wide = variogram.psill > 0 and self.size > variogram.practical_range * variogram.ratio
        block = Block.square(self.size, 8 if is_wide else 4)
        block = replace(block, is_joint=not self.transform.is_identity)
        blocks = points.solver.over(block, solving)
        return BlockPredictor(**vars(points), block=block, blocks=blocks, transform=self.transform)


@dataclass(frozen=True)
class BlockPredictor(KrigingPredictor):
    """Predicts blocks, but validates on the samples, which are points."""

    block: Block
    blocks: Solver
    transform: Transform

    def predict(self, sites: Sites, *, spread: bool = True) -> Normal:
        """Under a transform: the normal distribution whose back-transform is the block mean's."""
        if self.transform.is_identity:
            return self.blocks.predict(sites, spread=spread)
        mean, covariance = self.blocks.estimate(sites)
        points = _Points(self.blocks, self.transform, self.block.weights)
        expected, scale = np.empty((2, len(sites)))
        for start in range(0, len(sites), _BLOCKS_A_PASS):
            some = slice(start, start + _BLOCKS_A_PASS)
            expected[some], draws = points.average(mean[some, :, 0], covariance[some], _BLOCK_DRAWS)
            scale[some] = self.transform.forward(draws).std(axis=1)
        goal = self.transform.forward(expected)
        centre = goal
        for _ in range(5):
            reached = Normal(centre, scale).moments(self.transform.inverse)[0]
            centre = centre + goal - self.transform.forward(reached)
        return Normal(centre, scale)


class AreaMeans:
    """The mean of the field over any set of evenly spread points, in its own units."""

    def __init__(self, kriging: KrigingPredictor, transform: Transform, job: Job) -> None:
        self._solver, self._transform = kriging.solver, transform
        solver = self._solver
        if not isinstance(solver.neighbourhood, System):
            self._trend = pooled_trend(solver.covariance, solver.data, job)
            self._tree = cKDTree(solver.data.plane)

    def over(self, sites: Sites, confidence: float) -> tuple[float, ...]:
        """The mean, sd, lower and upper bound, and the number of points within reach."""
        solver, transform = self._solver, replace(self._transform, statistic="mean")
        predicted = solver.predict(sites, spread=not transform.is_identity)
        values = transform.back(predicted).mean
        known = ~np.isnan(values)
        if not known.any():
            return (*[np.nan] * 4, 0)
        sites, expected = sites.take(known), values[known].mean()
        centre, weights = sites.xy.mean(axis=0), np.full(len(sites), 1 / len(sites))
        block = Block(sites.xy - centre, weights, is_joint=not transform.is_identity)
        drift = solver.terms.at(sites)
        drift = drift[None] if block.is_joint else drift.mean(axis=0)[None, None]
        mean, covariance = self._system(block, sites).estimate(centre[None], drift, True)
        if transform.is_identity:
            found = Normal(expected, np.sqrt(max(covariance[0, 0, 0], 0)))
            return expected, float(found.sd), *map(float, found.interval(confidence)), len(sites)
        points = _Points(solver, transform, weights)
        _, draws = points.average(mean[..., 0], covariance, _AREA_DRAWS)
        draws += expected - draws.mean()
        bounds = np.quantile(draws, 0.5 + np.array([-0.005, 0.005]) * confidence)
        return expected, draws.std(), *bounds, len(sites)

    def _system(self, block: Block, sites: Sites) -> System:
        """All samples if the map uses all; else the nearest to each point, as many as is quick."""
        solver = self._solver
        covariance = replace(solver.covariance, block=block)
        if isinstance(solver.neighbourhood, System):
            return solver.neighbourhood.over(covariance)
        ranks = np.arange(1, min(64, len(solver.data)) + 1)
        nearest_first = self._tree.query(covariance.plane(sites.xy), ranks)[1].T.ravel()
        firsts = np.sort(np.unique(nearest_first, return_index=True)[1])
        members = nearest_first[firsts[:_MOST_FOR_AREA]]
        return System(covariance, solver.data.take(members), self._trend)


@dataclass(frozen=True)
class _Points:
    """The points of areas, on the transformed scale and without their nugget."""

    solver: Solver
    transform: Transform
    weights: np.ndarray

    def average(
        self, mean: np.ndarray, covariance: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """For t areas: the exact expectation (t,) of their mean, and draws (t, count) of it."""
        size, inverse = len(self.weights), self.transform.inverse
        nugget, total = self.solver.covariance.variogram.nugget, self.solver.covariance.total
        mean = mean + self.solver.terms.level
        variance = np.maximum(np.diagonal(covariance, axis1=1, axis2=2), 0) + nugget
        expected = Normal(mean, np.sqrt(variance)).moments(inverse)[0] @ self.weights
        lower = factorise(np.nan_to_num(covariance) + 1e-8 * total * np.eye(size))
        values = mean[..., None] + lower @ _normals(size, count)
        # The nugget averages out within any area, but lifts the mean: a Gauss rule of 3 nodes.
        noise = np.sqrt(3 * nugget)
        values = 4 * inverse(values) + inverse(values - noise) + inverse(values + noise)
        return expected, self.weights @ values / 6


@lru_cache(maxsize=2)
def _normals(size: int, count: int) -> np.ndarray:
    """Fixed draws whose means are exactly 0 and whose covariance is exactly the identity."""
    half = np.random.default_rng(0).normal(size=(size, count // 2))
    white = np.linalg.solve(np.linalg.cholesky(half @ half.T / half.shape[1]), half)
    return np.hstack([white, -white])
