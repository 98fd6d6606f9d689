"""Default ordinary kriging against automap's autoKrige, on ten fixed hold-out splits a target.

    python benchmarks/accuracy_kriging.py

The defaults were chosen on the first group of targets. The second was run only afterwards.
"""

import subprocess
import tempfile
from pathlib import Path

import harness
import numpy as np
from datasets import read_columns

from scorpan.core.data.samples import place_numbers
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.jobs.job import Job
from scorpan.core.prediction.predictor import Sites, Training

SPLITS, HELD_OUT = 10, 0.25
MOST_SAMPLES = 1200  # autoKrige takes minutes a split on all of Ebergoetzen.
SITES = {
    "Meuse": ("meuse/meuse.csv", "x", "y"),
    "California": ("california/prcpCA.csv", "X", "Y"),
    "Hunter": ("hunter/HV_subsoilpH.csv", "X", "Y"),
    "Edgeroi": ("edgeroi/carbon.csv", "east", "north"),
    "Ebergoetzen": ("ebergoetzen/eberg.csv", "X", "Y"),
}
GROUPS = {
    "Used to choose the defaults": {
        "Meuse": "log_zinc copper om elev",
        "California": "ANNUAL JUL",
        "Hunter": "pH60_100cm",
        "Edgeroi": "c_0_5 c_30_60",
        "Ebergoetzen": "SNDMHT_A CLYMHT_C",
    },
    "Kept aside": {
        "Meuse": "log_lead cadmium zinc",
        "California": "JAN APR OCT",
        "Edgeroi": "c_5_15 c_60_100",
        "Ebergoetzen": "SLTMHT_B CLYMHT_A SNDMHT_D",
    },
}
AUTOKRIGE = """
suppressMessages({library(sp); library(automap)})
data <- read.csv(commandArgs(TRUE)[1]); splits <- data[-(1:3)]; coordinates(data) <- ~x + y
found <- do.call(rbind, lapply(splits, function(held) {
  capture.output(map <- autoKrige(z ~ 1, data[held == 0, ], data[held == 1, ])$krige_output)
  cbind(map$var1.pred, map$var1.stdev)
}))
write.table(found, commandArgs(TRUE)[2], row.names = FALSE, col.names = FALSE, na = "nan")
"""


def load(site, field):
    """One sample for each place, since autoKrige and Scorpan treat duplicates differently."""
    file, x, y = SITES[site]
    table = read_columns(harness.site_data() / file)
    known = ~np.isnan(table[field])
    xy, values = np.column_stack([table[x], table[y]])[known], table[field][known]
    first = np.unique(place_numbers(xy), return_index=True)[1]
    kept = np.random.default_rng(0).permutation(first)[:MOST_SAMPLES]
    return xy[kept], values[kept]


def splits(count):
    return [
        np.random.default_rng(seed).permutation(count) < HELD_OUT * count for seed in range(SPLITS)
    ]


def autokrige(xy, values):
    """The means and standard deviations of the held-out samples, shaped (splits, 2, samples)."""
    with tempfile.TemporaryDirectory() as folder:
        script, given, found = (Path(folder, name) for name in ("run.R", "in.csv", "out.txt"))
        script.write_text(AUTOKRIGE)
        header = ",".join(["x", "y", "z", *(f"split{index}" for index in range(SPLITS))])
        table = np.column_stack([xy, values, *splits(len(xy))])
        np.savetxt(given, table, delimiter=",", header=header, comments="")
        command = [harness.peer("Rscript"), script, given, found]
        subprocess.run(command, check=True, capture_output=True, env=harness.peer_environment())
        return np.loadtxt(found).reshape(SPLITS, -1, 2).transpose(0, 2, 1)


def scorpan(xy, values):
    found = []
    for held in splits(len(xy)):
        kriging = Kriging().fit(Training(Sites.at(xy[~held]), values[~held]), Job())
        prediction = kriging.predict(Sites.at(xy[held]))
        found.append([prediction.mean, prediction.sd])
    return np.array(found)


def scores(values, found):
    """The mean RMSE of the splits, and the coverage of the 90% intervals."""
    errors = np.array([values[held] for held in splits(len(values))]) - found[:, 0]
    return np.sqrt(np.mean(errors**2, axis=1)).mean(), np.mean(
        np.abs(errors) <= 1.6449 * found[:, 1]
    )


def main():
    print("| Target | Samples | RMSE | autoKrige | Ratio | Coverage | autoKrige |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for group, targets in GROUPS.items():
        rows = []
        named = [(site, field) for site, fields in targets.items() for field in fields.split()]
        for site, field in named:
            xy, values = load(site, field)
            (ours, held), (theirs, their_held) = (
                scores(values, method(xy, values)) for method in (scorpan, autokrige)
            )
            rows.append((np.log(ours / theirs), held, their_held))
            print(
                f"| {site} `{field}` | {len(xy):,} | {ours:.4g} | {theirs:.4g} | "
                f"{ours / theirs:.3f} | {held:.1%} | {their_held:.1%} |",
                flush=True,
            )
        ratio, held, their_held = np.mean(rows, axis=0)
        print(
            f"| **{group}** | | | | **{np.exp(ratio):.3f}** | **{held:.1%}** | {their_held:.1%} |"
        )


if __name__ == "__main__":
    main()
