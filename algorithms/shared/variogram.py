"""The variogram group of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.errors import ScorpanError
from ...core.geostat.names import ANISOTROPIES, FITS, MODELS, TRENDS
from .form import Form
from .inputs import Inputs

if TYPE_CHECKING:
    from ...core.geostat.models import Variogram
    from ...core.geostat.spec import VariogramSpec
    from ...core.workflows.geostatistics.variogram_file import VariogramFile

FILE_FILTER = "Variogram (*.json)"
_NUMBERS = {
    "NUGGET": ("Nugget", "The jump at distance 0, in squared (transformed) units."),
    "PSILL": ("Partial sill", "The rise above the nugget, in squared (transformed) units."),
    "RANGE": (
        "Range (m)",
        "As in gstat: an exponential model levels off at about 3 times this, a Gaussian at 1.7.",
    ),
    "KAPPA": ("Kappa", "The smoothness of the matern and stein models, from 0.05 to 20."),
    "AZIMUTH": ("Azimuth of the long axis (°)", "Clockwise from north."),
    "RATIO": ("Anisotropy ratio", "The short range over the long one, at most 1."),
}


def declare_variogram(form: Form, *, from_file: bool) -> None:
    """A tool that takes a variogram `from_file` keeps the rest among its advanced parameters."""
    if from_file:
        help_text = "From Fit variogram. Without one, a variogram is fitted here."
        form.file("VARIOGRAM", "Variogram file", help_text, FILE_FILTER, optional=True)
    help_text = "Automatic chooses the model and the anisotropy that make the samples most likely."
    form.choice("MODEL", "Variogram model", help_text, ("automatic", *MODELS), advanced=from_file)
    form.choice(
        "FIT",
        "Fitting method",
        "Reml is restricted maximum likelihood; automatic adds a weak pull towards plausible "
        "values. Wls is gstat's weighted least squares.",
        FITS,
        advanced=from_file,
    )
    form.choice(
        "ANISOTROPY",
        "Anisotropy",
        "Whether the range may depend on direction. Automatic tries it for the automatic model, "
        "and keeps a named model isotropic unless an azimuth or a ratio is given.",
        ANISOTROPIES,
        advanced=True,
    )
    for name, (label, help_text) in _NUMBERS.items():
        form.number(name, label, f"{help_text} Held fixed if given.", advanced=True)
    help_text = (
        "The standard deviation of each measurement, in the field's units. Samples with a larger "
        "error count for less."
    )
    form.field("ERROR_FIELD", "Measurement error field", help_text, optional=True, advanced=True)
    form.checks.append(_check_variogram)


def declare_trend(form: Form, default: str = "none", *, advanced: bool = False) -> None:
    help_text = "A polynomial in x and y for the mean. The variogram is that of its residuals."
    form.choice("TREND", "Trend", help_text, TRENDS, default, advanced=advanced)


def declare_fitted(form: Form) -> None:
    form.text_result("FITTED_MODEL", "Variogram model")
    for name, (label, _) in _NUMBERS.items():
        form.number_result(f"FITTED_{name}", label)


def read_spec(inputs: Inputs) -> VariogramSpec:
    from ...core.geostat.empirical import Lags
    from ...core.geostat.spec import VariogramSpec

    lags = Lags(inputs.get("CUTOFF"), inputs.get("LAGS", 15), inputs.get("ESTIMATOR", "classical"))
    numbers = {name.lower(): inputs[name] for name in _NUMBERS}
    return VariogramSpec(
        inputs["MODEL"], inputs["FIT"], **numbers, anisotropy=inputs["ANISOTROPY"], lags=lags
    )


def read_variogram(inputs: Inputs) -> VariogramSpec | VariogramFile:
    from ...core.workflows.geostatistics.variogram_file import VariogramFile

    return (
        VariogramFile.open(inputs["VARIOGRAM"]) if inputs.given("VARIOGRAM") else read_spec(inputs)
    )


def fitted_results(variogram: Variogram) -> dict[str, object]:
    return {f"FITTED_{key.upper()}": value for key, value in variogram.to_dict().items()}


def _check_variogram(inputs: Inputs) -> None:
    read_spec(inputs)
    chosen = [name for name in _NUMBERS if inputs.given(name)]
    chosen += [name for name in ("MODEL", "ANISOTROPY") if inputs[name] != "automatic"]
    if inputs.given("VARIOGRAM") and chosen:
        raise ScorpanError(
            f"VARIOGRAM already gives the whole model. Leave it empty, or leave out "
            f"{', '.join(chosen)}."
        )
