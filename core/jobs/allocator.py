"""Spare loops over arrays of about a megabyte the cost of fresh pages."""

from __future__ import annotations

from functools import cache

_BLOCK_BYTES = 30_000_000  # Just under the 32 MB beyond which glibc does not adapt.


@cache
def reuse_freed_memory() -> None:
    """glibc hands freed arrays back to the system, until it has seen a larger one freed.

    Faulting their pages in again can take as long as the arithmetic. The block is never touched,
    so it costs nothing, here or with other allocators.
    """
    import numpy as np  # Here, so that QGIS starts without it.

    np.empty(_BLOCK_BYTES, np.uint8)
