"""The report on Moran's I."""

from __future__ import annotations

from matplotlib.axes import Axes

from ..geostat.autocorrelation import Correlogram, MoranTest, Weights
from ..jobs.job import Job
from ..jobs.staging import PathLike
from ..workflows.geostatistics.autocorrelation import Autocorrelation
from . import figures
from .figures import GREEN, GREY, ORANGE
from .page import Page, number

_MORAN = "Moran, P. A. P. (1950). Notes on continuous stochastic phenomena. Biometrika 37, 17–23."
_SIGNIFICANT = 0.05


def write_autocorrelation_report(
    result: Autocorrelation, alternative: str, path: PathLike, job: Job
) -> None:
    test = result.test
    tested = (
        "autocorrelation of either sign"
        if alternative == "either"
        else f"{alternative} autocorrelation"
    )
    page = Page(f"Spatial autocorrelation of {result.label}", job)
    page.conclude(
        f"{_verdict(test)} Moran's I is {number(test.morans_i)}, against "
        f"{number(test.expected, 2)} without any pattern (p = {test.p_value(alternative):.2g} for "
        f"{tested})."
    )
    page.heading("The test")
    figure, (scatter, histogram) = figures.panels(2)
    _draw_scatter(scatter, test, result.label)
    histogram.hist(test.permuted.round(12), bins=30, color=GREY)
    histogram.axvline(test.morans_i, color=ORANGE, linewidth=2)
    figures.label(histogram, "Shuffled (grey) and observed (orange)", "Moran's I", "Permutations")
    page.figure(figure, "A cloud that rises to the right means that neighbours are alike.")
    if result.correlogram is not None:
        page.heading("Correlogram")
        figure, (axes,) = figures.panels()
        _draw_correlogram(axes, result.correlogram, test.expected)
        page.figure(
            figure,
            "Moran's I of the pairs at each distance. Without any pattern, about 19 in 20 points "
            "would lie in the grey band.",
        )
    page.methods(
        f"The spatial autocorrelation of {result.label} at {len(test.centred):,} locations was "
        f"measured by Moran's I (Moran 1950), with {_weights(result.weights)}, and tested for "
        f"{tested} with {len(test.permuted):,} random permutations.",
        _MORAN,
    )
    page.save(path)


def _verdict(test: MoranTest) -> str:
    if test.p_value("positive") <= _SIGNIFICANT:
        return "Samples close together are more alike than chance would make them."
    if test.p_value("negative") <= _SIGNIFICANT:
        return "Samples close together differ more than chance would make them."
    return "There is no evidence of spatial autocorrelation."


def _weights(weights: Weights) -> str:
    kind = {
        "inverse_distance": "inverse-distance weights",
        "k_nearest": f"equal weights for the {weights.neighbours} nearest neighbours",
        "distance_band": f"equal weights within {number(weights.distance or 0)} m",
    }[weights.kind]
    return f"row-standardised {kind}" if weights.by_rows else kind


def _draw_scatter(axes: Axes, test: MoranTest, label: str) -> None:
    some = figures.thinned(len(test.centred))
    axes.axhline(0, color=GREY, linewidth=0.7)
    axes.axvline(0, color=GREY, linewidth=0.7)
    axes.scatter(test.centred[some], test.lagged[some], s=12, color=GREEN, alpha=0.6, linewidths=0)
    figures.label(
        axes, "Moran scatter plot", f"{label}, less its mean", "Weighted mean of the neighbours"
    )


def _draw_correlogram(axes: Axes, lags: Correlogram, expected: float) -> None:
    band = (expected - lags.chance, expected + lags.chance)
    axes.fill_between(lags.distance, *band, color=GREY, alpha=0.25, linewidth=0)
    axes.axhline(expected, color=GREY, linewidth=0.8)
    axes.plot(lags.distance, lags.morans_i, "o-", color=GREEN, markersize=4.5)
    axes.set_xlim(left=0)
    figures.label(axes, "", "Distance (m)", "Moran's I")
