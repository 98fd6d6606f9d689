"""Time jobs beside their peers.

A job is a function `job_*(folder) -> Comparison` in one of the modules `speed_*.py`. A function
`long_job_*` runs only if it is named in full.
"""

import argparse
import importlib
import tempfile
from pathlib import Path

import harness


def main(words, repeats):
    for file in sorted((harness.ROOT / "benchmarks").glob("speed_*.py")):
        for name, job in vars(importlib.import_module(file.stem)).items():
            is_picked = not words or any(word in f"{file.stem}.{name}" for word in words)
            if (name.startswith("job_") and is_picked) or (
                name.startswith("long_") and name in words
            ):
                harness.Comparison.median([run(job) for _ in range(repeats)]).show()


def run(job):
    with tempfile.TemporaryDirectory() as folder:
        return job(Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="parts of the jobs' names; by default all")
    parser.add_argument("--repeats", type=int, default=1, help="show the median of so many runs")
    main(**vars(parser.parse_args()))
