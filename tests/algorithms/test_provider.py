"""What holds for every algorithm: its help, its examples, and a light start."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import QGIS_PROCESS
from datasets import ROOT
from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QUrl

from scorpan.core import __version__

NAMES = sorted(file.stem for file in (ROOT / "algorithms").glob("[!_]*.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "help").glob("*.md"))]


def algorithm_named(name):
    return QgsApplication.processingRegistry().createAlgorithmById(f"scorpan:{name}")


def linked_pages(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    return [page.parent / link for link in links]


def examples(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("qgis_process run")]


@pytest.mark.parametrize("name", NAMES)
def test_an_algorithm_explains_itself(name):
    algorithm, page = algorithm_named(name), ROOT / "help" / f"{name}.md"
    assert len(algorithm.tags()) >= 3
    assert Path(algorithm.svgIconPath()).is_file()
    assert len(algorithm.shortHelpString()) > 100
    assert Path(QUrl(algorithm.helpUrl()).toLocalFile()).is_file()
    assert [one.name() for one in algorithm.parameterDefinitions() if not one.help()] == []
    assert page.read_text(encoding="utf-8").startswith(f"# {algorithm.displayName()}\n")
    assert any(f"scorpan:{name}" in arguments for arguments in examples(page))


@pytest.mark.parametrize("name", NAMES)
def test_every_public_name_is_in_the_manual(name):
    algorithm, page = algorithm_named(name), ROOT / "help" / f"{name}.md"
    pages = [page, *(one for one in linked_pages(page) if one.suffix == ".md")]
    text = "".join(one.read_text(encoding="utf-8") for one in pages)
    declared = [*algorithm.parameterDefinitions(), *algorithm.outputDefinitions()]
    assert [one.name() for one in declared if not re.search(rf"`{one.name()}\b", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    assert [link for link in linked_pages(page) if not link.exists()] == []


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_the_manuals_commands_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for arguments in examples(page):
        given = dict(argument.split("=", 1) for argument in arguments[3:])
        if algorithm := QgsApplication.processingRegistry().algorithmById(arguments[1]):
            # qgis_process would ignore a misspelt name.
            assert [name for name in given if not algorithm.parameterDefinition(name)] == []
        done = subprocess.run(
            [QGIS_PROCESS, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        outputs = [value for value in given.values() if value.startswith("out/")]
        assert [path for path in outputs if not (tmp_path / path).exists()] == []


def test_the_provider_loads_without_the_scientific_libraries(tmp_path):
    (tmp_path / "scorpan").symlink_to(ROOT)
    code = (
        "import os, sys, scorpan\n"
        "from qgis.core import QgsApplication\n"
        "application = QgsApplication([], False)\n"
        "before = set(sys.modules)\n"
        "plugin = scorpan.classFactory(None)\n"
        "plugin.initProcessing()\n"
        "print(len(application.processingRegistry().providerById('scorpan').algorithms()),\n"
        "      *{'numpy', 'scipy', 'matplotlib'} & set(sys.modules) - before, flush=True)\n"
        "os._exit(0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(len(NAMES))], done.stderr


def test_the_plugin_and_the_core_have_one_version():
    assert f"\nversion={__version__}\n" in (ROOT / "metadata.txt").read_text(encoding="utf-8")
