"""How good predictions are, against values that they were not fitted to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from .distributions import Distribution

LEVELS = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99)


@dataclass(frozen=True)
class Predictions:
    """A distribution at n sites, as the numbers that tables hold. NaN where there is none."""

    mean: np.ndarray
    sd: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, distribution: Distribution, confidence: float) -> Predictions:
        return cls(distribution.mean, distribution.sd, *distribution.interval(confidence))

    @classmethod
    def gathered(cls, count: int, parts: Sequence[tuple[np.ndarray, Predictions]]) -> Predictions:
        """From (indices, predictions) for some of `count` sites."""
        whole = cls(*np.full((4, count), np.nan))
        for indices, part in parts:
            for name, values in part.as_columns().items():
                whole.as_columns()[name][indices] = values
        return whole

    def take(self, which: np.ndarray) -> Predictions:
        return Predictions(*(values[which] for values in self.as_columns().values()))

    def as_columns(self) -> dict[str, np.ndarray]:
        return {"pred": self.mean, "sd": self.sd, "lower": self.lower, "upper": self.upper}


@dataclass(frozen=True)
class Scores:
    """Bias is predicted - observed; a residual is observed - predicted. NaN is undefined."""

    rmse: float
    mae: float
    bias: float
    r2: float  # 1 - SSE/SST.
    r2_pearson: float
    concordance: float  # Lin's.
    coverage: float
    interval_width: float
    mean_observed: float
    sd_observed: float
    mean_squared_zscore: float
    correlation: float  # Of observed and predicted.
    residual_correlation: float  # Of predicted and residual.
    residual_iqr: float

    @classmethod
    def of(cls, observed: np.ndarray, predictions: Predictions) -> Scores:
        predicted, lower, upper = predictions.mean, predictions.lower, predictions.upper
        residuals = observed - predicted
        squared = np.mean(residuals**2)
        inside = (observed >= lower) & (observed <= upper)
        has_interval = not np.isnan(lower + upper).all()
        with np.errstate(divide="ignore", invalid="ignore"):
            correlation = _correlation(observed, predicted)
            spread = observed.var() + predicted.var() + residuals.mean() ** 2
            return cls(
                rmse=np.sqrt(squared),
                mae=np.abs(residuals).mean(),
                bias=-residuals.mean(),
                r2=1 - squared / observed.var(),
                r2_pearson=correlation**2,
                concordance=2 * _covariance(observed, predicted) / spread,
                coverage=float(inside.mean()) if has_interval else np.nan,
                interval_width=np.mean(upper - lower),
                mean_observed=observed.mean(),
                sd_observed=np.sqrt(observed.var() * len(observed) / np.float64(len(observed) - 1)),
                mean_squared_zscore=np.mean((residuals / predictions.sd) ** 2),
                correlation=correlation,
                residual_correlation=_correlation(predicted, residuals),
                residual_iqr=np.subtract(*np.quantile(residuals, [0.75, 0.25])),
            )

    @classmethod
    def averaged(cls, repeats: Sequence[Scores]) -> Scores:
        names = [field.name for field in fields(cls)]
        return cls(*(float(np.mean([getattr(one, name) for one in repeats])) for name in names))

    def as_automap(self) -> dict[str, float]:
        """The summary of automap's `autoKrige.cv`, under its names."""
        return {
            "mean_error": -self.bias,
            "me_mean": -self.bias / self.mean_observed if self.mean_observed else np.nan,
            "MAE": self.mae,
            "MSE": self.rmse**2,
            "MSNE": self.mean_squared_zscore,
            "cor_obspred": self.correlation,
            "cor_predres": self.residual_correlation,
            "RMSE": self.rmse,
            "RMSE_sd": self.rmse / self.sd_observed if self.sd_observed else np.nan,
            "URMSE": max(self.rmse**2 - self.bias**2, 0) ** 0.5,
            "iqr": self.residual_iqr,
        }


def inside_intervals(observed: np.ndarray, distribution: Distribution) -> np.ndarray:
    """Whether each value lies in its interval at each of LEVELS, shaped (n, levels)."""
    intervals = map(distribution.interval, LEVELS)
    return np.column_stack([(observed >= low) & (observed <= high) for low, high in intervals])


def _covariance(first: np.ndarray, second: np.ndarray) -> float:
    return np.mean((first - first.mean()) * (second - second.mean()))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return _covariance(first, second) / (first.std() * second.std())
