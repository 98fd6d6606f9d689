"""Lets a long loop hear a cancel although it holds no job, as a predictor's must not."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Optional, TypeVar

Item = TypeVar("Item")
Check = Optional[Callable[[], None]]

_SECONDS_APART = 0.05


class _Listener(threading.local):
    check: Check = None
    due = 0.0


_listener = _Listener()


def checkpoint() -> None:
    """Check the job that this thread works for, if any. Cheap enough for an inner loop."""
    if _listener.check and (now := time.monotonic()) >= _listener.due:
        _listener.due = now + _SECONDS_APART
        _listener.check()


def checked(items: Iterable[Item]) -> Iterator[Item]:
    """The items, with a checkpoint before each."""
    for item in items:
        checkpoint()
        yield item


def current_check() -> Check:
    return _listener.check


def listen(check: Check) -> None:
    _listener.check, _listener.due = check, 0.0


@contextlib.contextmanager
def listening(check: Check) -> Iterator[None]:
    outer = current_check()
    listen(check)
    try:
        yield
    finally:
        listen(outer)
