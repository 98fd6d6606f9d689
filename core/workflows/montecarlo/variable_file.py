"""The uncertain-variable file: JSON, with its own copies of its rasters beside it.

`help/uncertain-variables.md` states the format. Version 1 must stay readable, so keys are written
by name here, and not taken from the classes' fields.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.crs import Frame
from ...data.documents import DocumentFormat
from ...data.raster import Raster
from ...errors import ScorpanError
from ...geostat.models import Variogram
from ...jobs.job import Job
from ...jobs.staging import PathLike
from ...prediction.predictor import Column, Sites, Training
from ...prediction.transforms import Transform
from ...uncertainty.names import STACKED, TABULATED
from ...uncertainty.variable import INDEPENDENT, correlogram
from .definition import Band, Conditioning, Definition, Source

if TYPE_CHECKING:
    from ...geostat.kriging import Kriging

FORMAT = DocumentFormat(
    "scorpan-uncertain-variable",
    1,
    "uncertain-variable file",
    "Define uncertain variable, or the UNCERTAINTY output of a mapping tool",
)
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_LARGEST_NEIGHBOUR_BYTES = 200_000_000


def read_variable(path: PathLike) -> Definition:
    file = Path(path).resolve()

    def source(content: Any) -> Source:
        return _band(file, content) if isinstance(content, dict) else _number(content)

    with FORMAT.reading(path) as content:
        settings: dict[str, Any] = {}
        if content["distribution"] == STACKED:
            settings["stack"] = Band.each_of(_raster(file, content["raster"]))
        elif content["distribution"] in TABULATED:
            settings["values"] = tuple(map(_number, content["values"]))
            settings["probabilities"] = tuple(map(source, content["probabilities"]))
            settings["classes"] = tuple(map(str, content.get("classes", ())))
        else:
            settings["parameters"] = {
                key: source(one) if key in ("mean", "sd") else _number(one)
                for key, one in content["parameters"].items()
            }
            settings["shapes"] = tuple(map(_number, content.get("shapes", ())))
        try:
            settings["dependence"] = _dependence(file, content["dependence"])
            if (found := content.get("transform")) is not None:
                bounds = _number(found["lower"]), _number(found["upper"])
                settings["transform"] = Transform(found["kind"], *bounds, _number(found["power"]))
            return Definition(content["name"], content["distribution"], **settings)
        except ScorpanError as error:
            raise ValueError(str(error).rstrip(".")) from error


def companion(path: PathLike, role: str, sources: Iterable[PathLike] = ()) -> Path:
    """A name for a raster beside the file at `path`, where nothing of the user's is replaced.

    An existing raster is only replaced along with the one file that refers to it, and never if it
    is among the `sources` of the new one.
    """
    file = Path(path).resolve()
    kept = {Path(source).resolve() for source in sources}
    neighbours = {file, *file.parent.glob("*.[jJ][sS][oO][nN]")}

    def is_free(raster: Path) -> bool:
        if not raster.exists():
            return not raster.is_symlink()
        owners = [one for one in neighbours if _mentions(one, raster.name)]
        return owners == [file] and raster not in kept and not raster.is_symlink()

    stem = file.stem if file.suffix == ".json" else file.name
    suffixes = itertools.chain([""], (f"-{count}" for count in itertools.count(2)))
    names = (file.with_name(f"{stem}.scorpan-{role}{suffix}.tif") for suffix in suffixes)
    return next(filter(is_free, names))


def reference(raster: Path, index: int = 0) -> dict[str, Any]:
    return {"raster": raster.name, "band": index + 1}


def write_parametric(
    path: PathLike,
    name: str,
    distribution: str,
    parameters: Mapping[str, Any],
    dependence: Mapping[str, Any],
    job: Job,
    *,
    shapes: Sequence[float] = (),
    transform: Transform | None = None,
) -> None:
    """A parameter is a number or a `reference`."""
    content: dict[str, Any] = {"name": name, "distribution": distribution}
    content["parameters"] = dict(parameters)
    if shapes:
        content["shapes"] = list(shapes)
    if transform is not None and not transform.is_identity:
        numbers = {"lower": transform.lower, "upper": transform.upper}
        content["transform"] = {"kind": transform.kind, **numbers, "power": transform.power or 0}
    FORMAT.write(path, {**content, "dependence": dependence}, job)


def write_tabulated(
    path: PathLike,
    name: str,
    classes: Sequence[str],
    values: Sequence[float],
    probabilities: Sequence[Any],
    dependence: Mapping[str, Any],
    job: Job,
) -> None:
    """Categorical if it has `classes`. A probability is a number or a `reference`."""
    content: dict[str, Any] = {"name": name, "distribution": TABULATED[bool(classes)]}
    if classes:
        content["classes"] = list(classes)
    content |= {"values": [float(value) for value in values], "probabilities": list(probabilities)}
    FORMAT.write(path, {**content, "dependence": dependence}, job)


def write_stacked(path: PathLike, name: str, raster: str, job: Job) -> None:
    content = {"name": name, "distribution": STACKED, "raster": raster}
    FORMAT.write(path, {**content, "dependence": correlogram_content(None)}, job)


def correlogram_content(model: Variogram | None) -> dict[str, Any]:
    if model is None or not model.psill:
        return {"kind": "whole" if model is None else "independent"}
    numbers = {"range": model.range, "acf0": model.psill / model.sill, "kappa": model.kappa}
    return {"kind": "correlogram", "model": model.model, **numbers}


def regions_content(regions: Mapping[str, Any]) -> dict[str, Any]:
    return {"kind": "regions", "regions": regions}


def kriging_content(
    kriging: Kriging, variogram: Variogram, training: Training, frame: Frame, drift: Path | None
) -> dict[str, Any]:
    """`drift` is a raster with a band for each covariate, if the mean has any."""
    sites, errors = training.sites, training.error_variance
    covariates = [
        {
            "name": column.name,
            **reference(drift, index),
            "values": sites.features[:, index].tolist(),
        }
        for index, column in enumerate(sites.columns)
        if drift
    ]
    return {
        "kind": "kriging",
        "variogram": variogram.to_dict(),
        "trend": kriging.drift.trend,
        "known_mean": kriging.drift.known_mean,
        "max_neighbours": kriging.search.max_neighbours,
        "max_distance": kriging.search.max_distance,
        "crs": frame.crs,
        "metres_per_unit": frame.unit,
        "x": sites.xy[:, 0].tolist(),
        "y": sites.xy[:, 1].tolist(),
        "values": training.values.tolist(),
        "error_variance": None if errors is None else errors.tolist(),
        "covariates": covariates,
    }


def _dependence(file: Path, content: Mapping[str, Any]) -> Any:
    readers: dict[str, Callable[[], Any]] = {
        "whole": lambda: None,
        "independent": lambda: INDEPENDENT,
        "correlogram": lambda: correlogram(
            content["model"], *(_number(content[key]) for key in ("range", "acf0", "kappa"))
        ),
        "regions": lambda: _band(file, content["regions"]),
        "kriging": lambda: _conditioning(file, content),
    }
    if content["kind"] not in readers:
        raise ValueError(f"'{content['kind']}' is not a kind of dependence")
    return readers[content["kind"]]()


def _conditioning(file: Path, content: Mapping[str, Any]) -> Conditioning:
    # Kriging takes longer to import than many a job on other variables takes to run.
    from ...geostat.drift import Drift
    from ...geostat.kriging import Kriging
    from ...geostat.search import Search

    covariates, errors = content["covariates"], content["error_variance"]
    lists = [content["x"], content["y"], content["values"], *(one["values"] for one in covariates)]
    table = np.array([*lists, *([] if errors is None else [errors])], dtype=float).T
    if table.ndim != 2 or not len(table) or not np.isfinite(table).all():
        raise ValueError("the samples are not lists of numbers")
    if errors is not None and table[:, -1].min() < 0:
        raise ValueError("an error variance is negative")
    columns = tuple(Column(str(one["name"]), str(one["name"])) for one in covariates)
    sites = Sites(table[:, :2].copy(), table[:, 3 : len(lists)].astype(np.float32), columns)
    training = Training(sites, table[:, 2], None if errors is None else table[:, -1])
    mean, count, reach = (
        None if content[key] is None else _number(content[key])
        for key in ("known_mean", "max_neighbours", "max_distance")
    )
    kriging = Kriging(
        Variogram.from_dict(content["variogram"]),
        Drift(content["trend"], bool(covariates), mean),
        Search(None if count is None else int(count), reach),
    )
    crs, unit = content["crs"], _number(content["metres_per_unit"])
    # GDAL would take any other text for the name of a file or a web address to fetch.
    if unit <= 0 or (crs and not (crs.partition("[")[0].isalpha() and crs.endswith("]"))):
        raise ValueError("the samples' CRS is not WKT with a unit")
    drift = tuple(_band(file, one) for one in covariates)
    return Conditioning(kriging, training, Frame(crs, unit), drift)


def _band(file: Path, content: Mapping[str, Any]) -> Band:
    raster, number = _raster(file, content["raster"]), content["band"]
    if not isinstance(number, int) or not 1 <= number <= len(raster.bands):
        raise ValueError(f"'{content['raster']}' has no band {number}")
    return Band(raster, number - 1)


def _raster(file: Path, name: str) -> Raster:
    """Only a GeoTIFF beside it: other formats and paths can make GDAL fetch or run code."""
    if PureWindowsPath(name).name != name:
        raise ValueError(f"'{name[:80]}' is not the name of a file beside it")
    try:
        with open(file.with_name(name), "rb") as raster_file:
            is_tiff = raster_file.read(4) in _TIFF_MARKS
    except OSError as error:
        raise ScorpanError(
            f"'{file.name}' needs the raster '{name}' in its own folder, but it cannot be read "
            f"({error.strerror}). Move or copy the two together."
        ) from error
    if not is_tiff:
        raise ValueError(f"'{name}' is not a GeoTIFF")
    return Raster.open(file.with_name(name))


def _number(value: Any) -> float:
    if not isinstance(value, (int, float)) or not math.isfinite(value):
        raise ValueError(f"{str(value)[:40]} is not a number")
    return float(value)


def _mentions(file: Path, name: str) -> bool:
    if not file.is_file() or file.stat().st_size > _LARGEST_NEIGHBOUR_BYTES:
        return False
    content = file.read_bytes()
    return FORMAT.key.encode() in content and f'"{name}"'.encode() in content
