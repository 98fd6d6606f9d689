"""The equal-area quadratic spline of a soil profile (Bishop, McBratney and Laslett 1999)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DepthSpline:
    """A function of depth that is quadratic between `edges`, with these values and slopes there.

    It has no value above the first edge or below the last.
    """

    edges: np.ndarray
    values: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(
        cls, tops: np.ndarray, bottoms: np.ndarray, means: np.ndarray, smoothing: float
    ) -> DepthSpline:
        """The f that minimises mean((horizon value - f's mean over it)^2) + smoothing x int f'^2.

        Depths are in centimetres, the unit for which the usual smoothing of 0.1 is meant. The
        minimum is quadratic in horizons, linear in gaps, and level at both ends. Horizons may
        overlap: each still constrains the mean over its own depths.

        >>> spline = DepthSpline.fit(np.array([0, 10]), np.array([10, 30]), np.array([4, 1]), 0)
        >>> spline.means(np.array([0, 10]), np.array([10, 30])).round(9)
        array([4., 1.])
        """
        edges = np.unique(np.concatenate([tops, bottoms])).astype(float)
        steps = np.diff(edges)
        # f' is a weighted sum of these: the share of each horizon that lies below each edge.
        below = np.clip((bottoms[:, None] - edges) / (bottoms - tops)[:, None], 0, 1)
        upper, lower = below[:, :-1], below[:, 1:]
        gram = ((2 * upper + lower) * steps) @ upper.T + ((upper + 2 * lower) * steps) @ lower.T
        count = len(means)
        system = np.ones((count + 1, count + 1))
        system[:count, :count] = gram / 6 + count * smoothing * np.eye(count)
        system[count, count] = 0
        # Least squares, as overlapping horizons can contradict each other when smoothing is 0.
        solution = np.linalg.lstsq(system, np.append(means, 0), rcond=1e-13)[0]
        slopes = solution[:count] @ below
        rises = steps * (slopes[:-1] + slopes[1:]) / 2
        return cls(edges, solution[count] + np.append(0, np.cumsum(rises)), slopes)

    def at(self, depths: np.ndarray) -> np.ndarray:
        piece, offset, bend = self._locate(depths)
        found = self.values[piece] + offset * (self.slopes[piece] + offset * bend / 2)
        return np.where((depths >= self.edges[0]) & (depths <= self.edges[-1]), found, np.nan)

    def means(self, tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
        """The mean over the part of each interval that the profile reaches; NaN if none."""
        start, stop = (np.clip(depths, *self.edges[[0, -1]]) for depths in (tops, bottoms))
        total = self._integral(stop) - self._integral(start)
        return total / np.where(stop > start, stop - start, np.nan)

    def reach(self, tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
        """The share of each interval that lies within the profile."""
        start, stop = (np.clip(depths, *self.edges[[0, -1]]) for depths in (tops, bottoms))
        return (stop - start) / (bottoms - tops)

    def _locate(self, depths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        piece = np.clip(np.searchsorted(self.edges, depths) - 1, 0, len(self.edges) - 2)
        bends = np.diff(self.slopes) / np.diff(self.edges)
        return piece, depths - self.edges[piece], bends[piece]

    def _integral(self, depths: np.ndarray) -> np.ndarray:
        def within_piece(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            piece, offset, bend = self._locate(at)
            rise = offset * (self.slopes[piece] / 2 + offset * bend / 6)
            return piece, offset * (self.values[piece] + rise)

        piece, part = within_piece(depths)
        return np.cumsum(within_piece(self.edges)[1])[piece] + part
