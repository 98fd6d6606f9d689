"""Validate a map of classes, on the same folds as any other map."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...data.area import Area
from ...data.samples import Samples
from ...errors import listing
from ...jobs.job import Job
from ...learn.classes import ClassForest, ClassMethod, ClassScores
from ...prediction.predictor import Training
from ..mapping.model import Locator
from ..mapping.splits import Split, ValidationPlan, choose_splits
from ..mapping.validation import each_fold


@dataclass(frozen=True)
class ClassModel:
    """A fitted forest. The values of `samples` and `training` index `samples.classes`."""

    samples: Samples
    training: Training
    locator: Locator
    method: ClassMethod
    forest: ClassForest


@dataclass(frozen=True)
class HeldOutClasses:
    """Samples with probabilities, shaped (n, their classes), that they had no part in."""

    samples: Samples
    probabilities: np.ndarray
    folds: np.ndarray

    @property
    def observed(self) -> np.ndarray:
        return self.samples.values.astype(int)

    @property
    def scores(self) -> ClassScores:
        return ClassScores.of(self.observed, self.probabilities)


@dataclass(frozen=True)
class ClassValidation:
    """`held_out` is the first repeat, and `scores` are of all repeats together."""

    scheme: str
    repeats: int
    held_out: HeldOutClasses
    scores: ClassScores
    near_samples: ClassValidation | None = None  # The usual scores, beside spatial ones.


def validate_classes(
    model: ClassModel, plan: ValidationPlan, area: Area, job: Job
) -> ClassValidation | None:
    if plan.scheme == "none":
        return None
    job.status("Validating")
    if plan.scheme == "layer" and plan.points is not None:
        held_out = _at_points(model, plan.points, job)
        return ClassValidation("layer", 1, held_out, held_out.scores)
    choosing, running = job.split(1, 19)
    splits = choose_splits(model.samples, plan, area, choosing)
    parts = running.split(*[1] * len(splits))
    main, *others = [_cross_validate(model, split, part) for split, part in zip(splits, parts)]
    return replace(main, near_samples=others[0] if others else None)


def _cross_validate(model: ClassModel, split: Split, job: Job) -> ClassValidation:
    training = model.training

    def refit(train: np.ndarray, held: np.ndarray, part: Job) -> np.ndarray:
        return model.method.fit(training.take(train), part).probabilities(training.sites.take(held))

    repeats = []
    for folds, part in zip(split.repeats, job.split(*[1] * len(split.repeats))):
        found, is_held = np.zeros((len(folds), model.method.count)), folds >= 0
        for held, probabilities in each_fold(refit, folds, part):
            found[held] = probabilities
        repeats.append(HeldOutClasses(model.samples.take(is_held), found[is_held], folds[is_held]))
    scores = ClassScores.pooled([held_out.scores for held_out in repeats])
    return ClassValidation(split.scheme, len(repeats), repeats[0], scores)


def _at_points(model: ClassModel, points: Samples, job: Job) -> HeldOutClasses:
    """The points have classes of their own, which are matched by name."""
    points, testing = model.locator.training(points, job, fewest=1)
    labels = [points.classes[int(value)] for value in points.values]
    unknown = sorted(set(labels) - set(model.samples.classes))
    if unknown:
        job.warn(
            f"The validation points have classes that no sample has: {listing(unknown)}. They "
            "count as errors. Check their spelling."
        )
    classes = (*model.samples.classes, *unknown)
    values = np.array([classes.index(label) for label in labels], dtype=float)
    probabilities = np.pad(model.forest.probabilities(testing.sites), ((0, 0), (0, len(unknown))))
    points = replace(points, values=values, classes=classes)
    return HeldOutClasses(points, probabilities, np.zeros(len(points), dtype=int))
