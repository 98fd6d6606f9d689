"""qgis_process, with this checkout as the plugin."""

import json
import subprocess

from datasets import ROOT

QGIS_PROCESS = str(ROOT / "scripts" / "qgis-process")


def command(algorithm, *flags, **parameters):
    values = [f"{name}={value}" for name, value in parameters.items()]
    return [QGIS_PROCESS, *flags, "run", str(algorithm), "--", *values]


def results(algorithm, **parameters):
    done = subprocess.run(
        command(algorithm, "--json", **parameters), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["results"]
