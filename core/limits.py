"""The stated limits. Each lies above what users bring, and is checked before allocating."""

from __future__ import annotations

from dataclasses import dataclass

from .errors import ScorpanError


@dataclass(frozen=True)
class Limit:
    what: str
    most: int
    remedy: str

    def check(self, count: float, subject: str) -> None:
        """Refuse when `subject` (such as "The map") has more than the limit allows."""
        if count > self.most:
            raise ScorpanError(
                f"{subject} has {count:,.0f} {self.what}; the limit is {self.most:,}. {self.remedy}"
            )


SAMPLES = Limit("rows", 2_000_000, "Select a part of them, or thin them first.")
CELLS = Limit("cells", 4_000_000_000, "Use a larger cell size (in metres) or a smaller extent.")
CLASSES = Limit("classes", 250, "Merge rare classes, or check that the values are classes.")
RUNS = Limit("runs", 100_000, "A few hundred to a few thousand runs are usually enough.")
EXPRESSION = Limit("characters", 10_000, "Split it into several steps.")
