"""The additive and subtractive series of scales (Behrens et al. 2019), and their two limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from ..prediction.predictor import Column, Sites
from .trees import TreeSettings, grow_trees

# A loss of R² that is not worth another octave, however sure it is.
NEGLIGIBLE_LOSS = 0.01


def scales_of(columns: Sequence[Column]) -> dict[int, float]:
    """The cell size in metres of each octave, from the finest."""
    found = {one.octave: one.scale for one in reversed(columns) if one.octave is not None}
    return {octave: round(found[octave] or 0.0, 9) for octave in sorted(found)}


def columns_within(columns: Sequence[Column], first: int, last: int) -> list[int]:
    """The columns of these octaves, and all that have no octave."""
    return [
        at for at, one in enumerate(columns) if one.octave is None or first <= one.octave <= last
    ]


@dataclass(frozen=True)
class Trial:
    """How well a forest did on samples that it never saw."""

    residuals: np.ndarray  # Of the first repeat; NaN where a sample was never held out.
    losses: np.ndarray  # Each held-out sample's squared error, over the variance.

    @property
    def r2(self) -> float:
        return float(1 - self.losses.mean())

    def tolerance_beside(self, other: Trial) -> float:
        """Two standard errors of the difference in R², paired by sample; or a negligible loss."""
        error = np.std(self.losses - other.losses) / np.sqrt(len(self.losses))
        return max(2 * float(error), NEGLIGIBLE_LOSS)


def try_forest(
    sites: Sites,
    targets: np.ndarray,
    settings: TreeSettings,
    repeats: Sequence[np.ndarray],
    job: Job,
) -> Trial:
    """Score a forest on the folds of each repeat; with no repeats, out of bag."""
    tasks = [
        (repeat, folds == fold)
        for repeat, folds in enumerate(repeats)
        for fold in np.unique(folds[folds >= 0])
    ]
    predicted = np.full((max(len(repeats), 1), *targets.shape), np.nan)
    if repeats:
        parts = job.for_tasks(len(tasks))

        def hold_out(index: int) -> None:
            repeat, held = tasks[index]
            trees = grow_trees(sites.take(~held), targets[~held], settings, parts[index])
            predicted[repeat, held] = trees.mean(sites.features[held])

        list(job.map(hold_out, range(len(tasks))))
    else:
        predicted[0] = grow_trees(sites, targets, settings, job).out_of_bag(sites.features)
    squared = ((targets - predicted) ** 2).reshape(*predicted.shape[:2], -1).sum(axis=2)
    scored = ~np.isnan(squared).all(axis=0)
    variance = np.sum(targets[scored].var(axis=0)) or 1.0
    return Trial(targets - predicted[0], np.nanmean(squared[:, scored], axis=0) / variance)


@dataclass(frozen=True)
class Sweep:
    """Forests on the finest octave up to each one, and on each one up to the coarsest.

    A step is as good as the best of its series if its R² is less by no more than the tolerance.
    The upper limit is the first such additive step, and the lower limit the last such
    subtractive one.
    """

    scales: dict[int, float]
    additive: dict[int, Trial]  # By the coarsest octave used.
    subtractive: dict[int, Trial]  # By the finest octave used.

    @property
    def limits(self) -> tuple[int, int]:
        """In rising order: where they cross, any octave between them would do."""
        ends = max(_as_good_as_best(self.subtractive)), min(_as_good_as_best(self.additive))
        return min(ends), max(ends)


def shortfalls(series: dict[int, Trial]) -> dict[int, tuple[float, float]]:
    """For each step: how far its R² is below the best, and how far it may be by chance."""
    best = max(series.values(), key=lambda trial: trial.r2)
    return {
        octave: (best.r2 - trial.r2, trial.tolerance_beside(best))
        for octave, trial in series.items()
    }


def _as_good_as_best(series: dict[int, Trial]) -> list[int]:
    return [octave for octave, (loss, allowed) in shortfalls(series).items() if loss <= allowed]


def sweep_scales(
    sites: Sites,
    targets: np.ndarray,
    settings: TreeSettings,
    job: Job,
    repeats: Sequence[np.ndarray] = (),
) -> Sweep:
    """Every step has the same bags and folds, so that steps differ by their octaves alone."""
    scales = scales_of(sites.columns)
    if not scales:
        raise ScorpanError("A sweep of scales needs a DEM, or covariates through the pyramid.")
    finest, coarsest = min(scales), max(scales)
    spans = sorted({span for at in scales for span in ((finest, at), (at, coarsest))})
    trials = {
        span: try_forest(
            sites.with_columns(columns_within(sites.columns, *span)),
            targets,
            settings,
            repeats,
            part,
        )
        for span, part in zip(spans, job.split(*(last - first + 2 for first, last in spans)))
    }
    additive = {octave: trials[finest, octave] for octave in scales}
    return Sweep(scales, additive, {octave: trials[octave, coarsest] for octave in scales})
