"""soilmap with its defaults beside kriging and the forest with theirs, on the same folds.

    python benchmarks/accuracy_soilmap.py [SITE ...]

Kriging's variogram is fitted again in each fold, as soilmap's is. The table is in help/soilmap.md.
"""

import sys
from dataclasses import dataclass

from accuracy_scales import SITES, open_site

from scorpan.core.data.area import choose_area
from scorpan.core.geostat.kriging import Kriging
from scorpan.core.jobs.job import Job
from scorpan.core.learn.blend import BlendMethod
from scorpan.core.prediction.transforms import Transform
from scorpan.core.workflows.learning.forest import ForestOptions
from scorpan.core.workflows.mapping.model import fit_model
from scorpan.core.workflows.mapping.splits import ValidationPlan
from scorpan.core.workflows.mapping.validation import validate
from scorpan.core.workflows.preparation.covariates import CovariateLayers, prepare_covariates


@dataclass(frozen=True)
class Refitted:
    """Kriging without its closed-form validation."""

    predictor: object = None

    def fit(self, training, job):
        return Refitted(Kriging().fit(training, job))

    def predict(self, sites, spread=True):
        return self.predictor.predict(sites, spread=spread)


def main(sites):
    print(
        "| Site | Folds | Kriging R² | Forest R² | soilmap R² | Its 90% coverage |\n"
        + "|---" * 6
        + "|"
    )
    for site in sites:
        samples, dem = open_site(site)
        covariates = prepare_covariates(CovariateLayers(dem))
        area = choose_area(samples, covariate=dem)
        options, found = ForestOptions(), []
        for method, transform in (
            (Refitted(), "none"),
            (options.method, "none"),
            (BlendMethod.with_forest(options.trees, options.scales), "automatic"),
        ):
            model = fit_model(samples, method, covariates, Transform(transform), Job())
            main = validate(model, ValidationPlan(), area, 90, Job())
            found.append([one for one in (main.near_samples, main) if one])

        for row in zip(*found):
            scores = " | ".join(f"{one.scores.r2:.3f}" for one in row)
            print(
                f"| {site} | {row[0].scheme} | {scores} | {row[2].scores.coverage:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or SITES)
