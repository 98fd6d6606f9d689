"""Propagate the uncertain classes of features to a total."""

from __future__ import annotations

from typing import Any

from qgis import core as qgis

from ..core.errors import ScorpanError, listing
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.form import Form
from .shared.inputs import Inputs, is_null
from .shared.maps import declare_confidence
from .shared.montecarlo import declare_design, read_design
from .shared.run import Run
from .shared.styles import Style
from .shared.summary import declare_statistics, read_number, statistics_of


class PropagateClasses(ScorpanAlgorithm):
    title = "Propagate uncertain classes of features"
    section = Group.UNCERTAINTY
    keywords = "Monte Carlo, categorical, class probabilities, total, polygons, spup"

    def declare(self, form: Form) -> None:
        form.features("INPUT", "Features", "With the probability of each class.", "table")
        help_text = "One field for each class. In each feature they sum to 1."
        form.field("PROBABILITY_FIELDS", "Probability fields", help_text, allowMultiple=True)
        help_text = "What a feature of each class counts for, such as its tax or its yield."
        form.matrix("CLASS_VALUES", "Class values", help_text, ("Field", "Value"))
        form.add(
            qgis.QgsProcessingParameterExpression,
            "WEIGHT",
            "Weight",
            "An expression that multiplies each feature's value, such as $area.",
            parentLayerParameterName="INPUT",
            optional=True,
        )
        help_text = (
            "Features with the same value here share one draw. Otherwise all are independent."
        )
        form.field("REGION_FIELD", "Region field", help_text, optional=True, advanced=True)
        declare_design(form, runs=1000)
        declare_confidence(form)
        help_text = "The features with the mean and sd of their value, and their likeliest class."
        form.features_output("OUTPUT", "Features", help_text, "any", Style.ZONES, by_default=True)
        declare_statistics(form, "TOTAL", "Total")
        form.report()

    def check(self, inputs: Inputs) -> None:
        _class_values(inputs)
        if (weight := qgis.QgsExpression(inputs["WEIGHT"] or "1")).hasParserError():
            raise ScorpanError(f"WEIGHT is not a QGIS expression: {weight.parserErrorString()}")

    def execute(self, run: Run) -> dict[str, Any]:
        import numpy as np

        from ..core.workflows.montecarlo.feature_classes import propagate_classes
        from .shared.features import read_table
        from .shared.sinks import write_copy

        result = propagate_classes(
            read_table(run, "INPUT", with_points=False),
            _class_values(run),
            read_design(run),
            run.job,
            weights=np.array(self._weights(run)) if run["WEIGHT"].strip() else None,
            region_field=run["REGION_FIELD"],
            confidence=run["CONFIDENCE"],
        )
        write_copy(run, "OUTPUT", "INPUT", result.as_columns())
        if report := run.output("REPORT"):
            from ..core.report.propagation import write_classes_report

            write_classes_report(result, report, run.job)
        return statistics_of("TOTAL", result.summary.overall)

    def _weights(self, run: Run) -> list[float]:
        from .shared.features import each_feature

        expression, source = qgis.QgsExpression(run["WEIGHT"]), run["INPUT"]
        calculator = qgis.QgsDistanceArea()
        calculator.setSourceCrs(source.sourceCrs(), run.context.transformContext())
        # Without a project there is no ellipsoid, and $area would be in square degrees.
        calculator.setEllipsoid(source.sourceCrs().ellipsoidAcronym() or "NONE")
        expression.setGeomCalculator(calculator)
        expression.setAreaUnits(qgis.QgsUnitTypes.AreaUnit.AreaSquareMeters)
        expression.setDistanceUnits(qgis.QgsUnitTypes.DistanceUnit.DistanceMeters)
        context = self.createExpressionContext(run.parameters, run.context, source)
        weights = []
        for feature in each_feature(run, "INPUT"):
            context.setFeature(feature)
            value = expression.evaluate(context)
            if expression.hasEvalError():
                raise ScorpanError(f"WEIGHT cannot be evaluated: {expression.evalErrorString()}")
            weights.append(float("nan") if is_null(value) else read_number(value, "WEIGHT"))
        return weights


def _class_values(inputs: Inputs) -> dict[str, float]:
    fields = [name for text in inputs["PROBABILITY_FIELDS"] for name in text.split(";")]
    rows = inputs["CLASS_VALUES"]
    values = {
        str(name).strip().casefold(): read_number(cell, "CLASS_VALUES") for name, cell in rows
    }
    if len(rows) != len(fields) or set(values) != {field.casefold() for field in fields}:
        raise ScorpanError(
            f"CLASS_VALUES needs one row for each of PROBABILITY_FIELDS ({listing(fields, 20)}), "
            f"but has rows for {listing((name for name, _ in rows), 20) or 'none'}."
        )
    return {field: values[field.casefold()] for field in fields}
