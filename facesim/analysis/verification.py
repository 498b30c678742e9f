"""Verification: how well one threshold tells pairs of one person from pairs of two.

A threshold is set by all the trials, so these measures are not sums. Each is found exactly, and its
interval comes from how far each trial pulls on it, to first order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.analysis.intervals import with_interval
from facesim.analysis.jackknife import numbered
from facesim.analysis.trials import By, Measure, Share, Trials, merged, pairs_worth, trials_of
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.tasks.stored import tasks_in

RATES = (0.1, 0.01, 0.001)  # of false accepts
_UNITS = ["person", "draw", "repeat", "distractor"]


@dataclass(frozen=True, eq=False)
class Roc:
    """The shares of genuine and of impostor pairs above each threshold, from none to all."""

    thresholds: Array  # falling
    true: Array
    false: Array

    @classmethod
    def of(cls, evidence: Array, genuine: Array) -> "Roc":
        thresholds = np.append(np.unique(evidence)[::-1], -np.inf)
        kinds = np.sort(evidence[genuine]), np.sort(evidence[~genuine])
        true, false = ((len(k) - np.searchsorted(k, thresholds, "right")) / len(k) for k in kinds)
        return cls(thresholds, true, false)

    @property
    def eer(self) -> float:
        return float(np.interp(1, self.true + self.false, self.false))

    def place(self, far: Any) -> Any:
        """Of the lowest threshold that accepts at most this share of impostors."""
        return np.searchsorted(self.false, far, "right") - 1

    def slope(self, far: float) -> float:
        """Measured over a span that a few pairs do not make jagged."""
        reach = max(min(far, 1 - far) / 2, 1e-12)
        below, above = np.interp([far - reach, far + reach], self.false, self.true)
        return float(above - below) / (2 * reach)


def pairs_of(cube: xr.Dataset, by: By, include_trained: bool) -> Trials:
    """A yes/no task's own trials; for any other, each probe against each studied face."""
    found = []
    for trials in tasks_in(cube).values():
        if "signal" in trials:
            found.append(trials | {"other": trials["foil"]})
        elif "score" in cube and cube["score"].notnull().any():  # a sweep's large jobs keep none
            found.append(_scored_pairs(cube, trials["correct"].notnull()))
    if not found:
        raise InputError("Verification of task=identify needs the cube's `score`, which is not "
                         "kept above 200 faces: run with task.scores=true.")  # fmt: skip
    columns = merged(found)
    kept = ("correct", "signal", "evidence", "distractor", "other")
    return trials_of(cube, {name: columns[name] for name in kept}, by, include_trained)


def _scored_pairs(cube: xr.Dataset, ran: xr.Variable) -> dict[str, xr.Variable]:
    face, candidate = cube.variables["face"], cube.variables["candidate"]
    faces = pd.Index(np.ravel(face))
    shown, studied = (
        xr.Variable(v.dims, faces.get_indexer(np.ravel(v)).reshape(v.shape))
        for v in (face, candidate)
    )
    score = cube.variables["score"].where(ran)
    return {
        "correct": score,  # only to say where there is a trial
        "signal": shown == studied,
        "evidence": score,
        "distractor": xr.Variable((), -1),
        "other": (studied - shown) * (studied >= 0),  # from the probe's person to the pair's other
    }


def verification(
    cube: xr.Dataset,
    by: By = None,
    far: float | Sequence[float] = RATES,
    include_trained: bool = False,
    **options: Any,
) -> xr.Dataset:
    rates = np.atleast_1d(np.asarray(far, float))
    if not rates.size or not ((rates > 0) & (rates < 1)).all():
        raise InputError("far must hold false-accept rates between 0 and 1, such as 0.01.")
    trials = pairs_of(cube, by, include_trained)
    if not trials.counts.any():
        raise InputError("There are no pairs to verify. If every light is trained, include them.")
    summed = trials.summed(pd.concat(_pulls(rows, rates) for _, rows in _each_group(trials)))

    def measured(name: str, key: str) -> xr.Dataset:
        result = with_interval(summed, name, _measure(key), **options)
        return result.rename(low=f"{name}_low", high=f"{name}_high").drop_vars("probes")

    genuine = trials.total(lambda rows: rows["signal"].astype(bool))
    counts = {"genuine_pairs": genuine, "impostor_pairs": trials.counts - genuine}
    result = measured("auc", "auc").assign(trials.result(counts).astype(int))
    result = result.assign(measured("eer", "eer").drop_vars("people"))
    tars = [measured("tar", f"tar {index}").drop_vars("people") for index in range(len(rates))]
    result = result.assign(xr.concat(tars, xr.DataArray(rates, dims="far", name="far")))
    needed = result["far"].copy(data=np.ceil(1 / rates).astype(int))
    why = needed.copy(data=[f"needs {count:,} impostor pairs" for count in needed.values])
    reason = why.where(result["impostor_pairs"] < needed, "")
    return result.assign(reason=reason.where(result["genuine_pairs"] > 0, "has no genuine pair"))


def roc(cube: xr.Dataset, by: By = None, include_trained: bool = False) -> xr.DataArray:
    """`tar` at false-accept rates that are evenly spaced on a DET plot's axis."""
    from scipy.special import ndtr

    trials, rates = pairs_of(cube, by, include_trained), ndtr(np.linspace(-4, 4, 161))
    found = np.full((trials.groups, len(rates)), np.nan)
    for group, rows in _each_group(trials):
        genuine = rows["signal"].to_numpy(bool)
        if genuine.any() and not genuine.all():
            curve = Roc.of(rows["evidence"].to_numpy(), genuine)
            supported = rates * (~genuine).sum() >= 1
            found[group, supported] = curve.true[curve.place(rates[supported])]
    return trials.result(dict(zip(rates, found.T, strict=True))).to_dataarray("far", "tar")


def _each_group(trials: Trials) -> Iterator[tuple[Any, pd.DataFrame]]:
    for rows in trials.tables():
        yield from rows.groupby("group")


def _pulls(rows: pd.DataFrame, rates: Array) -> pd.DataFrame:
    """One group's measures, and the pull on each of every person's genuine and impostor pairs."""
    genuine, evidence = rows["signal"].to_numpy(bool), rows["evidence"].to_numpy()
    names = ["auc", "eer", *(f"tar {index}" for index in range(len(rates)))]
    exact, pulls = dict.fromkeys(names, np.nan), dict.fromkeys(names, np.zeros(len(rows)))
    if genuine.any() and not genuine.all():
        curve = Roc.of(evidence, genuine)

        def on_tar(far: float) -> Array:
            place = curve.place(far)
            above = evidence > curve.thresholds[place]
            moved = curve.slope(far) * (curve.false[place] - above)  # by the threshold's shift
            return np.asarray(np.where(genuine, above - curve.true[place], moved))

        at = np.searchsorted(-curve.thresholds, -evidence)
        true, false = ((share[at] + share[at + 1]) / 2 for share in (curve.true, curve.false))
        exact["auc"] = float(true[~genuine].mean())
        pulls["auc"] = np.where(genuine, 1 - false, true) - exact["auc"]
        exact["eer"], pulls["eer"] = curve.eer, -on_tar(curve.eer) / (1 + curve.slope(curve.eer))
        for name, far in zip(names[2:], rates, strict=True):
            if (~genuine).sum() >= np.ceil(1 / far):
                exact[name], pulls[name] = curve.true[curve.place(far)], on_tar(far)
    keys = rows[[*_UNITS, "other"]]
    unit, example = numbered([keys[name].to_numpy() - keys[name].min() for name in keys])
    sums = {}
    for kind, own in {"genuine": genuine, "impostor": ~genuine}.items():
        sums[kind] = np.bincount(unit, own)
        sums |= {f"{name} {kind}": np.bincount(unit, pull * own) for name, pull in pulls.items()}
    table = keys.iloc[example].assign(**sums)
    # A pair of two studied people goes when either does, so it pulls for both.
    shared = table["other"] != 0
    table.loc[shared, "impostor"] /= 2
    table = pd.concat([table, table[shared].assign(person=lambda t: t["person"] + t["other"])])
    return table.assign(group=rows["group"].iloc[0], **exact)


def _measure(key: str) -> Measure:
    """One of the measures in a table of `_pulls`."""
    columns = [key, "genuine", "impostor", f"{key} genuine", f"{key} impostor"]

    def value(rows: Array, exact: Array, genuine: Array, impostor: Array, *pulls: Array) -> Array:
        moved = (pulls[0] / genuine + pulls[1] / impostor).round(12)
        return np.asarray((exact / rows + moved).round(12).clip(0, 1))

    def pairs(rows: Array, exact: Array, genuine: Array, impostor: Array, *pulls: Array) -> Array:
        return genuine + impostor

    def worth(rows: Array, exact: Array, genuine: Array, impostor: Array, *pulls: Array) -> Array:
        return pairs_worth(genuine + impostor, genuine) / (3 if key.startswith("tar") else 1)

    share = Share(value, worth)
    return Measure(lambda t: [t[name] for name in columns], value, shares=(share,), trials=pairs)
