"""Imports point one way, and the docstrings' examples run."""

import ast
import doctest
import importlib
import importlib.util

import pytest
from datasets import ROOT

from scorpan import core

LAYERS = [
    {"errors"},
    {"limits", "optional"},
    {"jobs"},
    {"data"},
    {"prediction"},
    {"terrain", "geostat"},
    {"learn", "uncertainty"},
    {"workflows"},
    {"report"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
MODULES = {
    ".".join(("scorpan", *file.relative_to(ROOT).with_suffix("").parts)): file
    for file in sorted((ROOT / "core").rglob("*.py"))
    if file.stem != "__init__"
}


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            name = "." * node.level + (node.module or "")
            base = importlib.util.resolve_name(name, module.rpartition(".")[0])
            yield from (f"{base}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    wrong = []
    for module in MODULES:
        own = module.split(".")[2]
        for name in imports(module):
            top, *rest = name.split(".")
            if top == "scorpan":
                other = rest[1] if rest[0] == "core" else None
                is_fine = other in (own, "__version__") or RANK.get(other, 99) < RANK[own]
            else:
                homes = {"osgeo": "data", "matplotlib": "report"}
                is_fine = not top.startswith(("qgis", "PyQt", "processing"))
                is_fine &= homes.get(top, own) == own
            wrong += [] if is_fine else [f"{module} imports {name}"]
    assert wrong == []


@pytest.mark.parametrize(
    "module", [name for name, file in MODULES.items() if ">>>" in file.read_text()]
)
def test_docstring_examples(module):
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_every_public_name_exists_and_is_in_the_manual():
    page = (ROOT / "help" / "python.md").read_text(encoding="utf-8")
    assert [name for name in core.__all__ if getattr(core, name).__name__ not in page] == []
