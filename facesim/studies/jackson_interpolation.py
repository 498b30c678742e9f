"""Chapter 3 of Jackson's thesis (2002): inter, extra and ortho lights, same or different."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels
from facesim.analysis.intervals import mean_of
from facesim.analysis.measures import headline, measured
from facesim.analysis.tables import Table
from facesim.splits.inter_extra_ortho import TRAINED
from facesim.studies.presenting import curves, tabulated
from facesim.tasks.same_different import TARGET

EXPERIMENTS = ("jackson_horizontal", "jackson_inverted", "jackson_vertical")

SEPARATION = "separation"

_CONDITIONS = ("inter", "extra", "ortho")
_DISTANCE = "azimuth–elevation_degrees_from_the_near-frontal_trained_light"
_STEP = 10  # degrees
_WHY_SEPARATION = (
    "Where a model never misses, its d′ only counts the trials, of which inter has the fewest.\n"
    "Separation, the target's evidence less the distractors' mean, has no such bias.\n"
    "The “other” lights are not in the thesis's design, and are left out of what follows."
)


def frontal_distance(cube: xr.Dataset) -> xr.DataArray:
    """From the more frontal trained light, to the nearest 10°; NaN outside the thesis's design."""
    condition = cube["condition"]
    origin = cube["eccentricity"].where(condition == TRAINED, np.inf).argmin("light")
    assert isinstance(origin, xr.DataArray)
    azimuth, elevation = (
        cube[name] - cube[name].isel(light=origin).variable for name in ("azimuth", "elevation")
    )
    distance = ((azimuth**2 + elevation**2) ** 0.5 / _STEP).round() * _STEP
    return distance.where(condition.isin(_CONDITIONS))


def with_measure(cube: xr.Dataset) -> tuple[xr.Dataset, str]:
    """The cube and the measure to compare lights by, which it gains if the task is the thesis's.

    That is `separation`: the target's evidence less the distractors' mean. Models seldom miss at
    these lights, and d′ then only grows with the number of trials, which differs by condition.
    """
    if "evidence" not in cube or "target" in cube:
        return cube, headline(cube)
    evidence, own = cube["evidence"], cube["candidate"] == TARGET
    gap = evidence.where(own).mean("candidate") - evidence.where(~own).mean("candidate")
    return cube.assign({SEPARATION: gap}), SEPARATION


def by_condition(cube: xr.Dataset, measure: str) -> xr.Dataset:
    result = measured(cube, measure, "condition")
    return result.isel(condition=result["condition"].isin(_CONDITIONS).values)


def by_distance(cube: xr.Dataset, measure: str) -> xr.Dataset:
    cube = cube.assign_coords({_DISTANCE: frontal_distance(cube).variable})
    return measured(cube, measure, _DISTANCE)


def contrasts(cube: xr.Dataset) -> xr.Dataset:
    """Differences in `separation` between groups of lights, paired by target.

    `below` and `above` are the design's lights that lie lower, or higher, than both trained ones.
    """
    condition, elevation = cube["condition"], cube["elevation"]
    gap = cube[SEPARATION].where(~cube["trained"] & condition.isin(_CONDITIONS))
    trained = elevation.where(condition == TRAINED)
    groups = {name: condition == name for name in _CONDITIONS}
    groups |= {"below": elevation < trained.min("light"), "above": elevation > trained.max("light")}
    means = {name: gap.where(group).mean("light") for name, group in groups.items()}
    pairs = ("inter", "extra"), ("inter", "ortho"), ("ortho", "extra"), ("below", "above")
    paired = xr.Dataset({f"{a} − {b}": means[a] - means[b] for a, b in pairs})
    return mean_of(cube, paired.to_dataarray("contrast", SEPARATION), include_trained=True)


def tables(cube: xr.Dataset) -> list[Table]:
    if not _has_design(cube):
        return []
    cube, measure = with_measure(cube)
    name = labels.title(measure)
    conditions = f"{name} by condition, with 95% intervals"
    distances = f"{name} by azimuth–elevation distance from the near-frontal trained light (°)"
    note = _WHY_SEPARATION if measure == SEPARATION else ""
    found = tabulated(conditions, by_condition(cube, measure), measure, "condition", note)
    found += tabulated(distances, by_distance(cube, measure), measure, _DISTANCE)
    if measure == SEPARATION:
        found += tabulated("Paired differences in separation", contrasts(cube), measure, "contrast")
    return found


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    if not _has_design(cube):
        return {}
    cube, measure = with_measure(cube)
    ours = "Our models in the design of Jackson (2002, chapter 3), by"
    conditions, distances = by_condition(cube, measure), by_distance(cube, measure)
    drawn = curves("conditions", f"{ours} condition", conditions, measure, "condition")
    caption = f"{ours} distance from the near-frontal trained light"
    return drawn | curves("frontal_distance", caption, distances, measure, _DISTANCE)


def _has_design(cube: xr.Dataset) -> bool:
    """False once the user has chosen another split."""
    return "condition" in cube.coords and bool(cube["condition"].isin(_CONDITIONS).any())
