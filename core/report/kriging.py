"""The report of the kriging tools."""

from __future__ import annotations

from ..geostat.empirical import EmpiricalVariogram
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.geostatistics.kriging import KrigingResult
from ..workflows.geostatistics.zone_means import ZoneMeans
from .maps import map_page
from .page import Page, number
from .validation import add_validation
from .variogram import add_variogram

_PYKRIGE = "Murphy, B., Yurchak, R. and Müller, S. PyKrige: kriging toolkit for Python. Software."
_MOST_ZONES = 40


def write_kriging_report(
    result: KrigingResult, empirical: EmpiricalVariogram, path: PathLike, job: Job
) -> None:
    fitted, settings, validation = result.fitted, result.settings, result.map.validation
    kind, drift = _kind(result)
    blocks = (
        f", as means over blocks of {number(settings.block_size)} m" if settings.block_size else ""
    )
    summary = (
        f"{fitted.name} was mapped from {len(result.predictor.training):,} samples by {kind}"
        f"{drift}{blocks}, with {fitted.fit.variogram.describe()}."
    )
    engine = " in PyKrige (Murphy et al.)" if settings.engine == "pykrige" else ""
    methods = f"{kind}{drift}{engine}{blocks}, using {result.predictor.describe_neighbourhood()}."
    page = map_page(f"{kind.capitalize()} of {fitted.name}", summary, methods, result.map, job)
    if engine:
        page.methods("Validation solved the same equations in closed form.", _PYKRIGE)
    if result.zones is not None:
        _add_zones(page, result.zones, result)
    add_variogram(page, fitted, empirical)
    add_validation(page, validation)
    if validation is not None:
        scores = list(validation.scores.as_automap().items())
        page.paragraph(
            "The variogram was held fixed, as gstat does, so the scores leave out the small error "
            f"of fitting it.{' They are for points, not blocks.' if blocks else ''}"
        )
        for part, caption in (
            (scores[:6], ""),
            (scores[6:], "The summary of automap's autoKrige.cv."),
        ):
            page.table([name for name, _ in part], [[value for _, value in part]], caption)
    page.save(path)


def _kind(result: KrigingResult) -> tuple[str, str]:
    terms = result.fitted.residuals.terms
    if terms.drift.known_mean is not None:
        return "simple kriging", f" around a known mean of {terms.drift.known_mean:g}"
    if terms.is_constant:
        return "ordinary kriging", ""
    kind = "external drift kriging" if terms.drift.external else "universal kriging"
    return kind, f" on {', '.join(terms.names[1:])}"


def _add_zones(page: Page, zones: ZoneMeans, result: KrigingResult) -> None:
    confidence, count = result.map.request.confidence, len(zones.mean)
    columns = (zones.mean, zones.sd, zones.lower, zones.upper)
    page.heading("Means over the zones")
    page.table(
        ["Zone", "Mean", "Standard error", f"Lower {confidence:g}% bound", "Upper bound"],
        zip(range(1, min(count, _MOST_ZONES) + 1), *columns),
        f"In the units of {result.fitted.name} and the order of the layer"
        f"{f'; the first {_MOST_ZONES} of {count:,}' if count > _MOST_ZONES else ''}. The bounds "
        "are for a zone's mean, not for a sample in it.",
    )
    is_plain = result.fitted.transform.is_identity
    page.methods(
        "Means over polygons were found by block kriging"
        f"{'' if is_plain else ', with conditional simulation for the back-transformation'}."
    )
