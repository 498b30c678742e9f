"""The tables and figures that are particular to a packaged experiment.

A module here lists the experiments that it serves in `EXPERIMENTS`, and has either or both of:

    tables(cube) -> list[Table]           printed before the summary, and shown in the report
    figures(cube) -> dict[str, Figure]    by file stem; shown in the report and saved beside it

A figure's label is its caption. `facesim.analysis.style` has the house style.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis.tables import Table
from facesim.cube.facts import config_of


def study_of(cube: xr.Dataset) -> ModuleType | None:
    """The module for the cube's experiment. The cube chooses among ours, and can name no other."""
    experiment = config_of(cube).get("choices", {}).get("experiment")
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return next((m for m in modules if experiment in getattr(m, "EXPERIMENTS", ())), None)


def study_tables(cube: xr.Dataset) -> list[Table]:
    tables = getattr(study_of(cube), "tables", None)
    return tables(cube) if tables else []


def study_figures(cube: xr.Dataset) -> dict[str, Figure]:
    figures = getattr(study_of(cube), "figures", None)
    return figures(cube) if figures else {}
