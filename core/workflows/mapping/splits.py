"""Which samples to hold out: from what the user asks for and the area that is mapped."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...data.area import Area
from ...data.samples import Samples, place_numbers
from ...errors import ScorpanError
from ...jobs.job import Job
from ...prediction import folds as fold_makers

SCHEMES = ("automatic", "loo", "random", "spatial", "holdout", "field", "layer", "none")


@dataclass(frozen=True)
class ValidationPlan:
    """How to validate. It changes the reported scores, never the map."""

    scheme: str = "automatic"
    folds: int = 10
    repeats: int = 1
    seed: int = 1
    holdout_share: float = 0.25
    split_field: str = ""  # Read with the samples, through `keep`.
    validation_value: str = ""
    points: Samples | None = None

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise ScorpanError(f"'{self.scheme}' is not a way to validate: {', '.join(SCHEMES)}.")
        if self.scheme == "field" and not self.split_field:
            raise ScorpanError("CV=field needs SPLIT_FIELD, which marks the validation samples.")
        if self.scheme == "layer" and self.points is None:
            raise ScorpanError("CV=layer needs VALIDATION_LAYER, with the validation points.")


@dataclass(frozen=True)
class Split:
    """A scheme with its folds, once for each repeat."""

    scheme: str
    repeats: tuple[np.ndarray, ...]


def choose_splits(
    samples: Samples,
    plan: ValidationPlan,
    area: Area | None,
    job: Job,
    *,
    loo_is_free: bool = False,
) -> list[Split]:
    """The split whose scores count. Where `automatic` picks spatial folds, the usual one follows.

    Not for the schemes "layer" and "none", which hold nothing out.
    """
    xy = samples.xy
    seeds = [(plan.seed, repeat) for repeat in range(plan.repeats)]
    count = min(plan.folds, int(place_numbers(xy).max()) + 1)
    if plan.scheme == "holdout":
        made = [fold_makers.holdout(xy, plan.holdout_share, seed) for seed in seeds]
        return [Split("holdout", tuple(made))]
    if plan.scheme == "field":
        cells = samples.extra[plan.split_field].tolist()
        folds = fold_makers.field_folds(cells, plan.split_field, plan.validation_value)
        return [Split("field", (folds,))]
    if plan.scheme == "loo" or (plan.scheme == "automatic" and loo_is_free):
        usual = Split("loo", (fold_makers.leave_one_out(xy),))
    else:
        usual = Split("random", tuple(fold_makers.random_folds(xy, count, seed) for seed in seeds))
    wants_spatial = plan.scheme == "spatial"
    if area is None or not (wants_spatial or (plan.scheme == "automatic" and area.is_chosen)):
        return [usual]
    map_xy = samples.frame.to_metres(area.probe(), area.grid.crs)
    map_xy = map_xy[~np.isnan(map_xy).any(axis=1)]
    if not (len(map_xy) and fold_makers.are_clustered(xy, map_xy, count)):
        if wants_spatial:
            job.info("The samples are not clustered within the map, so the folds are random.")
        return [usual]
    made = [
        fold_makers.spatial_folds(xy, map_xy, count, seed, part)
        for seed, part in zip(seeds, job.split(*[1] * len(seeds)))
    ]
    spatial = Split("spatial", tuple(made))
    return [spatial] if wants_spatial else [spatial, usual]
