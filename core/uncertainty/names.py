"""The choices by name, and the names of variables. Dialogs import this, so it needs no NumPy."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from ..errors import ScorpanError

SAMPLINGS = ("random", "stratified", "lhs")
CORRELOGRAMS = ("spherical", "exponential", "gaussian", "matern", "stein")
AREA_UNITS = {"square_metre": 1.0, "hectare": 1e4, "square_kilometre": 1e6, "cell": None}
KEYWORDS = ("and", "or", "not", "if", "else")
NAME_PATTERN = r"[^\W\d]\w*"

_MOMENTS, _MEAN, _BOUNDS = ("mean", "sd"), ("mean",), ("minimum", "maximum")
# The sets of parameters that define each distribution; the first that is given counts.
FAMILIES: dict[str, tuple[tuple[str, ...], ...]] = {
    "normal": (_MOMENTS,),
    "lognormal": (_MOMENTS,),
    "uniform": (_MOMENTS, _BOUNDS),
    "triangular": (("mode", *_BOUNDS), _MOMENTS, _BOUNDS),
    "beta": (_MOMENTS,),
    "gamma": (_MOMENTS,),
    "poisson": (_MEAN,),
    "exponential": (_MEAN,),
    "weibull": (_MOMENTS,),
    "logistic": (_MOMENTS,),
    "t": (_MOMENTS,),
    "cauchy": (_MOMENTS,),
    "chisquare": (_MEAN,),
    "f": ((),),
    "binomial": (_MEAN,),
    "negative_binomial": (_MOMENTS,),
    "geometric": (_MEAN,),
    "hypergeometric": ((),),
}
SHAPES = {
    "t": ("degrees of freedom",),
    "f": ("numerator's degrees of freedom", "denominator's degrees of freedom"),
    "binomial": ("number of trials",),
    "hypergeometric": ("population", "successes in it", "number drawn"),
}
TABULATED = ("discrete", "categorical")
STACKED = "realisations"


def expression_name(text: str) -> str:
    """The nearest name that an expression can hold.

    >>> expression_name("clay (%)"), expression_name("0-30 cm")
    ('clay', '_0_30_cm')
    """
    name = text if re.fullmatch(NAME_PATTERN, text) else re.sub(r"\W+", "_", text).strip("_")
    is_fit = re.fullmatch(NAME_PATTERN, name) and name.lower() not in KEYWORDS
    return name if is_fit else f"_{name}" if name else "value"


def check_name(name: str) -> None:
    if expression_name(name) != name:
        raise ScorpanError(
            f"NAME cannot be '{name}': expressions need letters, digits and underscores, with no "
            f"digit first. Try '{expression_name(name)}'."
        )


def used_parameters(family: str, given: Collection[str], shapes: Sequence[float]) -> set[str]:
    """Which of the given parameters define a distribution; a refusal if they do not suffice."""
    if family not in FAMILIES:
        raise ScorpanError(f"'{family}' is not a distribution. Use {', '.join(FAMILIES)}.")
    needed = SHAPES.get(family, ())
    if len(shapes) != len(needed):
        wanted = f"these SHAPES: {', '.join(needed)}" if needed else "no SHAPES. Leave them empty"
        raise ScorpanError(f"The {family} distribution takes {wanted}.")
    for form in FAMILIES[family]:
        if set(form) <= set(given):
            return {*form, *_BOUNDS} & set(given)
    labels = {"mean": "MEAN or MEAN_VALUE", "sd": "SD or SD_VALUE"}
    forms = [", and ".join(labels.get(key, key.upper()) for key in one) for one in FAMILIES[family]]
    raise ScorpanError(f"The {family} distribution needs {'; or else '.join(forms)}.")
