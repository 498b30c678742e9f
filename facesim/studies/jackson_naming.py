"""Chapter 2 of Jackson's thesis (2002): percent correct against distance, as in figures 8–12."""

import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels
from facesim.analysis.measures import chance, headline, measured
from facesim.analysis.tables import Table
from facesim.studies.presenting import curves, tabulated

EXPERIMENTS = ("jackson", *(f"jackson_{number}" for number in range(1, 6)))
_WHAT = "Our models in the design of Jackson (2002, figures 8–12)"


def by_distance(cube: xr.Dataset) -> xr.Dataset:
    """Each model from its own trained lights, which are the point at 0°, as the thesis has it."""
    return measured(cube, headline(cube), "distance_bin", include_trained=True)


def tables(cube: xr.Dataset) -> list[Table]:
    measure, axis = headline(cube), labels.phrase("distance_bin", cube)
    title = f"{_WHAT}. {labels.title(measure)} by {axis}, with 95% intervals"
    return tabulated(
        title, by_distance(cube), measure, "distance_bin", "The trained lights are at 0°."
    )


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    result = by_distance(cube)
    return curves("jackson", _WHAT, result, headline(cube), "distance_bin", chance=chance(cube))
