"""A map of classes, or of presence and absence, from a multiscale probability forest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...data.area import Area
from ...data.samples import Samples
from ...data.writer import CLASS_NODATA, Preview, check_format
from ...errors import listing
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...learn.classes import ClassMethod, entropy
from ...learn.importance import Importance
from ...learn.insight import ForestInsight
from ...learn.scales import ScaleChoice
from ...learn.trees import TreeSettings, passes
from ...prediction.predictor import Sites
from ..mapping.layers import Layer, write_layers
from ..mapping.maps import Targets
from ..mapping.model import Locator
from ..mapping.splits import ValidationPlan
from ..preparation.covariates import CovariateLayers, prepare_covariates
from .applicability import (
    ApplicabilitySurvey,
    applicability_layers,
    survey_applicability,
    warn_of_unseen_classes,
)
from .class_validation import ClassModel, ClassValidation, validate_classes

_RARE = 5


@dataclass(frozen=True)
class ClassFiles:
    """Where to write each result. Only what has a path is computed."""

    classes: PathLike | None = None
    probability: PathLike | None = None
    entropy: PathLike | None = None
    uncertainty: PathLike | None = None
    applicability: PathLike | None = None
    dissimilarity: PathLike | None = None


@dataclass(frozen=True)
class ClassRequest:
    """`name` is the uncertain variable's. `explanation` is importance and applicability."""

    area: Area
    files: ClassFiles = field(default_factory=ClassFiles)
    validation: ValidationPlan = field(default_factory=ValidationPlan)
    trees: TreeSettings = field(default_factory=TreeSettings)
    scales: ScaleChoice = field(default_factory=ScaleChoice)
    targets: Targets | None = None
    name: str = ""
    explanation: bool = False


@dataclass(frozen=True)
class ClassMap:
    """`codes` are the classes' numbers in the raster. What was not asked for is None."""

    model: ClassModel
    codes: tuple[int, ...]
    validation: ClassValidation | None
    previews: dict[str, Preview]  # By the names in ClassFiles.
    at_targets: np.ndarray | None  # Probabilities, NaN where there are none.
    importance: Importance | None
    survey: ApplicabilitySurvey | None


def map_classes(
    samples: Samples, layers: CovariateLayers, request: ClassRequest, job: Job | None = None
) -> ClassMap:
    """Fit, validate and map. `samples` are read with `as_classes=True`."""
    job, files, area = job or Job(), request.files, request.area
    if files.probability:
        check_format(files.probability, len(samples.classes))
    with job:
        cells = np.clip(area.grid.cells / 1e5, 1, 1000)
        fitting, ranking, validating, mapping, rest = job.split(1 + cells / 20, 1, 6, cells, 0.5)
        model = _fit(samples, layers, request, fitting)
        codes = class_codes(model.samples.classes)
        _tell_codes(model.samples.classes, codes, job)
        warn_of_unseen_classes(layers, model.training.sites, area, fitting)
        rasters = _layers(model, codes, request, job)
        importance, applicability, survey = None, None, None
        if request.explanation or files.applicability or files.dissimilarity:
            insight = _insight(model, ranking)
            importance, applicability = insight.importance, insight.applicability
            rasters += applicability_layers(applicability, files.applicability, files.dissimilarity)
        validation = validate_classes(model, request.validation, area, validating)
        mapping.status("Mapping")
        previews = write_layers(model.forest.probabilities, rasters, model.locator, area, mapping)
        if applicability:
            survey = survey_applicability(applicability, model.locator, area, previews, rest)
        at_targets = _at_targets(model, request.targets, rest) if request.targets else None
    return ClassMap(model, codes, validation, previews, at_targets, importance, survey)


def class_codes(classes: Sequence[str]) -> tuple[int, ...]:
    """Classes that are small whole numbers keep them. Others are numbered from 1.

    >>> class_codes(["0", "1", "12"]), class_codes(["clay", "sand"])
    ((0, 1, 12), (1, 2))
    """
    plain = {str(code) for code in range(CLASS_NODATA)}
    return tuple(map(int, classes) if set(classes) <= plain else range(1, len(classes) + 1))


def class_columns(classes: Sequence[str], probabilities: np.ndarray) -> dict[str, list[object]]:
    """For a table of points: the likeliest class, its probability, the entropy, and the rest."""
    highest, known = probabilities.max(axis=1), ~np.isnan(probabilities[:, 0])
    likeliest = [classes[at] if ok else None for at, ok in zip(probabilities.argmax(axis=1), known)]
    # Field names ignore case, so classes that differ by no more are told apart by number.
    is_distinct = len({label.lower() for label in classes}) == len(classes)
    names = classes if is_distinct else [f"{at}_{one}" for at, one in enumerate(classes, start=1)]
    return {
        "pred": list(likeliest),
        "probability": highest.tolist(),
        "entropy": entropy(probabilities).tolist(),
        **{f"p_{name}": values.tolist() for name, values in zip(names, probabilities.T)},
    }


def _fit(samples: Samples, layers: CovariateLayers, request: ClassRequest, job: Job) -> ClassModel:
    method = ClassMethod(len(samples.classes), request.trees, request.scales)
    method.check(len(samples))
    preparing, reading, growing = job.split(1, 1, 4)
    locator = Locator(samples.frame, prepare_covariates(layers, preparing))
    samples, training = locator.training(samples, reading)
    present, values, counts = np.unique(samples.values, return_inverse=True, return_counts=True)
    classes = tuple(samples.classes[int(at)] for at in present)
    if lost := [label for label in samples.classes if label not in classes]:
        job.warn(f"These classes have no usable sample, and are not mapped: {listing(lost)}.")
    if rare := [f"{label} ({count})" for label, count in zip(classes, counts) if count < _RARE]:
        job.warn(
            f"These classes have under {_RARE} samples, so they will seldom be mapped: "
            f"{listing(rare)}. Consider merging them with similar ones."
        )
    if len(classes) > len(samples) / 2:
        job.warn(f"Most values of '{samples.name}' differ. Check that it holds classes.")
    samples = replace(samples, values=values.astype(float), classes=classes)
    training, method = training.with_values(samples.values), replace(method, count=len(classes))
    forest = method.fit(training, growing.status("Fitting the model"))
    if forest.chosen.scales:
        job.info(f"The model uses {forest.chosen.describe()}.")
    return ClassModel(samples, training, locator, method, forest)


def _tell_codes(classes: Sequence[str], codes: Sequence[int], job: Job) -> None:
    """New numbers for classes that are numbers themselves are easily misread."""
    if list(classes) != list(map(str, codes)):
        table = listing((f"{code} = {label}" for code, label in zip(codes, classes)), most=30)
        are_numbers = any(re.fullmatch(r"-?[\d.]+", label) for label in classes)
        (job.warn if are_numbers else job.info)(f"The raster numbers the classes anew: {table}.")


def _insight(model: ClassModel, job: Job) -> ForestInsight:
    forest, method, training = model.forest, model.method, model.training
    targets = method.indicators(training)
    return ForestInsight(forest.trees, forest.chosen, training.sites, targets, method.trees, job)


def _layers(
    model: ClassModel, codes: Sequence[int], request: ClassRequest, job: Job
) -> list[Layer]:
    samples = model.samples
    files, labels, layers = request.files, dict(zip(codes, samples.classes)), []
    if files.classes:
        names = tuple(labels.get(code, "") for code in range(max(codes) + 1))
        likeliest = partial(_likeliest, np.array(codes))
        layers.append(Layer("classes", files.classes, (samples.name,), likeliest, classes=names))
    if files.probability:
        layers.append(Layer("probability", files.probability, samples.classes, _probabilities))
    if files.entropy:
        layers.append(Layer("entropy", files.entropy, (f"entropy of {samples.name}",), _entropy))
    if files.uncertainty:
        from ..montecarlo.map_uncertainty import export_classes

        name = request.name or samples.name
        layers += export_classes(files.uncertainty, name, model, codes, _probabilities, job)
    return layers


def _likeliest(codes: np.ndarray, probabilities: np.ndarray, _: Sites) -> np.ndarray:
    return codes[probabilities.argmax(axis=1)]


def _probabilities(probabilities: np.ndarray, _: Sites) -> np.ndarray:
    return probabilities


def _entropy(probabilities: np.ndarray, _: Sites) -> np.ndarray:
    return entropy(probabilities)


def _at_targets(model: ClassModel, targets: Targets, job: Job) -> np.ndarray:
    sites, usable = model.locator.sites(targets.xy, targets.crs, job)
    found, rows = np.full((len(sites), model.method.count), np.nan), np.flatnonzero(usable)
    for part in passes(len(rows)):
        job.check()
        found[rows[part]] = model.forest.probabilities(sites.take(rows[part]))
    if not usable.all():
        job.warn(
            f"No geometry or no covariates, so no class, at {np.sum(~usable):,} of the targets."
        )
    return found
