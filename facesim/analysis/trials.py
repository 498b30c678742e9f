"""The trial table, and the measures that are computed from it, for models and for people.

A table has a row for each trial. `correct` is 0–1, and `group` numbers the result that the trial
counts towards. A yes/no task adds `signal` (the right answer is yes) and `evidence`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.compute.arrays import Array
from facesim.cube.facts import pooled_dims, same_people
from facesim.errors import InputError, suggest
from facesim.tasks.stored import TASKS, tasks_in

By = str | Sequence[str] | None
_CONDITIONS = ("train", "inter", "extra", "ortho")  # in order of distance from the training set


@dataclass(frozen=True)
class Measure:
    """A function of sums over trials, so that it can be found again for any draw of people."""

    terms: Callable[[pd.DataFrame], Sequence[Any]]  # what each trial adds to each sum
    of_sums: Callable[..., Any]  # given the number of trials, then those sums
    chance: float | None = None  # if that is the same for any number of faces

    def by_group(self, rows: pd.DataFrame, keys: Sequence[pd.Series]) -> pd.Series:
        """The measure at each combination of the keys, over the rows that have a result."""
        known = rows["correct"].notna()
        keys = [key[known] for key in keys]
        rows = rows[known].assign(group=rows[known].groupby(keys).ngroup())
        terms = pd.DataFrame(dict(enumerate([1.0, *self.terms(rows)])), rows.index, dtype=float)
        sums = terms.groupby(keys).sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            return pd.Series(self.of_sums(*sums.to_numpy().T), sums.index)


def d_prime(hit_rate: Any, false_alarm_rate: Any, trials: Any) -> Any:
    """z(hits) − z(false alarms), for arrays of rates over so many trials of both kinds together.

    To keep it finite, one yes and one no are added, shared between targets and distractors in
    proportion to their numbers. Equal rates then give 0 however unequal those numbers are.
    """
    from scipy.special import ndtri

    def z(rate: Any) -> Any:
        return ndtri((rate * trials + 1) / (trials + 2))

    return z(hit_rate) - z(false_alarm_rate)


def _yes_counts(rows: pd.DataFrame) -> list[Any]:
    """Whether each trial shows a target, is a hit, and is a false alarm."""
    signal = rows["signal"].astype(bool)
    return [signal, signal * rows["correct"], ~signal * (1 - rows["correct"])]


def _rates(trials: Array, targets: Array, hits: Array, false_alarms: Array) -> tuple[Array, Array]:
    return hits / targets, false_alarms / (trials - targets)


def _placements(rows: pd.DataFrame) -> list[Any]:
    """For each trial, the share of its group's trials of the other kind that it is ordered rightly
    against (DeLong's placement values). Their mean over either kind is the AUC."""
    signal, group, evidence = rows["signal"].astype(bool), rows["group"], rows["evidence"]
    others_below = evidence.groupby(group).rank() - evidence.groupby([group, signal]).rank()
    targets, trials = (signal.groupby(group).transform(total) for total in ("sum", "size"))
    wins = (others_below / (trials - targets)).where(signal, 0)
    losses = (1 - others_below / targets).where(~signal, 0)
    return [signal, wins, losses, wins.groupby(group).transform("sum") / targets]


def _auc(trials: Array, targets: Array, wins: Array, losses: Array, whole: Array) -> Array:
    """Exact for the people tested. For another draw, it is right to first order."""
    return np.asarray(np.clip(wins / targets + losses / (trials - targets) - whole / trials, 0, 1))


MEAN = Measure(lambda rows: [rows["correct"]], lambda trials, total: total / trials)
MEASURES = {
    "accuracy": MEAN,
    "hit_rate": Measure(_yes_counts, lambda *sums: _rates(*sums)[0]),
    "false_alarm_rate": Measure(_yes_counts, lambda *sums: _rates(*sums)[1]),
    "d_prime": Measure(_yes_counts, lambda *sums: d_prime(*_rates(*sums), sums[0]), chance=0.0),
    "auc": Measure(_placements, _auc, chance=0.5),
}


def named(cube: xr.Dataset, name: str) -> xr.DataArray:
    """A variable or coordinate that the user asked for."""
    if name in cube.variables:
        return cube[name]
    if any(name in task.variables for task in TASKS) and (held := [*tasks_in(cube)]):
        raise InputError(f"task={held[0].name} has no `{name}`. {_offer(held[0].measures)}")
    raise InputError(f"The cube has no `{name}`. {suggest(name, map(str, cube.variables))}")


def _offer(measures: Sequence[str]) -> str:
    method = "detection" if "auc" in measures else "measure"
    return f"Use cube.facesim.{method}(), for {', '.join(measures)}."


def trial_columns(cube: xr.Dataset, measure: str) -> dict[str, xr.Variable]:
    """Over the cube's cells, the trials of all the tasks that have this measure."""
    tasks = [task for task in TASKS if measure in task.measures]
    held = tasks_in(cube)
    found = [held[task] for task in tasks if task in held]
    found = found or [own for task in tasks if (own := task.trials(cube))]
    if not found:
        needed = " or ".join(f"task={task.name}" for task in tasks)
        offer = _offer(next(iter(held)).measures) if held else ""
        raise InputError(f"{measure} needs a cube of {needed}. {offer}".strip())
    columns, *rest = sorted(found, key=lambda own: -own["correct"].ndim)
    for own in rest:
        here = own["correct"].notnull()
        for dim in set(columns["correct"].dims) - set(here.dims):  # a trial must count only once
            here = here & xr.Variable([dim], np.arange(cube.sizes[dim]) == 0)
        columns = {name: own[name].where(here, column) for name, column in columns.items()}
    return columns


@dataclass(frozen=True, eq=False)
class Trials:
    """A cube's trials in groups. The rows also number each `person` and `seed`."""

    rows: pd.DataFrame
    sizes: dict[str, int]  # of the result, whose flat places are the groups
    coords: dict[Any, Any]
    grouped_by: list[str]

    def result(self, values: Mapping[Any, Array]) -> xr.Dataset:
        """Labels a number for each group, and leaves out the labels that have no trial."""
        dims, shape = list(self.sizes), list(self.sizes.values())
        result = xr.Dataset({k: (dims, v.reshape(shape)) for k, v in values.items()}, self.coords)
        found = xr.Variable(dims, self.total(None).reshape(shape) > 0)
        return result.isel({d: found.any(set(dims) - {d}).values for d in self.grouped_by})

    def total(self, term: Any) -> Array:
        """Each group's sum of a number for each trial; with None, its number of trials."""
        return np.bincount(self.rows["group"], term, prod(self.sizes.values()))


def trials_of(
    cube: xr.Dataset,
    columns: Mapping[str, xr.Variable],
    by: By = None,
    include_trained: bool = False,
    kept: Mapping[Any, xr.Variable] | None = None,
) -> Trials:
    """A row for each cell where `columns["correct"]` is not NaN and every name in `by` is known.

    Faces, views, seeds and candidates are pooled. The groups keep every other dimension, with the
    coordinates in `kept` (the cube's by default), and gain one for each name in `by`.
    """
    by = [by] if isinstance(by, str) else list(by or ())
    counted = columns["correct"].notnull()
    if not include_trained and "trained" not in by:
        counted = counted & ~cube.variables["trained"]
    pooled = [*pooled_dims(cube), *([] if kept else ["candidate"])]
    sizes = {str(dim): size for dim, size in counted.sizes.items() if dim not in pooled}
    codes = {dim: _places(counted, dim) for dim in sizes}
    groups = {name: _groups(named(cube, name)) for name in by if name not in sizes}
    whole = {*sizes, *(name for name in groups if name in cube.dims)}
    known = kept or cube.coords.variables
    coords: dict[Any, Any] = {name: c for name, c in known.items() if set(c.dims) <= whole}
    for name, (code, labels) in groups.items():
        codes[name], sizes[name], coords[name] = code, len(labels), labels
        counted = counted & (code >= 0)
    group = xr.Variable((), 0)
    for name, code in codes.items():
        group = group * sizes[name] + code
    seed = _places(counted, "seed")
    person = _places(counted, "face") + seed * counted.sizes.get("face", 1) * ~same_people(cube)
    every = {**columns, "group": group, "person": person, "seed": seed}
    rows = {name: v.set_dims(counted.sizes).values[counted.values] for name, v in every.items()}
    return Trials(pd.DataFrame(rows, copy=False), sizes, coords, list(groups))


def _places(cells: xr.Variable, dim: str) -> xr.Variable:
    return (
        xr.Variable(dim, np.arange(cells.sizes[dim])) if dim in cells.dims else xr.Variable((), 0)
    )


def _groups(coordinate: xr.DataArray) -> tuple[xr.Variable, Array]:
    """Each cell's group, or −1 where it has none, and the groups' labels."""
    values = np.ravel(coordinate)
    if coordinate.name in coordinate.dims:
        return xr.Variable(coordinate.dims, np.arange(len(values))), values
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values.round(6), np.nan)
    labels = sorted(label for label in pd.unique(values) if not pd.isna(label) and label != "")
    if coordinate.name == "condition":
        labels.sort(key=lambda c: [not c.startswith(start) for start in _CONDITIONS])
    codes = pd.Index(labels).get_indexer(values)
    return xr.Variable(coordinate.dims, codes.reshape(coordinate.shape)), np.array(labels)
