"""GDAL raises or returns None, as the process has set it. Here both become one error."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from osgeo import gdal

from ..errors import ScorpanError


@contextlib.contextmanager
def gdal_errors(failure: str, remedy: str) -> Iterator[None]:
    """Turn any failure that GDAL reports in this thread into a ScorpanError."""
    causes: list[str] = []

    def collect(level: int, _number: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            causes.append(message)

    gdal.PushErrorHandler(collect)
    try:
        yield
    except RuntimeError as error:
        causes.append(str(error))
    except (AttributeError, TypeError):
        if not causes:  # Otherwise this only follows from the None that GDAL returned.
            raise
    finally:
        gdal.PopErrorHandler()
    if causes:
        raise ScorpanError(f"{failure}: {causes[0].rstrip('.')}. {remedy}")
