"""Runs examples/tour.ipynb again, and saves it with its outputs: python -m tools.write_notebook"""

from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "examples/tour.ipynb"


def executed() -> nbformat.NotebookNode:
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    with TemporaryDirectory() as folder:
        return NotebookClient(notebook, record_timing=False).execute(cwd=folder)


if __name__ == "__main__":
    nbformat.write(executed(), NOTEBOOK)
