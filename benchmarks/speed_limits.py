"""Progress and cancel near the tools' limits, where a single step is longest."""

import harness
import landscapes
import numpy as np
from harness import Comparison
from osgeo import ogr, osr
from rasters import write_raster
from waits import watched

PATIENCE = 120  # Seconds, after which a run is cancelled.


def runs(folder):
    """Each case's algorithm and parameters."""
    dem = write_raster(folder / "dem.tif", heights := landscapes.fractal_surface((1000, 1000), 0))
    large = write_raster(folder / "large.tif", np.kron(heights, np.ones((6, 6), "f4")))
    rng, report = np.random.default_rng(0), {"REPORT": folder / "report.html"}
    maps = {"OUTPUT": folder / "map.tif", "SD": folder / "sd.tif"}

    def table(name, header, *columns):
        path = folder / f"{name}.csv"
        np.savetxt(path, np.column_stack(columns), "%.10g", ",", header=header, comments="")
        return {"INPUT": path, **report}

    def points(count):
        places = rng.uniform(0, 999, (2, count))
        values = heights[tuple(places.astype(int))] + rng.normal(0, 8, count)
        return landscapes.cell_centres(*places), values

    def samples(count):
        xy, values = points(count)
        classes = np.digitize(values, np.quantile(values, [0.2, 0.5, 0.8]))
        written = table(f"samples{count}", "x,y,z,soil", xy, values, classes)
        return {**written, "FIELD": "z", "CRS": landscapes.CRS}

    few, some, many, most = map(samples, (10_000, 100_000, 500_000, 2_000_000))
    learned, kriged = {"DEM": dem, **maps}, {"TEMPLATE": dem, **maps}
    profiles, tops = np.divmod(np.arange(500_000), 5)
    layers = np.repeat(np.column_stack(points(100_000)), 5, axis=0)
    horizons = table("horizons", "x,y,z,id,top,end", layers, profiles, 20 * tops, 20 * tops + 20)
    horizons |= {"FIELD": "z", "PROFILE_FIELD": "id", "TOP_FIELD": "top", "BOTTOM_FIELD": "end"}
    parcels = table("parcels", "grass,arable,wood", rng.dirichlet(np.ones(3), 2_000_000))
    parcels |= {
        "PROBABILITY_FIELDS": "grass;arable;wood",
        "CLASS_VALUES": "grass,9,arable,6,wood,1",
    }
    variable = {"NAME": "z", "MEAN": large, "SD_VALUE": 1, "RANGE": 400}
    harness.time_processing("defineuncertainty", **variable, OUTPUT=folder / "z.json")
    simulated = {"VARIABLES": [folder / "z.json"], "RUNS": 4}
    summary = {"SD": maps["SD"], "QUANTILES": maps["OUTPUT"], **report}
    features = {"OUTPUT": folder / "features.gpkg"}
    commas = folder / "commas.csv"
    commas.write_text(most["INPUT"].read_text().replace(",", ";").replace(".", ","))
    zones = squares(folder / "zones.gpkg", points(10_000)[0], 40)
    targets = squares(folder / "targets.gpkg", points(500_000)[0], 0)
    stack = write_raster(folder / "stack.tif", rng.normal(size=(300, *heights.shape)).astype("f4"))
    conditional = {**few, "TEMPLATE": large, "NAME": "z", "UNCERTAINTY": folder / "kriged.json"}
    return {
        "global kriging, 6,000": (
            "ordinarykriging",
            {**samples(6000), **kriged, "MAX_NEIGHBOURS": 6000},
        ),
        "1,000 neighbours": ("ordinarykriging", {**few, **kriged, "MAX_NEIGHBOURS": 1000}),
        "PyKrige, 3,000": ("ordinarykriging", {**samples(3000), **kriged, "ENGINE": "pykrige"}),
        "kriging, 500,000": ("ordinarykriging", {**many, **kriged}),
        "kriging, 2,000,000": ("ordinarykriging", {**most, **kriged}),
        "decimal commas, 2,000,000": ("moransi", {**most, "INPUT": commas}),
        "targets, 500,000": (
            "ordinarykriging",
            {**few, "TARGETS": targets, "PREDICTIONS": features["OUTPUT"]},
        ),
        "zones, 10,000": (
            "ordinarykriging",
            {**few, "ZONES": zones, "ZONE_STATISTICS": features["OUTPUT"]},
        ),
        "other formats, 6,000 x 6,000": (
            "ordinarykriging",
            {**conditional, "OUTPUT": folder / "map.asc", "SD": folder / "sd.gpkg"},
        ),
        "drift, 500,000": ("universalkriging", {**many, **maps, "COVARIATES": [dem]}),
        "variogram, 2,000,000": ("fitvariogram", {**most, "OUTPUT": folder / "variogram.json"}),
        "Moran's I, 2,000,000": ("moransi", most),
        "scale range, 2,000,000": ("variogramscalerange", {**most, "DEM": dem}),
        "validation, 2,000,000": ("validatemap", {**most, "PREDICTION": dem}),
        "forest, 100,000": ("rfmultiscale", {**some, **learned}),
        "sweep, 100,000": ("scalesweep", {**some, "DEM": dem, "OUTPUT": folder / "steps.csv"}),
        "classes, 50,000": (
            "classmap",
            {**samples(50_000), "FIELD": "soil", "DEM": dem, "OUTPUT": maps["OUTPUT"]},
        ),
        "soilmap, 100,000": ("soilmap", {**some, **learned}),
        "linear, 500,000": ("bootstrapmodel", {**many, **learned, "LEARNER": "linear"}),
        "gam, 50,000": ("bootstrapmodel", {**samples(50_000), **learned, "LEARNER": "gam"}),
        "gam, 2,400 terms": (
            "bootstrapmodel",
            {**samples(20_000), **maps, "COVARIATES": [stack], "LEARNER": "gam"},
        ),
        "svm, 10,000": ("bootstrapmodel", {**few, **learned, "LEARNER": "svm"}),
        "Cubist, 10,000": ("bootstrapmodel", {**few, **learned}),
        "Cubist, 30,000": ("bootstrapmodel", {**samples(30_000), **learned}),
        "profiles, 100,000": ("depthspline", {**horizons, "CRS": landscapes.CRS, **features}),
        "parcels, 2,000,000": ("propagateclasses", {**parcels, **features}),
        "variable, 6,000 x 6,000": (
            "defineuncertainty",
            {**variable, "OUTPUT": folder / "again.json", **report},
        ),
        "fields, 6,000 x 6,000": ("simulate", {**simulated, "OUTPUT": folder / "runs"}),
        "runs, 6,000 x 6,000": ("propagate", {**simulated, "EXPRESSION": "slope(z)", **summary}),
        "conditional runs, 6,000 x 6,000": (
            "propagate",
            {"VARIABLES": [conditional["UNCERTAINTY"]], "RUNS": 4, "EXPRESSION": "z", **summary},
        ),
        "a model, 6,000 x 6,000": (
            "propagatemodel",
            {**simulated, "ALGORITHM": "native:slope", "ZONES": zones, **summary},
        ),
        "a stack of 300 runs": ("summarise", {"INPUT": stack, **summary}),
    }


def squares(path, centres, reach):
    """A GeoPackage of squares that reach so far from their centres, or of points."""
    source = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    reference = osr.SpatialReference()
    reference.SetFromUserInput(landscapes.CRS)
    layer = source.CreateLayer(path.stem, reference, ogr.wkbPolygon if reach else ogr.wkbPoint)
    layer.StartTransaction()
    for x, y in centres.tolist():
        feature = ogr.Feature(layer.GetLayerDefn())
        point = ogr.CreateGeometryFromWkt(f"POINT ({x} {y})")
        feature.SetGeometry(point.Buffer(reach, 1) if reach else point)
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return path


def long_job_near_the_limits(folder):
    timings = [
        harness.time_python(name, watched, *run, PATIENCE) for name, run in runs(folder).items()
    ]
    return Comparison("Samples or cells near the limits", "progress and cancel within 2 s", timings)
