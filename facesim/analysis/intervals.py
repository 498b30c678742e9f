"""A measure in each group of trials, with its interval.

A share of trials gets Wilson's interval for as many independent trials as its jackknife variance
is worth, with Student's t. So it stays within 0 and 1, and has a width there too. Its end
towards ½ allows for errors to cluster more in people as they become commoner.
"""

from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.jackknife import Jackknife
from facesim.analysis.trials import MEAN, By, Measure, Share, Trials, trials_of
from facesim.compute.arrays import Array
from facesim.errors import InputError

LEVEL = 0.95
RESAMPLES = 2000
# A few errors cannot show how far errors cluster in people, so one person's trials are assumed to
# have this correlation. The assumption has half the weight at so many errors, and then fades.
_ASSUMED_CORRELATION = 0.1
_FEW_ERRORS = 3.0
_MOST_CORRELATED = 0.95  # two shares that moved as one would leave their difference no width


def mean_of(
    cube: xr.Dataset,
    values: xr.DataArray,
    by: By = None,
    *,
    kind: Measure = MEAN,
    include_trained: bool = False,
    **options: Any,
) -> xr.Dataset:
    """The mean of any `values` over faces, views and seeds, as `with_interval` gives it.

    `kind` says what range they have: MEAN (any), PROPORTION, DIFFERENCE or RANK.
    """
    coords = dict(values.coords.variables)
    trials = trials_of(cube, {"correct": values.variable}, by, include_trained, coords)
    return with_interval(trials, str(values.name), kind, **options)


def with_interval(
    trials: Trials, name: str, measure: Measure, level: float = LEVEL, resamples: int = RESAMPLES
) -> xr.Dataset:
    """The measure under `name`, between `low` and `high`, from so many `people` and `probes`."""
    if not 0 < level < 1 or not 0 <= resamples <= 10**5:
        raise InputError("level must lie between 0 and 1, and resamples from 0 to 100,000.")
    found = np.full((5, trials.groups), np.nan)
    found[3:] = 0
    for rows in trials.tables():
        jackknife = Jackknife(rows, (None, *measure.terms(rows)), trials.groups, resamples)
        with np.errstate(invalid="ignore", divide="ignore"):  # 0 / 0 is the NaN of an empty group
            middle = measure.of_sums(*jackknife.sums)
            ends = _ends(jackknife, measure, level) if resamples else (middle * np.nan,) * 2
        counts = jackknife.people(measure.trials), measure.trials(*jackknife.sums)
        np.copyto(found, [middle, *ends, *counts], where=jackknife.sums[0] > 0)
    names = name, "low", "high", "people", "probes"
    values = *found[:3], *found[3:].round().astype(int)
    result = trials.result(dict(zip(names, values, strict=True)))
    return result.assign_attrs(level=level, resamples=resamples)


def _ends(jackknife: Jackknife, measure: Measure, level: float) -> tuple[Array, Array]:
    sums = jackknife.sums
    middle = measure.of_sums(*sums)
    if not measure.shares:
        spread = jackknife.spread(measure.of_sums, measure.trials, level)
        reach = spread.student * spread.variance**0.5
        return middle - reach, middle + reach

    def scaled(share: Array) -> Array:
        return np.asarray(measure.scale(share, sums[0]))

    first, *others = measure.shares
    low, high, variance = _wilson(jackknife, first, level)
    if not others:
        return np.minimum(scaled(low), middle), np.maximum(scaled(high), middle)

    # One share less another: each end is recovered from theirs, as Newcombe does it.
    [second] = others
    least, most, second_variance = _wilson(jackknife, second, level)
    gap = jackknife.spread(lambda *s: first.value(*s) - second.value(*s), measure.trials, level)
    product = (variance * second_variance) ** 0.5
    covariance = (variance + second_variance - gap.variance) / 2
    correlation = np.where(product > 1e-15, covariance / product, 0).clip(-1, _MOST_CORRELATED)

    def reach_to(first_end: Array, second_end: Array) -> Array:
        a = np.abs(scaled(first_end) - scaled(first.value(*sums)))
        b = np.abs(scaled(second_end) - scaled(second.value(*sums)))
        return np.asarray(np.sqrt(a**2 + b**2 - 2 * correlation * a * b))

    return middle - reach_to(low, most), middle + reach_to(high, least)


def _wilson(jackknife: Jackknife, share: Share, level: float) -> tuple[Array, Array, Array]:
    """The share's two ends, and its variance."""
    value, trials = share.value(*jackknife.sums).clip(0, 1), share.trials(*jackknife.sums)
    trials = trials / jackknife.repeats()
    spread = jackknife.spread(share.value, share.trials, level)
    # The design effect is how many times the variance of independent trials this share has.
    errors = trials * value * (1 - value)  # about the number of the rarer outcome
    seen = np.where(errors > 1e-9, spread.variance * trials**2 / errors, 0 * spread.variance)
    observed = seen * (1 + seen / (seen + errors + 1e-9))  # errors in few people are a poor guide
    others = np.maximum(trials / spread.people - 1, 0)  # of one person's trials
    doubt = 1 / (1 + (errors / _FEW_ERRORS) ** 2)
    effect = doubt * (1 + _ASSUMED_CORRELATION * others) + (1 - doubt) * observed
    clustered = (1 - doubt) * np.maximum(seen - 1, 0)
    correlation = np.where(others > 0, (observed - 1) / others, 1).clip(0, 1)

    def end(side: int, effect: Array) -> Array:
        pull = spread.student**2 * effect / trials
        reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
        return np.asarray((value + pull / 2 + side * reach) / (1 + pull))

    low, high = (
        end(side, effect + clustered * _growth(value, end(side, effect), correlation))
        for side in (-1, 1)
    )
    return low.clip(0, value), high.clip(value, 1), spread.variance


def _growth(value: Array, end: Array, correlation: Array) -> Array:
    """By what fraction the people's part of the design effect is larger at `end` than at `value`.

    A sample that lacks the rare people who err most shows too few errors and too little clustering
    alike. If people's rates follow a beta distribution, its skew makes their variance grow as
    p(1 − p) to the power 2 / (1 + correlation), where Wilson allows for the power 1.
    """
    ratio = end * (1 - end) / np.maximum(value * (1 - value), 1e-12)
    return np.asarray(np.maximum(ratio, 1) ** ((1 - correlation) / (1 + correlation)) - 1)
