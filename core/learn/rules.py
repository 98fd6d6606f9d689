"""Cubist's model text, read and evaluated in NumPy, which is far quicker than the package.

Covariates are called x0, x1... there, and classes c0, c1... Arrays of covariates have one row
for each, as Float32, with a class as its number.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

_PROPERTY = re.compile(r'(\w+)=((?:"[^"]*",?)+)')
_LINE_LENGTH = 88
_DISTANCE_STEPS = 16
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Condition:
    """`test` is "<=" or ">" with one value, or "in" with the numbers of some classes."""

    column: int
    test: str
    values: tuple[float, ...]

    def holds(self, covariates: np.ndarray) -> np.ndarray:
        found = covariates[self.column]
        if self.test == "in":
            return np.isin(found, self.values)
        cut = np.float32(self.values[0])
        return found <= cut if self.test == "<=" else found > cut


@dataclass(frozen=True)
class Rule:
    """A linear model where all conditions hold. The rest describes the samples that it covers."""

    conditions: tuple[Condition, ...]
    intercept: float
    slopes: dict[int, float]
    cases: int
    mean: float
    lowest: float
    highest: float
    error: float

    def limits(self, extrapolation: float) -> tuple[float, float]:
        """A rule whose samples all have one sign never predicts the other."""
        margin = extrapolation * (self.highest - self.lowest)
        low, high = self.lowest - margin, self.highest + margin
        return max(low, 0) if self.lowest >= 0 else low, min(high, 0) if self.highest <= 0 else high


@dataclass(frozen=True)
class RuleModel:
    """`settings` are the numbers in the text's header, and `spreads` the covariates' sds."""

    committees: tuple[tuple[Rule, ...], ...]
    settings: dict[str, float]
    spreads: dict[int, float]

    @classmethod
    def parse(cls, text: str) -> RuleModel:
        lines = (_PROPERTY.findall(line) for line in text.splitlines()[1:])
        settings = {name: float(value) for name, value in _unquoted(next(lines))}
        committees: list[list[Rule]] = []
        spreads = {}
        for line in map(dict, map(_unquoted, lines)):
            if "rules" in line:
                committees.append([])
            elif "conds" in line:
                committees[-1].append(_rule(line, lines))
            elif "sd" in line and line["att"].startswith("x"):
                spreads[int(line["att"][1:])] = float(line["sd"])
        return cls(tuple(map(tuple, committees)), settings, spreads)

    def predict(self, covariates: np.ndarray) -> np.ndarray:
        """Each committee gives the mean of its rules that apply; the model gives their mean."""
        size = covariates.shape[1]
        result = np.zeros(size)
        for rules in self.committees:
            total, count = np.zeros(size), np.zeros(size)
            for rule in rules:
                holds = [condition.holds(covariates) for condition in rule.conditions]
                at = np.logical_and.reduce(holds).nonzero()[0] if holds else np.arange(size)
                value = np.full(len(at), rule.intercept)
                for column, slope in rule.slopes.items():
                    value += slope * covariates[column].take(at).astype(float)
                low, high = rule.limits(self.settings["extrap"])
                total[at] += np.minimum(np.maximum(value, low), high)
                count[at] += 1
            result += np.where(count, total / np.maximum(count, 1), self.settings["globalmean"])
        return result / len(self.committees)

    def corrected(
        self,
        covariates: np.ndarray,
        samples: np.ndarray,
        residuals: np.ndarray,
        class_counts: dict[int, int],
    ) -> np.ndarray:
        """The rules plus the residuals of the nearest samples (Quinlan 1993).

        Samples that are equally far share the last places among the neighbours.
        """
        result, settings = self.predict(covariates), self.settings
        wanted = min(int(settings["nn"]), len(residuals) - 1)
        step = max(1, _PAIRS_AT_ONCE // len(residuals))
        for start in range(0, len(result), step):
            part = slice(start, start + step)
            distances = self._distances(covariates[:, part], samples, class_counts)
            last = np.partition(distances, wanted - 1, axis=1)[:, wanted - 1, None]
            nearer, tied = distances < last, distances == last
            share = (wanted - nearer.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
            in_reach = distances <= np.float32(settings["maxd"])
            weights = (nearer + share * tied) * in_reach / (distances + 0.5)
            votes = np.clip(result[part, None] + residuals, settings["floor"], settings["ceiling"])
            enough = in_reach.sum(axis=1) >= (settings["nn"] + 1) // 2
            result[part][enough] = np.average(votes[enough], axis=1, weights=weights[enough])
        return result

    def _distances(
        self, covariates: np.ndarray, samples: np.ndarray, class_counts: dict[int, int]
    ) -> np.ndarray:
        total = np.zeros((covariates.shape[1], samples.shape[1]), np.float32)
        for column, (own, theirs) in enumerate(zip(covariates, samples)):
            apart = np.abs(own[:, None] - theirs)
            if column in class_counts:
                total += (apart > 0) * np.float32(2 / class_counts[column])
            else:
                total += np.minimum(apart / np.float32(5 * self.spreads[column]), 1)
        return np.rint(_DISTANCE_STEPS * total) / _DISTANCE_STEPS


def equation(response: str, intercept: float, terms: Sequence[tuple[str, float]]) -> str:
    """A linear model as text, with no line broken inside a term.

    >>> equation("pH", 2.5, [("twi", 0.2), ("slope", -0.03)])
    'pH = 2.5 + 0.2 twi - 0.03 slope'
    """
    parts = [f"{'-' if slope < 0 else '+'} {abs(slope):.6g} {name}" for name, slope in terms]
    lines = [f"{response} = {intercept:.7g}"]
    for part in parts:
        if len(lines[-1]) + len(part) > _LINE_LENGTH:
            lines.append("   ")
        lines[-1] += f" {part}"
    return "\n".join(lines)


def _unquoted(line: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value.replace('"', "")) for name, value in line]


def _rule(head: dict[str, str], lines: Iterator[list[tuple[str, str]]]) -> Rule:
    conditions = []
    for _ in range(int(head["conds"])):
        line = dict(_unquoted(next(lines)))
        if "cut" in line:
            test, values = line["result"], [line["cut"]]
        else:
            classes = (line.get("elts") or line["val"]).split(",")
            test, values = "in", [name[1:] for name in classes if name.startswith("c")]
        conditions.append(Condition(int(line["att"][1:]), test, tuple(map(float, values))))
    intercept, *rest = (value for _, value in _unquoted(next(lines)))
    slopes = {int(name[1:]): float(slope) for name, slope in zip(rest[::2], rest[1::2])}
    mean, lowest, highest, error = (
        float(head[key]) for key in ("mean", "loval", "hival", "esterr")
    )
    cases = int(head["cover"])
    return Rule(tuple(conditions), float(intercept), slopes, cases, mean, lowest, highest, error)
