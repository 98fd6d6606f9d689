"""One look for every report: a single HTML file that leads with the conclusion."""

from __future__ import annotations

import base64
import io
import math
import re
from collections.abc import Iterable, Sequence
from html import escape
from numbers import Integral, Real

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .. import __version__
from ..jobs.job import Job
from ..jobs.staging import PathLike

_DPI = 130
_NUMBER_TEXT = re.compile(r"-?\d[\d,]*\.\d+(e[+-]?\d+)?")
_STYLE = """
body { font: 16px/1.55 system-ui, "Segoe UI", "DejaVu Sans", sans-serif; color: #222b2e;
  background: #fff; max-width: 58rem; margin: 2rem auto; padding: 0 1.2rem; }
h1 { font-size: 1.7rem; line-height: 1.25; margin: 0 0 1rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; border-bottom: 1px solid #d5dbd9; }
h1, p, li { overflow-wrap: anywhere; }
td { overflow-wrap: break-word; }
.lead, .warning { padding: .2rem 1rem; border-left: 4px solid #2a7f62; background: #f0f6f3; }
.warning { border-color: #c5721b; background: #fdf5ea; margin-top: .6rem; }
figure { margin: 1.2rem 0; }
img { max-width: 100%; height: auto; }
figcaption, caption, footer { font-size: .87rem; color: #55625f; text-align: left; }
table { border-collapse: collapse; margin: 1rem 0; font-size: .92rem; }
caption { caption-side: bottom; padding-top: .4rem; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #e2e7e5; text-align: left; }
th { border-bottom: 2px solid #9aa8a3; vertical-align: bottom; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; }
pre { background: #f5f6f6; padding: .8rem; white-space: pre-wrap; font-size: .85rem; }
.references { font-size: .9rem; padding-left: 1.2rem; }
footer { margin-top: 2rem; }
@media print { body { margin: 0; font-size: 10.5pt; } h2 { break-after: avoid; }
  figure, table { break-inside: avoid; } }
"""


def number(value: float, digits: int = 3) -> str:
    """A number for a reader, to a few significant digits.

    >>> number(0.012345), number(1234.5), number(float("nan"))
    ('0.0123', '1,234', '–')
    """
    if not math.isfinite(value):
        return "–"
    if isinstance(value, Integral) or value == 0:
        return f"{int(value):,}"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 < magnitude < 12:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - magnitude, 0)}f}"


class Page:
    """A report in the making. All text is escaped here, so users' names stay text."""

    def __init__(self, title: str, job: Job) -> None:
        self._title, self._job = title, job
        self._lead: list[str] = []
        self._body: list[str] = []
        self._methods: list[str] = []
        self._references: set[str] = set()

    def conclude(self, *paragraphs: str) -> None:
        """Add to the plain sentences that open the report."""
        self._lead += filter(None, paragraphs)

    def heading(self, text: str) -> None:
        self._body.append(_tag("h2", text))

    def paragraph(self, text: str) -> None:
        self._body.append(_tag("p", text))

    def preformatted(self, text: str) -> None:
        self._body.append(_tag("pre", text))

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = ""
    ) -> None:
        """Numbers are rounded and aligned; None is an empty cell."""
        rows = list(rows)
        numeric = [any(_is_number(row[at]) for row in rows) for at in range(len(header))]
        lines = [
            "".join(_cell(tag, cell, right) for cell, right in zip(row, numeric))
            for tag, row in [("th", header), *(("td", row) for row in rows)]
        ]
        content = "".join(f"<tr>{line}</tr>\n" for line in lines)
        self._body.append(f"<table>{_tag('caption', caption) if caption else ''}{content}</table>")

    def figure(self, figure: Figure, caption: str) -> None:
        self._job.check()
        image = io.BytesIO()
        figure.set_dpi(_DPI)
        # Not by savefig, which would draw the figure once more to lay it out.
        FigureCanvasAgg(figure).print_png(image, metadata={"Software": None})
        source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
        self._body.append(
            f'<figure><img alt="{escape(caption)}" src="{source}">'
            f"{_tag('figcaption', caption)}</figure>"
        )

    def methods(self, text: str, *references: str) -> None:
        """Add sentences to the methods paragraph, with the works that they cite."""
        self._methods.append(text)
        self._references.update(references)

    def save(self, path: PathLike) -> None:
        with self._job:
            self._job.stage(path).write_text(self._html(), encoding="utf-8")

    def _html(self) -> str:
        warnings = [note.text for note in self._job.notes if note.is_warning]
        notes = [note.text for note in self._job.notes if not note.is_warning]
        methods = " ".join([*self._methods, f"The analysis was made with Scorpan {__version__}."])
        parts = [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"{_tag('title', self._title)}<style>{_STYLE}</style></head><body>",
            _tag("h1", self._title),
            _group('div class="lead"', "p", self._lead),
            _group('div class="warning"', "p", warnings),
            *self._body,
            _tag("h2", "Notes on this run") + _group("ul", "li", notes) if notes else "",
            _tag("h2", "Methods") + _tag("p", methods),
            _tag("h2", "References") if self._references else "",
            _group('ul class="references"', "li", sorted(self._references)),
            "</body></html>\n",
        ]
        return "\n".join(filter(None, parts))


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _group(opening: str, item: str, texts: Sequence[str]) -> str:
    content = "\n".join(_tag(item, text) for text in texts)
    return f"<{opening}>{content}</{opening.split()[0]}>" if texts else ""


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real) or bool(_NUMBER_TEXT.fullmatch(str(cell)))


def _cell(tag: str, value: object, is_numeric: bool) -> str:
    text = number(value) if isinstance(value, Real) else "" if value is None else str(value)  # type: ignore[arg-type]
    opening = f'{tag} class="number"' if is_numeric else tag
    return f"<{opening}>{escape(text)}</{tag}>"
