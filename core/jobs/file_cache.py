"""Keep a huge output from filling the system's file cache."""

from __future__ import annotations

import contextlib
import os
import threading
from pathlib import Path


class WriteBehind:
    """Has the system store what is written so far, and reuse that memory for what follows.

    Otherwise gigabytes push out all else that is cached, and on virtual machines taking fresh
    memory for them is slower than the disk. Only Linux takes the advice.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._thread = path, threading.Thread()

    def catch_up(self) -> None:
        """In the background, so that a slow disk holds up neither the work nor a cancel."""
        if not self._thread.is_alive():
            self._thread = threading.Thread(target=self._advise, daemon=True)
            self._thread.start()

    def _advise(self) -> None:
        if hasattr(os, "posix_fadvise"):
            # By now the file may be published or cleared away.
            with contextlib.suppress(OSError), open(self._path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
