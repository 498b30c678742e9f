"""What cast shadows cost each model: the same probes, rendered with them and without."""

import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels
from facesim.analysis.identification import difference
from facesim.analysis.measures import chance, headline, measured
from facesim.analysis.tables import Table
from facesim.studies.presenting import curves, tabulated

EXPERIMENTS = ("shadows",)

_SHADOWS = "renderer_shadows"


def cost(cube: xr.Dataset) -> xr.Dataset:
    """Accuracy with attached shadows only, less that with cast shadows too, by distance."""
    return difference(cube, "attached", "cast", "distance_bin", along=_SHADOWS)


def tables(cube: xr.Dataset) -> list[Table]:
    if cube.sizes.get(_SHADOWS) != 2 or "correct" not in cube:
        return []
    axis = labels.phrase("distance_bin", cube)
    title = f"Percentage points lost to cast shadows, by {axis}, with 95% intervals"
    return tabulated(title, cost(cube), "difference", "distance_bin")


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    measure, hue = headline(cube), _SHADOWS if _SHADOWS in cube.dims else "model"
    result = measured(cube, measure, "distance_bin")
    caption = "Each model with attached shadows alone, and with cast shadows too"
    return curves("shadows", caption, result, measure, "distance_bin", hue, chance(cube))
