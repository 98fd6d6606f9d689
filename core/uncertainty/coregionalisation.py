"""Cross-correlation by the linear model of coregionalisation.

Two variables with correlation r, and correlations a1 and a2 at the shortest distance, have the
cross partial sill r sqrt(a1 a2) and the cross nugget r (1 - sqrt(a1 a2)). The matrices of the two
parts are factored apart, and both must be positive semi-definite.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..errors import ScorpanError, listing
from ..geostat.models import Variogram
from .variable import Variable

_ROUNDING = 1e-10
_NOTABLE_CHANGE = 0.05
_NODES = 300


class Correlation(NamedTuple):
    """Between the errors of two variables at one place."""

    first: str
    second: str
    r: float


@dataclass(frozen=True)
class Group:
    """Variables that are drawn together: scores = structured @ fields + nugget @ white noise."""

    names: tuple[str, ...]
    structured: np.ndarray
    nugget: np.ndarray
    model: Variogram | None  # Of the fields; None where there are none.


def correlated_groups(
    variables: Sequence[Variable], correlations: Sequence[Correlation]
) -> list[Group]:
    """Every variable in one group, whatever their order."""
    variables = sorted(variables, key=lambda variable: variable.name)
    matrix = _matrix(variables, correlations)
    linked = np.linalg.matrix_power(matrix != 0, len(matrix))
    members = [np.flatnonzero(row) for row in np.unique(linked, axis=0)[::-1]]
    return [_group([variables[at] for at in some], matrix[np.ix_(some, some)]) for some in members]


def changed_correlations(
    variables: Sequence[Variable], correlations: Sequence[Correlation]
) -> Iterator[str]:
    """A warning for each pair whose values do not have the correlation of their normal scores."""
    by_name = {variable.name: variable for variable in variables}
    for first, second, r in correlations:
        # Equally likely scores, and for each of them those of the other variable.
        scores = ndtri((np.arange(_NODES) + 0.5) / _NODES)
        others = np.add.outer(r * scores, np.sqrt(1 - r * r) * scores).ravel()
        one = np.repeat(_in_one_cell(by_name[first], scores), _NODES)
        other = _in_one_cell(by_name[second], others)
        if not (np.ptp(one) > 0 and np.ptp(other) > 0):
            continue
        if abs((found := np.corrcoef(one, other)[0, 1]) - r) > _NOTABLE_CHANGE:
            yield (
                f"The correlation of {first} and {second} ({r:g}) is that of their normal scores. "
                f"With their distributions, the values themselves have about {found:.2f}."
            )


def _in_one_cell(variable: Variable, scores: np.ndarray) -> np.ndarray:
    """Interpolated, as some quantile functions are slow."""
    cells = np.flatnonzero(variable.marginal.known())
    nodes = np.linspace(scores.min(), scores.max(), _NODES)
    values = variable.marginal.of_cell(int(cells[len(cells) // 2])).at(nodes)
    return np.interp(scores, nodes, values)


def _matrix(variables: Sequence[Variable], correlations: Sequence[Correlation]) -> np.ndarray:
    names = [variable.name for variable in variables]
    matrix = np.where(np.eye(len(names)), 1.0, np.nan)
    for first, second, r in correlations:
        for name in (first, second):
            if name not in names:
                raise ScorpanError(
                    f"CORRELATIONS names '{name}', but the variables are {listing(names)}."
                )
        if not -1 <= r <= 1:
            raise ScorpanError(
                f"The correlation of {first} and {second} is {r:g}. Give one from -1 to 1."
            )
        one, other = names.index(first), names.index(second)
        if abs(matrix[one, other] - r) > 0:
            raise ScorpanError(
                f"CORRELATIONS gives {first} and {second} the correlation {r:g}, but it is "
                f"{matrix[one, other]:g} already. Give each pair of different variables once."
            )
        matrix[one, other] = matrix[other, one] = r
    return np.nan_to_num(matrix)


def _group(variables: Sequence[Variable], matrix: np.ndarray) -> Group:
    names = tuple(variable.name for variable in variables)
    if len(variables) > 1:
        _check_kinds(variables)
    models = [
        one.dependence if isinstance(one.dependence, Variogram) else None for one in variables
    ]
    acf0 = np.array([model.psill / model.sill if model else 0.0 for model in models])
    shapes = {replace(model, nugget=0, psill=1) for model in models if model and model.psill}
    if len(shapes) > 1:
        found = [f"{name} {m.model} over {m.range:g} m" for name, m in zip(names, models) if m]
        raise ScorpanError(
            "Correlated variables need the same correlogram MODEL and RANGE; only ACF0 may "
            f"differ. These have: {listing(found)}. Define them again, or drop the correlation."
        )
    if not _is_valid(matrix, acf0):
        raise ScorpanError(_explain(names, matrix, acf0))
    structured, nugget = map(_root, _parts(matrix, acf0))
    return Group(names, structured, nugget, next(iter(shapes), None))


def _check_kinds(variables: Sequence[Variable]) -> None:
    for variable in variables:
        dependence = variable.dependence
        is_plain = dependence is None or isinstance(dependence, Variogram)
        if not is_plain or variable.marginal.classes:
            raise ScorpanError(
                f"'{variable.name}' is categorical, drawn by region, kriged or given as "
                "realisations, so it cannot be in CORRELATIONS. Leave it out, or define it from "
                "its mean and sd with a correlogram."
            )
    if len({variable.dependence is None for variable in variables}) > 1:
        raise ScorpanError(
            f"Of {listing(variable.name for variable in variables)}, some take one draw for the "
            "whole map and some vary from cell to cell, so they cannot be correlated. Give them "
            "the same correlogram, or drop the correlation."
        )


def _parts(matrix: np.ndarray, acf0: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    structured = matrix * np.sqrt(np.outer(acf0, acf0))
    return structured, matrix - structured


def _is_valid(matrices: np.ndarray, acf0: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(np.array(_parts(matrices, acf0))).min(axis=(0, -1)) > -_ROUNDING


def _root(matrix: np.ndarray) -> np.ndarray:
    """The symmetric root, which unlike Cholesky's exists for a correlation of 1 too."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(np.where(values > _ROUNDING, values, 0))) @ vectors.T


def _explain(names: Sequence[str], matrix: np.ndarray, acf0: np.ndarray) -> str:
    trials = np.arange(-1000, 1001) / 1000
    remedies = []
    for one, other in islice(combinations(range(len(names)), 2), 30):
        changed = np.tile(matrix, (len(trials), 1, 1))
        changed[:, one, other] = changed[:, other, one] = trials
        if len(valid := trials[_is_valid(changed, acf0)]):
            remedies.append(
                f"that of {names[one]} and {names[other]} ({matrix[one, other]:g}) from "
                f"{valid[0]:g} to {valid[-1]:g}"
            )
    if not remedies:
        factors, same = trials[1000:, None, None], np.eye(len(names))
        most = factors[_is_valid(same + factors * (matrix - same), acf0)].max()
        remedies = [f"them all at most {most:g} times as large"]
    cause = " with these values of ACF0" if np.ptp(acf0) else " together"
    return f"The CORRELATIONS are impossible{cause}. Make {'; or '.join(remedies[:3])}."
