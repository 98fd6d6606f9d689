"""A job: what every long computation is handed, to report to and to run its tasks on."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CancelledError, ScorpanError
from . import workers
from .allocator import reuse_freed_memory
from .checkpoints import checkpoint, current_check, listening
from .staging import PathLike, Staging
from .workers import Item, Result

_log = logging.getLogger("scorpan")
_SECONDS_TO_HALFWAY = 5.0


class Feedback:
    """Where a job's news goes. This one logs; QGIS subclasses it."""

    def progress(self, fraction: float) -> None:
        """The whole job is this far along, from 0 to 1."""

    def pulse(self) -> None:
        """The job is at work, whether or not it can tell how far along it is."""

    def status(self, text: str) -> None:
        _log.debug(text)

    def info(self, text: str) -> None:
        _log.info(text)

    def warn(self, text: str) -> None:
        _log.warning(text)

    def cancelled(self) -> bool:
        return False


@dataclass(frozen=True)
class Note:
    text: str
    is_warning: bool


class _Stretch(NamedTuple):
    """The share of the bar of the task that a `map` is waiting for, or whose result is in use."""

    start: float = 0.0
    length: float = 0.0
    since: float = 0.0

    def guess(self) -> float:
        """A long task says nothing meanwhile, so its share fills ever slower."""
        waited = time.monotonic() - self.since
        return self.start + self.length * waited / (waited + _SECONDS_TO_HALFWAY)


@dataclass
class _Shared:
    """The state that a job shares with all its parts."""

    staging: Staging = field(default_factory=Staging)
    notes: list[Note] = field(default_factory=list)
    done: float = 0.0
    reported: float = 0.0
    stretch: _Stretch = field(default_factory=_Stretch)
    held: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    depth: int = 0
    is_outermost: bool = False


@dataclass(frozen=True)
class Job:
    """Progress, cancel, workers and outputs. `Job()` is a good default in a notebook.

    Files staged inside `with job:` appear together when the outermost block ends well.

    >>> list(Job(threads=2).map(abs, [-1, -2, -3]))
    [1, 2, 3]
    """

    feedback: Feedback = field(default_factory=Feedback)
    threads: int = os.cpu_count() or 1
    scheduler: str = ""
    tile_size: int = 256
    provenance: Mapping[str, str] = field(default_factory=dict)
    _span: tuple[float, float] = (0.0, 1.0)
    _is_quiet: bool = False
    _is_a_tasks_own: bool = False
    _shared: _Shared = field(default_factory=_Shared)

    def info(self, text: str) -> None:
        """Tell the user, in the log and in the report."""
        self._note(Note(text, is_warning=False), self.feedback.info)

    def warn(self, text: str) -> None:
        self._note(Note(text, is_warning=True), self.feedback.warn)

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(self._shared.notes)

    def quiet(self) -> Job:
        """The same job without messages, for work that repeats in folds."""
        return replace(self, _is_quiet=True)

    def split(self, *weights: float) -> list[Job]:
        """Consecutive parts of this job's share of the progress bar."""
        start, stop = self._span
        unit = (stop - start) / (sum(weights) or 1)
        parts = []
        for weight in weights:
            parts.append(replace(self, _span=(start, start + weight * unit)))
            start += weight * unit
        return parts

    def for_tasks(self, count: int) -> list[Job]:
        """A quiet part for each long task of a `map`. Only these move the bar from a worker."""
        return replace(self, _is_quiet=True, _is_a_tasks_own=True).split(*[1] * count)

    def status(self, text: str) -> Job:
        """Name the step that now begins."""
        if not self._is_quiet:
            self.feedback.status(text)
        self.advance(0.0)
        return self

    def advance(self, fraction: float) -> None:
        """Report how far this part has come, and stop if the user has cancelled."""
        if self._is_a_tasks_own or not workers.in_worker():
            self._shared.done = max(self._shared.done, self._place(fraction))
        self._report(self._shared.done)

    def check(self) -> None:
        """Stop if the user has cancelled, and keep the bar moving. Safe from any task."""
        self._report(max(self._shared.done, self._shared.stretch.guess()))

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], *, remote: bool = False
    ) -> Iterator[Result]:
        """`task` of each item, in order, with only a few results in memory at a time.

        Keep a task to about a second, or put a `checkpoint` in it, so that cancel is quick.
        Inside a task, `map` runs in line. A `remote` task goes to the Dask scheduler, if there is
        one: it must be serialisable, so it holds no job and no open file.
        """
        reuse_freed_memory()

        def reach(finished: int) -> None:
            start, stop = (self._place(min(at / len(items), 1)) for at in (finished, finished + 1))
            if not workers.in_worker():
                self._shared.stretch = _Stretch(start, stop - start, time.monotonic())
            self.advance(finished / len(items))

        if not len(items):
            return
        results: Any
        if remote and self.scheduler:
            results = workers.on_cluster(task, items, self.scheduler, self.check)
        elif len(items) < 2 or workers.in_worker():
            results = workers.in_line(task, items)
        else:
            results = workers.on_threads(task, items, self.threads, self.check)
        reach(0)
        with contextlib.closing(results):
            for finished, result in enumerate(results, start=1):
                reach(finished)
                yield result

    def wait_for(self, call: Callable[[], Result]) -> Result:
        """For a library's long call. A cancel leaves it running, so it must write nothing."""
        self.check()
        return workers.aside(call, self.check)

    def stage(self, path: PathLike) -> Path:
        """Where to write an output until the job is whole."""
        return self._staging().stage(path)

    def protect(self, path: PathLike) -> None:
        """Record an input file, which no output may replace."""
        self._staging().protect(path)

    def scratch(self) -> Path:
        """A new folder for working files, removed when the job ends."""
        return self._staging().scratch()

    def __enter__(self) -> Job:
        if not self._shared.depth:
            # Tasks use the cores. On small matrices, BLAS's own threads only wait for each other.
            self._shared.held.enter_context(workers.limit_blas(1))
            if current_check() is None:  # Else an outer job has the user's cancel button.
                self._shared.held.enter_context(listening(self.check))
                self._shared.is_outermost = True
        self._shared.depth += 1
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._shared.depth -= 1
        if self._shared.depth:
            return
        try:
            if error is None:
                self.check()
                self._shared.staging.publish()
        except OSError as late:
            error = late
        finally:
            self._shared.staging.clear()
            self._shared.held.close()
            self._shared.is_outermost = False
        # A handler on the way up may have taken the cancel for another error.
        if type(error) is ScorpanError and self.feedback.cancelled():
            raise CancelledError() from None
        if isinstance(error, OSError):
            raise ScorpanError(
                f"A file could not be read or written: {error}. Check that the disk has room, "
                "and that no other program has the file open."
            ) from error

    def _place(self, fraction: float) -> float:
        return self._span[0] + fraction * (self._span[1] - self._span[0])

    def _report(self, done: float) -> None:
        if self.feedback.cancelled():
            raise CancelledError()
        if not self._shared.is_outermost:
            checkpoint()
        if not workers.in_worker():
            if done > self._shared.reported:
                self._shared.reported = done
                self.feedback.progress(done)
            self.feedback.pulse()

    def _staging(self) -> Staging:
        if not self._shared.depth:
            raise RuntimeError("Files can only be staged inside `with job:`.")
        return self._shared.staging

    def _note(self, note: Note, send: Callable[[str], None]) -> None:
        if not self._is_quiet and note not in self._shared.notes:
            self._shared.notes.append(note)
            send(note.text)
