"""What a cube's headline measure is, and the axis along which to show it."""

from functools import reduce
from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.choices import forced_choice, has_foils
from facesim.analysis.intervals import mean_of, with_interval
from facesim.analysis.trials import (
    MEAN,
    MEASURES,
    PROPORTION,
    RANK,
    By,
    named,
    trial_columns,
    trials_of,
)
from facesim.cube.facts import config_of, seed_dims, view_dims
from facesim.errors import InputError
from facesim.tasks.match import CHOICES
from facesim.tasks.stored import tasks_in

_SHARES = "correct", "hit", "false_alarm", *CHOICES
_KINDS = dict.fromkeys(_SHARES, PROPORTION) | {"true_rank": RANK}


def headline(cube: xr.Dataset) -> str:
    if not (tasks := list(tasks_in(cube))):
        raise InputError("The cube holds no results.")
    return tasks[-1].measures[0]


def measured(
    cube: xr.Dataset, measure: str, by: By = None, include_trained: bool = False, **options: Any
) -> xr.Dataset:
    """One of the tasks' measures, or any variable's mean, with its interval."""
    if measure not in MEASURES:
        values, kind = named(cube, measure), _KINDS.get(measure, MEAN)
        if measure in CHOICES and has_foils(cube) and options.get("resamples") != 0:
            return forced_choice(cube, measure, by, include_trained, **options)
        return mean_of(cube, values, by, kind=kind, include_trained=include_trained, **options)
    trials = trials_of(cube, trial_columns(cube, measure), by, include_trained)
    return with_interval(trials, measure, MEASURES[measure], **options)


def detection(cube: xr.Dataset, by: By = None, include_trained: bool = False) -> xr.Dataset:
    """`hit_rate`, `false_alarm_rate`, `d_prime`, `auc` and the counts of trials behind them."""
    trials = trials_of(cube, trial_columns(cube, "auc"), by, include_trained)
    targets = trials.total(lambda rows: rows["signal"].astype(bool))
    counts = {"target_trials": targets, "distractor_trials": trials.counts - targets}
    names = "hit_rate", "false_alarm_rate", "d_prime", "auc"
    found = {n: with_interval(trials, n, MEASURES[n], resamples=0)[n] for n in names}
    return (
        trials.result(counts).astype(int).assign(found)[[*names, *counts]].reset_coords(drop=True)
    )


def answered(cube: xr.Dataset, measure: str | None = None) -> xr.Variable:
    """True in the cells that have a trial of a task with this measure, or of any task."""
    tables = [trial_columns(cube, measure)] if measure else tasks_in(cube).values()
    found = (table["correct"].notnull() for table in tables)
    cells = (own.any({"candidate", "reference"} & set(own.dims)) for own in found)
    either: xr.Variable = reduce(lambda first, second: first | second, cells)
    return either


def is_matching(cube: xr.Dataset) -> bool:
    """Whether all of the cube's trials are pairs of a reference and a probe."""
    return "separation_bin" in cube.coords and all(
        "similarity" in task.variables for task in tasks_in(cube)
    )


def natural_axis(
    cube: xr.Dataset, include_trained: bool = False, measure: str | None = None
) -> str | None:
    """The coordinate by which this design is usually reported; None if the views have no order."""
    cells = answered(cube, measure)
    cells = cells if include_trained else cells & ~cube["trained"].variable

    def labels(name: str) -> Any:
        if name not in cube.coords:
            return np.array([])
        values = cube[name].variable
        used = cells.any([dim for dim in cells.dims if dim not in values.dims])
        return values.values[used.set_dims(values.sizes).values]

    if is_matching(cube):
        return "separation_bin" if (cube["separation_bin"] > 0).any() else None
    conditions = labels("condition")
    if len(conditions) and all(isinstance(label, str) and label for label in conditions):
        return "condition"
    choices = config_of(cube).get("choices", {})
    splits = np.ravel(cube["split"]) if "split" in cube.coords else [choices.get("split")]
    yale = "yaleb" in (choices.get("faces"), choices.get("lights"))
    by_subset = all(split == "subsets" or (split == "own" and yale) for split in splits)
    if np.isfinite(labels("azimuth")).any():
        if not by_subset and (labels("distance_bin") > 0).any():
            return "distance_bin"
        if cube.sizes.get("light", 1) > 1:
            return "subset"
    return next((dim for dim in view_dims(cube) if dim != "light"), None)


def chance(cube: xr.Dataset, measure: str | None = None) -> float | None:
    """A measure's value for a guess, the headline's by default; None if there is no one value."""
    if (measure := measure or headline(cube)) != "accuracy":
        return MEASURES[measure].chance if measure in MEASURES else None
    counts = set(np.ravel(studied_faces(cube)).tolist()) - {0}
    return 1 / counts.pop() if len(counts) == 1 else None


def studied_faces(cube: xr.Dataset) -> xr.Variable:
    """Among how many faces each job named its probes; 0 where it named none, or does not say."""
    cells = answered(cube, "accuracy")
    within = {"face", *view_dims(cube)} & set(cells.dims)
    if "studied" in cube.coords:
        studied: xr.Variable = cube.variables["studied"].fillna(0).astype(int)
        return studied * cells.any(within)
    # Format version 1. Its candidates stay the same when only some of the faces are selected.
    faces = cells.any(within - {"face"}).sum("face") if "face" in within else xr.Variable((), 0)
    if "score" not in cube or "candidate" not in cube.dims:
        return faces
    known = (cube.variables["score"].notnull() & cells).any(within)
    scored: xr.Variable = known.sum("candidate")
    return scored + faces * (scored == 0)


def by_light(cube: xr.Dataset, measure: str) -> tuple[xr.DataArray, xr.DataArray]:
    """A measure at every view, trained ones included, and which of them were trained."""
    views = view_dims(cube)
    # The seeds stay apart where trained and untrained would otherwise mix.
    views += [dim for dim in seed_dims(cube) if dim in cube["trained"].dims]
    values = measured(cube, measure, views, include_trained=True, resamples=0)[measure]
    trained = cube["trained"].variable
    trained = trained.any([dim for dim in trained.dims if dim not in values.dims])
    coords = {dim: cube[dim].values for dim in trained.dims}
    marks = xr.DataArray(trained, coords).sel({dim: values[dim].values for dim in trained.dims})
    if "light" in values.dims:
        for name in ("azimuth", "elevation"):
            angle = cube[name].sel(light=values["light"].values)
            angle = angle.max([dim for dim in angle.dims if dim != "light"])
            values = values.assign_coords({name: angle.variable})
    return values, marks
