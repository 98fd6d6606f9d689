"""Time every job beside its peers: `python benchmarks/speed.py [WORD ...]` picks jobs by name.

A job is a function `job_*(folder) -> Comparison` in one of the modules `speed_*.py`.
"""

import importlib
import sys
import tempfile
from pathlib import Path

import harness


def main(words):
    for file in sorted((harness.ROOT / "benchmarks").glob("speed_*.py")):
        for name, job in vars(importlib.import_module(file.stem)).items():
            title = f"{file.stem}.{name}"
            if name.startswith("job_") and (not words or any(word in title for word in words)):
                with tempfile.TemporaryDirectory() as folder:
                    job(Path(folder)).show()


if __name__ == "__main__":
    main(sys.argv[1:])
