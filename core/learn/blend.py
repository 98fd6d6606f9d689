"""Kriging, the forest and regression kriging, blended with weights learned on held-out samples."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import nnls

from ..geostat.kriging import Kriging, KrigingPredictor
from ..jobs.job import Job
from ..prediction.distributions import Calibrated, Distribution, Normal
from ..prediction.folds import leave_one_out
from ..prediction.predictor import Predictor, Sites, Training
from .forest import ForestMethod
from .names import FOREST, KRIGING, REGRESSION
from .regression_kriging import RegressionKriging
from .scales import ScaleChoice, ScaledMethod, ScaledPredictor
from .trees import TreeSettings

# Equal weights count as this many samples, since weights learned from few are mostly noise.
_PULL_TO_EQUAL = 5.0


@dataclass(frozen=True)
class BlendMethod:
    """Without a `forest`, it is kriging with calibrated intervals."""

    forest: ScaledMethod | None = None

    @classmethod
    def with_forest(cls, trees: TreeSettings, scales: ScaleChoice) -> BlendMethod:
        # Kriging widens the blend's intervals away from the samples, so the forest must not too.
        return cls(ScaledMethod(ForestMethod(trees, widens=False), scales))

    def fit(self, training: Training, job: Job) -> Blend:
        """Each member predicts the samples without them: out of bag, or leaving one out."""
        has_forest = self.forest is not None
        kriging_job, testing, growing, regressing = job.split(1, 1, 4 * has_forest, has_forest)
        kriging = Kriging().fit(training, kriging_job)
        members: dict[str, Predictor] = {KRIGING: kriging}
        unseen: dict[str, Distribution] = {
            KRIGING: kriging.held_out(leave_one_out(training.sites.xy), testing)
        }
        if self.forest is not None:
            members[FOREST] = forest = self.forest.fit(training, growing)
            unseen[FOREST] = forest.inner.out_of_bag
            members[REGRESSION] = regression = RegressionKriging.after(kriging, regressing.quiet())
            left_out, places = regression.left_out, kriging.places
            unseen[REGRESSION] = Normal(left_out.mean[places], left_out.sd[places])
        errors = np.column_stack([training.values - one.mean for one in unseen.values()])
        weights = dict(zip(unseen, blend_weights(errors).tolist()))
        nearest = float(unseen[_kriged_member(unseen)].sd.min())
        blend = Blend(members, weights, nearest, np.ones(1))
        centre, scale = blend.mix(unseen)
        return replace(blend, errors=(training.values - centre) / scale)


@dataclass(frozen=True)
class Blend:
    members: Mapping[str, Predictor]
    weights: Mapping[str, float]
    least_kriging_sd: float  # Among the held-out samples: nothing vouches for a smaller one.
    errors: np.ndarray  # Of the held-out samples, over their scale.

    @property
    def kriging(self) -> KrigingPredictor:
        return self.members[KRIGING]  # type: ignore[return-value]

    @property
    def forest(self) -> ScaledPredictor | None:
        return self.members.get(FOREST)  # type: ignore[return-value]

    @property
    def held_out_errors(self) -> np.ndarray:
        return self.errors / (np.sqrt(np.mean(self.errors**2)) or 1.0)

    def predict(self, sites: Sites, *, spread: bool = True) -> Distribution:
        with_spread = (FOREST, _kriged_member(self.members)) if spread else ()
        found = {
            name: member.predict(sites, spread=name in with_spread)
            for name, member in self.members.items()
        }
        centre, scale = self.mix(found)
        return _Blended(centre, scale, np.sort(self.errors), partial(self._each_member, sites))

    def mix(self, found: Mapping[str, Distribution]) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean, and a scale for its errors: k^(1 - w/2) f^sqrt(w).

        Kriging's sd k grows away from the samples, and the forest's f where the covariates
        leave much open; w is the forest's weight.
        """
        centre = np.sum([self.weights[name] * one.mean for name, one in found.items()], axis=0)
        share = self.weights.get(FOREST, 0.0)
        kriged = np.maximum(found[_kriged_member(found)].sd, self.least_kriging_sd)
        scale = kriged ** (1 - share / 2) * (found[FOREST].sd ** np.sqrt(share) if share else 1)
        return centre, np.maximum(scale, np.finfo(float).tiny)

    def _each_member(self, sites: Sites) -> dict[str, Distribution]:
        several = self.members if len(self.members) > 1 else {}
        return {name: member.predict(sites) for name, member in several.items()}


@dataclass(frozen=True)
class _Blended(Calibrated):
    predict_members: Callable[[], dict[str, Distribution]]

    def members(self) -> dict[str, Distribution]:
        return self.predict_members()


def blend_weights(errors: np.ndarray) -> np.ndarray:
    """The weights, non-negative and summing to 1, that best cancel errors shaped (n, members).

    >>> noise = np.random.default_rng(0).normal(size=(100_000, 2))
    >>> blend_weights(noise * [1, 2]).round(2)
    array([0.8, 0.2])
    """
    count = errors.shape[1]
    scaled = errors / (np.sqrt(np.mean(errors**2, axis=0).min()) or 1.0)
    # As the weights sum to 1, their distance from equal ones is their own length, less a constant.
    rows = np.vstack([scaled, np.sqrt(_PULL_TO_EQUAL) * np.eye(count), np.ones(count)])
    weights = nnls(rows, np.append(np.zeros(len(rows) - 1), 1.0))[0]
    return weights / weights.sum()


def _kriged_member(members: Mapping[str, object]) -> str:
    return REGRESSION if REGRESSION in members else KRIGING
