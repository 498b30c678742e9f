"""Runs the manual: each page's `sh` and `python` blocks, in order, in an empty folder."""

import re
import shlex
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml

from facesim.cli import main
from facesim.views.camera import CameraSettings
from tools import write_notebook
from tools.write_reference import anchor as anchor_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GENERATED = ROOT / "docs/config.md"
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[] if page.name == "README.md" else [pytest.mark.slow])
        for page in PAGES
        if BLOCK.search(text_of(page))
    ],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    smaller = (40, *CameraSettings.__init__.__defaults__[1:])  # camera.size
    monkeypatch.setattr(CameraSettings.__init__, "__defaults__", smaller)
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "facesim", line
            assert main(arguments) == 0, line


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [anchor_of(heading) for heading in headings]


def test_the_readme_lists_every_page():
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in text_of(PAGES[0])] == []


def test_the_manual_stays_short():
    words = sum(len(text_of(page).split()) for page in PAGES if page != GENERATED)
    assert words <= 20_000


def test_the_source_names_only_pages_that_exist():
    folders = "facesim", "renderers", "tools", "benchmarks", "examples"
    source = "".join(text_of(file) for folder in folders for file in (ROOT / folder).rglob("*.py"))
    named = set(re.findall(r"docs/[\w/]+\.md", source))
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_citation_is_of_this_version():
    project = tomllib.loads(text_of(ROOT / "pyproject.toml"))["project"]
    assert yaml.safe_load(text_of(ROOT / "CITATION.cff"))["version"] == project["version"]


def test_the_notebook_shows_no_warning_or_installed_path():
    assert not re.search("stderr|site-packages", text_of(write_notebook.NOTEBOOK))


@pytest.mark.slow
def test_the_notebook_runs_and_was_saved_with_its_outputs():
    def kinds(notebook):
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
        return [sorted(output["data"]) for output in outputs if "data" in output]

    saved = nbformat.read(write_notebook.NOTEBOOK, as_version=4)
    assert kinds(write_notebook.executed()) == kinds(saved)
    assert sum("image/png" in output for output in kinds(saved)) == 4
