"""The forest map and the scale sweep, beside quantile-forest and ranger."""

from dataclasses import replace

import landscapes as synthetic
import numpy as np
from harness import MEUSE, Comparison, Timing, time_processing, time_python, time_r
from osgeo import gdal
from rasters import read_raster, write_raster

from scorpan.core.data.area import choose_area
from scorpan.core.data.raster import Raster
from scorpan.core.data.samples import read_samples
from scorpan.core.jobs.job import Job
from scorpan.core.learn.trees import TreeSettings
from scorpan.core.workflows.learning.forest import ForestOptions, map_with_forest
from scorpan.core.workflows.learning.sweep import find_relevant_scales
from scorpan.core.workflows.mapping.maps import MapFiles, MapRequest
from scorpan.core.workflows.mapping.model import Locator
from scorpan.core.workflows.mapping.splits import ValidationPlan
from scorpan.core.workflows.preparation.covariates import CovariateLayers, prepare_covariates

SIDE, MAX_SCALE = 1000, 640  # Seven octaves of seven attributes.
PEER_ROWS = 40
MEUSE_INPUTS = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc", "DEM": MEUSE / "dem.tif"}


def job_forest_map(folder):
    sites = synthetic.landscape(folder / "dem.tif", SIDE, 2000)
    drivers = ("elevation_o4", "slope_o2", "mean_curvature_o3")
    values = sum(synthetic.standardised(synthetic.feature(sites, name)) for name in drivers)
    values += np.random.default_rng(1).normal(0, 0.7, len(values))
    synthetic.write_samples(folder / "samples.csv", sites.xy, values)
    stack = prepare_covariates(
        CovariateLayers(Raster.open(folder / "dem.tif"), max_scale=MAX_SCALE)
    )
    assert len(stack.columns) == 49
    rows, columns = np.indices((PEER_ROWS, SIDE)).reshape(2, -1)
    # Standardised, or scikit-learn would take the coarse curvatures for constants.
    spread = sites.features[:, :49].std(axis=0, dtype=float)
    (stack.at(rows + SIDE // 2, columns, Job()) / spread).tofile(folder / "cells.bin")
    np.column_stack([sites.features[:, :49] / spread, values]).tofile(folder / "training.bin")

    outputs = {name: folder / f"{name}.tif" for name in ("OUTPUT", "LOWER", "UPPER")}
    ours = [
        time_python("core", core_map, folder, 500, MAX_SCALE),
        time_processing("rfmultiscale", **synthetic_inputs(folder), MAX_SCALE=MAX_SCALE, **outputs),
    ]
    peers = [
        whole_map(*(time_python("quantile-forest", quantile_forest, folder, at) for at in (0, 1))),
        whole_map(*ranger_map(folder)),
    ]
    part = slice(SIDE // 2, SIDE // 2 + PEER_ROWS)
    mean, lower, upper = (read_raster(path)[part].ravel() for path in outputs.values())
    said = []
    for peer in peers:
        low, median, high = np.fromfile(folder / f"{peer.name}.bin").reshape(3, -1)
        correlation = np.corrcoef(mean, median)[0, 1]
        widths = np.mean(upper - lower) / np.mean(high - low)
        assert correlation > 0.95, correlation
        assert 0.6 < widths < 1.3, widths
        said.append(f"{peer.name}: r = {correlation:.3f}, our intervals {widths:.2f} as wide")
    title = "Forest map with intervals: 2,000 samples, 49 covariates, 500 trees, a million cells"
    return Comparison(title, "3x", ours, peers, "; ".join(said))


def synthetic_inputs(folder):
    samples = {"INPUT": folder / "samples.csv", "FIELD": "z", "CRS": synthetic.CRS}
    return {**samples, "DEM": folder / "dem.tif", "CV": "none"}


def whole_map(fitting, predicting):
    seconds = fitting.seconds + predicting.seconds * SIDE / PEER_ROWS
    note = f"given the covariates; prediction timed on {PEER_ROWS / SIDE:.0%} of the cells"
    return Timing(fitting.name, seconds, predicting.peak_mb, note)


def core_map(folder, trees, max_scale):
    import sklearn.tree  # noqa: F401  Imports are not timed, for the peers either.

    def work():
        samples = read_samples(f"{folder}/samples.csv", "z", crs=synthetic.CRS)
        dem = Raster.open(f"{folder}/dem.tif")
        files = MapFiles(**{key: f"{folder}/{key}_core.tif" for key in ("mean", "lower", "upper")})
        area = choose_area(samples, covariate=dem)
        request = MapRequest(area, files, validation=ValidationPlan("none"))
        layers = CovariateLayers(dem, max_scale=max_scale)
        map_with_forest(samples, layers, request, ForestOptions(TreeSettings(trees)))

    return work


def quantile_forest(folder, predicts):
    from quantile_forest import ExtraTreesQuantileRegressor

    training = np.fromfile(f"{folder}/training.bin").reshape(-1, 50)
    cells = np.fromfile(f"{folder}/cells.bin").reshape(-1, 49).astype("f4")
    forest = ExtraTreesQuantileRegressor(500, max_features=1 / 3, min_samples_split=6, n_jobs=-1)

    def fit():
        forest.fit(training[:, :49], training[:, 49])

    def predict():
        found = forest.predict(cells, quantiles=[0.05, 0.5, 0.95])
        np.ascontiguousarray(found.T).tofile(f"{folder}/quantile-forest.bin")

    if predicts:
        fit()
    return predict if predicts else fit


def r_matrix(name, path, columns):
    return (
        f"{name} <- matrix(readBin('{path}', 'double', 1e7), ncol={columns}, byrow=TRUE, "
        f"dimnames=list(NULL, paste0('v', 1:{columns})))\n"
    )


def ranger_map(folder):
    setup = "library(ranger)\n" + r_matrix("training", folder / "training.bin", 50)
    setup += r_matrix("cells", folder / "cells.bin", 49)
    fit = (
        "forest <- ranger(x=training[, 1:49], y=training[, 50], mtry=16, quantreg=TRUE, "
        f"splitrule='extratrees', num.threads={Job().threads})"
    )
    predict = (
        "found <- predict(forest, cells, type='quantiles', quantiles=c(.05, .5, .95), "
        f"num.threads={Job().threads})"
    )
    save = f"writeBin(as.vector(found$predictions), '{folder}/ranger.bin')"
    return time_r("ranger", setup, fit), time_r("ranger", setup + fit, predict, save)


def job_sweep_default(folder):
    ours = [
        time_python("core", core_sweep, folder, "automatic", 500, "extra"),
        time_processing("scalesweep", **MEUSE_INPUTS, OUTPUT=folder / "steps.csv"),
    ]
    peer, agreement = ranger_sweep(folder)
    title = "Scale sweep on Meuse, default, against 10 x 10-fold validation"
    return Comparison(title, "20x", ours, [peer], agreement)


def job_sweep_same_protocol(folder):
    note = "one repeat of ten, scaled"
    ours = [
        time_python(f"core, {kind} trees", core_sweep, folder, "random", 500, kind).scaled(10, note)
        for kind in ("classic", "extra")
    ]
    for kind in ("classic", "extra"):
        settings = {"CV": "random", "TREE_KIND": kind, "OUTPUT": folder / f"{kind}.csv"}
        timing = time_processing("scalesweep", **MEUSE_INPUTS, **settings)
        ours.append(replace(timing, name=f"processing.run, {kind}").scaled(10, note))
    peer, agreement = ranger_sweep(folder)
    title = "Scale sweep on Meuse, 10 x 10-fold validation on both sides"
    return Comparison(title, "1x", ours, [peer], agreement)


def meuse():
    samples = read_samples(MEUSE_INPUTS["INPUT"], MEUSE_INPUTS["FIELD"])
    return samples, CovariateLayers(Raster.open(MEUSE_INPUTS["DEM"]))


def core_sweep(folder, scheme, trees, kind):
    import sklearn.tree  # noqa: F401

    def work():
        plan, settings = ValidationPlan(scheme), TreeSettings(trees, kind)
        result = find_relevant_scales(*meuse(), plan, settings=settings, compare=False)
        np.array([step.r2 for step in result.steps]).tofile(f"{folder}/ours.bin")

    return work


def ranger_sweep(folder):
    """The eleven distinct forests of the two series, with the paper's kind of tree."""
    samples, layers = meuse()
    training = Locator(samples.frame, prepare_covariates(layers)).training(samples, Job())[1]
    np.column_stack([training.sites.features, training.values]).tofile(folder / "meuse.bin")
    setup = "library(ranger); set.seed(1)\n" + r_matrix("d", folder / "meuse.bin", 43)
    work = f"""
        y <- d[, 43]; fold <- sample(rep_len(1:10, nrow(d)))
        r2 <- mapply(function(first, last) {{
          x <- d[, (7 * first + 1):(7 * last + 7)]; p <- y
          for (k in 1:10) {{
            forest <- ranger(x=x[fold != k, ], y=y[fold != k], mtry=round(ncol(x) / 3),
                             oob.error=FALSE, num.threads={Job().threads})
            p[fold == k] <- predict(forest, x[fold == k, ], num.threads=1)$predictions
          }}
          1 - sum((y - p)^2) / sum((y - mean(y))^2)
        }}, c(rep(0, 6), 1:5), c(0:5, rep(5, 5)))"""
    timing = time_r("ranger", setup, work, f"writeBin(r2, '{folder}/ranger.bin')")
    ours = np.delete(np.fromfile(folder / "ours.bin"), 6)
    difference = np.abs(ours - np.fromfile(folder / "ranger.bin")).mean()
    assert difference < 0.06, difference
    agreement = f"The steps' R2 differ by {difference:.3f} on average."
    return timing.scaled(10, "one repeat of ten, scaled"), agreement


def job_forest_large_dem(folder):
    """With few trees, which lets the cost of the tiles show."""
    return large_dem(folder, 20)


def long_job_forest_large_dem(folder):
    return large_dem(folder, TreeSettings().count)


def large_dem(folder, trees):
    timings = []
    for side in (3162, 10_000):
        relief = write_raster(folder / "relief.tif", synthetic.fractal_surface((1000, 1000), 0))
        corner = synthetic.cell_centres(np.array([-0.5, side - 0.5]), np.array([-0.5, side - 0.5]))
        size = {"width": side, "height": side, "outputBounds": corner.ravel().tolist()}
        options = {"resampleAlg": "cubic", "creationOptions": ["TILED=YES"]}
        gdal.Translate(str(folder / "dem.tif"), relief, **size, **options).FlushCache()
        rng = np.random.default_rng(0)
        rows, columns = rng.integers(side, size=(2, 500))
        heights = read_raster(relief)[rows * 1000 // side, columns * 1000 // side]
        values = heights + rng.normal(0, 5, 500)
        synthetic.write_samples(
            folder / "samples.csv", synthetic.cell_centres(rows, columns), values
        )
        outputs = {"OUTPUT": folder / "map.tif", "SD": folder / "sd.tif"}
        timing = time_processing("rfmultiscale", **synthetic_inputs(folder), TREES=trees, **outputs)
        mapped = Raster.open(outputs["OUTPUT"]).thinned(10_000)
        truth = Raster.open(folder / "dem.tif").thinned(10_000)
        assert np.corrcoef(mapped.ravel(), truth.ravel())[0, 1] > 0.9
        timings.append(timing.scaled(1, f"{side:,} x {side:,} cells, {trees} trees"))
    growth = (
        f"Ten times the cells took {timings[1].seconds / timings[0].seconds:.1f} times as long."
    )
    return Comparison("A large DEM through rfmultiscale", "2 GB, 12 times", timings, [], growth)
