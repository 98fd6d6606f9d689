"""The choice of octaves. It looks at the values, so it is made inside `fit`, in every fold."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import ScorpanError
from ..geostat.scale_range import ScaleRange, scale_range
from ..jobs.job import Job
from ..prediction.distributions import Distribution
from ..prediction.predictor import Method, Sites, Training
from ..terrain.names import nearest_octave
from .names import SCALE_MODES
from .sweep import columns_within, scales_of, sweep_scales
from .trees import TreeSettings

SWEEP_TREES = 200
_FEWEST_FOR_TREND = 10
_REASONS = {
    "variogram": "the range of scales of the variogram",
    "sweep": "the range of scales that a sweep found useful",
    "all": "the whole pyramid",
    "finest": "the finest alone",
    "given": "the scales that were given",
    "no sill": "the whole pyramid, as the variogram has no sill",
}


def variogram_scales(xy: np.ndarray, values: np.ndarray, job: Job) -> ScaleRange:
    """By the default rule, but a handful of samples cannot spare a trend."""
    trend = "linear" if len(values) >= _FEWEST_FOR_TREND else "none"
    return scale_range(xy, values, job.quiet(), trend)


@dataclass(frozen=True)
class ChosenScales:
    """`columns` are those to use. `scales` gives each chosen octave's cell size in metres."""

    columns: tuple[int, ...]
    scales: dict[int, float]
    reason: str  # One of the modes, "given" or "no sill".

    def describe(self) -> str:
        """Such as "octaves 1 to 4 (80 to 640 m): the scales that were given"; "" if none."""
        if not self.scales:
            return ""
        ends = sorted({min(self.scales), max(self.scales)})
        octaves = " to ".join(map(str, ends))
        sizes = " to ".join(f"{round(self.scales[end], 1):,g}" for end in ends)
        return f"octave{'s' * (len(ends) - 1)} {octaves} ({sizes} m): {_REASONS[self.reason]}"

    def apply(self, sites: Sites) -> Sites:
        return (
            sites if len(self.columns) == len(sites.columns) else sites.with_columns(self.columns)
        )


@dataclass(frozen=True)
class ScaleChoice:
    """A limit that is given, as a cell size in metres, overrides that end of the `mode`'s range.

    A limit goes to the nearest octave, so it may be 0 or beyond the pyramid.
    """

    mode: str = "all"
    min_scale: float | None = None
    max_scale: float | None = None
    seed: int = 1
    sweep_trees: int = SWEEP_TREES

    def __post_init__(self) -> None:
        if self.mode not in SCALE_MODES:
            raise ScorpanError(
                f"'{self.mode}' is not a choice of scales: {', '.join(SCALE_MODES)}."
            )

    def choose(self, sites: Sites, targets: np.ndarray, job: Job) -> ChosenScales:
        """For values shaped (n,), or class indicators shaped (n, classes)."""
        scales = scales_of(sites.columns)
        if not scales:
            return ChosenScales(tuple(range(len(sites.columns))), {}, "all")
        low, high, reason = self.min_scale, self.max_scale, "given"
        if low is None or high is None:
            own_low, own_high, own_reason = self._own_range(sites, targets, scales, job)
            if low is not None:
                high = max(low, own_high)
            elif high is not None:
                low = min(high, own_low)
            else:
                low, high, reason = own_low, own_high, own_reason
        finest = min(scales)
        first, last = (
            finest + nearest_octave(scale or 0, scales[finest], len(scales))
            for scale in (low, high)
        )
        chosen = {octave: scale for octave, scale in scales.items() if first <= octave <= last}
        return ChosenScales(tuple(columns_within(sites.columns, first, last)), chosen, reason)

    def _own_range(
        self, sites: Sites, targets: np.ndarray, scales: dict[int, float], job: Job
    ) -> tuple[float, float, str]:
        if self.mode == "sweep":
            settings = TreeSettings(self.sweep_trees, seed=self.seed)
            first, last = sweep_scales(sites, targets, settings, job).limits
            return scales[first], scales[last], self.mode
        if self.mode == "variogram":
            # Class codes have no variogram, but the presence of the commonest class has.
            values = targets if targets.ndim == 1 else targets[:, targets.sum(axis=0).argmax()]
            found = variogram_scales(sites.xy, values, job)
            if found.min_scale is None or found.max_scale is None:
                return 0.0, math.inf, "no sill"
            return found.min_scale, found.max_scale, self.mode
        return 0.0, 0.0 if self.mode == "finest" else math.inf, self.mode


@dataclass(frozen=True)
class ScaledMethod:
    """Any method, on the chosen octaves alone."""

    inner: Method
    choice: ScaleChoice = field(default_factory=ScaleChoice)

    def fit(self, training: Training, job: Job) -> ScaledPredictor:
        choosing, fitting = job.split({"sweep": 4, "variogram": 0.3}.get(self.choice.mode, 0), 1)
        chosen = self.choice.choose(training.sites, training.values, choosing)
        if chosen.scales:
            job.info(f"The model uses {chosen.describe()}.")
        narrowed = replace(training, sites=chosen.apply(training.sites))
        return ScaledPredictor(self.inner.fit(narrowed, fitting), chosen)


@dataclass(frozen=True)
class ScaledPredictor:
    """Takes sites with all columns; `inner` takes `chosen.apply(sites)`."""

    inner: Any
    chosen: ChosenScales

    @property
    def held_out_errors(self) -> np.ndarray:
        return self.inner.held_out_errors

    def predict(self, sites: Sites, *, spread: bool = True) -> Distribution:
        return self.inner.predict(self.chosen.apply(sites), spread=spread)
