"""Where a model that learns from covariates knows what it is talking about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...data.area import Area
from ...data.grid import Grid, Window
from ...data.writer import Preview
from ...errors import listing
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...learn.applicability import Applicability
from ...learn.encoding import Encoding
from ...learn.trees import passes
from ...prediction.predictor import Sites
from ..mapping.layers import Layer
from ..mapping.model import Locator
from ..preparation.covariates import CovariateLayers

_KEY = "applicability"
_SURVEYED_CELLS = 30_000
_BLOCK = 1024


@dataclass(frozen=True)
class ApplicabilitySurvey:
    """Pictures that cover `grid`, with NaN off the map. `inside` is 1 or 0."""

    grid: Grid
    dissimilarity: np.ndarray
    inside: np.ndarray
    threshold: float
    share_outside: float
    by_position: bool


def applicability_layers(
    applicability: Applicability, inside: PathLike | None, dissimilarity: PathLike | None = None
) -> list[Layer]:
    """The layers that have a path, for `map_model`'s `own_layers`."""
    kinds = (
        (_KEY, inside, "area of applicability", applicability.inside, ("outside", "inside")),
        ("dissimilarity", dissimilarity, "dissimilarity index", applicability.dissimilarity, ()),
    )
    return [
        Layer(key, path, (band,), partial(_of_sites, value), needs_spread=False, classes=classes)
        for key, path, band, value, classes in kinds
        if path
    ]


def _of_sites(value: Callable[[Sites], np.ndarray], _: object, sites: Sites) -> np.ndarray:
    return value(sites)


def survey_applicability(
    applicability: Applicability,
    locator: Locator,
    area: Area,
    written: dict[str, Preview],
    job: Job,
) -> ApplicabilitySurvey:
    """On an even part of a large map. The share is of all cells if the layer was `written`."""
    area = area.thinned(_SURVEYED_CELLS)
    grid, threshold = area.grid, applicability.threshold
    centres, cells = grid.centres(grid.whole), np.flatnonzero(area.valid(grid.whole))
    index, inside = pictures = np.full((2, grid.cells), np.nan)

    def survey(part: slice) -> None:
        sites, usable = locator.sites(centres[cells[part]], grid.crs, job.split(0, 1)[0])
        sites, found = sites.take(usable), cells[part][usable]
        index[found] = applicability.dissimilarity(sites)
        inside[found] = applicability.admits(sites, index[found])

    list(job.status("Finding the area of applicability").map(survey, passes(len(cells))))
    known = inside[~np.isnan(inside)]
    share = written[_KEY].mean if _KEY in written else known.mean() if len(known) else np.nan
    index, inside = pictures.reshape(2, *grid.shape)
    by_position = applicability.origin is not None
    return ApplicabilitySurvey(grid, index, inside, threshold, float(1 - share), by_position)


def warn_of_unseen_classes(layers: CovariateLayers, sites: Sites, area: Area, job: Job) -> None:
    """Name the classes of the map that none of the samples at `sites` has, or only one."""
    if not layers.categorical:
        return

    def count(window: Window) -> list[Counter[float]]:
        valid = area.valid(window)
        bands = [
            band[valid].astype(np.float32)
            for raster in layers.categorical
            for band in raster.read_bands(area.grid, window, resampling="nearest")
        ]
        found = (np.unique(band[~np.isnan(band)], return_counts=True) for band in bands)
        return [Counter(dict(zip(codes.tolist(), cells.tolist()))) for codes, cells in found]

    by_band = zip(*job.map(count, area.grid.tiles(_BLOCK)))
    for (index, known), tiles in zip(Encoding.of(sites).classes.items(), by_band):
        name = sites.columns[index].name
        cells: Counter[float] = sum(tiles, Counter())
        if unseen := sorted(set(cells) - set(known.tolist())):
            job.warn(
                f"No sample lies in {_classes(unseen)} of '{name}' "
                f"({sum(cells[code] for code in unseen):,} cells). There the map rests on the "
                "other classes and covariates, and is outside the area of applicability."
            )
        if lone := sorted(code for code in known if np.sum(sites.features[:, index] == code) == 1):
            job.info(f"Only one sample lies in {_classes(lone)} of '{name}'.")


def _classes(codes: list[float]) -> str:
    return f"class{'es' * (len(codes) > 1)} {listing(f'{code:.8g}' for code in codes)}"
