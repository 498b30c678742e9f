"""What is read off a cube of `task=match`, whose trials have a reference as well as a probe."""

import xarray as xr

from facesim.analysis.measures import measured
from facesim.tasks.match import CHOICES


def light_map(cube: xr.Dataset, measure: str) -> xr.DataArray:
    """A measure for each `reference_light` and probe `light`, pooled over any poses."""
    values = measured(cube, measure, ["reference_light", "light"], resamples=0)[measure]
    known = set(values["reference_light"].values)
    return values.sel(reference_light=[own for own in cube["light"].values if own in known])


def forced_choices(cube: xr.Dataset) -> dict[str, xr.DataArray]:
    """The share of right answers in each kind of forced choice that the cube has."""
    held = [name for name in CHOICES if name in cube and cube[name].notnull().any()]
    return {name: measured(cube, name, resamples=0)[name] for name in held}
