"""The training sets of Jackson's chapter 2 side by side, on objects with and without an outline."""

import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels
from facesim.analysis.measures import chance, headline, measured
from facesim.analysis.tables import Table
from facesim.studies.presenting import curves, tabulated

EXPERIMENTS = ("novel_objects",)


def tables(cube: xr.Dataset) -> list[Table]:
    across, measure = "split" if "split" in cube.dims else "model", headline(cube)
    title = f"{labels.title(measure)} under all untrained lights, with 95% intervals"
    return tabulated(title, measured(cube, measure), measure, across)


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    measure = headline(cube)
    result = measured(cube, measure, "distance_bin", include_trained=True)
    caption = "Recognition by distance from the trained lights, which are at 0°"
    return curves("novel_objects", caption, result, measure, "distance_bin", chance=chance(cube))
