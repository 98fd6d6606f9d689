"""The progress bar, on a clock that the tests turn."""

from types import SimpleNamespace

import numpy as np
import pytest
from qgis.core import QgsProcessingFeedback

from scorpan.algorithms.shared import feedback
from scorpan.core import Job


@pytest.fixture
def bar(monkeypatch):
    """A job, and the second and the percentage of each change that QGIS passes on."""
    found = SimpleNamespace(now=0.0, changes=[], button=QgsProcessingFeedback())
    monkeypatch.setattr(feedback, "time", SimpleNamespace(monotonic=lambda: found.now))
    found.button.progressChanged.connect(lambda at: found.changes.append((found.now, at)))
    found.job = Job(feedback.QgisFeedback(found.button))
    return found


@pytest.mark.parametrize("seconds_a_step", [1, 30])
def test_the_bar_keeps_moving_through_a_job_of_twenty_minutes(bar, seconds_a_step):
    for bar.now in np.arange(0, 1200, 0.1):
        bar.job.advance(bar.now // seconds_a_step * seconds_a_step / 1200)
    seconds, shown = np.array([(0, 0), *bar.changes, (1200, 100)]).T
    assert np.diff(seconds).max() < 2
    assert np.diff(shown).min() > 0
    assert np.abs(shown - seconds / 12).max() <= 5


@pytest.mark.parametrize("done", [0.0, 0.5, 1.0])
def test_a_job_that_gets_nowhere_does_not_seem_to(bar, done):
    for bar.now in np.arange(0, 600, 0.5):
        bar.job.advance(done)
    assert bar.button.progress() == pytest.approx(100 * done, abs=5)
    assert bar.button.progress() < 100
