"""The random numbers of each run: random, stratified or Latin hypercube sampling.

Strata are laid on the independent numbers from which a field is made, not on its cells. Each run
is then an exact draw, with all its spatial correlation, while the runs together balance out
(McKay et al. 1979). Balanced runs are not independent, so they come in independent batches, whose
scatter gives the Monte Carlo error.
"""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from ..errors import ScorpanError
from ..jobs.checkpoints import checkpoint
from ..limits import RUNS
from .names import SAMPLINGS

_HYPERCUBES, _SMALLEST_HYPERCUBE, _LARGEST_HYPERCUBE = 10, 10, 500
_ORDERS = 4096
_TINY = 1e-15


@dataclass(frozen=True)
class Design:
    """A run's numbers depend on these and on the variable's name, and on nothing else."""

    runs: int = 200
    sampling: str = "random"
    seed: int = 1
    strata: int = 5  # For stratified sampling.

    def __post_init__(self) -> None:
        if self.sampling not in SAMPLINGS:
            raise ScorpanError(f"SAMPLING must be one of {', '.join(SAMPLINGS)}.")
        if self.runs < 1 or not 2 <= self.strata <= _LARGEST_HYPERCUBE or self.seed < 0:
            raise ScorpanError("Give 1 or more RUNS, 2 to 500 STRATA and a SEED of 0 or more.")
        RUNS.check(self.runs, "The simulation")

    @property
    def batches(self) -> int:
        """How many independent groups of consecutive runs there are."""
        if self.sampling == "random":
            return self.runs
        if self.sampling == "stratified":
            count = -(-self.runs // self.strata)
        else:
            count = min(self.runs // _SMALLEST_HYPERCUBE, _HYPERCUBES)
            count = max(count, -(-self.runs // _LARGEST_HYPERCUBE))
        return min(max(count, 2), self.runs)

    def batch(self, run: int) -> tuple[int, range]:
        """The number of a run's batch, and all its runs."""
        number = run * self.batches // self.runs
        start, stop = (-(-at * self.runs // self.batches) for at in (number, number + 1))
        return number, range(start, stop)

    def describe(self) -> str:
        return {
            "random": "simple random sampling",
            "stratified": f"stratified sampling with {self.strata} strata",
            "lhs": f"Latin hypercube sampling in {self.batches} independent batches",
        }[self.sampling]


class Noise:
    """One stream of one run. Every run must ask it for the same shapes in the same order."""

    def __init__(self, design: Design, run: int, stream: str) -> None:
        key = int.from_bytes(hashlib.sha256(stream.encode()).digest()[:8], "little")
        batch, runs = design.batch(run)
        self._own = _generator(design.seed, key, 0, run)
        self._strata = None
        self.shared = _generator(design.seed, key, 1, batch)  # The same for the whole batch.
        if len(runs) > 1:
            self._strata = _orders(design.seed, batch, len(runs))[run - runs.start], len(runs)

    def normal(self, shape: tuple[int, ...]) -> np.ndarray:
        """Independent standard normal numbers, as float32."""
        checkpoint()
        if self._strata is None:
            return _box_muller(self._own, math.prod(shape)).reshape(shape)
        strata, count = self._strata
        order = self.shared.integers(_ORDERS, size=shape, dtype=np.int16)
        shift = self.shared.integers(count, size=shape, dtype=np.int16)
        uniform = ((strata[order] + shift) % count + self._own.random(shape)) / count
        return np.asarray(ndtri(np.clip(uniform, _TINY, 1 - _TINY)), dtype=np.float32)


def _box_muller(generator: np.random.Generator, count: int) -> np.ndarray:
    """In whole arrays this is twice as quick as NumPy's own normals, which are half of a run."""
    pairs = generator.random((2, (count + 1) // 2), dtype=np.float32)
    radius, angle = np.sqrt(-2 * np.log(1 - pairs[0])), pairs[1] * np.float32(2 * np.pi)
    np.multiply(radius, np.cos(angle), out=pairs[0])
    np.multiply(radius, np.sin(angle), out=pairs[1])
    return pairs.ravel()[:count]


def _generator(seed: int, *key: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


@lru_cache(maxsize=4)
def _orders(seed: int, batch: int, count: int) -> np.ndarray:
    """Random orders of the strata, shaped (runs, orders).

    Each number takes one of them and shifts it, which spares a permutation for every cell.
    """
    strata = np.tile(np.arange(count, dtype=np.int16)[:, None], _ORDERS)
    return _generator(seed, batch).permuted(strata, axis=0)
