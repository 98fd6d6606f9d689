"""Reports on uncertain variables, and on their propagation through a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..data.palette import stretch
from ..geostat.models import Variogram
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..uncertainty.correlograms import Correlogram
from ..workflows.montecarlo.define_variable import Sketch
from ..workflows.montecarlo.definition import Band, Conditioning, Definition
from ..workflows.montecarlo.feature_classes import ClassTotals
from ..workflows.montecarlo.propagation import Propagation
from ..workflows.montecarlo.summary_request import Summary
from . import figures
from .page import Page, number
from .summary import SAWICKA, add_sampling, add_summary, draw_histogram

_DIETRICH = (
    "Dietrich, C. R. and Newsam, G. N. (1997). Fast and exact simulation of stationary Gaussian "
    "processes through circulant embedding of the covariance matrix. SIAM Journal on Scientific "
    "Computing 18, 1088–1107."
)
_JOURNEL = "Journel, A. G. and Huijbregts, C. J. (1978). Mining Geostatistics. Academic Press."


def write_propagation_report(
    result: Propagation, correlograms: Sequence[Correlogram], path: PathLike, job: Job
) -> None:
    description = result.description
    page = Page(f"Uncertainty of {description if len(description) < 80 else 'the model'}", job)
    page.methods(f"The model was {description}.")
    add_sampling(page, result.summary)
    add_summary(page, result.summary)
    if result.summary.variance_alone:
        _add_shares(page, result.summary)
    used = [one for one in result.inputs.variables if one.name in result.sampler.variables]
    page.heading("Uncertain inputs")
    rows = [[one.name, _distribution(one), one.describe_dependence()] for one in used]
    page.table(["Name", "Distribution", "Dependence"], rows)
    if pairs := result.inputs.correlations:
        page.table(["Errors of", "and of", "Correlation"], pairs)
        page.methods("Cross-correlation followed the linear model of coregionalisation.")
    if correlograms:
        _add_correlograms(page, correlograms)
    for definition in used:
        dependence = definition.describe_dependence()
        page.methods(f"{definition.name} was {_distribution(definition)} ({dependence}).")
    if any(isinstance(one.dependence, Conditioning) for one in used):
        page.methods("Fields were conditioned by kriging (Journel and Huijbregts 1978).", _JOURNEL)
    page.save(path)


def write_variable_report(definition: Definition, sketch: Sketch, path: PathLike, job: Job) -> None:
    name, dependence = definition.name, definition.dependence
    page = Page(f"The uncertain variable {name}", job)
    low, high = np.nanquantile(sketch.draws, [0.05, 0.95])
    place = "In a typical cell it" if sketch.grid else "It"
    page.conclude(
        f"{name} is {_distribution(definition)}; {definition.describe_dependence()}.",
        ""
        if definition.classes
        else f"{place} lies between about {number(low)} and {number(high)} with 90% probability.",
    )
    model = dependence if isinstance(dependence, Variogram) and dependence.psill else None
    figure, axes = figures.panels(2 if model else 1, height=3)
    draw_histogram(axes[0], sketch.draws[~np.isnan(sketch.draws)])
    figures.label(axes[0], "Draws in a typical cell" if sketch.grid else "Draws", name, "Count")
    if model:
        distances = np.linspace(0, 1.5 * model.practical_range, 200)
        axes[1].plot(distances, model.psill * model.correlation(distances), color=figures.GREEN)
        axes[1].plot(0, 1, "o", color=figures.GREEN, clip_on=False)
        figures.label(axes[1], "Correlogram", "Distance (m)", "Correlation")
    page.heading("Distribution")
    page.figure(figure, "The distribution as it was defined.")
    if sketch.grid is not None:
        pictures = {"Central value": sketch.centre}
        pictures |= {f"Realisation {run}": one for run, one in enumerate(sketch.fields, start=1)}
        figure, axes = figures.map_panels(sketch.grid, len(pictures), columns=3)
        limits = stretch(*pictures.values())
        for one, (title, picture) in zip(axes, pictures.items()):
            figures.draw_map(one, picture, sketch.grid, title, limits=limits)
            one.set_axis_off()
        page.heading("Realisations")
        page.figure(figure, f"The truth should look like one of them. In the units of {name}.")
    page.methods(
        f"The uncertainty of {name} was modelled after Sawicka et al. (2018) as "
        f"{_distribution(definition)} ({definition.describe_dependence()}).",
        SAWICKA,
    )
    page.save(path)


def write_classes_report(result: ClassTotals, path: PathLike, job: Job) -> None:
    page = Page(f"Uncertainty of the total over {result.name}", job)
    dependence = (
        "independently"
        if result.regions is None
        else f"with one draw for each of {result.regions:,} regions"
    )
    page.methods(
        f"The class of each of {result.features:,} features was drawn from its probabilities, "
        f"{dependence}, and the weighted class values were summed."
    )
    add_sampling(page, result.summary)
    add_summary(page, result.summary)
    page.heading("Classes")
    page.table(
        ["Class", "Value", "Expected features", "Expected total"],
        result.by_class(),
        "From the probabilities themselves, without Monte Carlo error.",
    )
    page.save(path)


def _distribution(definition: Definition) -> str:
    if definition.stack:
        return f"given as {len(definition.stack):,} realisations"
    if definition.classes:
        codes = zip(definition.classes, definition.values)
        return "categorical, with " + ", ".join(f"{label} = {code:g}" for label, code in codes)
    if definition.values:
        return f"discrete, with {len(definition.values)} values"
    parts = [
        f"{key} {'from a map' if isinstance(source, Band) else f'{source:g}'}"
        for key, source in definition.parameters.items()
    ]
    parts += [f"shape {shape:g}" for shape in definition.shapes]
    scale = "" if definition.transform.is_identity else f" after {definition.transform.describe()}"
    return f"{definition.distribution}{scale}, with {', '.join(parts)}"


def _add_shares(page: Page, summary: Summary) -> None:
    shares = dict(sorted(summary.shares.items(), key=lambda item: item[1]))
    leader = list(shares)[-1]
    if not np.isfinite(shares[leader]):
        return
    # Shares that differ by less than their Monte Carlo error cannot be ranked.
    least = shares[leader] * (1 - min(2 / np.sqrt(summary.design.runs), 0.2))
    if len(close := [name for name in reversed(shares) if shares[name] >= least]) > 1:
        parts = " and ".join(f"{name} ({shares[name]:.0%})" for name in close)
        page.conclude(f"{parts} contribute about equally to the variance.")
    else:
        page.conclude(f"{leader} contributes most: {shares[leader]:.0%} of the variance.")
    figure, (axes,) = figures.panels(1, height=1.1 + 0.35 * len(shares))
    axes.barh(list(shares), [100 * share for share in shares.values()], color=figures.GREEN)
    axes.set_xlim(0, 100)
    figures.label(axes, "", "Share of the variance (%)")
    page.heading("Where the uncertainty comes from")
    page.figure(
        figure,
        "The variance with one input uncertain and the others at their central values, over the "
        f"sum of those variances. With all inputs uncertain it is {number(summary.additivity, 2)} "
        "times that sum; correlation and interaction move this from 1.",
    )


def _add_correlograms(page: Page, correlograms: Sequence[Correlogram]) -> None:
    figure, axes = figures.panels(len(correlograms), columns=3, height=2.7)
    for one, found in zip(axes, correlograms):
        one.axhline(0, color=figures.GREY, linewidth=0.6)
        one.plot(found.distances, found.model, color=figures.GREEN)
        one.plot(found.lags, found.simulated, "o", color="black", markersize=3.5)
        figures.label(one, found.label, "Distance (m)", "Correlation")
    page.figure(
        figure,
        "The correlograms as defined (lines) and in the first runs (dots). "
        "That of a kriged variable is the one before conditioning.",
    )
    page.methods(
        "Correlated fields were made by circulant embedding (Dietrich and Newsam 1997) or, where "
        "the range was long, as sums of waves.",
        _DIETRICH,
    )
