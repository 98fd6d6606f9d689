"""Kriging with a trend, an external drift or a known mean."""

from __future__ import annotations

from typing import Any

from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_drift
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.kriging import declare_kriging, run_kriging
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform
from .shared.variogram import declare_trend


class UniversalKriging(ScorpanAlgorithm):
    title = "Universal kriging"
    section = Group.GEOSTATISTICS
    keywords = "trend, external drift, ked, simple kriging, regression kriging, interpolate, gstat"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form)
        declare_trend(form)
        declare_drift(form)
        help_text = "For simple kriging. With a transform, the mean of the transformed values."
        form.number("KNOWN_MEAN", "Known mean", help_text, advanced=True)
        declare_kriging(form)

    def check(self, inputs: Inputs) -> None:
        from ..core.geostat.drift import Drift

        Drift(inputs["TREND"], inputs.given("COVARIATES"), inputs["KNOWN_MEAN"])

    def execute(self, run: Run) -> dict[str, Any]:
        if run["TREND"] == "none" and not (run.given("COVARIATES") or run.given("KNOWN_MEAN")):
            run.job.info("Without TREND, COVARIATES or KNOWN_MEAN this is ordinary kriging.")
        return run_kriging(run)
