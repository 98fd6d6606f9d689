"""What a forest has learned: which covariates matter, at which scales, and how."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..learn.effects import Effect
from ..learn.importance import Covariate, Importance
from . import figures
from .figures import GREEN, GREY, plain
from .multiscale import metres
from .page import Page

_APLEY = (
    "Apley, D. W. and Zhu, J. (2020). Visualizing the effects of predictor variables in black box "
    "supervised learning models. Journal of the Royal Statistical Society B 82, 1059–1086."
)
_UNITS = {
    "elevation": "Metres",
    "slope": "Degrees",
    "aspect": "Degrees from north",
    "mean_curvature": "1/m",
    "profile_curvature": "1/m",
    "plan_curvature": "1/m",
}
_MOST_BARS, _MOST_ROWS = 12, 20


def title_of(covariate: Covariate) -> str:
    """Such as "mean curvature at 160 m"."""
    if covariate.octave is None:
        return covariate.name
    return f"{_spoken(covariate.attribute)} at {metres(covariate.scale)} m"


def add_importance(page: Page, importance: Importance) -> None:
    page.heading("What the forest uses")
    if len(importance.by_octave) > 1:
        page.figure(
            _heat_map(importance),
            "The R² that is lost, in hundredths, when a covariate is shuffled among samples that "
            "the trees never saw. Similar covariates stand in for each other, so the last row "
            "shuffles each octave as a whole.",
        )
    shown = importance.covariates[:_MOST_BARS]
    figure, (axes,) = figures.panels(height=0.9 + 0.23 * len(shown))
    axes.barh(range(len(shown)), importance.losses[:_MOST_BARS], color=GREEN)
    axes.set_yticks(range(len(shown)), [plain(title_of(one)[:45]) for one in shown])
    axes.invert_yaxis()
    figures.label(axes, "The leading covariates", "R² lost when shuffled")
    page.figure(figure, "An angle's sine and cosine are shuffled together, as one covariate.")
    page.methods("Importance is the loss of out-of-bag R² when a covariate is permuted.")


def add_effects(page: Page, effects: Sequence[Effect], response: str) -> None:
    """`response` names what the forest predicts, with its transform."""
    if not effects:
        return
    page.heading("How the leading covariates act")
    figure, panels = figures.panels(len(effects), columns=3, height=2.7)
    reach = [min(one.effect.min() for one in effects), max(one.effect.max() for one in effects)]
    margin = 0.14 * (reach[1] - reach[0]) or 1.0
    for at, (axes, effect) in enumerate(zip(panels, effects)):
        _draw_effect(axes, effect)
        axes.set_ylim(reach[0] - margin, reach[1] + margin)
        axes.set_ylabel("" if at % 3 else plain(f"Effect on {response}"[:36]))
    page.figure(
        figure,
        "Accumulated local effects: how the prediction moves with one covariate while the others "
        "stay as they are at the samples (the ticks). They describe the model, not causes.",
    )
    page.methods("Effects are accumulated local effects (Apley and Zhu 2020).", _APLEY)


def _spoken(attribute: str) -> str:
    return attribute.replace("_", " ") if attribute in _UNITS else attribute


def _heat_map(importance: Importance) -> Figure:
    pairs = [pair for pair in zip(importance.covariates, importance.losses) if pair[0].scale]
    losses = {(one.attribute, one.octave): loss for one, loss in pairs}
    scales = {one.octave: one.scale for one, _ in pairs}
    attributes = list(dict.fromkeys(one.attribute for one, _ in pairs))[:_MOST_ROWS]
    octaves = list(importance.by_octave)
    cells = np.array([[losses.get((name, at), 0.0) for at in octaves] for name in attributes])
    whole = np.array([list(importance.by_octave.values())])
    figure, (axes,) = figures.panels(height=1.3 + 0.33 * len(attributes))
    # The last row is coloured apart, or its larger losses would wash out the rest.
    shades = np.vstack([part / max(part.max(), 1e-3) for part in (cells, whole)])
    axes.imshow(shades, "Greens", vmin=0, vmax=1, aspect="auto")
    for (row, column), loss in np.ndenumerate(np.vstack([cells, whole])):
        colour = "white" if shades[row, column] > 0.6 else "#222b2e"
        text = f"{round(100 * loss, 1) + 0:.1f}"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8.5)
    axes.axhline(len(attributes) - 0.5, color="white", linewidth=5)
    axes.set_xticks(range(len(octaves)), [f"{metres(scales[at])}\n({at})" for at in octaves])
    names = [*(plain(_spoken(name)[:30]) for name in attributes), "whole octave"]
    axes.set_yticks(range(len(names)), names)
    figures.label(axes, "Importance by attribute and scale", "Cell size in m (octave)")
    return figure


def _draw_effect(axes: Axes, effect: Effect) -> None:
    covariate = effect.covariate
    unit = _UNITS.get(covariate.attribute, "") if covariate.octave is not None else ""
    figures.label(
        axes, title_of(covariate)[:32], "Class" if covariate.kind == "categorical" else unit
    )
    axes.axhline(0, color=GREY, linewidth=0.6)
    if covariate.kind == "categorical":
        axes.bar([f"{code:.8g}" for code in effect.values], effect.effect, color=GREEN)
        return
    axes.plot(effect.values, effect.effect, color=GREEN, linewidth=1.8)
    ticks = effect.observed[:: -(-len(effect.observed) // 300) or 1]
    along = axes.get_xaxis_transform()
    axes.plot(ticks, np.full(len(ticks), 0.03), "|", color=GREY, alpha=0.4, transform=along)
    if covariate.kind == "cyclic":
        period = covariate.columns[0].period
        marks = np.linspace(effect.values[0], effect.values[-1], 5)
        axes.set_xticks(marks, [f"{at - period * (at > 1.0001 * period):.3g}" for at in marks])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.ticklabel_format(axis="x", scilimits=(-3, 6), useMathText=True)
