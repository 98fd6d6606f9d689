"""Every algorithm with its defaults and its report, small and large, and the plugin's own start."""

import os
import sys
from dataclasses import replace

import harness
import landscapes
import numpy as np
from harness import MEUSE, Comparison
from waits import watched

EXAMPLES = harness.ROOT / "examples"


def runs(folder, samples, dem, horizons, parcels):
    """Each algorithm's parameters, in an order in which each finds what it needs."""
    maps = {"OUTPUT": folder / "map.tif", "SD": folder / "sd.tif"}
    summary = {"MEAN": folder / "mean.tif", "SD": folder / "sd.tif"}
    variable, program = folder / "dem.json", EXAMPLES / "linear_program"
    profile = {"PROFILE_FIELD": "profile", "TOP_FIELD": "top", "BOTTOM_FIELD": "bottom"}
    found = {
        "terrainpyramid": {"DEM": dem, "OUTPUT": maps["OUTPUT"]},
        "encodecyclic": {"INPUT": dem, "OUTPUT": maps["OUTPUT"]},
        "depthspline": {**horizons, **profile, "FIELD": "clay", "OUTPUT": folder / "clay.gpkg"},
        "moransi": samples,
        "fitvariogram": {**samples, "OUTPUT": folder / "variogram.json"},
        "variogramscalerange": {**samples, "DEM": dem},
        "ordinarykriging": {**samples, "TEMPLATE": dem, **maps},
        "universalkriging": {**samples, "COVARIATES": [dem], **maps},
        "validatemap": {**samples, "PREDICTION": maps["OUTPUT"]},
        "scalesweep": {**samples, "DEM": dem, "OUTPUT": folder / "steps.csv"},
        "rfmultiscale": {**samples, "DEM": dem, **maps},
        "bootstrapmodel": {**samples, "DEM": dem, **maps},
        "classmap": {**samples, "FIELD": "soil", "DEM": dem, "OUTPUT": maps["OUTPUT"]},
        "soilmap": {**samples, "DEM": dem, **maps},
        "defineuncertainty": {
            "NAME": "dem",
            "MEAN": dem,
            "SD_VALUE": 1,
            "RANGE": 400,
            "OUTPUT": variable,
        },
        "simulate": {"VARIABLES": [variable], "OUTPUT": folder / "runs"},
        "summarise": {"INPUT": folder / "runs" / "dem.tif", **summary},
        "propagate": {"VARIABLES": [variable], "EXPRESSION": "slope(dem)", **summary},
        "propagatemodel": {"VARIABLES": [variable], "ALGORITHM": "native:slope", **summary},
        "propagateprogram": {
            "VARIABLES": [program / "b0.json", program / "b1.json"],
            "PROGRAM": sys.executable,
            "ARGUMENTS": "line.py",
            "INPUT_TEMPLATES": [program / "line.py", program / "input.txt.template"],
            "RESULT_FILE": "output.txt",
        },
        "propagateclasses": {
            "INPUT": parcels,
            "PROBABILITY_FIELDS": "grass;arable;wood",
            "CLASS_VALUES": "grass,95,arable,60,wood,120",
            "OUTPUT": folder / "parcels.gpkg",
        },
    }
    report = {"REPORT": folder / "report.html"}
    return {
        name: own if name == "encodecyclic" else {**own, **report} for name, own in found.items()
    }


def job_meuse(folder):
    samples = {"INPUT": MEUSE / "meuse.gpkg", "FIELD": "log_zinc"}
    horizons = {"INPUT": EXAMPLES / "horizons.csv", "CRS": "EPSG:28992"}
    planned = runs(folder, samples, MEUSE / "dem.tif", horizons, EXAMPLES / "parcels.csv")
    timings = [
        replace(harness.time_qgis_process(name, **own), name=name) for name, own in planned.items()
    ]
    title = "Meuse through qgis_process, with QGIS's own start"
    return Comparison(title, "5 s; 15 s with forests; 30 s for the sweep and soilmap", timings)


def job_large(folder):
    sites = landscapes.landscape(folder / "dem.tif", 1000, 3000)
    values = landscapes.standardised(landscapes.feature(sites, "elevation_o3"))
    values += np.random.default_rng(0).normal(0, 0.5, len(values))
    table = np.column_stack([sites.xy, values, np.digitize(values, [-1, 0, 1])])
    np.savetxt(folder / "samples.csv", table, "%.10g", ",", header="x,y,z,soil", comments="")
    layers = np.repeat(table[:, :3], 5, axis=0)
    profiles, tops = np.divmod(np.arange(len(layers)), 5)
    rows = np.column_stack([layers, profiles, 20 * tops, 20 * tops + 20])
    header = "x,y,clay,profile,top,bottom"
    np.savetxt(folder / "horizons.csv", rows, "%.10g", ",", header=header, comments="")
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 50_000)
    np.savetxt(folder / "parcels.csv", shares, "%.8f", ",", header="grass,arable,wood", comments="")
    samples = {"INPUT": folder / "samples.csv", "FIELD": "z", "CRS": landscapes.CRS}
    horizons = {"INPUT": folder / "horizons.csv", "CRS": landscapes.CRS}
    planned = runs(folder, samples, folder / "dem.tif", horizons, folder / "parcels.csv")
    planned["bootstrapmodel"]["CV"] = (
        "none"  # Ten folds would repeat all of Cubist's fits ten times.
    )
    timings = [harness.time_python(name, watched, name, own) for name, own in planned.items()]
    title = "3,000 samples and a million cells through processing.run"
    return Comparison(title, "progress and cancel within 2 s", timings)


def job_ebergoetzen(folder):
    site = harness.site_data() / "ebergoetzen"
    outputs = {
        name: folder / f"{name}.tif" for name in ("OUTPUT", "LOWER", "UPPER", "APPLICABILITY")
    }
    inputs = {"INPUT": site / "eberg.gpkg", "FIELD": "SNDMHT_A", "DEM": site / "dem.tif"}
    parameters = {**inputs, **outputs, "REPORT": folder / "report.html"}
    timing = harness.time_python("processing.run", watched, "soilmap", parameters)
    return Comparison("soilmap on all of Ebergoetzen", "360 s", [timing])


def job_provider(_folder):
    return Comparison("Loading the provider", "0.3 s", [harness.time_python("QGIS", provider)])


def provider():
    from qgis.core import QgsApplication

    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QgsApplication([], False)
    application.initQgis()

    def work():
        application.plugin = sys.modules["scorpan"].classFactory(None)
        application.plugin.initProcessing()

    return work
