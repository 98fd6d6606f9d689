import numpy as np
import pytest
from scipy.spatial.distance import cdist

from scorpan.core.geostat.kriging import Kriging
from scorpan.core.geostat.models import Variogram
from scorpan.core.jobs.job import Job
from scorpan.core.learn.blend import BlendMethod
from scorpan.core.learn.regression_kriging import RegressionKriging
from scorpan.core.learn.scales import ScaleChoice
from scorpan.core.learn.trees import TreeSettings
from scorpan.core.prediction.predictor import Column, Sites, Training

BLEND = BlendMethod.with_forest(TreeSettings(100), ScaleChoice())


def landscape(truth, count=700):
    """Values made from a correlated field and three covariates that are noise in space."""
    rng = np.random.default_rng(4)
    xy, features = rng.uniform(0, 1000, (count, 2)), rng.normal(size=(count, 3)).astype("f4")
    field = np.linalg.cholesky(np.exp(-cdist(xy, xy) / 200)) @ rng.normal(size=count)
    sites = Sites(xy, features, tuple(Column(name, name) for name in "abc"))
    return Training(sites, truth(field, *features.T) + rng.normal(0, 0.1, count))


@pytest.mark.parametrize(
    ("truth", "fitting"),
    [
        (lambda field, a, b, c: field, ("kriging", "regression kriging")),
        (lambda field, a, b, c: field + 2 * a, ("regression kriging",)),
        (lambda field, a, b, c: 0.2 * field + 2 * np.abs(a), ("forest",)),
    ],
    ids=["space alone", "a linear trend", "a bent effect"],
)
def test_the_blend_leans_on_the_method_that_fits_and_covers_new_values(truth, fitting):
    data = landscape(truth)
    blend, new = BLEND.fit(data.take(np.arange(200)), Job()), data.take(np.arange(200, 700))
    assert sum(blend.weights[name] for name in fitting) > 0.75
    found = blend.predict(new.sites)
    best = min(np.std(new.values - member.mean) for member in found.members().values())
    assert np.std(new.values - found.mean) < 1.03 * best
    lower, upper = found.interval(90)
    # Both the 200 calibrating and the 500 new values are samples: the sd is 2.5 points.
    assert np.mean((new.values > lower) & (new.values < upper)) == pytest.approx(0.9, abs=0.06)


def test_regression_kriging_finds_the_slope_and_leaves_one_out_in_closed_form():
    data = landscape(lambda field, a, b, c: field + 0.15 * a, count=120)
    variogram = Variogram("exponential", 0.03, 1.0, 200)
    ordinary = Kriging(variogram).fit(data, Job())
    fitted = RegressionKriging.after(ordinary, Job())
    assert fitted.coefficients == pytest.approx([0.15, 0, 0], abs=0.08)

    # A ridge trend is a random effect, so plain kriging with this covariance must agree.
    xy, values = ordinary.training.sites.xy, ordinary.training.values
    design, covariance = (
        fitted.design.at(ordinary.training.sites),
        variogram.covariance(cdist(xy, xy)),
    )
    misfits = []
    for variance in values.var() / 10.0 ** np.arange(-1, 7, 0.5):
        system = np.pad(covariance + variance * design @ design.T, (0, 1), constant_values=1.0)
        system[-1, -1] = 0
        rest = np.arange(1, 121)
        weights = np.linalg.solve(system[np.ix_(rest, rest)], system[rest, 0])
        misfits.append(abs(weights[:-1] @ values[1:] - fitted.left_out.mean[0]))
    assert min(misfits) < 1e-6
    assert max(misfits) > 1e-3


@pytest.mark.parametrize("count", [5, 6, 9])
def test_few_samples_and_many_covariates_claim_no_certainty(count):
    rng = np.random.default_rng(count)
    columns = tuple(Column(str(at), str(at), octave=0, scale=10) for at in range(30))
    sites = Sites(rng.uniform(0, 1000, (60, 2)), rng.normal(size=(60, 30)).astype("f4"), columns)
    few = Training(sites, rng.normal(size=60)).take(np.arange(count))
    assert np.median(BLEND.fit(few, Job()).predict(sites).sd) > 0.5 * few.values.std()
