"""The one task runner: ordered results from threads or a Dask cluster, in bounded memory."""

from __future__ import annotations

import contextlib
import importlib
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from ..errors import ScorpanError
from ..optional import require
from . import checkpoints

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
_thread = threading.local()


def in_worker() -> bool:
    """Whether this is a pool thread, where more threads would only crowd the cores."""
    return getattr(_thread, "is_worker", False)


def limit_blas(threads: int) -> contextlib.AbstractContextManager[Any]:
    """For the whole process, so a worker leaves it to the thread that started the pool."""
    controller = None if in_worker() else _blas_controller("scipy.linalg" in sys.modules)
    return controller.limit(limits=threads) if controller else contextlib.nullcontext()


@cache
def _blas_controller(_has_scipy: bool) -> Any:
    """Finding the libraries is slow, and is needed again only when SciPy brings its own BLAS."""
    importlib.import_module("numpy")
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # It comes with scikit-learn, which QGIS may lack.
        return None
    return ThreadpoolController().select(user_api="blas")


def in_line(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    with limit_blas(1):
        yield from map(task, items)


def on_threads(
    task: Callable[[Item], Result], items: Iterable[Item], threads: int, poll: Callable[[], None]
) -> Iterator[Result]:
    check = checkpoints.current_check() or poll

    def mark_worker() -> None:
        _thread.is_worker = True
        checkpoints.listen(check)

    with limit_blas(1), futures.ThreadPoolExecutor(threads, initializer=mark_worker) as pool:
        yield from _in_order(lambda item: pool.submit(task, item), items, 2 * threads, poll)


def aside(call: Callable[[], Result], poll: Callable[[], None]) -> Result:
    pool = futures.ThreadPoolExecutor(1)
    try:
        return next(_in_order(pool.submit, [call], 1, poll))
    finally:
        pool.shutdown(wait=False)


def on_cluster(
    task: Callable[[Item], Result], items: Iterable[Item], address: str, poll: Callable[[], None]
) -> Iterator[Result]:
    distributed = require("distributed", "A Dask scheduler")
    try:
        client = distributed.Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ScorpanError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, such as "
            "tcp://host:8786, or leave it empty to work on this computer."
        ) from error
    with client:
        slots = sum(client.nthreads().values())
        if not slots:
            raise ScorpanError(f"The Dask scheduler at {address} has no workers. Start some.")
        # As the result of a task of its own, the model reaches each worker once, and the
        # scheduler can make it again when the worker that held it dies.
        shared = client.submit(_Parcel(task).open, pure=False)
        executor = client.get_executor(pure=False)
        yield from _in_order(
            lambda item: executor.submit(_call, shared, _Parcel(item)), items, 2 * slots, poll
        )


class _Parcel:
    """Keeps Dask from taking a dataclass or a tuple apart in search of tasks."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def open(self) -> Any:
        return self._content


def _call(task: Callable[[Any], Result], item: _Parcel) -> Result:
    return task(item.open())


def _in_order(
    submit: Callable[[Item], futures.Future[Result]],
    items: Iterable[Item],
    ahead: int,
    poll: Callable[[], None],
) -> Iterator[Result]:
    waiting = iter(items)
    pending = deque(map(submit, islice(waiting, ahead)))
    try:
        while pending:
            while not futures.wait([pending[0]], _POLL_SECONDS).done:
                poll()
            result = pending.popleft().result()
            pending.extend(map(submit, islice(waiting, 1)))
            yield result
    finally:
        for future in pending:
            future.cancel()
