"""The difference in accuracy between two groups of different people."""

from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.measures import answered, measured
from facesim.analysis.trials import By, named
from facesim.cube.facts import seed_dims
from facesim.errors import InputError, suggest

_GROUP = "group of faces"


def are_groups(cube: xr.Dataset, first: Any, second: Any, along: str) -> bool:
    """Whether `along` is an attribute of the faces, or a sweep over different people."""
    if along not in cube.dims:
        return "face" in named(cube, along).dims
    if along in ("face", "model", *seed_dims(cube)) or "face" not in cube.dims:
        return False
    if along not in answered(cube).dims or not all(x in cube[along] for x in (first, second)):
        return False
    one, other = (_shown(cube.sel({along: label})) for label in (first, second))
    return bool(one.any() and other.any() and not (one & other).any())


def _shown(cube: xr.Dataset) -> xr.Variable:
    cells = answered(cube)
    return cells.any([dim for dim in cells.dims if dim not in ("face", "seed")])


def unpaired_difference(
    cube: xr.Dataset, first: Any, second: Any, by: By, along: str, **options: Any
) -> xr.Dataset:
    """The interval is Newcombe's, from those of the two groups."""
    by = [name for name in ([by] if isinstance(by, str) else by or ()) if name != along]
    if along not in cube.dims:
        one, other = (_members(cube[along], label) for label in (first, second))
        if (one & other).any():
            raise InputError(f"Some faces have both {along} {first} and {second}.")
        group = xr.where(one, "first", xr.where(other, "second", "")).variable
        cube, along, first, second = cube.assign_coords({_GROUP: group}), _GROUP, "first", "second"
    both = measured(cube, "accuracy", [along, *by], **options)
    a, b = (both.sel({along: label}, drop=True) for label in (first, second))
    middle = a["accuracy"] - b["accuracy"]
    found = {
        "difference": middle,
        "low": middle - np.hypot(a["accuracy"] - a["low"], b["high"] - b["accuracy"]),
        "high": middle + np.hypot(a["high"] - a["accuracy"], b["accuracy"] - b["low"]),
        "people": a["people"] + b["people"],
        "probes": a["probes"] + b["probes"],
    }
    return xr.Dataset(found, attrs=both.attrs)


def _members(attribute: xr.DataArray, label: Any) -> xr.DataArray:
    """A label is one value, or for numbers a range that includes its start but not its end."""
    is_number = attribute.dtype.kind in "fiu"
    if is_number and np.shape(label) == (2,):
        members = (attribute >= label[0]) & (attribute < label[1])
    elif np.ndim(label):
        raise InputError(f"A group by {attribute.name} is one value, or a range of numbers.")
    else:
        members = attribute == label
    if not members.any():
        hint = "Give a range, such as (20, 45)."
        if not is_number:
            hint = suggest(str(label), set(map(str, np.ravel(attribute))) - {""})
        raise InputError(f"No face has {attribute.name} {label}. {hint}")
    return xr.DataArray(members)
