"""Scorpan: digital soil mapping for QGIS, over the Qt-free `scorpan.core`."""

from typing import Any


def classFactory(iface: Any) -> Any:  # noqa: N802
    """The QGIS entry point. QGIS is imported only here, so the core works without it."""
    from .plugin import ScorpanPlugin

    return ScorpanPlugin()
