"""A job's news in QGIS's log and progress bar, and QGIS's cancel button."""

from __future__ import annotations

import time

from qgis import core as qgis
from qgis.PyQt.QtCore import QCoreApplication, QThread

from ...core.jobs.job import Feedback

# In percent. The end of the bar is kept for this lead, and so for writing the last outputs.
_LONGEST_LEAD = 5
_STEPS_A_PERCENT = 10  # QGIS passes on no smaller change.


class QgisFeedback(Feedback):
    def __init__(self, feedback: qgis.QgsProcessingFeedback) -> None:
        self._feedback = feedback
        self._is_command_line = qgis.QgsApplication.platform() == "qgis_process"
        self._done, self._step, self._since = 0.0, 0, time.monotonic()

    def progress(self, fraction: float) -> None:
        self._done = (100 - _LONGEST_LEAD) * fraction
        self._show(int(self._done * _STEPS_A_PERCENT))

    def pulse(self) -> None:
        """A standing bar looks like a hang, so it steps ahead of the work, ever slower."""
        lead = (self._step + 1) / _STEPS_A_PERCENT - self._done
        if lead < _LONGEST_LEAD and time.monotonic() - self._since > 0.5 + lead / _LONGEST_LEAD:
            self._show(self._step + 1)

    def status(self, text: str) -> None:
        self._feedback.setProgressText(text)

    def info(self, text: str) -> None:
        self._feedback.pushInfo(text)

    def warn(self, text: str) -> None:
        self._feedback.pushWarning(text)

    def cancelled(self) -> bool:
        application = QCoreApplication.instance()
        # qgis_process runs us in the main thread, and hears Ctrl-C through its event loop.
        if self._is_command_line and QThread.currentThread() == application.thread():
            application.processEvents()
        return self._feedback.isCanceled()

    def _show(self, step: int) -> None:
        if step > self._step:
            self._step, self._since = step, time.monotonic()
            self._feedback.setProgress((step + 0.5) / _STEPS_A_PERCENT)  # Safe from rounding.
