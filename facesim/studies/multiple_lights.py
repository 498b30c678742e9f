"""Recognition against the number of lamps that light a probe at once."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels
from facesim.analysis.measures import chance, headline, measured
from facesim.analysis.tables import Table
from facesim.cube.facts import jobs_of
from facesim.studies.presenting import curves, tabulated

EXPERIMENTS = ("multiple_lights",)


def by_lamps(cube: xr.Dataset) -> xr.Dataset:
    """Over the named conditions alone. The plain directions are there to train on."""
    lamps = {
        name: len(own)
        for job in jobs_of(cube)
        for name, own in (job.config.get("lights", {}).get("conditions") or {}).items()
    }
    counts = np.array([lamps.get(light, np.nan) for light in cube["light"].values], float)
    return measured(cube.assign_coords(lamps=("light", counts)), headline(cube), "lamps")


def tables(cube: xr.Dataset) -> list[Table]:
    title = f"{labels.title(headline(cube))} by the number of lamps lit at once, with 95% intervals"
    return tabulated(title, by_lamps(cube), headline(cube), "lamps")


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    caption = "Recognition by the number of lamps lit at once"
    return curves("lamps", caption, by_lamps(cube), headline(cube), "lamps", chance=chance(cube))
