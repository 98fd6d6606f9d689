"""Compare encodings of aspect on simulated presence and absence. Prints the manual's table.

Presence depends on elevation, and on aspect with a main peak just east of north and a lesser one
to the north-west. Each learner is fitted to the 0 and 1 values, and read as a probability.
"""

import harness  # noqa: F401 (it makes scorpan importable)
import numpy as np
from scipy.special import expit

from scorpan.core.jobs.job import Job
from scorpan.core.learn.classes import ClassScores
from scorpan.core.learn.learners import LearnerOptions, learner_class
from scorpan.core.prediction.predictor import Column, Sites, Training
from scorpan.core.terrain.cyclic import Cycle

SAMPLES, TESTED, REPEATS = 200, 5000, 30
LEARNERS = ("linear", "gam", "svm", "forest")
ENCODINGS = ("direct", "binned", "sine and cosine")


def chance(elevation, aspect):
    angle = np.radians(aspect)
    lesser = np.exp(6 * (np.cos(angle - np.radians(310)) - 1))
    return expit(1.5 * elevation + 2 * np.cos(angle - np.radians(25)) + 1.5 * lesser - 0.3)


def sites_of(xy, elevation, aspect, encoding):
    if encoding == "direct":
        values, kinds = [aspect], ["continuous"]
    elif encoding == "binned":
        values, kinds = [(aspect + 22.5) // 45 % 8], ["categorical"]
    else:
        values, kinds = Cycle().encode(aspect[None]), ["sine", "cosine"]
    columns = (Column("z", "z"), *(Column(kind, "aspect", kind=kind) for kind in kinds))
    return Sites(xy, np.column_stack([elevation, *values]).astype("f4"), columns)


def trial(learner, encoding, seed):
    """The error of the probability, the AUC, and the mean step from 359.5 to 0.5 degrees."""
    rng = np.random.default_rng(seed)
    count = SAMPLES + TESTED
    xy, elevation = 1000 * rng.random((count, 2)), rng.normal(size=count)
    aspect = rng.uniform(0, 360, count)
    truth = chance(elevation, aspect)
    present = (rng.random(count) < truth).astype(int)
    everything = Training(sites_of(xy, elevation, aspect, encoding), present.astype(float))
    rows, job = np.arange(SAMPLES), Job(threads=1)
    model = learner_class(learner)(
        everything.take(rows), LearnerOptions(learner, 1, trees=200), job
    )
    fit = model.fit(rows, seed, job)

    def predict(angles):
        features = sites_of(xy, elevation, angles, encoding).features[SAMPLES:]
        return np.clip(model.predict([fit], features)[0], 0, 1)

    found = predict(aspect)
    step = predict(np.full(count, 0.5)) - predict(np.full(count, 359.5))
    auc = ClassScores.of(present[SAMPLES:], np.column_stack([1 - found, found])).auc
    return np.sqrt(np.mean((found - truth[SAMPLES:]) ** 2)), auc, np.abs(step).mean()


def main():
    print("| Learner | Encoding | Error of the probability | AUC | Step at north |")
    print("|---|---|---|---|---|")
    for learner in LEARNERS:
        for encoding in ENCODINGS:
            trials = np.array([trial(learner, encoding, seed) for seed in range(REPEATS)])
            (error, auc, step), noise = trials.mean(axis=0), trials[:, 0].std(ddof=1) / REPEATS**0.5
            print(
                f"| {learner} | {encoding} | {error:.3f} ± {noise:.3f} | {auc:.3f} | {step:.3f} |"
            )


if __name__ == "__main__":
    main()
