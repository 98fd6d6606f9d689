"""Ordinary kriging."""

from __future__ import annotations

from typing import Any

from ..core.geostat.names import ENGINES
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.kriging import declare_kriging, run_kriging
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform


class OrdinaryKriging(ScorpanAlgorithm):
    title = "Ordinary kriging"
    section = Group.GEOSTATISTICS
    keywords = "interpolate, geostatistics, block kriging, field average, gstat, automap, pykrige"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form)
        declare_kriging(form)
        form.choice(
            "ENGINE",
            "Engine",
            "Pykrige solves the same equations with the PyKrige package, more slowly, for those "
            "who must cite it or check against it.",
            ENGINES,
            advanced=True,
        )

    def check(self, inputs: Inputs) -> None:
        if inputs["ENGINE"] == "pykrige":
            from ..core.geostat.pykrige_engine import not_in_pykrige

            names = ("MAX_DISTANCE", "BLOCK_SIZE", "ZONES", "ERROR_FIELD")
            if given := [name for name in names if inputs.given(name)]:
                raise not_in_pykrige(" and ".join(given))

    def execute(self, run: Run) -> dict[str, Any]:
        return run_kriging(run)
