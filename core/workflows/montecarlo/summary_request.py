"""What to make of the runs, and what comes of them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...data.grid import Grid
from ...data.polygons import Polygons
from ...data.writer import check_format
from ...errors import ScorpanError
from ...jobs.staging import PathLike
from ...uncertainty.design import Design
from ...uncertainty.names import AREA_UNITS
from ...uncertainty.statistics import Series, quantiles, ratio
from .zone_totals import ZoneStatistics


@dataclass(frozen=True)
class SummaryFiles:
    """Where to write each raster. Only what has a path is written."""

    mean: PathLike | None = None
    sd: PathLike | None = None
    relative_error: PathLike | None = None
    quantiles: PathLike | None = None
    exceedance: PathLike | None = None
    likelihood: PathLike | None = None
    mc_error: PathLike | None = None
    missing: PathLike | None = None
    contributions: PathLike | None = None
    realisations: PathLike | None = None


@dataclass(frozen=True)
class SummaryRequest:
    """A total is the sum of value x area, with the area in `area_unit`.

    `shares` asks for each variable's share of the variance, as a `contributions` file does too.
    """

    files: SummaryFiles = field(default_factory=SummaryFiles)
    probabilities: tuple[float, ...] = (0.05, 0.5, 0.95)
    threshold: float | None = None
    confidence: float = 90.0
    zones: Polygons | None = None
    area_unit: str = "square_metre"
    shares: bool = False

    def __post_init__(self) -> None:
        if not self.probabilities or not all(0 <= one <= 1 for one in self.probabilities):
            raise ScorpanError("PROBABILITIES must be from 0 to 1, such as 0.05, 0.5, 0.95.")
        if not 0 < self.confidence < 100:
            raise ScorpanError("CONFIDENCE must be a percentage, such as 90.")
        if (self.files.exceedance or self.files.likelihood) and self.threshold is None:
            raise ScorpanError("EXCEEDANCE and LIKELIHOOD need THRESHOLD, in the result's units.")
        if self.area_unit not in AREA_UNITS:
            raise ScorpanError(f"AREA_UNIT must be one of {', '.join(AREA_UNITS)}.")
        for key, path in vars(self.files).items():
            if path:
                check_format(path, len(self.probabilities) if key == "quantiles" else 1)


@dataclass(frozen=True)
class Summary:
    """`overall` has the results themselves or, where they are maps, the map's average.

    `maps` holds whole arrays by the names in SummaryFiles. Results that are not maps have no
    `grid`, and are one column there.
    """

    request: SummaryRequest
    design: Design
    grid: Grid | None
    labels: tuple[str, ...]  # Of `overall`.
    overall: Series
    maps: dict[str, np.ndarray]
    whole: ZoneStatistics | None
    zones: ZoneStatistics | None
    realisations: tuple[np.ndarray, ...]  # The first few, thinned.
    incomplete_cells: int
    variance_alone: dict[str, np.ndarray]  # By variable, at each cell.

    @property
    def shares(self) -> dict[str, float]:
        """Each variable's share of the variance, over all cells."""
        sums = np.array([np.nansum(one, dtype=float) for one in self.variance_alone.values()])
        return dict(zip(self.variance_alone, ratio(sums, sums.sum()).tolist()))

    @property
    def additivity(self) -> float:
        """The variance with all variables uncertain, over the sum of those with one alone."""
        alone = np.float64(sum(np.nansum(one, dtype=float) for one in self.variance_alone.values()))
        return float(ratio(np.nansum(np.square(self.maps["sd"], dtype=float)), alone))

    def as_columns(self) -> dict[str, np.ndarray]:
        """A row for each quantity of `overall`."""
        series, request = self.overall, self.request
        columns = {"result": np.array(self.labels), **series.as_columns(), "mc_error": series.error}
        found = quantiles(series.values, request.probabilities)
        for probability, values in zip(request.probabilities, found):
            columns[quantile_name(probability)] = values
        known = np.sum(~np.isnan(series.values), axis=0)
        if request.threshold is not None:
            columns["exceedance"] = ratio(np.sum(series.values > request.threshold, axis=0), known)
        columns["missing"] = self.design.runs - known
        if self.grid is None:
            total = np.sum(list(self.variance_alone.values()), axis=0)
            for name, variance in self.variance_alone.items():
                columns[f"share_{name}"] = ratio(variance, total).ravel()
        return columns


def quantile_name(probability: float) -> str:
    """In percent.

    >>> quantile_name(0.025)
    'q2.5'
    """
    return f"q{100 * probability:.10g}"
