"""The relevant range of scales, from forests on more and on fewer octaves."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...data.area import choose_area
from ...data.samples import Samples
from ...geostat.autocorrelation import residual_morans_i
from ...geostat.scale_range import ScaleRange
from ...jobs.job import Job
from ...learn.scales import ScaleChoice, variogram_scales
from ...learn.sweep import Sweep, Trial, columns_within, shortfalls, sweep_scales, try_forest
from ...learn.trees import TreeSettings, check_forest
from ...prediction.predictor import Sites, Training
from ...prediction.transforms import Transform
from ..mapping.model import Locator
from ..mapping.splits import Split, ValidationPlan, choose_splits
from ..preparation.covariates import CovariateLayers, prepare_covariates

OUT_OF_BAG = "out-of-bag"


@dataclass(frozen=True)
class Step:
    """One forest of a series. `tolerance` is how far below the best its R² may lie by chance."""

    series: str
    octave: int  # The one that was added last, or the finest that is left.
    scale: float
    first_octave: int
    last_octave: int
    r2: float
    tolerance: float
    as_good_as_best: bool
    morans_i: float


@dataclass(frozen=True)
class Candidate:
    """A range of octaves, with the R² of its forest."""

    first: int
    last: int
    r2: float


@dataclass(frozen=True)
class SweepResult:
    """R² and residuals are those of the transformed field."""

    samples: Samples
    transform: Transform
    settings: TreeSettings
    split: Split
    scales: dict[int, float]
    limits: tuple[int, int]
    steps: tuple[Step, ...]
    variogram: ScaleRange | None  # This and the candidates only where a comparison is asked for.
    candidates: dict[str, Candidate]  # By the modes of ScaleChoice.

    @property
    def min_scale(self) -> float:
        return self.scales[self.limits[0]]

    @property
    def max_scale(self) -> float:
        return self.scales[self.limits[1]]

    def as_columns(self) -> dict[str, list[object]]:
        return {name: [getattr(step, name) for step in self.steps] for name in vars(self.steps[0])}


def find_relevant_scales(
    samples: Samples,
    layers: CovariateLayers,
    plan: ValidationPlan | None = None,
    transform: Transform | None = None,
    settings: TreeSettings | None = None,
    *,
    compare: bool = True,
    job: Job | None = None,
) -> SweepResult:
    """Sweep the octaves. `compare` also scores the ranges that the report sets side by side."""
    plan, settings, job = plan or ValidationPlan(), settings or TreeSettings(), job or Job()
    transform = transform or Transform()
    check_forest(len(samples), settings)
    preparing, reading, sweeping, scoring, comparing = job.split(1, 0.5, 16, 0.5, 3 * compare)
    locator = Locator(samples.frame, prepare_covariates(layers, preparing))
    samples, training = locator.training(samples, reading)
    transform.check(samples)
    transform = transform.fitted(samples.values)
    if plan.scheme == "layer" and plan.points is not None:
        training, split = _with_points(training, plan.points, locator, transform, reading)
    else:
        split = _split(samples, plan, layers, reading)
    sites, values = training.sites, transform.forward(training.values)
    sweep = sweep_scales(sites, values, settings, sweeping.status("Sweeping"), split.repeats)
    steps = _steps(sweep, sites.xy, scoring)
    result = SweepResult(
        samples, transform, settings, split, sweep.scales, sweep.limits, steps, None, {}
    )
    return _compared(result, sites, values, comparing) if compare else result


def _split(samples: Samples, plan: ValidationPlan, layers: CovariateLayers, job: Job) -> Split:
    if plan.scheme == "none" or (plan.scheme == "automatic" and plan.repeats == 1):
        return Split(OUT_OF_BAG, ())
    area = choose_area(samples, covariate=layers.first) if plan.scheme == "spatial" else None
    return choose_splits(samples, plan, area, job)[0]


def _with_points(
    training: Training, points: Samples, locator: Locator, transform: Transform, job: Job
) -> tuple[Training, Split]:
    """Independent points, as the one fold that is held out."""
    points, held = locator.training(points, job, fewest=1)
    transform.check(points)
    both = (training.sites, held.sites)
    xy, features = np.vstack([one.xy for one in both]), np.vstack([one.features for one in both])
    values = np.concatenate([training.values, held.values])
    folds = np.repeat([-1, 0], [len(training), len(held)])
    return Training(Sites(xy, features, held.sites.columns), values), Split("layer", (folds,))


def _steps(sweep: Sweep, xy: np.ndarray, job: Job) -> tuple[Step, ...]:
    def morans_i(trial: Trial) -> float:
        held = ~np.isnan(trial.residuals)
        return residual_morans_i(xy[held], trial.residuals[held]) if held.sum() > 2 else np.nan

    steps: list[Step] = []
    for name, series in (("additive", sweep.additive), ("subtractive", sweep.subtractive)):
        for octave, (loss, allowed) in shortfalls(series).items():
            job.advance(len(steps) / (2 * len(series)))
            first, last = (min(series), octave) if name == "additive" else (octave, max(series))
            scores = series[octave].r2, allowed, loss <= allowed, morans_i(series[octave])
            steps.append(Step(name, octave, sweep.scales[octave], first, last, *scores))
    return tuple(steps)


def _compared(result: SweepResult, sites: Sites, values: np.ndarray, job: Job) -> SweepResult:
    fitting, *parts = job.status("Comparing the ranges of scales").split(1, 0, 0, 2, 2)
    own = slice(len(result.samples))
    variogram = variogram_scales(sites.xy[own], values[own], fitting)
    choice = ScaleChoice("all", variogram.min_scale, variogram.max_scale)
    by_variogram = choice.choose(sites, values, fitting).scales
    finest, coarsest = min(result.scales), max(result.scales)
    spans = {
        "finest": (finest, finest),
        "all": (finest, coarsest),
        "variogram": (min(by_variogram), max(by_variogram)),
        "sweep": result.limits,
    }
    known = {(step.first_octave, step.last_octave): step.r2 for step in result.steps}
    for span, part in zip(spans.values(), parts):
        if span not in known:
            some = sites.with_columns(columns_within(sites.columns, *span))
            known[span] = try_forest(some, values, result.settings, result.split.repeats, part).r2
    candidates = {mode: Candidate(*span, known[span]) for mode, span in spans.items()}
    return replace(result, variogram=variogram, candidates=candidates)
