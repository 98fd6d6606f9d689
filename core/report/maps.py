"""The opening that every mapping report shares: what was made, how good it is, and the maps."""

from __future__ import annotations

from ..data.palette import stretch
from ..jobs.job import Job
from ..workflows.mapping.maps import MapResult
from . import figures
from .page import Page, number
from .validation import verdict


def map_page(title: str, summary: str, methods: str, result: MapResult, job: Job) -> Page:
    """Begin a report. `summary` says what was used; `methods` continues "... was mapped by".

    The caller adds its own sections, then `add_validation`, and saves.
    """
    model, grid = result.model, result.request.area.grid
    page = Page(title, job)
    page.conclude(summary, verdict(result.validation))
    cells = f" on a grid of {number(grid.cell_metres)} m" if result.previews and grid.crs else ""
    page.methods(
        f"{model.samples.name} was mapped from {len(model.samples):,} samples{cells} by {methods}"
    )
    transform = model.predictor.transform
    if not transform.is_identity:
        page.methods(
            f"Values were modelled with {transform.describe()}; the map is the "
            f"{transform.statistic} of the back-transformed distribution, and the bounds are its "
            "quantiles."
        )
    _add_maps(page, result)
    return page


def _add_maps(page: Page, result: MapResult) -> None:
    previews, grid = result.previews, result.request.area.grid
    spread = next((key for key in ("sd", "width", "variance") if key in previews), "")
    ramps = {
        "mean": figures.PREDICTION,
        spread: figures.UNCERTAINTY,
        "lower": figures.PREDICTION,
        "upper": figures.PREDICTION,
        "exceedance": figures.PROBABILITY,
    }
    shown = {key: ramp for key, ramp in ramps.items() if key in previews}
    if not shown:
        return
    values = [previews[key].picture[0] for key in shown if shown[key] == figures.PREDICTION]
    limits = {figures.PROBABILITY: (0.0, 1.0)}
    if values:
        limits[figures.PREDICTION] = stretch(*values)
    figure, axes = figures.map_panels(grid, len(shown))
    for one, (key, ramp) in zip(axes, shown.items()):
        figures.draw_preview(one, previews[key], ramp, limits.get(ramp))
    samples = result.model.samples
    figures.draw_samples(axes[0], samples, grid.crs)
    page.heading("Maps")
    page.figure(figure, f"In the units of {samples.name}. The dots are the samples.")
