"""What follows from the true face's rank: cumulative match, and accuracy in smaller galleries.

Both give a probe some credit for each rank. A tie takes the mean over the ranks that it spans.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.analysis.intervals import with_interval
from facesim.analysis.jackknife import numbered
from facesim.analysis.measures import studied_faces
from facesim.analysis.trials import By, Share, named, of_share, trials_of
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.tasks.identify import TOLERANCE

Credit = Callable[[int, int], Array]  # of each rank, for a label of a curve and so many faces
_UNITS = ["group", "person", "draw", "repeat"]
_ROUND_SIZES = (2, 3, 5, *(step * 10**power for power in range(1, 6) for step in (1, 2, 5)))
_FACES_AT_ONCE = 16  # whose scores are searched for ties
# For a table whose rows each sum many probes.
_SUMMED = of_share(
    lambda rows: [rows["probes"], rows["credit"]],
    Share(lambda _, probes, credit: credit / probes, lambda _, probes, __: probes),
)


def cumulative_match(
    cube: xr.Dataset, by: By = None, ranks: int = 100, **options: Any
) -> xr.Dataset:
    if ranks < 1:
        raise InputError("ranks must be at least 1.")
    tops = range(1, min(ranks, _galleries(cube)[-1]) + 1)
    return _curve(cube, by, "top", tops, lambda top, faces: np.arange(faces) < top, **options)


def by_gallery_size(
    cube: xr.Dataset, sizes: int | Sequence[int] | None = None, by: By = None, **options: Any
) -> xr.Dataset:
    whole = _galleries(cube)
    if sizes is None:
        sizes = sorted({*whole, *(size for size in _ROUND_SIZES if size < whole[-1])})
    wanted = np.ravel(sizes)
    if wanted.dtype.kind not in "iu" or ((wanted < 1) | (wanted > whole[-1])).any():
        raise InputError(f"sizes must be whole numbers from 1 to the {whole[-1]:,} studied faces.")
    return _curve(cube, by, "gallery_size", pd.unique(wanted).tolist(), _wins, **options)


def _wins(size: int, faces: int) -> Array:
    """(faces,) by rank r: the chance that no better face is drawn, C(F−r, g−1) / C(F−1, g−1)."""
    if size > faces:
        return np.full(faces, np.nan)
    others = np.arange(faces - 1, 0, -1)
    return np.append(1, np.cumprod(np.maximum(others - (size - 1), 0) / others))


def _galleries(cube: xr.Dataset) -> list[int]:
    """The numbers of faces that the jobs studied, ascending."""
    worst, counts = named(cube, "true_rank").variable, studied_faces(cube)
    if (worst > counts).any() or not (counts > 0).any():
        raise InputError("This cube no longer says how many faces were studied: use all its faces.")
    return [int(count) for count in np.unique(counts) if count > 0]


def _curve(
    cube: xr.Dataset,
    by: By,
    dim: str,
    labels: Sequence[int],
    credit: Credit,
    include_trained: bool = False,
    **options: Any,
) -> xr.Dataset:
    """`accuracy` at each of the labels, along `dim`."""
    better, tied = _standing(cube)
    columns = {"correct": cube.variables["correct"], "better": better, "tied": tied}
    columns["faces"] = studied_faces(cube).astype(np.int32)
    trials = trials_of(cube, columns, by, include_trained, dict(cube["correct"].coords.variables))
    table = pd.concat(_earned(rows, labels, credit) for rows in trials.tables())
    parts = []
    for label in labels:
        rows = table[_UNITS].assign(credit=table[label], probes=table["probes"])
        rows["probes"] *= rows["credit"].notna()
        parts.append(with_interval(trials.summed(rows), "accuracy", _SUMMED, **options))
    return xr.concat(parts, pd.Index(labels, name=dim)).transpose(..., dim)


def _earned(rows: pd.DataFrame, labels: Sequence[int], credit: Credit) -> pd.DataFrame:
    """For each person in each group, the number of `probes`, and their credit under each label."""
    from scipy.sparse import csr_array

    # The probes are counted once, by who they show and by how the true face stood.
    unit, of_unit = numbered([rows[key].to_numpy() for key in _UNITS])
    standings = [rows[key].to_numpy() for key in ("faces", "better", "tied")]
    kind, of_kind = numbered(standings)
    counts = csr_array((np.ones(len(unit), int), (unit, kind)), (len(of_unit), len(of_kind)))
    faces, better, tied = (column[of_kind] for column in standings)
    earned = np.empty((len(of_kind), len(labels)))
    for count in np.unique(faces):
        totals = np.cumsum([np.append(0, credit(label, count)) for label in labels], 1).T
        own = faces == count
        last = np.minimum(better[own] + tied[own], count)
        earned[own] = (totals[last] - totals[last - tied[own]]) / tied[own, None]
    table = pd.DataFrame(counts @ earned, rows.index[of_unit], labels)
    return table.join(rows[_UNITS].iloc[of_unit]).assign(probes=counts.sum(1))


def _standing(cube: xr.Dataset) -> tuple[xr.Variable, xr.Variable]:
    """How many faces beat the true one, and how many share its place, itself included.

    A tie at the top is known from `correct`, and a lower one from `score`. Without scores it is
    taken to be the smallest that has the stored mid-rank.
    """
    rank, correct = cube.variables["true_rank"].fillna(1), cube.variables["correct"]
    tied = (1 + 2 * (rank % 1)).astype(np.int32)
    if "score" in cube and "candidate" in cube.dims:
        equal = _equal_scores(cube)
        tied = tied.where(equal == 0, equal)
    leads = correct > 0
    tied = tied.where(~leads, (1 / correct.where(leads, 1)).round().astype(np.int32))
    better = (rank - (tied + 1) / 2).round().clip(min=1).astype(np.int32)
    return better * ~leads, tied


def _equal_scores(cube: xr.Dataset) -> xr.Variable:
    """How many faces have the true one's score; 0 where that was not kept."""
    parts = []
    for at in range(0, cube["face"].size, _FACES_AT_ONCE):
        some = cube.isel(face=slice(at, at + _FACES_AT_ONCE), missing_dims="ignore")
        candidate, face = (some.variables[dim].to_base_variable() for dim in ("candidate", "face"))
        score = some.variables["score"]
        gaps = abs(score - score.where(candidate == face).max("candidate"))
        parts.append((gaps <= TOLERANCE * abs(score.max("candidate"))).sum("candidate"))
    equal: xr.Variable = xr.Variable.concat(parts, "face") if len(parts) > 1 else parts[0]
    return equal.astype(np.int32)
