"""Cubist and other learners, with the bootstrap."""

from __future__ import annotations

from typing import Any

from ..core.errors import ScorpanError
from ..core.learn.learners import LearnerOptions, learner_names
from .shared.algorithm import Group, ScorpanAlgorithm
from .shared.covariates import declare_covariates, read_layers
from .shared.forest import applicability_results, declare_applicability, read_scales
from .shared.form import Form
from .shared.grid import declare_grid
from .shared.inputs import Inputs
from .shared.maps import declare_map, deliver_map, read_request
from .shared.run import Run
from .shared.samples import declare_samples, declare_transform, read_samples
from .shared.styles import Style
from .shared.validation import declare_validation

_DEFAULTS = LearnerOptions()
_LOGGED_LINES = 60
_EXTRAS = ("CI_LOWER", "CI_UPPER", "REALISATIONS", "RULES", "APPLICABILITY", "DISSIMILARITY")
# Name, label, help, minimum, maximum.
_WHOLE_NUMBERS = (
    ("COMMITTEES", "Cubist: committees", "Each mends the errors of the one before.", 1, 100),
    ("NEIGHBOURS", "Cubist: neighbours", "Similar samples that correct the rules. Slow.", 0, 9),
    ("MAX_RULES", "Cubist: most rules", "In each committee.", 1, 1000),
    ("TREES", "Forest: trees", "Shared between the fits, with 20 or more in each.", 5, 10_000),
)


class BootstrapModel(ScorpanAlgorithm):
    title = "Cubist and other learners, bootstrapped"
    section = Group.LEARNING
    keywords = (
        "cubist, bootstrap, bagging, scorpan, linear regression, gam, additive model, svm, "
        "support vector, rules, prediction interval, machine learning"
    )

    def declare(self, form: Form) -> None:
        declare_samples(form)
        declare_transform(form)
        declare_covariates(form)
        help_text = (
            "Cubist's rules and the linear model can be read. Gam is a sum of smooth curves."
        )
        form.choice("LEARNER", "Learner", help_text, learner_names(), _DEFAULTS.learner)
        form.number(
            "BOOTSTRAPS",
            "Bootstrap fits",
            "The map is the mean of this many fits to resampled data. 1 is a single plain fit.",
            _DEFAULTS.bootstraps,
            minimum=0,
            maximum=1000,
            whole=True,
        )
        for name, label, help_text, least, most in _WHOLE_NUMBERS:
            default = getattr(_DEFAULTS, name.lower())
            form.number(
                name,
                label,
                help_text,
                default,
                minimum=least,
                maximum=most,
                whole=True,
                advanced=True,
            )
        form.number(
            "EXTRAPOLATION",
            "Cubist: extrapolation (%)",
            "How far a rule may predict beyond its samples' values, as a share of their range.",
            100 * _DEFAULTS.extrapolation,
            minimum=0,
            maximum=100,
            advanced=True,
        )
        declare_grid(form, advanced=True)
        declare_validation(form)
        declare_map(form)
        declare_applicability(form)
        _declare_own_outputs(form)

    def check(self, inputs: Inputs) -> None:
        if inputs["BOOTSTRAPS"] < 2 and (inputs.given("CI_LOWER") or inputs.given("CI_UPPER")):
            raise ScorpanError("CI_LOWER and CI_UPPER need several fits. Raise BOOTSTRAPS.")

    def execute(self, run: Run) -> dict[str, Any]:
        from ..core.workflows.learning.bootstrap import BootstrapExtras, map_with_bootstrap

        samples, layers, report = read_samples(run), read_layers(run), run.output("REPORT")
        request = read_request(run, samples, layers.first)
        options = LearnerOptions(
            run["LEARNER"],
            run["BOOTSTRAPS"],
            run["SEED"],
            extrapolation=run["EXTRAPOLATION"] / 100,
            **{name.lower(): run[name] for name, *_ in _WHOLE_NUMBERS},
        )
        paths: dict[str, Any] = {name.lower(): run.output(name) for name in _EXTRAS}
        extras = BootstrapExtras(**paths, survey=bool(report))
        mapping, reporting = run.job.split(19, bool(report))
        scales = read_scales(run)
        result = map_with_bootstrap(samples, layers, request, options, scales, extras, mapping)
        if 0 < len(result.explanation.text.splitlines()) <= _LOGGED_LINES:
            run.feedback.pushInfo(result.explanation.text)
        if report:
            from ..core.report.bootstrap import write_bootstrap_report

            write_bootstrap_report(result, report, reporting)
        return {**deliver_map(run, result.map), **applicability_results(result.survey)}


def _declare_own_outputs(form: Form) -> None:
    for end in ("lower", "upper"):
        form.raster_output(
            f"CI_{end.upper()}",
            f"{end.capitalize()} confidence limit of the mean",
            "A percentile of the fits. It leaves out residual error: it is no prediction interval.",
            Style.VALUES,
            advanced=True,
        )
    help_text = "One band for each fit."
    form.raster_output("REALISATIONS", "Realisations", help_text, Style.VALUES, advanced=True)
    help_text = "Cubist's rules, or the linear equation, in the covariates' own names and units."
    form.file_output("RULES", "Rules", help_text, "Text files (*.txt)", advanced=True)
