"""The science of Scorpan. Nothing below this package imports QGIS or Qt.

The names here are the public ones, which help/python.md describes. Each is imported on first use,
so that QGIS starts without NumPy and SciPy.
"""

import importlib
from typing import Any

__version__ = "0.2.0"

_PUBLIC = {
    "errors": "ScorpanError",
    "jobs.job": "Job Feedback",
    "data.area": "choose_area",
    "data.grid": "Bounds",
    "data.polygons": "Polygons",
    "data.raster": "Raster",
    "data.samples": "read_samples",
    "data.table": "Table",
    "prediction.transforms": "Transform",
    "geostat.search": "Search",
    "geostat.spec": "VariogramSpec",
    "learn.learners": "LearnerOptions",
    "learn.scales": "ScaleChoice",
    "learn.trees": "TreeSettings",
    "uncertainty.design": "Design",
    "workflows.learning.bootstrap": "map_with_bootstrap",
    "workflows.preparation.covariates": "CovariateLayers prepare_covariates",
    "workflows.learning.forest": "map_with_forest ForestOptions ForestExtras",
    "workflows.geostatistics.kriging": "krige KrigingSettings",
    "workflows.mapping.maps": "MapRequest MapFiles Targets",
    "workflows.montecarlo.propagation": "propagate",
    "workflows.preparation.pyramid": "write_terrain_pyramid",
    "workflows.geostatistics.scale_range": "find_scale_range",
    "workflows.learning.soil_map": "make_soil_map",
    "workflows.mapping.splits": "ValidationPlan",
    "workflows.montecarlo.summary_request": "SummaryRequest SummaryFiles",
    "workflows.montecarlo.uncertain_inputs": "UncertainInputs",
    "workflows.montecarlo.variable_file": "read_variable",
    "report.bootstrap": "write_bootstrap_report",
    "report.forest": "write_forest_report",
    "report.soil_map": "write_soil_map_report",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
