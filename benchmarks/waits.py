"""How long an algorithm's bar stands, and how long a cancel would wait at the worst moment."""

import math
import re
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter


class Longest:
    """The longest time between two marks on any one thread, and the code on both sides of it."""

    def __init__(self):
        self.seconds, self.place, self._last = 0.0, "", {}

    def begin(self):
        self._last[threading.get_ident()] = perf_counter(), "a start"

    def mark(self):
        now, place = perf_counter(), _place()
        then, before = self._last.get(threading.get_ident(), (now, ""))
        self._last[threading.get_ident()] = now, place
        self.offer(now - then, f"from {before} to {place}")

    def offer(self, seconds, place):
        if seconds > self.seconds:
            self.seconds, self.place = seconds, place

    def __str__(self):
        return f"{self.seconds:.1f} s" + f" ({self.place})" * (self.seconds > 1.5)


def watched(algorithm, parameters, patience=math.inf):
    """For `harness.time_python`. Cancel is pressed after `patience` seconds.

    A cancel waits for every running task, so each must look at the button or end.
    """
    import in_qgis
    from qgis.core import QgsProcessingException

    from scorpan.core.jobs import workers

    class Watch(in_qgis.Log):
        deadline = math.inf

        def isCanceled(self):  # noqa: N802
            cancel.mark()
            return perf_counter() > self.deadline

    def submit(pool, task, *arguments, plain=ThreadPoolExecutor.submit):
        def timed():
            cancel.begin()
            try:
                return task(*arguments)
            finally:
                if workers.in_worker():  # Else it is `Job.wait_for`, which a cancel abandons.
                    cancel.mark()

        return plain(pool, timed)

    def work():
        watch.deadline = perf_counter() + patience
        bar.begin()
        cancel.begin()
        ending = ""
        try:
            in_qgis.run(algorithm, watch, **parameters)
        except QgsProcessingException as error:
            if "Cancelled" not in str(error):
                raise
            ending = f"; cancelled at {watch.progress():.0f}%"
        bar.mark()
        cancel.mark()
        cancel.offer(perf_counter() - watch.deadline, "the cancel that was pressed")
        return f"the bar stood {bar}, a cancel would wait {cancel}{ending}"

    in_qgis.start(tempfile.mkdtemp())
    bar, cancel, watch = Longest(), Longest(), Watch()
    watch.progressChanged.connect(lambda _: bar.mark())
    ThreadPoolExecutor.submit = submit
    return work


def _place():
    frame = sys._getframe()
    while frame := frame.f_back:
        file = frame.f_code.co_filename
        if re.search("/core/(?!jobs)|/algorithms/(?!shared/feedback)", file):
            return f"{Path(file).name}:{frame.f_lineno}"
    return "an end"
