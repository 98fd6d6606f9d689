"""The learners of the bootstrap. Each is a module `learner_<name>.py` with a class `Learner`.

Dialogs import this to list them, so it needs no NumPy.
"""

from __future__ import annotations

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ..errors import ScorpanError
from .names import DEFAULT_TREES

if TYPE_CHECKING:
    import numpy as np

    from ..jobs.job import Job
    from ..prediction.predictor import Training

_PREFIX = "learner_"


@dataclass(frozen=True)
class LearnerOptions:
    """`bootstraps` of 0 or 1 is one plain fit. The rest are Cubist's, but for the forest's `trees`.

    `extrapolation` is how far a rule may go beyond its samples' values, as a share of their range.
    """

    learner: str = "cubist"
    bootstraps: int = 30
    seed: int = 1
    committees: int = 1
    neighbours: int = 0
    max_rules: int = 100
    extrapolation: float = 1.0
    trees: int = DEFAULT_TREES


@dataclass(frozen=True)
class Explanation:
    """A model in words: text to print as it is, and a table with a row for each covariate."""

    text: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    caption: str = ""


class BaseLearner(ABC):
    """Made once for a set of samples, then fitted to many resamples of them.

    Whatever it tunes, it tunes when it is made: a resample's repeated rows would mislead that.
    """

    title: ClassVar[str]  # As in "mapped by ...".
    references: ClassVar[tuple[str, ...]] = ()

    def __init__(self, training: Training, options: LearnerOptions, job: Job) -> None:
        self.training, self.options = training, options
        self.prepare(job)

    @abstractmethod
    def prepare(self, job: Job) -> None:
        """Work out what all fits share."""

    @abstractmethod
    def fit(self, rows: np.ndarray, seed: int, job: Job) -> Any:
        """A model of these samples, which may repeat. Called from several threads at once."""

    @abstractmethod
    def predict(self, fits: Sequence[Any], features: np.ndarray) -> np.ndarray:
        """Shaped (fits, rows of features)."""

    def explain(self, fits: Sequence[Any], response: str, job: Job) -> Explanation:
        """What a reader can learn from the fits, if anything."""
        return Explanation()


def learner_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return sorted(one.name.removeprefix(_PREFIX) for one in modules if one.name.startswith(_PREFIX))


def learner_class(name: str) -> type[BaseLearner]:
    if name not in learner_names():
        raise ScorpanError(f"'{name}' is not a learner. Use {', '.join(learner_names())}.")
    return importlib.import_module(f".{_PREFIX}{name}", __package__).Learner
