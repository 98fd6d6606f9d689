"""The pages of `help/` in the dialog's panel and behind its Help button, offline."""

from __future__ import annotations

import re
from functools import cache
from html import escape
from pathlib import Path

from qgis.core import QgsProcessingUtils
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QTextDocument

HELP = Path(__file__).resolve().parents[2] / "help"

_STYLE = (
    "<style>body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; line-height: 1.5; "
    "font-family: system-ui, sans-serif !important; font-size: 12pt !important; } "
    "table { border-collapse: collapse; margin: 1rem 0 !important; } img { max-width: 100%; } "
    "td { padding: .2rem .6rem !important; border: 1px solid #ccd3d0; } "
    "h1, h2, h3 { margin: 1.4em 0 .5em !important; } "
    "pre { background: #f3f5f4; padding: 0 .6rem; }</style>"
)


def summary(page: str) -> str:
    """The first sentence, for the toolbox's tooltip."""
    sentence = re.split(r"(?<=\.) ", _opening(page)[0])[0]
    return escape(re.sub(r"\[(.+?)\]\(.+?\)|[`*]", lambda found: found[1] or "", sentence))


def panel(page: str) -> str:
    """All that stands above the page's first section. QGIS makes a paragraph of each line."""
    text = escape("\n".join(_opening(page)), quote=False)
    text = re.sub(r"\[(.+?)\]\(.+?\)", r"<i>\1</i>", text)
    text = re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", text)
    return re.sub(r"`(.+?)`", r"<code>\1</code>", text)


def url(page: str) -> str:
    return QUrl.fromLocalFile(str(_rendered() / f"{page}.html")).toString()


def _opening(page: str) -> list[str]:
    text = (HELP / f"{page}.md").read_text(encoding="utf-8").partition("\n## ")[0]
    return [" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n")[1:]]


@cache
def _rendered() -> Path:
    """The manual as HTML, since a browser would show Markdown raw."""
    folder = Path(QgsProcessingUtils.tempFolder()) / "scorpan-help"
    folder.mkdir(parents=True, exist_ok=True)
    images = QUrl.fromLocalFile(str(HELP / "images")).toString()
    for source in HELP.glob("*.md"):
        text = re.sub(r"\]\(([\w-]+)\.md", r"](\1.html", source.read_text(encoding="utf-8"))
        document = QTextDocument()
        document.setMarkdown(text)
        html = document.toHtml().replace('src="images/', f'src="{images}/')
        html = html.replace("</head>", f'<meta charset="utf-8">{_STYLE}</head>')
        (folder / f"{source.stem}.html").write_text(html, encoding="utf-8")
    return folder
