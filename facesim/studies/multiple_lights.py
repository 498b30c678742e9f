"""Recognition against the number of lamps that light a probe at once."""

from typing import TYPE_CHECKING

import xarray as xr

from facesim.analysis.measures import chance, headline, measured
from facesim.cube.facts import config_of
from facesim.studies.presenting import curves, tabulated

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXPERIMENTS = ("multiple_lights",)


def by_lamps(cube: xr.Dataset) -> xr.Dataset:
    conditions = config_of(cube).get("lights", {}).get("conditions") or {}
    lamps = [len(conditions[light]) if light in conditions else 1 for light in cube["light"].values]
    return measured(cube.assign_coords(lamps=("light", lamps)), headline(cube), "lamps")


def table(cube: xr.Dataset) -> str:
    title = "By the number of lamps lit at once, with 95% intervals"
    return tabulated(title, by_lamps(cube), headline(cube), "lamps")


def figures(cube: xr.Dataset) -> dict[str, "Figure"]:
    return curves("lamps", by_lamps(cube), headline(cube), "lamps", chance=chance(cube))
