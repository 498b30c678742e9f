"""Accuracy, paired differences, confusions and cumulative match curves. Ties share credit."""

from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.analysis.groups import are_groups, unpaired_difference
from facesim.analysis.intervals import mean_of
from facesim.analysis.measures import measured
from facesim.analysis.trials import DIFFERENCE, PROPORTION, By, named
from facesim.compute.arrays import Array
from facesim.cube.facts import seed_dims, view_dims
from facesim.errors import InputError, suggest
from facesim.tasks.identify import TIE, TOLERANCE

_RANKS_AT_ONCE = 10


def accuracy(cube: xr.Dataset, by: By = None, **options: Any) -> xr.Dataset:
    return measured(cube, "accuracy", by, **options)


def _tested(cube: xr.Dataset, include_trained: bool) -> xr.DataArray:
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
    minuend, subtrahend = (_tested(own, include_trained or "trained" in by) for own in cubes)
    values = (minuend - subtrahend).rename("difference")
    for name in by:  # a probe that the two place in different groups belongs to neither
        if along in named(cube, name).dims:
            values = values.where(cubes[0][name] == cubes[1][name])
    either = cubes[0].variables["trained"] | cubes[1].variables["trained"]  # may have been drawn
    paired = cubes[0].assign_coords(trained=either)
    return mean_of(paired, values, by, kind=DIFFERENCE, include_trained=True, **options)


def cumulative_match(
    cube: xr.Dataset, by: By = None, ranks: int = 100, **options: Any
) -> xr.Dataset:
    if ranks < 1:
        raise InputError("ranks must be at least 1.")
    rank, correct = named(cube, "true_rank"), cube["correct"]
    # The size of the true face's tie is exact at the top; lower down, only the scores give it.
    tied = xr.where(correct > 0, (1 / correct.where(correct > 0)).round(), 1 + 2 * (rank % 1))
    if "score" in cube:
        score = cube["score"]
        own = cube["candidate"].variable == cube["face"].variable
        true = score.where(xr.DataArray(own)).max("candidate")
        equal = (abs(score - true) <= TOLERANCE * abs(score.max("candidate"))).sum("candidate")
        tied = tied.where((correct > 0) | (equal == 0), equal)
    better = rank - (tied + 1) / 2
    tops = np.arange(1, min(ranks, cube.sizes.get("candidate", cube["face"].size)) + 1)
    parts = []
    for start in range(0, len(tops), _RANKS_AT_ONCE):
        top = xr.DataArray(block := tops[start : start + _RANKS_AT_ONCE], {"top": block})
        within = ((top - better) / tied).clip(0, 1).transpose(..., "top").rename("accuracy")
        parts.append(mean_of(cube, within, by, kind=PROPORTION, **options))
    return xr.concat(parts, "top") if len(parts) > 1 else parts[0]


def confusion(cube: xr.Dataset, include_trained: bool = False) -> xr.DataArray:
    correct = _tested(cube, include_trained)
    if "face" not in correct.dims:
        raise InputError("A confusion matrix needs the face dimension: select faces with a list.")
    views = view_dims(cube)
    correct = correct.transpose(..., "face", *views)
    rows = correct.shape[: correct.ndim - len(views)]
    credit = correct.values.reshape(prod(rows), -1)
    row, view = np.nonzero(~np.isnan(credit))
    chosen = cube["predicted"].transpose(*correct.dims).values.reshape(credit.shape)[row, view]
    tie = chosen == TIE
    known = cube["candidate" if "candidate" in cube.dims else "face"].values
    candidates = pd.Index(pd.unique(np.concatenate([known, cube["face"].values, chosen[~tie]])))

    votes = np.zeros((len(credit), len(candidates)))
    np.add.at(votes, (row[~tie], candidates.get_indexer(chosen[~tie])), 1)
    # In a sweep, a job may lack some of the faces: they are no candidates there.
    absent = np.zeros((*rows[:-1], 1, len(candidates)), bool)
    if "score" in cube and len(candidates) > rows[-1]:
        unscored = cube["score"].transpose(*correct.dims, ...).isnull().all(["face", *views])
        absent[..., 0, : len(known)] = unscored.values
    columns = candidates.get_indexer(cube["face"].values)
    untested = cube["correct"].transpose(*correct.dims).isnull().all(views).values
    absent[..., 0, columns] = untested
    absent = np.broadcast_to(absent, (*rows, len(candidates))).reshape(votes.shape)
    if tie.any():
        row, view = row[tie], view[tie]
        shares = _even_shares(credit[row, view], columns[row % rows[-1]], absent[row])
        if "score" in cube:
            scores = cube["score"].transpose(*correct.dims, "candidate").values
            scores = scores[np.unravel_index(row * credit.shape[1] + view, correct.shape)]
            best = np.fmax.reduce(scores, 1)[:, None]
            leaders = scores >= best - TOLERANCE * np.abs(best)
            scored = leaders.any(1)
            shares[scored] = 0
            shares[scored, : len(known)] = leaders[scored] / leaders[scored].sum(1, keepdims=True)
        np.add.at(votes, row, shares)
    probes = (~np.isnan(credit)).sum(1, keepdims=True)
    rates = np.where(absent & (votes == 0), np.nan, votes / np.where(probes, probes, np.nan))
    dims = (*correct.dims[: len(rows)], "candidate")
    coords = {name: c.variable for name, c in correct.coords.items() if set(c.dims) <= set(dims)}
    coords["candidate"] = np.array(candidates, str)
    return xr.DataArray(rates.reshape(*rows, -1), coords, dims, name="confusion")


def _even_shares(credit: Array, true: Array, absent: Array) -> Array:
    """(N, candidates) for N ties with no scores: the other faces share what the true one left."""
    is_true = np.arange(absent.shape[1]) == true[:, None]
    others = ~absent & ~is_true
    rest = (1 - credit) / np.maximum(others.sum(1), 1)
    return np.asarray(is_true * credit[:, None] + others * rest[:, None])
