"""The Monte Carlo loop and its summaries against closed forms."""

import sys

import numpy as np
import pytest
from rasters import band_names, read_raster, write_raster
from scipy.spatial.distance import cdist
from variables import box, grid_of, spherical, zones_of

from scorpan.core.data.raster import Raster
from scorpan.core.errors import CancelledError, ScorpanError
from scorpan.core.jobs.job import Feedback, Job
from scorpan.core.uncertainty.design import Design
from scorpan.core.uncertainty.variable import INDEPENDENT, correlogram
from scorpan.core.workflows.montecarlo import spool
from scorpan.core.workflows.montecarlo.definition import Band, Definition
from scorpan.core.workflows.montecarlo.program import Program
from scorpan.core.workflows.montecarlo.propagation import propagate, simulate
from scorpan.core.workflows.montecarlo.summary import summarise
from scorpan.core.workflows.montecarlo.summary_request import SummaryFiles, SummaryRequest
from scorpan.core.workflows.montecarlo.uncertain_inputs import UncertainInputs

SHAPE = (20, 24)
SHORT = correlogram("spherical", 60)


@pytest.fixture
def variable(tmp_path):
    def make(name="z", mean=10.0, sd=2.0, dependence=SHORT, **settings):
        path = write_raster(tmp_path / f"{name}_mean.tif", np.zeros(SHAPE) + mean, **settings)
        return Definition(name, "normal", {"mean": Band(Raster.open(path)), "sd": sd}, dependence)

    return make


def number(name, mean, sd):
    return Definition(name, "normal", {"mean": mean, "sd": sd})


@pytest.mark.parametrize(
    ("dependence", "correlation", "sampling"),
    [
        (INDEPENDENT, lambda h: h == 0, "random"),
        (SHORT, lambda h: spherical(h, 60), "random"),
        (SHORT, lambda h: spherical(h, 60), "lhs"),
        (correlogram("spherical", 600), lambda h: spherical(h, 600), "stratified"),
        (
            correlogram("exponential", 3000, 0.5),
            lambda h: (np.exp(-h / 3000) + (h == 0)) / 2,
            "random",
        ),
    ],
)
def test_the_sd_of_a_zone_matches_the_closed_form(variable, dependence, correlation, sampling):
    inputs = UncertainInputs([variable(dependence=dependence)], Design(1500, sampling))
    request = SummaryRequest(zones=zones_of(box(2, 3, 12, 15)), area_unit="hectare")
    zones = propagate(inputs, "z", request).summary.zones
    centres = grid_of(12, 15).centres(grid_of(12, 15).whole)
    expected = 2 * np.sqrt(np.mean(correlation(cdist(centres, centres))))
    assert zones.averages.sd[0] == pytest.approx(expected, rel=3.5 / np.sqrt(2 * 1500))
    assert zones.averages.mean[0] == pytest.approx(10, abs=4 * expected / np.sqrt(1500))
    assert zones.totals.values == pytest.approx(1.8 * zones.averages.values)


def test_strata_lower_the_error_of_cell_means_and_each_sampling_knows_its_error(variable):
    errors = {}
    for sampling in ("random", "stratified", "lhs"):
        inputs = UncertainInputs(
            [variable(dependence=correlogram("spherical", 20))], Design(200, sampling)
        )
        maps = propagate(inputs, "z ^ 2").summary.maps
        errors[sampling] = np.sqrt(np.mean((maps["mean"] - 104) ** 2))
        assert np.sqrt(np.mean(maps["mc_error"] ** 2)) == pytest.approx(errors[sampling], rel=0.15)
        assert maps["sd"].mean() == pytest.approx(np.sqrt(1632), rel=0.015)
    assert errors["lhs"] < 0.3 * errors["random"]
    assert errors["stratified"] < 0.5 * errors["random"]


def test_the_summary_is_that_of_the_kept_runs_with_their_gaps(variable, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_VALUES_A_STRIP", 5000)
    files = SummaryFiles(**{key: tmp_path / f"{key}.tif" for key in vars(SummaryFiles())})
    mean = np.linspace(1, 12, 480).reshape(SHAPE)
    mean[0, 0] = np.nan
    request, job = SummaryRequest(files, (0.1, 0.5), threshold=2.5), Job()
    propagate(UncertainInputs([variable(mean=mean)], Design(60)), "sqrt(z)", request, job)
    runs = read_raster(files.realisations)[:, 1:]
    above = np.sum(runs > 2.5, axis=0) / np.isfinite(runs).sum(axis=0)
    expected = {
        "mean": np.nanmean(runs, axis=0),
        "sd": np.nanstd(runs, axis=0, ddof=1),
        "relative_error": np.nanstd(runs, axis=0, ddof=1) / np.nanmean(runs, axis=0),
        "quantiles": np.nanquantile(runs, [0.1, 0.5], axis=0),
        "exceedance": above,
        "likelihood": 1.0 + (above >= 0.5) + (above >= 0.9) + (above >= 0.99),
        "missing": np.isnan(runs).sum(axis=0),
    }
    for key, values in expected.items():
        found = read_raster(getattr(files, key))
        assert found[..., 1:, :] == pytest.approx(values, rel=1e-5), key
        assert key == "missing" or np.isnan(found[..., 0, 0]).all()
    assert band_names(files.quantiles) == ["q10", "q50"]
    assert any("runs gave no value" in note.text and note.is_warning for note in job.notes)


def test_every_route_and_thread_count_gives_the_same_runs(variable, tmp_path):
    inputs = UncertainInputs([variable(), number("k", 3.0, 1.0)], Design(30, "lhs", seed=7))
    by_expression = propagate(inputs, "z", job=Job(threads=1)).summary.maps["mean"]
    by_function = propagate(inputs, lambda z, k: z, job=Job(threads=3)).summary.maps["mean"]
    paths = simulate(inputs, tmp_path / "runs")
    by_stack = summarise(Raster.open(paths["z"]), SummaryRequest()).maps["mean"]
    assert np.array_equal(by_expression, by_function)
    assert np.array_equal(by_expression, by_stack)
    assert np.ptp(read_raster(paths["k"]), axis=(1, 2)).max() == 0


def test_shares_of_the_variance(variable):
    inputs = UncertainInputs([variable(sd=1.0), number("k", 5.0, 2.0)], Design(1000, "lhs"))
    summary = propagate(inputs, "z + k", SummaryRequest(shares=True)).summary
    assert summary.shares == pytest.approx({"z": 0.2, "k": 0.8}, abs=0.01)
    assert summary.additivity == pytest.approx(1, abs=0.02)


def test_zones_may_overlap_be_tiny_or_miss_the_map(variable):
    inputs = UncertainInputs([variable(mean=np.arange(480.0).reshape(SHAPE), sd=0.0)], Design(2))
    shapes = box(0, 0, 1, 4), box(0, 2, 1, 4), box(1.1, 1.1, 0.2, 0.2), box(50, 50, 2, 2)
    zones = propagate(inputs, "z", SummaryRequest(zones=zones_of(*shapes))).summary.zones
    assert zones.averages.mean == pytest.approx([1.5, 3.5, 25, np.nan], nan_ok=True)
    assert zones.totals.mean == pytest.approx([600, 1400, 100, np.nan], nan_ok=True)
    with pytest.raises(ScorpanError, match="miss the map"):
        propagate(inputs, "z", SummaryRequest(zones=zones_of(shapes[-1])))


def test_a_range_is_in_metres_on_a_grid_in_degrees(variable):
    # At 60 degrees north these cells are 55.8 m wide and 111.4 m high.
    place = {"cell": 0.001, "corner": (10, 60.01), "crs": "EPSG:4326"}
    inputs = UncertainInputs([variable(dependence=correlogram("spherical", 300), **place)])

    def steps(z):
        return [np.mean(np.diff(z, axis=axis) ** 2) / 8 for axis in (0, 1)]

    expected = 1 - spherical([111.4, 55.8], 300)
    assert propagate(inputs, steps).summary.overall.mean == pytest.approx(expected, rel=0.03)


def test_regions_share_a_class_and_differ_from_each_other(tmp_path):
    regions = Raster.open(write_raster(tmp_path / "r.tif", np.array([[7.0, 7, 3, np.nan]])))
    table = {"values": (1.0, 2.0), "probabilities": (0.3, 0.7), "classes": ("sand", "peat")}
    inputs = UncertainInputs(
        [Definition("soil", "categorical", {}, Band(regions), **table)], Design(600)
    )
    runs = read_raster(simulate(inputs, tmp_path)["soil"])[:, 0]
    assert np.array_equal(runs[:, 0], runs[:, 1])
    assert np.mean(runs[:, 0] == runs[:, 2]) == pytest.approx(0.58, abs=0.07)
    peat = propagate(inputs, 'soil == "peat"').summary.maps["mean"][0]
    assert peat == pytest.approx([0.7, 0.7, 0.7, np.nan], abs=0.06, nan_ok=True)


def test_a_failed_run_stops_the_job_with_its_cause():
    def model(k):
        return {True: 1.0}[k < 2]

    with pytest.raises(ScorpanError, match=r"Run \d+ \(k = [23]\.\d+\) failed: KeyError"):
        propagate(UncertainInputs([number("k", 0.0, 1.0)], Design(500)), model)


def test_inputs_that_do_not_meet_are_refused(variable):
    inputs = UncertainInputs([variable(), variable("far", corner=(600_000, 5_000_000))])
    with pytest.raises(ScorpanError, match=r"'far' covers x 600000.*covers x 500000"):
        propagate(inputs, "z + far")


def test_cancel_leaves_nothing(variable, tmp_path):
    class Impatient(Feedback):
        done = 0.0

        def progress(self, fraction):
            self.done = fraction

        def cancelled(self):
            return self.done > 0.3

    request = SummaryRequest(SummaryFiles(realisations=tmp_path / "out" / "runs.tif"))
    with pytest.raises(CancelledError):
        propagate(UncertainInputs([variable()]), "z", request, Job(Impatient()))
    assert not list((tmp_path / "out").iterdir())


def test_cancel_stops_a_program_that_is_running(tmp_path):
    started = tmp_path / "started"

    class Watching(Feedback):
        def cancelled(self):
            return started.exists()

    code = f"import time; open(r'{started}', 'w'); time.sleep(3000)"
    model = Program(sys.executable, f'-S -c "{code}" {{{{k}}}}', seconds=20).model(["k"])
    with pytest.raises(CancelledError):
        propagate(UncertainInputs([number("k", 0.0, 1.0)]), model, job=Job(Watching()))


@pytest.mark.parametrize("expression", ["slope(z)", "aspect(z)", "plan_curvature(z) + z"])
@pytest.mark.parametrize("rows", [1, 7])
def test_strips_of_rows_do_not_show_in_a_summary(variable, monkeypatch, expression, rows):
    heights = np.random.default_rng(0).normal(50, 5, SHAPE)
    heights[6:8, 3:9] = np.nan
    inputs = UncertainInputs([variable(mean=heights)], Design(20, "lhs"))
    whole = propagate(inputs, expression).summary.maps
    monkeypatch.setattr("scorpan.core.uncertainty.statistics._CELLS_A_STRIP", rows * SHAPE[1])
    for name, values in propagate(inputs, expression).summary.maps.items():
        np.testing.assert_array_equal(values, whole[name])
