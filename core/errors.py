"""The errors that users see, and the wording that their messages share."""

from __future__ import annotations

from collections.abc import Iterable


class ScorpanError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


class CancelledError(ScorpanError):
    """The user stopped the job."""

    def __init__(self, message: str = "Cancelled. No output was written.") -> None:
        super().__init__(message)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message.

    >>> listing(range(10), most=3)
    '0, 1, 2 and 7 more'
    """
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """A count with its regular noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
