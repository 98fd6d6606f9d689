"""Cubist (Quinlan 1992): rules with a linear model each. The `cubist` package finds them."""

from __future__ import annotations

import textwrap
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import ScorpanError
from ..jobs.job import Job
from ..limits import Limit
from ..optional import require
from .learners import BaseLearner, Explanation
from .rules import Condition, Rule, RuleModel, equation

# One fit cannot be cancelled, so it must stay short.
VALUES = Limit("values (samples times covariates)", 2_000_000, "Use fewer, or LEARNER=forest.")
# A fit holds Python's lock throughout. Threads that queued for that lock instead of this one would
# each start their fit before the job could hear a cancel.
_ONE_AT_A_TIME = threading.Lock()
_VALUES_IN_TWO_SECONDS = 700_000
_PAUSE = 0.01  # Of a fit's time. In it, QGIS's window and the progress bar catch up.


@dataclass(frozen=True)
class _Fit:
    model: RuleModel
    rows: np.ndarray
    residuals: np.ndarray | None  # Of those rows, if neighbours are used.


class Learner(BaseLearner):
    title = "Cubist (Quinlan 1992)"
    references = (
        "Quinlan, J. R. (1992). Learning with continuous classes. Proceedings of the 5th "
        "Australian Joint Conference on Artificial Intelligence, 343–348.",
    )

    def prepare(self, job: Job) -> None:
        sites, values = self.training.sites, self.training.values
        VALUES.check(sites.features.size, "Cubist's table")
        if sites.features.size * self.options.committees > _VALUES_IN_TWO_SECONDS:
            job.status("Fitting Cubist. QGIS and a cancel wait for each fit, which takes seconds")
        self._used = np.flatnonzero(np.ptp(sites.features, axis=0) > 0)
        if not len(self._used):
            raise ScorpanError("No covariate varies between the samples. Give others.")
        features = sites.features[:, self._used].astype(float)
        self._origins, self._units = _decimal_scale(features)
        self._origin, self._unit = map(float, _decimal_scale(values))
        self._classes = {}  # The commonest first, as that stands in for a class without samples.
        for at, index in enumerate(self._used):
            if sites.columns[index].kind == "categorical":
                codes, counts = np.unique(features[:, at], return_counts=True)
                self._classes[at] = codes[np.argsort(-counts, kind="stable")]
        self.covariates = self.encode(sites.features)
        self.values = (values - self._origin) / self._unit
        cells = ["c%d" if at in self._classes else "%.9g" for at in range(len(self._used))]
        line = ",".join(["%.7g", *cells]) + "\n"
        table = np.vstack([self.values, self.covariates]).T.tolist()
        self._lines = [(line % tuple(row)).encode() for row in table]

    def encode(self, features: np.ndarray) -> np.ndarray:
        """The covariates as Cubist gets them, one in each row."""
        own = features.T[self._used]
        encoded = ((own - self._origins[:, None]) / self._units[:, None]).astype("f4", order="C")
        for at, codes in self._classes.items():
            encoded[at] = (own[at] == codes[:, None]).argmax(axis=0)
        return encoded

    def fit(self, rows: np.ndarray, seed: int, job: Job) -> _Fit:
        with _ONE_AT_A_TIME:
            job.check()
            start = time.monotonic()
            text = self._model_text(rows)
            time.sleep(_PAUSE * (time.monotonic() - start))
            job.check()
        model = RuleModel.parse(text)
        if not self.options.neighbours:
            return _Fit(model, rows, None)
        return _Fit(model, rows, self.values[rows] - model.predict(self.covariates[:, rows]))

    def predict(self, fits: Sequence[_Fit], features: np.ndarray) -> np.ndarray:
        encoded = self.encode(features)
        counts = {at: len(codes) for at, codes in self._classes.items()}
        found = [
            fit.model.predict(encoded)
            if fit.residuals is None
            else fit.model.corrected(encoded, self.covariates[:, fit.rows], fit.residuals, counts)
            for fit in fits
        ]
        return self._origin + self._unit * np.array(found)

    def explain(self, fits: Sequence[_Fit], response: str, job: Job) -> Explanation:
        whole = fits[0] if len(fits) == 1 else self.fit(np.arange(len(self.training)), 0, job)
        committees = whole.model.committees
        blocks = (
            [] if len(fits) == 1 else ["One fit to all samples; each resample has its own rules."]
        )
        for turn, rules in enumerate(committees, start=1):
            prefix = f"{turn}/" if len(committees) > 1 else ""
            blocks += [
                f"Rule {prefix}{number}: {self._rule_text(rule, response)}"
                for number, rule in enumerate(rules, start=1)
            ]
        every = [rule for fit in fits for rules in fit.model.committees for rule in rules]
        usage = np.zeros((len(self._used), 2))
        for rule in every:
            usage[list({condition.column for condition in rule.conditions}), 0] += rule.cases
            usage[list(rule.slopes), 1] += rule.cases
        usage = np.rint(100 * usage / sum(rule.cases for rule in every)).astype(int)
        order = np.argsort(-usage.sum(axis=1), kind="stable")
        return Explanation(
            "\n\n".join(blocks),
            ["Covariate", "In conditions (%)", "In linear models (%)"],
            [[self._name(at), *usage[at].tolist()] for at in order if usage[at].any()],
            "Attribute usage: the share of the cases whose rule uses a covariate, over all fits.",
        )

    def _model_text(self, rows: np.ndarray) -> str:
        kinds = [
            ",".join(f"c{code}" for code in range(len(self._classes.get(at, ())))) or "continuous"
            for at in range(len(self._used))
        ]
        names = "y.\ny: continuous.\n" + "".join(f"x{at}: {one}.\n" for at, one in enumerate(kinds))
        options = self.options
        # The package's class formats every number anew, which takes longer than the fit.
        model, output = require("cubist.cubist", "LEARNER=cubist")._cubist(
            namesv_=names.encode(),
            datav_=b"".join([self._lines[row] for row in rows.tolist()]),
            unbiased_=False,
            compositev_=b"yes" if options.neighbours else b"no",
            neighbors_=options.neighbours,
            committees_=options.committees,
            sample_=0.0,
            seed_=options.seed % 4096,
            rules_=options.max_rules,
            extrapolation_=options.extrapolation,
            cv_=0,
            modelv_=b"1",
            outputv_=b"1",
        )
        if b"conds=" not in model:
            said = output.decode(errors="replace").strip()[-300:]
            raise ScorpanError(f"Cubist found no model ({said}). Try another LEARNER.")
        return model.decode()

    def _name(self, at: int) -> str:
        return self.training.sites.columns[self._used[at]].name

    def _rule_text(self, rule: Rule, response: str) -> str:
        mean, lowest, highest, intercept = self._origin + self._unit * np.array(
            [rule.mean, rule.lowest, rule.highest, rule.intercept]
        )
        slopes = {at: slope * self._unit / self._units[at] for at, slope in rule.slopes.items()}
        intercept -= sum(slope * self._origins[at] for at, slope in slopes.items())
        lines = [
            f"{'and' if number else 'if'} {self._condition_text(condition)}"
            for number, condition in enumerate(rule.conditions)
        ]
        lines.append(equation(response, intercept, [(self._name(at), slopes[at]) for at in slopes]))
        return (
            f"{rule.cases:,} cases, mean {mean:.7g}, range {lowest:.7g} to {highest:.7g}, "
            f"estimated error {rule.error * self._unit:.4g}\n"
        ) + textwrap.indent("\n".join(lines), "  ")

    def _condition_text(self, condition: Condition) -> str:
        at = condition.column
        if condition.test == "in":
            codes = sorted(self._classes[at][int(value)] for value in condition.values)
            return f"{self._name(at)} in {{{', '.join(f'{code:.8g}' for code in codes)}}}"
        cut = self._origins[at] + self._units[at] * condition.values[0]
        return f"{self._name(at)} {condition.test} {cut:.7g}"


def _decimal_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An origin and a unit for each column that bring its sd between 1 and 10.

    Cubist silently drops covariates that vary little. It also rounds its coefficients to a few
    digits, so only a power of ten leaves its rules as they would be in the user's units.
    """
    mean, sd = values.mean(axis=0), values.std(axis=0)
    unit = 10.0 ** np.floor(np.log10(np.where(sd > 0, sd, 1)))
    return np.where(np.abs(mean) > 1000 * unit, np.round(mean / unit) * unit, 0), unit
