"""Features whose class is uncertain, each class with a value, and the total over all features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...data.grid import Grid
from ...data.numbers import is_missing
from ...data.table import Table
from ...errors import ScorpanError, counted, listing
from ...jobs.checkpoints import checked
from ...jobs.job import Job
from ...limits import CLASSES
from ...uncertainty.design import Design
from ...uncertainty.marginals import Tabulated
from ...uncertainty.montecarlo import Model, Outcome, Run, each_result
from ...uncertainty.sampler import Sampler
from ...uncertainty.variable import Regions, Variable
from .summary import summarise_runs
from .summary_request import Summary, SummaryRequest

_NAME = "class"


@dataclass(frozen=True)
class ClassTotals:
    """The total is simulated. What is said of each feature is exact; NaN if it was left out."""

    name: str
    class_values: Mapping[str, float]
    summary: Summary
    probabilities: np.ndarray  # Shaped (classes, features).
    weights: np.ndarray
    regions: int | None

    @property
    def features(self) -> int:
        return int(np.sum(~np.isnan(self.probabilities[0])))

    def by_class(self) -> list[tuple[str, float, float, float]]:
        """Each class with its value, its expected count of features and its expected total."""
        return [
            (name, value, np.nansum(chances), value * np.nansum(chances * self.weights))
            for (name, value), chances in zip(self.class_values.items(), self.probabilities)
        ]

    def as_columns(self) -> dict[str, np.ndarray]:
        values = np.array(list(self.class_values.values()))[:, None]
        mean = (self.probabilities * values).sum(axis=0)
        variance = (self.probabilities * (values - mean) ** 2).sum(axis=0)
        likeliest = np.array(list(self.class_values), dtype=object)[self.probabilities.argmax(0)]
        likeliest[np.isnan(mean)] = None
        return {
            "mean": mean * self.weights,
            "sd": np.sqrt(variance) * np.abs(self.weights),
            "likeliest": likeliest,
            "p_likely": self.probabilities.max(axis=0),
        }


def propagate_classes(
    table: Table,
    class_values: Mapping[str, float],
    design: Design,
    job: Job | None = None,
    *,
    weights: np.ndarray | None = None,
    region_field: str = "",
    confidence: float = 90.0,
) -> ClassTotals:
    """The total of weight x class value. `class_values` is keyed by the probability fields.

    Features are independent, but those with the same `region_field` share one draw.
    """
    job = job or Job()
    CLASSES.check(len(class_values), "PROBABILITY_FIELDS")
    weights = np.ones(len(table)) if weights is None else weights
    probabilities = _probabilities(table, list(class_values), weights, job)
    used = ~np.isnan(probabilities[0])
    regions = Regions.of(_region_codes(table, region_field)[used, None])
    codes = tuple(map(float, range(len(class_values))))
    marginal = Tabulated(codes, tuple(probabilities[:, used, None]), tuple(class_values))
    column = Grid(0, 0, 1, 1, 1, int(used.sum()))
    sampler = Sampler.of([Variable(_NAME, marginal, regions)], (), column, design, job)
    model = Model(_Total(np.array(list(class_values.values())), weights[used]), (_NAME,), "")
    running, summing = job.split(10, 1)
    results = each_result(sampler, model, running.status("Drawing the classes"), alone=False)
    summary = summarise_runs(results, design, SummaryRequest(confidence=confidence), summing)
    count = int(regions.numbers.max()) + 1 if region_field else None
    return ClassTotals(table.name, class_values, summary, probabilities, weights, count)


@dataclass(frozen=True)
class _Total:
    values: np.ndarray
    weights: np.ndarray

    def __call__(self, run: Run) -> Outcome:
        total = self.values[run.values[_NAME][:, 0].astype(int)] @ self.weights
        return Outcome(np.array([total]), labels=("total",))


def _probabilities(table: Table, fields: list[str], weights: np.ndarray, job: Job) -> np.ndarray:
    """Scaled to sum to 1. An empty one counts as 0, which is safe as the rest must sum to 1."""
    found = np.array([table.numbers(field) for field in fields]).reshape(len(fields), -1)
    unknown = np.isnan(found).all(axis=0)
    if unknown.all():
        raise ScorpanError(f"No feature of '{table.name}' has a value in {listing(fields)}.")
    found = np.where(unknown, np.nan, np.nan_to_num(found))
    if (wrong := Tabulated((), tuple(found)).improper()).any():
        raise ScorpanError(
            f"The probabilities in {listing(fields)} must be 0 or more and sum to 1, but do not "
            f"in {_rows(wrong)}; the first sums to {found[:, wrong][:, 0].sum():.4g}. Give a "
            "field for every class, as fractions and not percentages."
        )
    if (weightless := ~unknown & ~np.isfinite(weights)).any():
        raise ScorpanError(
            f"WEIGHT gives no number in {_rows(weightless)}. Fill those in, or write "
            "coalesce(..., 0) around it."
        )
    if unknown.any():
        job.warn(f"The total leaves out {_rows(unknown)}, which have no probabilities.")
    return found / found.sum(axis=0)


def _region_codes(table: Table, field: str) -> np.ndarray:
    """A feature in no region is a region of its own."""
    cells = table.column(field) if field else [None] * len(table)
    codes: dict[object, int] = {}
    found = [
        row if is_missing(cell) else codes.setdefault(cell, row)
        for row, cell in enumerate(checked(cells))
    ]
    return np.array(found, dtype=float)


def _rows(which: np.ndarray) -> str:
    return f"{counted(int(which.sum()), 'row')} ({listing(np.flatnonzero(which) + 1)})"
