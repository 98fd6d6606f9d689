"""Validate any model, on held-out samples or on independent points."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from ...data.area import Area
from ...data.samples import Samples, place_numbers
from ...errors import ScorpanError, counted
from ...geostat.autocorrelation import residual_morans_i
from ...geostat.empirical import EmpiricalVariogram, empirical_variogram
from ...jobs.job import Job
from ...prediction.distributions import Distribution
from ...prediction.predictor import SelfValidating
from ...prediction.scores import LEVELS, Predictions, Scores, inside_intervals
from .model import Model, warn_if_far
from .splits import Split, ValidationPlan, choose_splits

Outcome = TypeVar("Outcome")

_MOST_FOR_VARIOGRAM = 5000


@dataclass(frozen=True)
class HeldOut:
    """Samples with predictions that they had no part in."""

    samples: Samples
    predictions: Predictions
    folds: np.ndarray
    inside: np.ndarray | None = None  # Whether each lies in its interval, at each of LEVELS.
    members: Mapping[str, Predictions] = field(default_factory=dict)

    @property
    def residuals(self) -> np.ndarray:
        return self.samples.values - self.predictions.mean

    def take(self, which: np.ndarray) -> HeldOut:
        inside = None if self.inside is None else self.inside[which]
        taken = (self.samples.take(which), self.predictions.take(which), self.folds[which])
        members = {name: member.take(which) for name, member in self.members.items()}
        return HeldOut(*taken, inside, members)

    def as_columns(self) -> dict[str, np.ndarray]:
        with np.errstate(divide="ignore", invalid="ignore"):
            zscores = self.residuals / self.predictions.sd
        return {
            "observed": self.samples.values,
            **self.predictions.as_columns(),
            "variance": self.predictions.sd**2,
            "residual": self.residuals,
            "zscore": zscores,
            "fold": self.folds + 1,
        }


@dataclass(frozen=True)
class Validation:
    """`held_out` is the first repeat; `scores` and `coverage_by_level` average all repeats."""

    scheme: str
    confidence: float
    repeats: int
    held_out: HeldOut
    scores: Scores
    coverage_by_level: np.ndarray | None
    morans_i: float
    residual_variogram: EmpiricalVariogram | None
    member_scores: Mapping[str, Scores]  # Of `Distribution.members`, on the same folds.
    is_refitted: bool = True
    near_samples: Validation | None = None  # The usual scores, beside spatial ones.

    @property
    def coverage_misfit(self) -> int:
        """-1 if the intervals are narrower than chance explains, 1 if wider, else 0."""
        nominal = self.confidence / 100
        noise = 2 * np.sqrt(nominal * (1 - nominal) / len(self.held_out.samples))
        excess = self.scores.coverage - nominal
        return int(np.sign(excess)) if abs(excess) > max(noise, 0.03) else 0


def validate(
    model: Model, plan: ValidationPlan, area: Area | None, confidence: float, job: Job
) -> Validation | None:
    if plan.scheme == "none":
        return None
    job.status("Validating")
    if plan.scheme == "layer" and plan.points is not None:
        return _against_points(model, plan.points, confidence, job)
    is_closed_form = isinstance(model.predictor.inner, SelfValidating)
    choosing, running = job.split(1, 19)
    splits = choose_splits(model.samples, plan, area, choosing, loo_is_free=is_closed_form)
    main, *others = [
        replace(_cross_validate(model, split, confidence, part), is_refitted=not is_closed_form)
        for split, part in zip(splits, running.split(*[1] * len(splits)))
    ]
    return replace(main, near_samples=others[0] if others else None)


def each_fold(
    task: Callable[[np.ndarray, np.ndarray, Job], Outcome], folds: np.ndarray, job: Job
) -> Iterator[tuple[np.ndarray, Outcome]]:
    """The held-out indices of each fold, with `task(training indices, held-out indices, job)`."""
    numbers = np.unique(folds[folds >= 0]).tolist()
    parts = job.for_tasks(len(numbers))

    def run(index: int) -> tuple[np.ndarray, Outcome]:
        held = folds == numbers[index]
        indices = np.flatnonzero(held)
        try:
            return indices, task(np.flatnonzero(~held), indices, parts[index])
        except ScorpanError as error:
            job.check()
            raise ScorpanError(
                f"In fold {numbers[index] + 1} of the validation, with {np.sum(~held)} samples "
                f"to fit to: {error} More FOLDS, or CV=none, may get round this."
            ) from error

    return job.map(run, range(len(numbers)))


def summarise(scheme: str, repeats: Sequence[HeldOut], confidence: float, job: Job) -> Validation:
    """Scores and residual diagnostics of the samples that got a prediction."""
    predicted = [held.take(~np.isnan(held.predictions.mean)) for held in repeats]
    if not all(len(held.samples) for held in predicted):
        raise ScorpanError(
            "No validation sample got a prediction. Check that the map or the neighbourhood "
            "reaches them, or set CV=none."
        )
    first = predicted[0]
    if lost := len(repeats[0].samples) - len(first.samples):
        job.warn(f"{counted(lost, 'validation sample')} got no prediction, and have no score.")
    scores = [Scores.of(held.samples.values, held.predictions) for held in predicted]
    shares = [held.inside.mean(axis=0) for held in predicted if held.inside is not None]
    xy, residuals = first.samples.xy, first.residuals
    thin = slice(None, None, -(-len(xy) // _MOST_FOR_VARIOGRAM))
    has_spread = len(xy) > 2 and np.ptp(xy, axis=0).any()
    return Validation(
        scheme,
        confidence,
        len(repeats),
        first,
        Scores.averaged(scores),
        np.mean(shares, axis=0) if shares else None,
        residual_morans_i(xy, residuals) if has_spread else np.nan,
        empirical_variogram(xy[thin], residuals[thin], job) if has_spread else None,
        {
            name: Scores.averaged(
                [Scores.of(held.samples.values, held.members[name]) for held in predicted]
            )
            for name in first.members
        },
    )


def _cross_validate(model: Model, split: Split, confidence: float, job: Job) -> Validation:
    *parts, last = job.split(*[10] * len(split.repeats), 1)
    repeats = [
        _hold_out(model, folds, confidence, part) for folds, part in zip(split.repeats, parts)
    ]
    return summarise(split.scheme, repeats, confidence, last)


def _hold_out(model: Model, folds: np.ndarray, confidence: float, job: Job) -> HeldOut:
    training, predictor = model.training, model.predictor

    def refit(train: np.ndarray, held: np.ndarray, part: Job) -> Distribution:
        return model.method.fit(training.take(train), part).predict(training.sites.take(held))

    if isinstance(predictor.inner, SelfValidating):
        distribution = predictor.transform.back(predictor.inner.held_out(folds, job))
        outcomes = iter([(np.flatnonzero(folds >= 0), distribution)])
    else:
        outcomes = each_fold(refit, folds, job)
    return _gather(model.samples, folds, outcomes, confidence)


def _gather(
    samples: Samples,
    folds: np.ndarray,
    outcomes: Iterator[tuple[np.ndarray, Distribution]],
    confidence: float,
) -> HeldOut:
    """The held-out samples, from the distribution that each group of them got."""
    inside = np.zeros((len(samples), len(LEVELS)), dtype=bool)
    parts = []
    member_parts: dict[str, list[tuple[np.ndarray, Predictions]]] = {}
    for held, distribution in outcomes:
        inside[held] = inside_intervals(samples.values[held], distribution)
        parts.append((held, Predictions.of(distribution, confidence)))
        for name, member in distribution.members().items():
            member_parts.setdefault(name, []).append((held, Predictions.of(member, confidence)))
    members = {name: Predictions.gathered(len(samples), own) for name, own in member_parts.items()}
    whole = HeldOut(samples, Predictions.gathered(len(samples), parts), folds, inside, members)
    return whole.take(folds >= 0)


def _against_points(model: Model, points: Samples, confidence: float, job: Job) -> Validation:
    frame = model.samples.frame
    points = replace(
        points, xy=frame.to_metres(points.located_in(frame.crs), frame.crs), frame=frame
    )
    points = _independent(points, model.samples, job)
    warn_if_far(points.xy, model.samples, "validation points", job)
    points, testing = model.locator.training(points, job, fewest=1)
    outcome = np.arange(len(points)), model.predictor.predict(testing.sites)
    held_out = _gather(points, np.zeros(len(points), dtype=int), iter([outcome]), confidence)
    return summarise("layer", [held_out], confidence, job)


def _independent(points: Samples, samples: Samples, job: Job) -> Samples:
    """Without the points at the samples' own places, where any map would look good."""
    places = place_numbers(np.vstack([samples.xy, points.xy]))
    shared = np.isin(places[len(samples) :], places[: len(samples)])
    if shared.all():
        raise ScorpanError(
            "Every validation point lies on one of the samples, so the scores would mean nothing. "
            "Give other points, or use cross-validation."
        )
    if shared.any():
        job.warn(f"Left out {counted(int(shared.sum()), 'validation point')} on the samples.")
    return points.take(~shared)
