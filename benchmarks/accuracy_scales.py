"""The experiment of Behrens et al. (2019) on four sites, as the table of help/scalesweep.md.

    python benchmarks/accuracy_scales.py [SITE ...]

Scales are chosen inside the folds. It takes about ten minutes of processor time.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
from landscapes import fractal_surface
from rasters import write_raster

from scorpan.core.data.area import choose_area
from scorpan.core.data.raster import Raster
from scorpan.core.data.samples import read_samples
from scorpan.core.jobs.job import Job
from scorpan.core.learn.forest import ForestMethod
from scorpan.core.learn.position import with_position
from scorpan.core.learn.scales import ScaleChoice, ScaledMethod
from scorpan.core.learn.trees import TreeSettings
from scorpan.core.prediction.predictor import Sites
from scorpan.core.prediction.transforms import Transform
from scorpan.core.workflows.learning.sweep import find_relevant_scales
from scorpan.core.workflows.mapping.model import fit_model
from scorpan.core.workflows.mapping.splits import ValidationPlan
from scorpan.core.workflows.mapping.validation import validate
from scorpan.core.workflows.preparation.covariates import CovariateLayers, prepare_covariates

SITES = {
    "meuse": ("meuse.gpkg", "zinc", np.log),
    "hunter": ("HV_subsoilpH.gpkg", "pH60_100cm", np.asarray),
    "edgeroi": ("carbon.gpkg", "c_0_5", np.log),
    "ebergoetzen": ("eberg.gpkg", "SNDMHT_A", np.asarray),
}
SEEDS = (1, 2, 3)
TREES, SWEEP_TREES = 200, 100  # But for the default forest.


class PositionOnly:
    """The same forest on coordinates along eight axes, without any terrain."""

    def __init__(self, seed):
        self._method = ForestMethod(TreeSettings(TREES, seed=seed))

    def fit(self, training, job):
        return PositionForest(self._method, training, job)


class PositionForest:
    def __init__(self, method, training, job):
        self._origin = training.sites.xy.min(axis=0)
        self._forest = method.fit(replace(training, sites=self._placed(training.sites)), job)

    def predict(self, sites, spread=True):
        return self._forest.predict(self._placed(sites), spread=spread)

    def _placed(self, sites):
        return with_position(Sites.at(sites.xy), self._origin)


def forest(mode, seed, trees=TREES):
    choice = ScaleChoice(mode, seed=seed, sweep_trees=SWEEP_TREES)
    return ScaledMethod(ForestMethod(TreeSettings(trees, seed=seed)), choice)


def random_surface(dem, seed, folder):
    """A fractal on the DEM's own cells, which knows nothing of the landscape."""
    heights = np.where(np.isnan(dem.read()), np.nan, fractal_surface(dem.grid.shape, seed))
    place = {"crs": dem.grid.crs, "geotransform": dem.grid.geotransform}
    return Raster.open(write_raster(folder / f"random_{seed}.tif", heights, **place))


def scores_of(samples, dem, seed, folder):
    def validated(method, surface=dem, scheme="random"):
        covariates = prepare_covariates(CovariateLayers(surface))
        model = fit_model(samples, method, covariates, Transform(), Job().quiet())
        area = choose_area(samples, covariate=dem)
        return validate(model, ValidationPlan(scheme, seed=seed), area, 90, Job().quiet())

    finest, whole = validated(forest("finest", seed)), validated(forest("all", seed))
    default = validated(forest(ScaleChoice().mode, seed, TreeSettings().count)).scores
    noise = random_surface(dem, seed, folder)
    return {
        "Finest octave": finest.scores.r2,
        "All octaves": whole.scores.r2,
        "Range from the variogram": validated(forest("variogram", seed)).scores.r2,
        "Range from the sweep": validated(forest("sweep", seed)).scores.r2,
        "Position only, no DEM": validated(PositionOnly(seed)).scores.r2,
        "All octaves of a random surface": validated(forest("all", seed), noise).scores.r2,
        "Moran's I, finest octave": finest.morans_i,
        "Moran's I, all octaves": whole.morans_i,
        "Default forest, R²": default.r2,
        "Default forest, coverage of 90%": default.coverage,
    }


def open_site(site):
    """The samples, on the scale that they are modelled on, and the DEM."""
    file, field, transform = SITES[site]
    folder = harness.site_data() / site
    samples = read_samples(folder / file, field, job=Job().quiet())
    return replace(samples, values=transform(samples.values)), Raster.open(folder / "dem.tif")


def column_of(site):
    samples, dem = open_site(site)
    with tempfile.TemporaryDirectory() as folder:
        runs = [scores_of(samples, dem, seed, Path(folder)) for seed in SEEDS]
    column = {row: f"{np.mean([run[row] for run in runs]):.3f}" for row in runs[0]}
    sweep = find_relevant_scales(samples, CovariateLayers(dem), job=Job().quiet())
    for mode in ("all", "variogram", "sweep"):
        column[f"Octaves: {mode}"] = f"{sweep.candidates[mode].first}–{sweep.candidates[mode].last}"
    return column


def main(sites):
    columns = [column_of(site) for site in sites]
    print(f"| | {' | '.join(site.capitalize() for site in sites)} |")
    print("|---" * (len(sites) + 1) + "|")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(column[row] for column in columns)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(SITES))
