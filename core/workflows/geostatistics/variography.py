"""Fit a variogram to samples, and study it: directions, a variogram map and rival models."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...data.samples import Samples
from ...errors import ScorpanError
from ...geostat.drift import Drift
from ...geostat.empirical import EmpiricalVariogram
from ...geostat.fitting import Fit, fit_variogram
from ...geostat.kriging import Kriging
from ...geostat.models import WITH_KAPPA, Variogram
from ...geostat.names import MODELS
from ...geostat.residuals import MOST_FOR_PAIRS, Residuals
from ...geostat.spec import VariogramSpec
from ...geostat.subsets import scattered_part
from ...jobs.job import Job
from ...prediction.covariates import Covariates
from ...prediction.folds import leave_one_out, random_folds
from ...prediction.scores import Predictions, Scores
from ...prediction.transforms import Transform
from ..mapping.model import Locator
from .variogram_file import VariogramFile

MOST_FOR_FIGURES = 6000
MOST_FOR_SCORES = 1200
_MAP_DIRECTIONS = 12


@dataclass(frozen=True)
class FittedVariogram:
    """A variogram with the samples behind it. `residuals` are on the transformed scale."""

    name: str
    transform: Transform
    residuals: Residuals
    fit: Fit
    spec: VariogramSpec = field(default_factory=VariogramSpec)

    @property
    def label(self) -> str:
        return self.transform.label(self.name)

    def as_file(self) -> VariogramFile:
        training = self.residuals.training
        covariates = tuple(column.name for column in training.sites.columns)
        described = (float(training.values.var()), self.residuals.terms.drift.trend, covariates)
        return VariogramFile(self.fit.variogram, self.name, self.transform, *described)

    def empirical(
        self, job: Job, directions: int = 0, tolerance: float | None = None
    ) -> list[EmpiricalVariogram]:
        """First all directions together, then each of `directions`."""
        if len(self.residuals.training) > MOST_FOR_PAIRS:
            job.info(f"The empirical variogram is of {MOST_FOR_PAIRS:,} samples from all over.")
        return self.residuals.variograms(self.spec.lags, job, directions, tolerance)

    def sketch(self, job: Job, directions: int = 0) -> list[EmpiricalVariogram]:
        """The same, from no more samples than a figure needs."""
        return self.residuals.variograms(self.spec.lags, job, directions, most=MOST_FOR_FIGURES)


@dataclass(frozen=True)
class Rival:
    """A model with its scores, on the transformed scale."""

    variogram: Variogram
    leave_one_out: Scores
    ten_fold: Scores


@dataclass(frozen=True)
class VariogramStudy:
    """What the report shows. `rivals` has one row for each model, the fitted one among them."""

    fitted: FittedVariogram
    empirical: EmpiricalVariogram
    directions: list[EmpiricalVariogram]
    sectors: list[EmpiricalVariogram]  # The variogram map.
    rivals: list[Rival]


def fit_to_samples(
    samples: Samples,
    spec: VariogramSpec | None = None,
    transform: Transform | None = None,
    trend: str = "none",
    covariates: Covariates | None = None,
    job: Job | None = None,
) -> FittedVariogram:
    """Of the transformed field, less a trend and covariates."""
    job, spec, transform = job or Job(), spec or VariogramSpec(), transform or Transform()
    reading, fitting = job.split(1 if covariates else 0, 4)
    samples, training = Locator(samples.frame, covariates).training(
        one_per_place(samples, transform, job), reading
    )
    transform = transform.fitted(training.values)
    training, drift = transform.apply(training), Drift(trend, covariates is not None)
    fit = fit_variogram(training, spec, fitting.status("Fitting the variogram"), drift)
    fitted = FittedVariogram(samples.name, transform, Residuals.of(training, drift, job), fit, spec)
    log_variogram(fitted, job)
    return fitted


def one_per_place(samples: Samples, transform: Transform, job: Job) -> Samples:
    """Replicates merged. Values are checked first, as a mean could hide a bad one."""
    transform.check(samples)
    samples = samples.merged(job)
    samples.check_enough()
    return samples


def log_variogram(fitted: FittedVariogram, job: Job) -> None:
    variogram = fitted.fit.variogram
    job.info(f"{fitted.label} has {variogram.describe()}, {fitted.fit.describe()}.")
    if variogram.psill == 0:
        has_drift = not fitted.residuals.terms.is_constant
        job.warn(
            f"{'Beyond its drift, ' if has_drift else ''}'{fitted.name}' shows no spatial "
            "structure: samples close together are no more alike than those far apart (a pure "
            f"nugget). So a kriged map is {'just the drift' if has_drift else 'flat, at the mean'}"
            ". Closer samples, or covariates, may reveal a pattern."
        )


def study_variogram(
    fitted: FittedVariogram,
    empirical: EmpiricalVariogram | None = None,
    job: Job | None = None,
) -> VariogramStudy:
    job = (job or Job()).status("Comparing the models")
    pairing, turning, mapping, comparing = job.split(1, 1, 1, 6)
    empirical = empirical or fitted.empirical(pairing)[0]
    directions, sectors = fitted.sketch(turning, 4)[1:], fitted.sketch(mapping, _MAP_DIRECTIONS)[1:]
    parts = dict(zip(MODELS, comparing.quiet().split(*[1] * len(MODELS))))
    rivals: list[Rival] = []
    for model in MODELS:
        # The matern and stein models are one family, so its kappa is searched once.
        known = [fitted.fit.variogram, *(rival.variogram for rival in rivals)]
        kappa = next((one.kappa for one in known if one.model in WITH_KAPPA), None)
        rivals += filter(None, [_rival(fitted, model, kappa, parts[model])])
    return VariogramStudy(fitted, empirical, directions, sectors, rivals)


def _rival(fitted: FittedVariogram, model: str, kappa: float | None, job: Job) -> Rival | None:
    """Fitted the same way and with the same anisotropy. None if that cannot be done."""
    chosen, training = fitted.fit.variogram, fitted.residuals.training
    drift, way = fitted.residuals.terms.drift, fitted.spec
    spec = VariogramSpec(
        model,
        way.fit,
        way.nugget,
        kappa=kappa,
        azimuth=chosen.azimuth,
        ratio=chosen.ratio,
        lags=way.lags,
    )
    part = training.take(scattered_part(training.sites.xy, MOST_FOR_SCORES))
    try:
        variogram = (
            chosen if model == chosen.model else fit_variogram(training, spec, job, drift).variogram
        )
        kriging = Kriging(variogram, drift).fit(part, job)
    except ScorpanError:
        job.check()
        return None
    xy = part.sites.xy
    scores = [
        Scores.of(part.values, Predictions.of(kriging.held_out(folds, job), 90))
        for folds in (leave_one_out(xy), random_folds(xy, 10, 1))
    ]
    return Rival(variogram, *scores)


def as_table(variograms: list[EmpiricalVariogram]) -> dict[str, np.ndarray]:
    """Under gstat's names. The direction is NaN for all directions together."""
    azimuths = np.array([one.azimuth for one in variograms], dtype=float)
    return {
        "np": np.concatenate([one.pairs for one in variograms]),
        "dist": np.concatenate([one.distance for one in variograms]),
        "gamma": np.concatenate([one.semivariance for one in variograms]),
        "direction": np.repeat(azimuths, [len(one.pairs) for one in variograms]),
    }
