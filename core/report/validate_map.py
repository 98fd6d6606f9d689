"""The report on a map that was made elsewhere."""

from __future__ import annotations

from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.mapping.validate_map import MapValidation
from .page import Page
from .validation import add_validation, verdict


def write_validation_report(result: MapValidation, path: PathLike, job: Job) -> None:
    validation = result.validation
    page = Page(f"Validation of {result.map_name}", job)
    page.conclude(
        verdict(validation),
        "If any of these points helped to make the map, the scores flatter it.",
    )
    page.methods(
        f"Observations of {validation.held_out.samples.name} were compared with the cells of "
        f"{result.map_name} that hold them."
    )
    add_validation(page, validation)
    if validation.coverage_by_level is not None:
        page.paragraph(
            f"The map gives only its {validation.confidence:g}% interval. The z-scores and the "
            "coverage at other levels assume a normal distribution with that interval."
        )
    page.save(path)
