"""Outputs appear whole or not at all: they are written aside, then renamed into place."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Union

from ..errors import ScorpanError

PathLike = Union[str, "os.PathLike[str]"]

# Left beside a new file, these would show the statistics, overviews or rows of the old one.
_STALE_SUFFIXES = (".aux.xml", ".ovr", ".msk", "-wal", "-shm")


class Staging:
    """A job's unfinished outputs, each in a hidden folder beside its final place."""

    def __init__(self) -> None:
        self._folders: dict[Path, Path] = {}
        self._outputs: list[Path] = []
        self._inputs: list[Path] = []
        self._scratch: Path | None = None

    def protect(self, path: PathLike) -> None:
        """Record an input, which no output may replace."""
        if os.path.isfile(path):
            self._inputs.append(Path(path))
            for output in self._outputs:
                self._refuse_input(output)

    def stage(self, path: PathLike) -> Path:
        """Where to write `path` for now. Files written beside it are published with it."""
        final = Path(path).resolve()
        self._refuse_input(final)
        if final in self._outputs:
            raise ScorpanError(f"Two outputs are both set to {final}. Give each its own name.")
        if final.is_dir():
            raise ScorpanError(f"The output {final} is a folder. Give a file name.")
        if final.parent not in self._folders:
            try:
                final.parent.mkdir(parents=True, exist_ok=True)
                folder = tempfile.mkdtemp(prefix=".scorpan-unfinished-", dir=final.parent)
            except OSError as error:
                raise ScorpanError(
                    f"Cannot write in {final.parent} ({error.strerror}). Choose another folder."
                ) from error
            self._folders[final.parent] = Path(folder)
        self._outputs.append(final)
        return self._folders[final.parent] / final.name

    def scratch(self) -> Path:
        """A new empty folder for working files, removed when the job ends."""
        if self._scratch is None:
            self._scratch = Path(tempfile.mkdtemp(prefix="scorpan-"))
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def publish(self) -> None:
        moves = [
            (file, folder / file.name)
            for folder, hidden in self._folders.items()
            for file in hidden.iterdir()
        ]
        for staged, final in moves:
            self._refuse_input(final)
            if final.exists():  # Or a power cut could lose both the old file and the new.
                with open(staged, "rb+") as file:
                    os.fsync(file.fileno())
        for output in self._outputs:
            for suffix in _STALE_SUFFIXES:
                output.with_name(output.name + suffix).unlink(missing_ok=True)
        # Sidecars go first, so that a file under its final name is always complete.
        for staged, final in sorted(moves, key=lambda move: move[1] in self._outputs):
            os.replace(staged, final)

    def clear(self) -> None:
        for folder in (*self._folders.values(), self._scratch):
            if folder is not None:
                shutil.rmtree(folder, ignore_errors=True)
        self._folders, self._outputs, self._inputs, self._scratch = {}, [], [], None

    def _refuse_input(self, output: Path) -> None:
        if output.exists() and any(output.samefile(source) for source in self._inputs):
            raise ScorpanError(
                f"The output {output} is also an input, which would be lost. "
                "Give the output another name."
            )


def check_free_space(path: PathLike, needed: float, what: str) -> None:
    """Refuse before writing `needed` bytes where there is no room for them."""
    place = Path(path).resolve()
    free = shutil.disk_usage(next(filter(Path.exists, (place, *place.parents)))).free
    if needed > free:
        raise ScorpanError(
            f"{what} needs about {needed / 1e6:,.0f} MB, but the disk has {free / 1e6:,.0f} MB "
            "free. Free some space, choose another disk, or use a larger cell size."
        )
