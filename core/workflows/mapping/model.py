"""Fit any method to samples and their covariates, and ask it about any location."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...data.area import check_meet
from ...data.crs import Frame, transform
from ...data.samples import FEWEST_LOCATIONS, Samples
from ...errors import ScorpanError, counted
from ...jobs.job import Job
from ...prediction.covariates import Covariates
from ...prediction.predictor import Method, Sites, Training
from ...prediction.scores import Predictions
from ...prediction.transforms import (
    Transform,
    TransformedMethod,
    TransformedPredictor,
    log_inflation,
)

_POINTS_A_TASK = 4096
_FAR_TOO_HIGH = 1.5


@dataclass(frozen=True)
class Locator:
    """Turns locations into sites: metres in the samples' frame, with the covariates there."""

    frame: Frame
    covariates: Covariates | None = None

    def sites(self, xy: np.ndarray, crs: str, job: Job) -> tuple[Sites, np.ndarray]:
        """A site for each location, and whether it has all that a prediction needs."""
        metres = self.frame.to_metres(xy, crs)
        placed = ~np.isnan(metres).any(axis=1)
        if self.covariates is None:
            return Sites.at(metres), placed
        grid, columns = self.covariates.grid, self.covariates.columns
        rows, cell_columns, inside = grid.cells_at(transform(xy, crs, grid.crs))
        if len(xy) and inside.all():
            features = self.covariates.at(rows, cell_columns, job)
        else:
            features = np.full((len(xy), len(columns)), np.nan, dtype=np.float32)
            if inside.any():
                features[inside] = self.covariates.at(rows[inside], cell_columns[inside], job)
        return Sites(metres, features, columns), placed & ~np.isnan(features).any(axis=1)

    def training(
        self, samples: Samples, job: Job, fewest: int = FEWEST_LOCATIONS
    ) -> tuple[Samples, Training]:
        """The samples that have every covariate. The covariates that cost samples are named."""
        if self.covariates is None:
            return samples, Training(Sites.at(samples.xy), samples.values, samples.error_variance)
        grid = self.covariates.grid
        check_meet(samples, grid.bounds, grid.crs, f"'{self.covariates.columns[0].source}'")
        xy = samples.located_in(grid.crs)
        sites, usable = self.sites(xy, grid.crs, job)
        losses = _losses(samples, sites, grid.cells_at(xy)[2])
        kept = samples.take(usable)
        try:
            kept.check_enough(fewest)
        except ScorpanError as error:
            raise ScorpanError(
                f"{' '.join(losses)} The samples cover {samples.describe_extent()}, and the "
                f"covariates {grid.describe()}. {error}"
            ) from error
        for loss in losses:
            job.warn(loss)
        sites = Sites(kept.xy, sites.features[usable], sites.columns)
        return kept, Training(sites, kept.values, kept.error_variance)


@dataclass(frozen=True)
class Model:
    """A fitted method. `training` is in the field's own units and in the order of `samples`."""

    samples: Samples
    training: Training
    locator: Locator
    method: TransformedMethod
    predictor: TransformedPredictor

    def predict_at(self, xy: np.ndarray, crs: str, confidence: float, job: Job) -> Predictions:
        """At points in any CRS, in the order given; NaN where a covariate is missing."""
        locating, predicting = job.split(1, 3)
        sites, usable = self.locator.sites(xy, crs, locating)
        warn_if_far(sites.xy, self.samples, "target points", job)
        indices = np.flatnonzero(usable)
        # Neighbours share a task, as local methods are quicker that way.
        indices = indices[np.argsort(sites.xy[indices, 1], kind="stable")]
        tasks = [indices[at : at + _POINTS_A_TASK] for at in range(0, len(indices), _POINTS_A_TASK)]

        def predict(part: np.ndarray) -> tuple[np.ndarray, Predictions]:
            return part, Predictions.of(self.predictor.predict(sites.take(part)), confidence)

        return Predictions.gathered(len(xy), list(predicting.map(predict, tasks)))


def fit_model(
    samples: Samples, method: Method, covariates: Covariates | None, response: Transform, job: Job
) -> Model:
    reading, fitting = job.split(1 if covariates else 0, 4)
    locator = Locator(samples.frame, covariates)
    samples, training = locator.training(samples, reading)
    response.check(samples)
    transformed = TransformedMethod(method, response)
    predictor = transformed.fit(training, fitting.status("Fitting the model"))
    if not predictor.transform.is_identity:
        statistic = "median" if response.statistic == "median" else "mean (corrected for bias)"
        job.info(
            f"'{samples.name}' was modelled with {predictor.transform.describe()}. The map is the "
            f"back-transformed {statistic}, and the bounds are back-transformed quantiles."
        )
    is_log = predictor.transform.kind == "log" or predictor.transform.power == 0
    if is_log and response.statistic == "mean" and log_inflation(samples.values) > _FAR_TOO_HIGH:
        job.warn(
            f"'{samples.name}' is far from lognormal, as values near zero spread its logs widely. "
            "The back-transformed mean may be several times too high. Use TRANSFORM=sqrt."
        )
    return Model(samples, training, locator, transformed, predictor)


def warn_if_far(xy: np.ndarray, samples: Samples, what: str, job: Job) -> None:
    """For points in the samples' frame that all lie far away, as with a wrong CRS."""
    low, high = samples.xy.min(axis=0), samples.xy.max(axis=0)
    gaps = np.hypot(*(xy - np.clip(xy, low, high)).T)
    nearest = gaps[~np.isnan(gaps)].min(initial=np.inf)
    if 3 * np.hypot(*(high - low)) < nearest < np.inf:
        job.warn(
            f"The {what} are {nearest / 1000:,.1f} km or more from the samples, which say nothing "
            "of that place. Check their CRS, and that X and Y are not swapped."
        )


def _losses(samples: Samples, sites: Sites, on_grid: np.ndarray) -> list[str]:
    missing = np.isnan(sites.features) & on_grid[:, None]
    causes = {f"outside '{sites.columns[0].source}'": ~on_grid}
    for column, lost in zip(sites.columns, missing.T):
        cause = f"where '{column.source}' has no value"
        causes[cause] = causes.get(cause, False) | lost
    return [
        f"Left out {counted(int(lost.sum()), 'sample')} {cause} ({samples.describe_rows(lost)})."
        for cause, lost in causes.items()
        if lost.any()
    ]
