"""Small versioned JSON files that users keep: variograms and uncertain variables."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import ScorpanError
from ..jobs.job import Job
from ..jobs.staging import PathLike

_LARGEST_BYTES = 200_000_000


@dataclass(frozen=True)
class DocumentFormat:
    """A kind of file, known by its "format" and "version" keys. Reading one runs nothing."""

    key: str  # Such as "scorpan-variogram".
    version: int
    noun: str  # Such as "variogram file".
    maker: str  # The algorithm that writes one.

    def write(self, path: PathLike, content: Mapping[str, Any], job: Job) -> None:
        document = {"format": self.key, "version": self.version, **content}
        text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
        with job:
            job.stage(path).write_text(text + "\n", encoding="utf-8")

    @contextlib.contextmanager
    def reading(self, path: PathLike) -> Iterator[dict[str, Any]]:
        """The content. A missing key or a wrong type inside the block is reported as damage."""
        file = Path(path)
        remedy = f"Make it again with {self.maker}."
        try:
            if file.stat().st_size > _LARGEST_BYTES:
                raise ScorpanError(f"'{file.name}' is too large for a Scorpan {self.noun}.")
            content = json.loads(file.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ScorpanError(
                f"The {self.noun} {file} cannot be read: {error.strerror}."
            ) from error
        except (ValueError, RecursionError) as error:
            raise ScorpanError(
                f"'{file.name}' is damaged, or is not a Scorpan {self.noun}: it is not valid "
                f"JSON ({error}). {remedy}"
            ) from error
        if not isinstance(content, dict) or content.get("format") != self.key:
            raise ScorpanError(
                f"'{file.name}' is not a Scorpan {self.noun}. Make one with {self.maker}."
            )
        try:
            if content["version"] > self.version:
                raise ScorpanError(
                    f"'{file.name}' was made by a newer Scorpan (format version "
                    f"{content['version']}; this one reads up to {self.version}). "
                    "Upgrade the plugin."
                )
            yield content
        except (
            KeyError,
            IndexError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ) as error:
            cause = str(error) if isinstance(error, ValueError) else "a value is of the wrong kind"
            cause = f"{error} is missing" if isinstance(error, KeyError) else cause
            raise ScorpanError(
                f"The {self.noun} '{file.name}' is damaged: {cause}. {remedy}"
            ) from error
