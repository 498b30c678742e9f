"""Error rates by subset of the Yale B lights, as the literature reports them."""

import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis.measures import measured
from facesim.analysis.tables import Table
from facesim.studies.presenting import curves, tabulated

EXPERIMENTS = ("yale_b",)
ERROR = "error (%)"  # held as a share, like accuracy; tables and figures show it in percent


def errors(cube: xr.Dataset) -> xr.Dataset:
    """The share of untrained probes that were named wrongly, between `low` and `high`."""
    right = measured(cube, "accuracy", "subset")
    return 1 - right[["accuracy", "low", "high"]].rename(accuracy=ERROR, low="high", high="low")


def tables(cube: xr.Dataset) -> list[Table]:
    if "correct" not in cube:
        return []
    return tabulated("Error (%) by subset, with 95% intervals", errors(cube), ERROR, "subset")


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    if "correct" not in cube:
        return {}
    return curves("errors", "Errors by subset of the lights", errors(cube), ERROR, "subset")
