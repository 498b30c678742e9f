"""Builds the manual as a site in build/site, with Sphinx: python -m tools.build_site

The repository's root is Sphinx's source folder, so a link works alike there and on the site. This
module is also the Sphinx extension that fills in the pages which are made from the source.
"""

import re
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from shutil import copyfile

from sphinx.cmd.build import build_main

from facesim.cli import COMMANDS
from tools import write_reference

ROOT = Path(__file__).parents[1]
SITE = ROOT / "build/site"


def navigation(readme: str) -> str:
    """The side bar, with a part for each row of the README's table of pages."""
    parts = []
    for caption, cell in re.findall(r"^\| (\w+) \| (\[.*) \|$", readme, re.MULTILINE):
        pages = re.findall(r"\]\((.*?)\)", cell)
        parts.append("\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]))
    return "\n\n".join(parts)


def commands() -> str:
    parts = []
    for name, summary in COMMANDS.items():
        parser = ArgumentParser(f"facesim {name}", description=summary)
        import_module(f"facesim.commands.{name}").declare(parser)
        parts.append(f"## facesim {name}\n\n```text\n{parser.format_help()}```")
    return "\n\n".join(parts)


def fill_in(app, page: str, source: list[str]) -> None:
    if page == "README":
        source[0] += "\n" + navigation(source[0])
    elif page == "docs/commands":
        source[0] += "\n" + commands()
    elif page == "docs/config":
        source[0] = write_reference.page()


def list_arguments(app, kind, name, thing, options, lines: list[str]) -> None:
    """Makes a list of a docstring's lines of the form `name: meaning`."""
    lines[:] = [re.sub(r"^(\w+(?:\(.*?\))?(?:, \w+)*): ", r"-   `\1`: ", line) for line in lines]


def setup(app) -> None:
    app.connect("autodoc-process-docstring", list_arguments)
    app.connect("source-read", fill_in)


def main() -> int:
    strict = ["--fail-on-warning", "--fresh-env", "--quiet"]
    folders = ["--conf-dir", ROOT / "docs", "--doctree-dir", ROOT / "build/doctrees", ROOT, SITE]
    if failed := build_main([*strict, *map(str, folders)]):
        return failed
    copyfile(SITE / "README.html", SITE / "index.html")
    print(f"Open {SITE / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
