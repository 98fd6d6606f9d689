"""Moran's I."""

from __future__ import annotations

from typing import Any

from ..core.errors import ScorpanError
from ..core.geostat.names import ALTERNATIVES, WEIGHT_KINDS
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform, read_samples, read_transform

_BY_ROWS = {"automatic": None, "rows": True, "none": False}


class MoransI(ScorpanAlgorithm):
    title = "Moran's I"
    section = Group.GEOSTATISTICS
    keywords = "spatial autocorrelation, correlogram, permutation test, residuals, spdep"

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form, maps=False)
        form.choice(
            "WEIGHTS",
            "Weights",
            "Which samples are compared: all by inverse distance, the k nearest, or all within a "
            "distance.",
            WEIGHT_KINDS,
        )
        help_text = "The k of the k nearest."
        form.number("NEIGHBOURS", "Neighbours", help_text, 8, minimum=1, whole=True, advanced=True)
        help_text = "The width of the band. By default just enough to give each sample a neighbour."
        form.number("DISTANCE", "Distance (m)", help_text, minimum=0, advanced=True)
        help_text = "Rows makes each sample's weights sum to 1. Automatic does, except for a band."
        form.choice(
            "STANDARDISE", "Standardise the weights", help_text, tuple(_BY_ROWS), advanced=True
        )
        help_text = "The kind of autocorrelation that the p-value tests for."
        form.choice("ALTERNATIVE", "Test for", help_text, ALTERNATIVES, advanced=True)
        form.number(
            "PERMUTATIONS",
            "Permutations",
            "How often the values are shuffled over the locations.",
            999,
            minimum=19,
            maximum=99_999,
            whole=True,
            advanced=True,
        )
        form.seed()
        form.report()
        form.number_result("MORANS_I", "Moran's I")
        form.number_result("P_VALUE", "P-value of the permutation test")
        form.number_result("EXPECTED", "Moran's I without autocorrelation")
        form.number_result("Z_SCORE", "Z-score among the permutations")

    def check(self, inputs: Inputs) -> None:
        if inputs.given("DISTANCE") and inputs["WEIGHTS"] != "distance_band":
            raise ScorpanError(
                "DISTANCE needs WEIGHTS=distance_band. Set it, or leave DISTANCE empty."
            )

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.geostat.autocorrelation import Weights
        from ..core.workflows.geostatistics.autocorrelation import measure_autocorrelation

        report = run.output("REPORT")
        result = measure_autocorrelation(
            read_samples(run),
            Weights(
                run["WEIGHTS"], run["NEIGHBOURS"], run["DISTANCE"], _BY_ROWS[run["STANDARDISE"]]
            ),
            read_transform(run),
            permutations=run["PERMUTATIONS"],
            seed=run["SEED"],
            with_correlogram=bool(report),
            job=run.job,
        )
        if report:
            from ..core.report.autocorrelation import write_autocorrelation_report

            write_autocorrelation_report(result, run["ALTERNATIVE"], report, run.job)
        test = result.test
        return {
            "MORANS_I": test.morans_i,
            "P_VALUE": test.p_value(run["ALTERNATIVE"]),
            "EXPECTED": test.expected,
            "Z_SCORE": test.z_score,
        }
