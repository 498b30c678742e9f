"""Which faces were taken for which: the whole matrix, or its largest mistakes."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.analysis.identification import tested
from facesim.compute.arrays import Array
from facesim.compute.resources import require_memory
from facesim.cube.facts import view_dims
from facesim.errors import InputError
from facesim.tasks.identify import TIE, TOLERANCE


@dataclass(frozen=True, eq=False)
class _Answers:
    """With a row for each face of each model and job, and a column for each view."""

    correct: xr.DataArray  # over (…, face, *views), with NaN where no probe counts
    dims: tuple[Any, ...]  # of the rows; `face` is the last
    credit: Array
    predicted: xr.Variable

    @classmethod
    def of(cls, cube: xr.Dataset, include_trained: bool) -> "_Answers":
        correct, views = tested(cube, include_trained), view_dims(cube)
        if "face" not in correct.dims:
            raise InputError("Confusions need the face dimension: select faces with a list.")
        correct = correct.transpose(..., "face", *views)
        dims = correct.dims[: correct.ndim - len(views)]
        credit = correct.values.reshape(prod(correct.shape[: len(dims)]), -1)
        return cls(correct, dims, credit, cube.variables["predicted"].transpose(*correct.dims))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.correct.shape[: len(self.dims)]

    @property
    def probes(self) -> Array:
        """Of each row."""
        return np.asarray((~np.isnan(self.credit)).sum(1))

    def coords(self, dims: tuple[Any, ...]) -> dict[Any, Any]:
        known = self.correct.coords.variables.items()
        return {name: own for name, own in known if set(own.dims) <= set(dims)}


def confused_pairs(cube: xr.Dataset, count: int = 10, include_trained: bool = False) -> xr.Dataset:
    if count < 1:
        raise InputError("count must be at least 1.")
    answers = _Answers.of(cube, include_trained)
    *outer, faces = answers.shape
    wrong, probes = answers.credit == 0, answers.probes
    found = []
    for job, index in enumerate(np.ndindex(*outer)):
        rows, given = slice(job * faces, (job + 1) * faces), answers.predicted.values[index]
        face, view = np.nonzero(wrong[rows])
        name, names = pd.factorize(given.reshape(faces, -1)[face, view], sort=True)
        pair, counts = np.unique((face * len(names) + name)[names[name] != TIE], return_counts=True)
        most = np.argsort(-counts, kind="stable")[:count]
        face, name = np.divmod(pair[most], max(len(names), 1))
        own = {"true": cube["face"].values[face], "chosen": names[name], "probes": counts[most]}
        found.append(own | {"share": counts[most] / probes[rows][face]})

    length = max(1, *(len(own["probes"]) for own in found))
    dims, result = (*answers.dims[:-1], "pair"), dict[str, Any]()
    for key, blank in {"true": "", "chosen": "", "probes": 0, "share": np.nan}.items():
        padded = [[*own[key], *[blank] * (length - len(own[key]))] for own in found]
        result[key] = dims, np.array(padded).reshape(*outer, length)
    return xr.Dataset(result, answers.coords(dims) | {"pair": np.arange(1, length + 1)})


def confusion(cube: xr.Dataset, include_trained: bool = False) -> xr.DataArray:
    answers = _Answers.of(cube, include_trained)
    credit, rows, views = answers.credit, answers.shape, view_dims(cube)
    known = cube["candidate" if "candidate" in cube.dims else "face"].values
    require_memory(9 * len(credit) * len(known), "use confused_pairs, or select fewer faces")
    counted = ~np.isnan(credit)
    row, view = np.nonzero(counted)
    name, names = pd.factorize(answers.predicted.values.reshape(credit.shape)[counted])
    tie = (names == TIE)[name]
    every = np.concatenate([known, cube["face"].values, names[names != TIE]])
    candidates = pd.Index(pd.unique(every))
    votes = np.zeros((len(credit), len(candidates)))
    np.add.at(votes, (row[~tie], candidates.get_indexer(names)[name[~tie]]), 1)

    # In a sweep, a job may lack some of the faces: they are no candidates there.
    absent = np.zeros((*rows[:-1], len(candidates)), bool)
    columns = candidates.get_indexer(cube["face"].values)
    row, view = row[tie], view[tie]
    if "score" in cube:
        score = cube["score"].transpose(*answers.correct.dims, "candidate")
        if len(candidates) > rows[-1]:
            absent[..., : len(known)] = score.isnull().all(["face", *views]).values
        scores = score.values[np.unravel_index(row * credit.shape[1] + view, score.shape[:-1])]
        best = np.fmax.reduce(scores, 1)[:, None]
        leaders = scores >= best - TOLERANCE * np.abs(best)
        scored = leaders.any(1)
        shares = leaders[scored] / leaders[scored].sum(1, keepdims=True)
        np.add.at(votes[:, : len(known)], row[scored], shares)
        row, view = row[~scored], view[~scored]
    absent[..., columns] = cube["correct"].transpose(*answers.correct.dims).isnull().all(views)
    absent = absent.reshape(-1, len(candidates))

    # In a tie with no scores, the other faces share evenly what the true one left.
    own, ties = (np.bincount(row, term, len(credit)) for term in (credit[row, view], None))
    for at, probes in enumerate(answers.probes):
        job, face = divmod(at, rows[-1])
        if ties[at]:
            others = ~absent[job]
            others[columns[face]] = False
            votes[at, others] += (ties[at] - own[at]) / max(others.sum(), 1)
            votes[at, columns[face]] += own[at]
        votes[at, absent[job] & (votes[at] == 0)] = np.nan
        votes[at] /= probes or np.nan
    dims = (*answers.dims, "candidate")
    coords = answers.coords(dims) | {"candidate": np.array(candidates, str)}
    return xr.DataArray(votes.reshape(*rows, -1), coords, dims, name="confusion")
