"""A measure in each group of trials, with a bootstrap interval over people."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.trials import MEAN, By, Measure, Trials, trials_of
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.seeds import stream

LEVEL = 0.95
RESAMPLES = 2000
_BLOCK = 2**20  # resampled means in memory at once


def mean_of(
    cube: xr.Dataset,
    values: xr.DataArray,
    by: By = None,
    *,
    include_trained: bool = False,
    **options: Any,
) -> xr.Dataset:
    """The mean of any `values` over faces, views and seeds, as `with_interval` gives it."""
    coords = dict(values.coords.variables)
    trials = trials_of(cube, {"correct": values.variable}, by, include_trained, coords)
    return with_interval(trials, str(values.name), MEAN, **options)


def with_interval(
    trials: Trials, name: str, measure: Measure, level: float = LEVEL, resamples: int = RESAMPLES
) -> xr.Dataset:
    """The measure under `name`, between `low` and `high`, from so many `people` and `probes`."""
    if not 0 < level < 1 or not 0 <= resamples <= 10**5:
        raise InputError("level must lie between 0 and 1, and resamples from 0 to 100,000.")
    rows, probes = trials.rows, trials.total(None)
    person, groups = rows["person"].to_numpy(), len(probes)
    place, count = person * groups + rows["group"].to_numpy(), person.max(initial=0) + 1
    terms = (None, *measure.terms(rows))
    sums = np.array([np.bincount(place, term, count * groups) for term in terms], float)
    sums = sums.reshape(len(terms), count, groups)
    with np.errstate(invalid="ignore", divide="ignore"):  # 0 / 0 is the NaN of an empty group
        middle = measure.of_sums(*sums.sum(1))
        low, high = _intervals(sums, measure.of_sums, level, resamples)
    people = (sums[0] > 0).sum(0)
    found = {name: middle, "low": low, "high": high, "people": people, "probes": probes}
    return trials.result(found).assign_attrs(level=level, resamples=resamples)


def _intervals(sums: Array, statistic: Callable[..., Array], level: float, resamples: int) -> Array:
    """(2, C) ends for the columns of (terms, people, C) sums; NaN with fewer than two people.

    Each column resamples only the people that it has, with draws that depend on their number
    alone, so a slice of a sweep has the intervals of the single run.
    """
    ends = np.full((2, sums.shape[2]), np.nan)
    people = (sums[0] > 0).sum(0)
    for number in np.unique(people[people > 1]) if resamples else ():
        draws, columns = _draws(int(number), resamples), np.flatnonzero(people == number)
        for block in np.array_split(columns, -(-len(columns) * resamples // _BLOCK)):
            present = sums[0].T[block] > 0
            again = (term.T[block][present].reshape(-1, number) @ draws for term in sums)
            ordered = np.sort(statistic(*again), 1)
            last = np.maximum((~np.isnan(ordered)).sum(1) - 1, 0)  # NaN sorts to the end
            tail, rows = (
                np.round(_tail(int(number), level) * last).astype(int),
                np.arange(len(block)),
            )
            ends[:, block] = ordered[rows, tail], ordered[rows, last - tail]
    return ends


def _tail(people: int, level: float) -> float:
    """The share of resamples beyond each end, in the expanded interval of Hesterberg (2015).

    The plain (1 − level) / 2 is too narrow for ten faces: it ignores Student's t and the n − 1.
    """
    from scipy.special import ndtr, stdtrit

    return float(ndtr((people / (people - 1)) ** 0.5 * stdtrit(people - 1, (1 - level) / 2)))


@lru_cache(maxsize=2)
def _draws(people: int, resamples: int) -> Array:
    """(people, resamples): how often each person is drawn."""
    drawn = stream(0, "bootstrap").integers(people, size=(people, resamples))
    times = np.bincount((drawn * resamples + np.arange(resamples)).ravel(), None, drawn.size)
    return times.reshape(drawn.shape).astype(float)
