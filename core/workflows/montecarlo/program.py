"""An external program as the model: each run has its own folder, no shell and a time limit."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess  # nosec B404
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ...data.writer import DRIVERS
from ...errors import ScorpanError, listing
from ...jobs.checkpoints import checkpoint
from ...jobs.staging import PathLike
from ...uncertainty.montecarlo import Model, Outcome, Run
from .program_numbers import LARGEST_TEXT_BYTES, read_program_numbers
from .run_files import read_outcome, write_variable

_TAG = re.compile(r"\{\{\{\s*([^{}]*?)\s*\}\}\}|\{\{\s*&?\s*([^{}]*?)\s*\}\}")
_SUFFIX = ".template"
_RUN_TAG = "run"
_POLL_SECONDS = 0.1
_QUOTED_BYTES = 600


@dataclass(frozen=True)
class Program:
    """`result_file` is text or a raster in the run's folder; if empty, what the program prints.

    Of `files`, text with mustache tags is rendered, and all else is copied as it is.
    """

    executable: str
    arguments: str = ""
    files: Sequence[PathLike] = ()
    result_file: str = ""
    seconds: float = 600.0
    band: int = 1
    raster_suffix: str = ".tif"

    def model(self, names: Sequence[str]) -> Model:
        """It gets those of the variables in `names` that its tags mention."""
        executable = shutil.which(self.executable)
        if executable is None:
            raise ScorpanError(
                f"'{self.executable}' is not a program that can be run. Give its full path. For a "
                "script, give its interpreter as PROGRAM, and the script in ARGUMENTS."
            )
        result = PureWindowsPath(self.result_file)
        if result.drive or result.root or ".." in result.parts:
            raise ScorpanError(
                "RESULT_FILE must be a name within the run's own folder, such as output.txt."
            )
        arguments = _split(self.arguments)
        templates, copies = _sort_files(self.files)
        if self.result_file in (*templates, *copies):
            raise ScorpanError("RESULT_FILE is also among INPUT_TEMPLATES. Leave it out there.")
        tags = {tag for text in (*arguments, *templates.values()) for tag in _tags(text)}
        if unknown := tags - {*names, _RUN_TAG}:
            raise ScorpanError(
                f"The tag {{{{{min(unknown)}}}}} is not among the VARIABLES, which are "
                f"{listing(names)}. Only plain tags are supported, not sections or partials."
            )
        if not (used := tuple(name for name in names if name in tags)):
            raise ScorpanError(
                f"No tag such as {{{{{names[0]}}}}} is in ARGUMENTS or INPUT_TEMPLATES, so every "
                "run would be the same."
            )
        command = (os.path.abspath(executable), *arguments)
        runner = _Runner(self, command, templates, copies)
        return Model(runner, used, f"the program {Path(executable).name}")


@dataclass(frozen=True)
class _Runner:
    program: Program
    command: tuple[str, ...]
    templates: Mapping[str, str]
    copies: Mapping[str, Path]

    def __call__(self, run: Run) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="scorpan-run-") as temporary:
            folder, printed, complaints = (Path(temporary, name) for name in ("run", "out", "err"))
            folder.mkdir()
            texts = self._prepare(run, folder)
            command = [self.command[0], *(_render(one, texts) for one in self.command[1:])]
            problem = _execute(command, folder, printed, complaints, self.program.seconds)
            name = self.program.result_file
            result = folder / name if name else printed
            if not (problem or result.is_file()):
                problem = f"wrote no '{name}'"
            if problem:
                said = _ending(complaints) or _ending(printed)
                raise ScorpanError(f"the program {problem}." + (f" It said: {said}" * bool(said)))
            if result.suffix.lower() in DRIVERS:
                return read_outcome(run, result, self.program.band)
            return read_program_numbers(result, f"'{name}'" if name else "what the program printed")

    def _prepare(self, run: Run, folder: Path) -> dict[str, str]:
        """Fill the folder, and give the text for each tag."""
        texts = {_RUN_TAG: str(run.number)}
        for name, value in run.values.items():
            if value.ndim:
                path = folder / f"{name}{self.program.raster_suffix}"
                texts[name] = write_variable(run, name, path).name
            else:
                texts[name] = repr(float(value)).removesuffix(".0")
        for name, source in self.copies.items():
            shutil.copy(source, folder / name)
        for name, template in self.templates.items():
            (folder / name).write_bytes(_render(template, texts).encode("utf-8", "surrogateescape"))
        return texts


def _split(arguments: str) -> list[str]:
    """At spaces outside quotes. Backslashes stay, as they separate folders on Windows."""
    lexer = shlex.shlex(_TAG.sub(lambda tag: "".join(tag[0].split()), arguments), posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError as error:
        raise ScorpanError("ARGUMENTS has a quote that is not closed.") from error


def _sort_files(files: Sequence[PathLike]) -> tuple[dict[str, str], dict[str, Path]]:
    """The templates' texts and the other files' paths, by their names in a run's folder."""
    templates: dict[str, str] = {}
    copies: dict[str, Path] = {}
    for path in map(Path, files):
        name = path.name.removesuffix(_SUFFIX)
        if not path.is_file():
            raise ScorpanError(f"The file {path} of INPUT_TEMPLATES does not exist.")
        if name in templates or name in copies:
            raise ScorpanError(f"Two INPUT_TEMPLATES would both become '{name}'. Leave one out.")
        content = path.read_bytes() if path.stat().st_size < LARGEST_TEXT_BYTES else b""
        text = content.decode("utf-8", "surrogateescape")
        if "\0" not in text and _TAG.search(text):
            templates[name] = text
        else:
            copies[name] = path.resolve()
    return templates, copies


def _tags(text: str) -> list[str]:
    names = ("".join(groups) for groups in _TAG.findall(text))
    return [name for name in names if not name.startswith("!")]


def _render(template: str, texts: Mapping[str, str]) -> str:
    """Only comments have no text."""
    return _TAG.sub(lambda tag: texts.get(tag[1] or tag[2], ""), template)


def _execute(
    command: Sequence[str], folder: Path, printed: Path, complaints: Path, seconds: float
) -> str:
    """Run it to its end, and say what went wrong, if anything."""
    with open(printed, "wb") as out, open(complaints, "wb") as errors:
        try:
            # Running the user's own program is the job: a list of arguments, and no shell.
            process = subprocess.Popen(  # nosec B603
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
                env={**os.environ, "LC_NUMERIC": "C"},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            return f"could not be started ({error.strerror})"
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(min(_POLL_SECONDS, seconds))
                return f"ended with exit code {code}" if code else ""
            checkpoint()
        return f"was stopped after {seconds:g} s. Raise TIMEOUT if it needs longer"
    finally:
        if process.poll() is None:
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)  # With whatever it has started.
            process.wait()


def _ending(path: Path) -> str:
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - _QUOTED_BYTES, 0))
        return file.read(_QUOTED_BYTES).decode("utf-8", "replace").strip()
