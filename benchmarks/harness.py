"""What the speed benchmarks share: each contender runs in a process of its own, on all cores."""

from __future__ import annotations

import importlib.util
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MEUSE = ROOT / "examples" / "meuse"
_SECONDS = "SECONDS="

sys.path.append(str(ROOT / "tests"))  # For the helpers that make rasters and run algorithms.
if "scorpan" not in sys.modules:
    _spec = importlib.util.spec_from_file_location("scorpan", ROOT / "__init__.py")
    sys.modules["scorpan"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["scorpan"])


@dataclass(frozen=True)
class Timing:
    """Wall time without start-up and imports, and the process's peak memory."""

    name: str
    seconds: float
    peak_mb: float
    note: str = ""

    def scaled(self, factor: float, note: str) -> Timing:
        """For a peer that was timed on a part of the job."""
        return Timing(self.name, self.seconds * factor, self.peak_mb, note)


@dataclass(frozen=True)
class Comparison:
    """One row of the results. `agreement` says how near the answers were; check it first."""

    job: str
    target: str
    ours: list[Timing]
    peers: list[Timing] = field(default_factory=list)
    agreement: str = ""

    @classmethod
    def median(cls, runs: list[Comparison]) -> Comparison:
        """Each contender's middle time over several runs of the job."""

        def middle(side: str) -> list[Timing]:
            timings = zip(*(getattr(run, side) for run in runs))
            return [sorted(own, key=lambda one: one.seconds)[len(own) // 2] for own in timings]

        return replace(runs[-1], ours=middle("ours"), peers=middle("peers"))

    def show(self) -> None:
        print(f"\n{self.job} (target: {self.target})")
        fastest = min((peer.seconds for peer in self.peers), default=None)
        for timing in (*self.ours, *self.peers):
            ratio = f"{fastest / timing.seconds:7.1f}x" if fastest and timing in self.ours else ""
            print(
                f"  {timing.name:<28}{timing.seconds:9.3f} s{timing.peak_mb:7.0f} MB"
                f"{ratio:>9}  {timing.note}".rstrip()
            )
        print(f"  {self.agreement}".rstrip(), flush=True)


def time_command(name: str, command: list, environment: dict | None = None) -> Timing:
    """A program's whole wall time, unless it prints SECONDS=... to say its own."""
    # GNU time, because a child of this large process would inherit its peak memory.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)],
            capture_output=True,
            text=True,
            env=environment,
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{name} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
        said = [line for line in done.stdout.splitlines() if line.startswith(_SECONDS)]
        own, _, note = (said[-1].removeprefix(_SECONDS) if said else "").partition(" ")
        return Timing(name, float(own or seconds), int(peak.read()) / 1024, note)


def time_python(name: str, function: Callable, *arguments) -> Timing:
    """`function(*arguments)` of a benchmark module, in a new process.

    The function imports and prepares, and returns the work to time as a function without
    arguments. Arguments travel as JSON, paths as text. Answers come back through files, and text
    that the work returns is the timing's note.
    """
    module = Path(function.__code__.co_filename).stem
    call = json.dumps([module, function.__name__, arguments], default=str)
    return time_command(name, [sys.executable, __file__, call])


def time_processing(algorithm: str, **parameters) -> Timing:
    """Through `processing.run` in a fresh QGIS, with reading and writing."""
    return time_python("processing.run", _processing, algorithm, parameters)


def time_qgis_process(algorithm: str, **parameters) -> Timing:
    """Through `qgis_process`, with QGIS's own start-up."""
    values = [
        f"{key}={item}"
        for key, value in parameters.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    command = [ROOT / "scripts" / "qgis-process", "run", f"scorpan:{algorithm}", "--", *values]
    return time_command("qgis_process", command)


def time_r(name: str, setup: str, work: str, after: str = "") -> Timing:
    """R code. Only `work` is timed; `after` can save its answer."""
    code = (
        f"suppressMessages({{{setup}}})\nseconds <- system.time({{{work}}})[['elapsed']]\n"
        f"{after}\ncat('\\n{_SECONDS}', seconds, '\\n', sep='')"
    )
    with tempfile.NamedTemporaryFile("w", suffix=".R") as script:
        script.write(code)
        script.flush()
        return time_command(name, [peer("Rscript"), script.name], peer_environment())


def peer(program: str) -> str:
    """A peer's program, as `make bench` installed it."""
    found = shutil.which(program, path=peer_environment()["PATH"])
    if found is None:
        raise SystemExit(f"{program} is missing. Run `make bench`, which installs the peers.")
    return found


def peer_environment() -> dict:
    """Without QGIS's own GDAL and PROJ settings, which would mislead the peers' copies."""
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("GDAL_", "PROJ_", "CONDA_", "PYTHON", "QT_"))
    }
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return {**kept, "PATH": f"{cache / 'scorpan/peers/bin'}:/usr/bin:/bin"}


def site_data() -> Path:
    """The folder of data sets that may not be shipped, which SCORPAN_DATA can name."""
    folder = Path(os.environ.get("SCORPAN_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        raise SystemExit("Set SCORPAN_DATA to the data sets that help/benchmarks.md lists.")
    return folder


def _processing(algorithm: str, parameters: dict) -> Callable:
    import in_qgis

    from scorpan.core import Job

    in_qgis.start(tempfile.mkdtemp())
    # Loading libraries is not timed for the peers either. It shows in the times of qgis_process.
    importlib.import_module("sklearn.tree")
    for module in pkgutil.walk_packages(
        [str(ROOT / "core" / "workflows")], "scorpan.core.workflows."
    ):
        importlib.import_module(module.name)
    with Job():  # It looks for the BLAS libraries, once.
        pass
    return lambda: in_qgis.run(algorithm, **parameters)


if __name__ == "__main__":
    _module, _function, _arguments = json.loads(sys.argv[1])
    _work = getattr(importlib.import_module(_module), _function)(*_arguments)
    _start = time.perf_counter()
    _note = _work()
    _seconds = time.perf_counter() - _start
    print(f"\n{_SECONDS}{_seconds} {_note if isinstance(_note, str) else ''}", flush=True)
    os._exit(0)  # QGIS crashes when it ends with layers alive.
