"""Monte Carlo propagation: correlated fields beside gstat, and memory on large and long jobs."""

import tempfile
from pathlib import Path

import harness
import numpy as np
from rasters import read_raster, write_raster

CELL, RANGE, ACF0 = 30.0, 900.0, 0.8


def job_correlated_fields(folder):
    """As spup calls gstat: unconditional sequential simulation with 20 neighbours."""
    side, runs = 300, 100
    file = _variable(folder, side)
    outputs = {key: folder / f"{key}.tif" for key in ("MEAN", "SD")}
    ours = [
        harness.time_python("core", _core, file, runs, outputs),
        harness.time_processing(
            "propagate", VARIABLES=[file], EXPRESSION="z", RUNS=runs, **outputs
        ),
    ]
    peer = harness.time_r(
        "gstat",
        f"""library(gstat); set.seed(1)
        cells <- expand.grid(x = {CELL} * 1:{side}, y = {CELL} * 1:{side})
        model <- vgm({ACF0}, "Sph", {RANGE}, {1 - ACF0})""",
        f"""g <- gstat(formula = z ~ 1, locations = ~x + y, dummy = TRUE, beta = 0, model = model,
                       nmax = 20)
        z <- 100 + 2 * as.matrix(predict(g, cells, nsim = {runs}, debug.level = 0)[, -(1:2)])
        means <- rowMeans(z); sds <- sqrt(rowSums((z - means)^2) / {runs - 1})""",
        f"writeBin(unname(c(means, sds)), '{folder / 'gstat.bin'}')",
    )
    theirs = _describe(*np.fromfile(folder / "gstat.bin").reshape(2, side, side), runs)
    own = _describe(*map(read_raster, outputs.values()), runs)
    assert np.allclose(own, theirs, rtol=0.05), (own, theirs)
    agreement = (
        f"Mean sd {own[0]:.3f} and {theirs[0]:.3f}; semivariance at 5 cells {own[1]:.2f} and "
        f"{theirs[1]:.2f} (ours and gstat's)."
    )
    return harness.Comparison("100 correlated fields of 300 x 300", "40x", ours, [peer], agreement)


def job_large_grid_with_quantiles(folder):
    file, quantiles = _variable(folder, 2000), folder / "quantiles.tif"
    outputs = {"MEAN": folder / "mean.tif", "SD": folder / "sd.tif", "QUANTILES": quantiles}
    timing = harness.time_processing(
        "propagate", VARIABLES=[file], EXPRESSION="z", RUNS=500, **outputs
    )
    found = read_raster(quantiles).mean(axis=(1, 2))
    assert np.allclose(found, 100 + 2 * np.array([-1.645, 0, 1.645]), atol=0.03), found
    agreement = f"Mean quantiles {found.round(2)}; in theory 96.71, 100 and 103.29."
    job = "500 runs on 2,000 x 2,000 with quantiles"
    return harness.Comparison(job, "under 2 GB", [timing], agreement=agreement)


def job_runs_through_a_model(folder):
    file = _variable(folder, 200)
    timings = [
        harness.time_python(f"{runs} runs", _through_model, file, runs, folder)
        for runs in (50, 500)
    ]
    job, target = "A two-step .model3 on 200 x 200", "no growth in memory"
    return harness.Comparison(job, target, timings, agreement="No temporary file was left.")


def _variable(folder, side):
    from scorpan.core.data.raster import Raster
    from scorpan.core.uncertainty.variable import correlogram
    from scorpan.core.workflows.montecarlo.define_variable import define_variable
    from scorpan.core.workflows.montecarlo.definition import Band, Definition

    parameters = {
        key: Band(
            Raster.open(write_raster(folder / f"in_{key}.tif", np.full((side, side), value), CELL))
        )
        for key, value in (("mean", 100.0), ("sd", 2.0))
    }
    definition = Definition("z", "normal", parameters, correlogram("spherical", RANGE, ACF0))
    define_variable(definition, folder / "z.json")
    return folder / "z.json"


def _describe(mean, sd, runs):
    """The mean of independent fields has their variogram, divided by their number."""
    return sd.mean(), runs * np.mean((mean[5:] - mean[:-5]) ** 2) / 2


def _core(file, runs, outputs):
    from scorpan.core.uncertainty.design import Design
    from scorpan.core.workflows.montecarlo.propagation import propagate
    from scorpan.core.workflows.montecarlo.summary_request import SummaryFiles, SummaryRequest
    from scorpan.core.workflows.montecarlo.uncertain_inputs import UncertainInputs
    from scorpan.core.workflows.montecarlo.variable_file import read_variable

    request = SummaryRequest(SummaryFiles(outputs["MEAN"], outputs["SD"]))
    return lambda: propagate(UncertainInputs([read_variable(file)], Design(runs)), "z", request)


def _through_model(file, runs, folder):
    import in_qgis

    in_qgis.start(tempfile.mkdtemp(dir=folder))
    from graphical_models import slope_model, temporary_files

    tempfile.tempdir = tempfile.mkdtemp(dir=folder)
    model, before = slope_model(Path(folder, "slope.model3")), temporary_files()

    def work():
        settings = {"MODEL_FILE": model, "RUNS": runs, "SD": Path(folder, "slope_sd.tif")}
        in_qgis.run("propagatemodel", VARIABLES=[file], **settings)
        assert temporary_files() == before

    return work
