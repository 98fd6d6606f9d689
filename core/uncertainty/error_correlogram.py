"""The correlogram of a map's errors, where the method that made it has no model of them.

Held-out errors show the correlation over long distances, but hide that over short ones: a method
that uses position predicts each sample from its neighbours, so their errors look unrelated, while
the map is off by much the same amount all over the gap between them. That part follows from the
roughness that the samples have and the map lacks. As an error is uncorrelated with its prediction,

    semivariance of the error = that of the samples - that of the map
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..geostat.fitting import fit_variogram
from ..geostat.kriging import Kriging
from ..geostat.models import Variogram
from ..geostat.spec import VariogramSpec
from ..jobs.job import Job
from ..prediction.predictor import Sites, Training
from .variable import INDEPENDENT, correlogram

_NEIGHBOURS, _PROBES, _LAGS = 5, 600, 8
_SMALLEST_ACF0 = 0.01

# The mean and sd at places in metres, with NaN where there are none.
Predict = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class ShortRange(NamedTuple):
    """Correlations at lags up to the samples' spacing, in metres."""

    lags: np.ndarray
    correlations: np.ndarray

    def before_threshold(self) -> ShortRange:
        """Those of a normal field that has these once it is cut at its median: the arcsine law."""
        return ShortRange(self.lags, np.sin(np.pi / 2 * self.correlations))


def held_out_correlogram(xy: np.ndarray, errors: np.ndarray, job: Job) -> Variogram:
    """Of standardised errors."""
    known = np.isfinite(errors)
    spec = VariogramSpec("exponential", anisotropy="none")
    fitted = fit_variogram(
        Training(Sites.at(xy[known]), errors[known]), spec, job.quiet()
    ).variogram
    # A range beyond the samples comes with a sill that they never reach.
    reach = min(fitted.range, float(np.hypot(*np.ptp(xy, axis=0))) / 3)
    return correlogram(
        fitted.model, reach, 1 - fitted.nugget / float(fitted.semivariance(3 * reach))
    )


def short_range(xy: np.ndarray, values: np.ndarray, predict: Predict, job: Job) -> ShortRange:
    """From pairs of probes in the gaps between the samples.

    A nugget that is fitted a little too high would leave the map's errors no correlation at all,
    so that of kriging errors, where the same nugget is on both sides of the ratio, is the floor.
    """
    places = np.unique(xy, axis=0)
    generator = np.random.default_rng(0)
    starts = places[generator.integers(len(places), size=_PROBES)]
    distances, neighbours = cKDTree(places).query(starts, min(_NEIGHBOURS + 1, len(places)))
    probes = starts + generator.random((_PROBES, 1)) * (places[neighbours[:, -1]] - starts)
    lags = np.median(distances[:, -1]) * (np.arange(_LAGS) + 0.5) / _LAGS
    angles = generator.uniform(0, 2 * np.pi, _PROBES)
    offsets = np.multiply.outer(
        np.append(0, lags), np.column_stack([np.cos(angles), np.sin(angles)])
    )
    probes = (probes + offsets).reshape(-1, 2)
    kriging = Kriging(VariogramSpec(anisotropy="none"))
    kriged = kriging.fit(Training(Sites.at(xy), values), job.quiet())
    found, semivariances = kriged.predict(Sites.at(probes)), kriged.variogram.semivariance(lags)
    own = _correlations(*predict(probes), semivariances)
    return ShortRange(lags, np.maximum(own, _correlations(found.mean, found.sd, semivariances)))


def _correlations(mean: np.ndarray, sd: np.ndarray, semivariances: np.ndarray) -> np.ndarray:
    """Of a map at the probes, and then at each lag from them."""
    mean = mean.reshape(_LAGS + 1, -1)
    lacking = semivariances - np.ma.masked_invalid((mean[1:] - mean[0]) ** 2 / 2).mean(axis=1)
    correlations = np.ma.filled(1 - lacking / np.ma.masked_invalid(sd**2).mean(), 0.0)
    return np.minimum.accumulate(np.clip(correlations, 0, 1))


def combined(held_out: Variogram, short: ShortRange) -> Variogram:
    """The exponential correlogram that best gives the variance of averages over discs of any size,
    when the correlation at each distance is the larger of the two estimates.
    """
    farthest = max(2 * short.lags[-1], held_out.practical_range * (held_out.psill > 0))
    lags = np.geomspace(short.lags[0], farthest, 60)
    long = held_out.covariance(lags)
    wanted = np.maximum(long, np.interp(lags, *short, right=0))
    if np.array_equal(wanted, long):
        return held_out
    if wanted[0] < _SMALLEST_ACF0:
        return INDEPENDENT
    reaches = np.geomspace(lags[0], farthest, 200)
    misfit = _log_disc_means(wanted, lags) - _log_disc_means(np.exp(-lags / reaches[:, None]), lags)
    log_acf0 = np.minimum(misfit.mean(axis=1), 0)
    best = int(np.argmin(((misfit - log_acf0[:, None]) ** 2).sum(axis=1)))
    return correlogram("exponential", float(reaches[best]), float(np.exp(log_acf0[best])))


def _log_disc_means(correlations: np.ndarray, lags: np.ndarray) -> np.ndarray:
    rings = np.diff(lags**2, prepend=0)
    return np.log(np.cumsum(correlations * rings, axis=-1) / lags**2)
