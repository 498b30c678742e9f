"""The trial table, and the measures that are computed from it, for models and for people.

A table has a row for each trial. `correct` is 0–1, and `group` numbers the result that the trial
counts towards. A yes/no task adds `signal` (the right answer is yes) and `evidence`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.compute.arrays import Array
from facesim.cube.facts import pooled_dims, same_people, seed_dims, view_dims
from facesim.errors import InputError, suggest
from facesim.tasks.stored import TASKS, tasks_in

By = str | Sequence[str] | None
_CONDITIONS = ("train", "inter", "extra", "ortho")  # in order of distance from the training set
_CELLS_AT_ONCE = 1_000_000


def _all(trials: Array, *sums: Array) -> Array:
    return trials


@dataclass(frozen=True)
class Share:
    """A proportion, and the number of trials that it is of, as functions of a measure's sums."""

    value: Callable[..., Array]
    trials: Callable[..., Array] = _all


@dataclass(frozen=True)
class Measure:
    """A function of sums over trials, so that it can be found again without any one person.

    For its interval to keep to its range, it says which `shares` it is made of: it is the first
    on its `scale`, less any second. One with none can take any value.
    """

    terms: Callable[[pd.DataFrame], Sequence[Any]]  # what each trial adds to each sum
    of_sums: Callable[..., Any]  # given the number of trials, then those sums
    chance: float | None = None  # if that is the same for any number of faces
    shares: tuple[Share, ...] = ()
    scale: Callable[[Array, Array], Array] = lambda share, trials: share
    trials: Callable[..., Array] = _all  # the number that it rests on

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
    return _z(hit_rate, trials) - _z(false_alarm_rate, trials)


def _z(rate: Any, trials: Any) -> Any:
    from scipy.special import ndtri

    return ndtri((rate * trials + 1) / (trials + 2))


def _yes_counts(rows: pd.DataFrame) -> list[Any]:
    """Whether each trial shows a target, is a hit, and is a false alarm."""
    signal = rows["signal"].astype(bool)
    return [signal, signal * rows["correct"], ~signal * (1 - rows["correct"])]


_HITS = Share(lambda _, targets, hits, __: hits / targets, lambda _, targets, *__: targets)
_FALSE_ALARMS = Share(
    lambda trials, targets, _, alarms: alarms / (trials - targets),
    lambda trials, targets, *_: trials - targets,
)


def _placements(rows: pd.DataFrame) -> list[Any]:
    """For each trial, the share of its group's trials of the other kind that it is ordered rightly
    against (DeLong's placement values). Their mean over either kind is the AUC."""
    signal, group = rows["signal"].to_numpy(bool), pd.factorize(rows["group"])[0] + 1
    kinds = _tally(group, signal)
    share = _others_below(rows["evidence"].to_numpy(), signal, group, kinds)
    with np.errstate(invalid="ignore"):  # a group with one kind of trial
        share /= np.where(signal, kinds[group, 0], kinds[group, 1])
        wins, losses = np.where(signal, share, 0), np.where(signal, 0, 1 - share)
        return [signal, wins, losses, (np.bincount(group, wins) / kinds[:, 1])[group]]


def _others_below(evidence: Array, signal: Array, group: Array, kinds: Array) -> Array:
    """For each trial, how many of its group's other kind have less evidence. Ties count half."""
    order = np.argsort(evidence)
    narrow = group.astype(np.min_scalar_type(len(kinds)))  # NumPy sorts 16 bits in one pass
    order = order[np.argsort(narrow[order], kind="stable")]
    evidence, signal, group = evidence[order], signal[order], narrow[order]
    starts = np.ones(len(order), bool)
    starts[1:] = (evidence[1:] != evidence[:-1]) | (group[1:] != group[:-1])
    tie, other = np.cumsum(starts), (~signal).view(np.uint8)
    tied, below = _tally(tie, signal), np.empty(len(order))
    in_earlier_groups = (kinds.cumsum(0) - kinds)[group, other]
    below[order] = tied.cumsum(0)[tie, other] - tied[tie, other] / 2 - in_earlier_groups
    return below


def _tally(number: Array, signal: Array) -> Array:
    """(N, 2): the distractors and the targets among the trials that have each number."""
    return np.bincount(2 * number + signal, None, 2 * number.max(initial=-1) + 2).reshape(-1, 2)


def _auc(trials: Array, targets: Array, wins: Array, losses: Array, whole: Array) -> Array:
    """Exact for the people tested. For another draw, it is right to first order."""
    return np.asarray(np.clip(wins / targets + losses / (trials - targets) - whole / trials, 0, 1))


def pairs_worth(trials: Array, targets: Array, *sums: Array) -> Array:
    """As many independent trials as would give a share of ½ the variance of an AUC at chance."""
    return np.asarray(3 * targets * (trials - targets) / np.maximum(trials, 1))


def of_share(terms: Callable[[pd.DataFrame], Sequence[Any]], share: Share) -> Measure:
    return Measure(terms, share.value, shares=(share,), trials=share.trials)


MEAN = Measure(lambda rows: [rows["correct"]], lambda trials, total: total / trials)
PROPORTION = of_share(MEAN.terms, Share(MEAN.of_sums))
# Of two proportions on the same trials: the share won, less the share lost.
DIFFERENCE = Measure(
    lambda rows: [rows["correct"].clip(lower=0), -rows["correct"].clip(upper=0)],
    lambda trials, won, lost: (won - lost) / trials,
    shares=(Share(lambda n, won, _: won / n), Share(lambda n, _, lost: lost / n)),
)
# From 1 up. Its share is that of wrong faces, among those tried in order until the true one.
RANK = replace(
    MEAN,
    shares=(Share(lambda trials, total: 1 - trials / total, lambda _, total: total),),
    scale=lambda share, _: 1 / (1 - share),
)
MEASURES = {
    "accuracy": PROPORTION,
    "hit_rate": of_share(_yes_counts, _HITS),
    "false_alarm_rate": of_share(_yes_counts, _FALSE_ALARMS),
    "d_prime": Measure(
        _yes_counts,
        lambda *sums: d_prime(_HITS.value(*sums), _FALSE_ALARMS.value(*sums), sums[0]),
        chance=0.0,
        shares=(_HITS, _FALSE_ALARMS),
        scale=_z,
    ),
    "auc": Measure(_placements, _auc, chance=0.5, shares=(Share(_auc, pairs_worth),)),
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
    return merged(found)


def merged(found: Sequence[dict[str, xr.Variable]]) -> dict[str, xr.Variable]:
    """The columns of several tasks of a sweep, each of which has trials in its own jobs."""
    columns, *rest = sorted(found, key=lambda own: -own["correct"].ndim)
    for own in rest:
        here = own["correct"].notnull()
        for dim in set(columns["correct"].dims) - set(here.dims):  # a trial must count only once
            here = here & (_places(columns["correct"], str(dim)) == 0)
        shared = [name for name in columns if name in own]
        columns = {name: own[name].where(here, columns[name]) for name in shared}
    return columns


@dataclass(frozen=True, eq=False)
class Trials:
    """A cube's trials in groups.

    The rows also number each `person`, `draw` of training lights, and `repeat` under other seeds.
    They are made when asked for, in `tables` that each hold whole groups, so that a large cube's
    rows are never all in memory.
    """

    tables: Callable[[], Iterable[pd.DataFrame]]
    sizes: dict[str, int]  # of the result, whose flat places are the groups
    coords: dict[Any, Any]
    grouped_by: list[str]

    def result(self, values: Mapping[Any, Array]) -> xr.Dataset:
        """Labels a number for each group, and leaves out the labels that have no trial."""
        dims, shape = list(self.sizes), list(self.sizes.values())
        result = xr.Dataset({k: (dims, v.reshape(shape)) for k, v in values.items()}, self.coords)
        found = xr.Variable(dims, self.counts.reshape(shape) > 0)
        return result.isel({d: found.any(set(dims) - {d}).values for d in self.grouped_by})

    @property
    def groups(self) -> int:
        return prod(self.sizes.values())

    @cached_property
    def counts(self) -> Array:
        """Each group's number of trials."""
        return self.total(lambda rows: None)

    def total(self, term: Callable[[pd.DataFrame], Any]) -> Array:
        """Each group's sum of a number for each trial."""
        sums = (np.bincount(rows["group"], term(rows), self.groups) for rows in self.tables())
        return np.asarray(sum(sums))

    def summed(self, rows: pd.DataFrame) -> "Trials":
        """The same groups, with a table that has been made from these."""
        return replace(self, tables=lambda: [rows])


def trials_of(
    cube: xr.Dataset,
    columns: Mapping[str, xr.Variable],
    by: By = None,
    include_trained: bool = False,
    kept: Mapping[Any, xr.Variable] | None = None,
) -> Trials:
    """A row for each cell where `columns["correct"]` is not NaN and every name in `by` is known.

    Faces, views, references, seeds and candidates are pooled. The groups keep every other
    dimension, with the coordinates in `kept` (the cube's by default), and gain one for each name
    in `by`.
    """
    by = [by] if isinstance(by, str) else list(by or ())
    counted = columns["correct"].notnull()
    if not include_trained and "trained" not in by:
        counted = counted & ~cube.variables["trained"]
    pooled = [*pooled_dims(cube), "reference", *([] if kept else ["candidate"])]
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
    seed = _places(counted, "seed") * ~same_people(cube)  # where each has people of its own
    person = _places(counted, "face") + seed * counted.sizes.get("face", 1)
    repeat = _places(counted, "seed") * counted.sizes.get("split_seed", 1)
    repeat = repeat + _places(counted, "split_seed")
    every = {**columns, "group": group, "person": person, "repeat": repeat}
    every["draw"] = draws(cube).astype(np.int32)
    if (distractor := columns.get("distractor")) is not None:
        first = seed * counted.sizes.get("candidate", 1)
        every["distractor"] = (distractor + first * (distractor >= 0)).astype(np.int32)
    spare = {name: set(v.dims) - set(counted.dims) for name, v in every.items()}
    every = {name: v.isel(dict.fromkeys(spare[name], 0)) for name, v in every.items()}
    apart = [dim for dim in sizes if dim not in groups]
    return Trials(partial(_tables, every, counted, apart), sizes, coords, list(groups))


def _tables(
    columns: Mapping[str, xr.Variable], counted: xr.Variable, apart: Sequence[str]
) -> Iterator[pd.DataFrame]:
    """The counted cells' rows, cut along the longest of the dimensions that groups keep `apart`."""
    parts: list[dict[str, slice]] = [{}]
    if apart and counted.size > _CELLS_AT_ONCE:
        dim = max(apart, key=lambda dim: counted.sizes[dim])
        step = max(1, counted.sizes[dim] * _CELLS_AT_ONCE // counted.size)
        parts = [{dim: slice(at, at + step)} for at in range(0, counted.sizes[dim], step)]
    for part in parts:
        cells = counted.isel(part).copy()
        spread = {name: v.set_dims(counted.sizes).isel(part) for name, v in columns.items()}
        yield pd.DataFrame({name: v.values[cells.values] for name, v in spread.items()}, copy=False)


def draws(cube: xr.Dataset) -> xr.Variable:
    """Numbers the seeds under which the split chose other views; 0 where they change none."""
    chosen = [cube.variables[name] for name in ("trained", "same_view") if name in cube.variables]
    draw = xr.Variable((), 0)
    for dim in seed_dims(cube):
        varies = xr.Variable((), False)
        for marks in (marks for marks in chosen if dim in marks.dims):
            views = {*view_dims(cube), "reference"} & set(marks.dims)
            ran = marks.any(views)  # a failed job has no chosen view
            differs = marks.any(dim) & (~marks & ran).any(dim)
            varies = varies | differs.any({*views, *seed_dims(cube)} & set(differs.dims))
        draw = draw * cube.sizes[dim] + xr.Variable(dim, np.arange(cube.sizes[dim])) * varies
    return draw


def _places(cells: xr.Variable, dim: str) -> xr.Variable:
    if dim not in cells.dims:
        return xr.Variable((), np.int32(0))
    return xr.Variable(dim, np.arange(cells.sizes[dim], dtype=np.int32))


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
