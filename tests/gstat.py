"""Values from gstat, automap and spdep, and simulated fields whose truth is known."""

import json

import numpy as np
from datasets import MEUSE, ROOT, read_columns, shared
from scipy.spatial.distance import cdist

from scorpan.core.geostat.models import Variogram
from scorpan.core.prediction.predictor import Sites, Training

ZINC, LEAD, RAIN = "meuse_log_zinc", "meuse_all_log_lead", "california_annual"
NAMES = {
    "Sph": "spherical",
    "Exp": "exponential",
    "Gau": "gaussian",
    "Mat": "matern",
    "Ste": "stein",
}


def reference(relative):
    """A whole reference file if it is at hand, else the extract that is shipped."""
    extract = ROOT / "tests" / "reference" / relative
    is_whole = (ROOT.parent / "shared" / "reference" / relative).exists()
    path = extract if extract.exists() and not is_whole else shared(f"reference/{relative}")
    return json.loads(path.read_text()) if path.suffix == ".json" else read_columns(path)


def site(name):
    """The locations and values behind a folder of reference values."""
    if name == RAIN:
        table = read_columns(shared("data/california/prcpCA.csv"))
        return np.column_stack([table["X"], table["Y"]]), table["ANNUAL"]
    table = read_columns(MEUSE / ("meuse.csv" if name == ZINC else "meuse_all.csv"))
    return locations(table), table["log_zinc" if name == ZINC else "log_lead"]


def locations(table):
    return np.column_stack([table["x"], table["y"]])


def variogram_of(entry):
    numbers = [entry[key] for key in ("nugget", "psill", "range")]
    shape = entry.get("kappa", 0.5), entry.get("anis_angle", 0), entry.get("anis_ratio", 1)
    return Variogram(NAMES[entry["model"]], *numbers, *shape)


def training_of(xy, values, errors=None):
    return Training(Sites.at(xy), np.asarray(values, dtype=float), errors)


def covariances(variogram, first, second):
    offsets = first[:, None] - second[None]
    return variogram.covariance(variogram.distance(offsets[..., 0], offsets[..., 1]))


def simulated(variogram, count, seed=0, side=1000.0):
    """Random places with an exact draw of the field."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, side, (count, 2))
    return xy, np.linalg.cholesky(covariances(variogram, xy, xy)) @ rng.normal(size=count)


def wavy(count, seed=0, side=1000.0, reach=60.0, noise=0.3, terms=400):
    """Any number of samples of a field with about an exponential covariance, and a sill of 1."""
    rng = np.random.default_rng(seed)
    waves = rng.normal(size=(terms, 2)) / np.abs(rng.normal(size=(terms, 1))) / reach
    phases, xy = rng.uniform(0, 2 * np.pi, terms), rng.uniform(0, side, (count, 2))
    parts = np.array_split(xy, 1 + count // 2000)
    field = np.concatenate([np.cos(part @ waves.T + phases).sum(axis=1) for part in parts])
    return xy, field / np.sqrt(terms / 2) + noise * rng.normal(size=count)


def textbook_kriging(variogram, xy, values, targets, errors=0.0):
    """Ordinary kriging by its equations in semivariances, with the Lagrange multiplier."""
    count = len(xy)
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = variogram.semivariance(cdist(xy, xy)) - np.eye(count) * errors
    system[count, count] = 0
    sides = np.vstack([variogram.semivariance(cdist(xy, targets)), np.ones(len(targets))])
    weights = np.linalg.solve(system, sides)
    return values @ weights[:count], np.sum(weights * sides, axis=0)
