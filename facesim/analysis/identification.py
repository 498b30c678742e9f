"""Accuracy, and paired differences in it. Ties share credit."""

from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.groups import are_groups, unpaired_difference
from facesim.analysis.intervals import mean_of
from facesim.analysis.trials import DIFFERENCE, By, named
from facesim.cube.facts import seed_dims
from facesim.errors import InputError, suggest


def tested(cube: xr.Dataset, include_trained: bool) -> xr.DataArray:
    """`correct`, with NaN at the trained views unless those are included."""
    correct = named(cube, "correct")
    return correct if include_trained else correct.where(~cube.variables["trained"])


def difference(
    cube: xr.Dataset,
    first: Any,
    second: Any,
    by: By = None,
    along: str = "model",
    include_trained: bool = False,
    **options: Any,
) -> xr.Dataset:
    if are_groups(cube, first, second, along):
        options["include_trained"] = include_trained
        return unpaired_difference(cube, first, second, by, along, **options)
    labels = np.ravel(named(cube, along)).tolist()
    if along not in cube.dims or along in ("face", "faces", *seed_dims(cube)):
        raise InputError(f"Results cannot be paired along {along}: use model or a swept setting.")
    for label in (first, second):
        if label not in labels:
            raise InputError(
                f"There is no {along} {label}. {suggest(str(label), map(str, labels))}"
            )
    by = [by] if isinstance(by, str) else list(by or ())
    cubes = [cube.sel({along: label}) for label in (first, second)]
    minuend, subtrahend = (tested(own, include_trained or "trained" in by) for own in cubes)
    values = (minuend - subtrahend).rename("difference")
    for name in by:  # a probe that the two place in different groups belongs to neither
        if along in named(cube, name).dims:
            values = values.where(cubes[0][name] == cubes[1][name])
    either = cubes[0].variables["trained"] | cubes[1].variables["trained"]  # may have been drawn
    paired = cubes[0].assign_coords(trained=either)
    return mean_of(paired, values, by, kind=DIFFERENCE, include_trained=True, **options)
