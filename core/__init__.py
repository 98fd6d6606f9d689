"""The science of Scorpan. Nothing below this package imports QGIS or Qt."""

__version__ = "0.1.0"
