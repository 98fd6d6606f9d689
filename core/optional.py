"""Libraries that QGIS may lack: import them late, and say how to install them."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from types import ModuleType

from .errors import ScorpanError

# Top module: (name on PyPI, on conda-forge, in Debian and Ubuntu).
_PACKAGES = {
    "sklearn": ("scikit-learn", "scikit-learn", "python3-sklearn"),
    "pykrige": ("pykrige", "pykrige", None),
    "cubist": ("cubist", None, None),
    "distributed": ("distributed", "distributed", "python3-distributed"),
    "scipy": ("scipy", "scipy", "python3-scipy"),
    "matplotlib": ("matplotlib", "matplotlib-base", "python3-matplotlib"),
}


def require(module: str, purpose: str) -> ModuleType:
    """Import `module`, or refuse with the command that installs it on this system."""
    try:
        return importlib.import_module(module)
    except Exception as error:  # A broken binary package can raise anything on import.
        top = module.partition(".")[0]
        raise ScorpanError(
            f"{purpose} needs the Python package {_PACKAGES[top][0]}, which could not be "
            f"imported ({error}). {_how_to_install(top)} Then restart QGIS."
        ) from error


def _how_to_install(top: str) -> str:
    pypi, conda, debian = _PACKAGES[top]
    if conda and Path(sys.prefix, "conda-meta").is_dir():
        return f"Install it in QGIS's environment with: conda install -c conda-forge {conda}."
    if sys.platform == "win32":
        return f"Install it from the OSGeo4W Shell with: python -m pip install {pypi}."
    if debian and sys.prefix == "/usr" and Path("/etc/debian_version").exists():
        return f"Install it with: sudo apt install {debian}."
    return f"Install it with QGIS's own Python: python3 -m pip install {pypi}."
