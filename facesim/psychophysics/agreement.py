"""Whether a model finds the same trials hard as people do, and which model does so best.

Everything is computed within one kind of trial: those whose right answer is yes, and the others.
Someone who seldom says "same" gets most "different" trials right without looking, and so does a
model with a strict criterion. Pooling the kinds would count that as agreement.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from facesim.analysis.trials import MEASURES
from facesim.compute.arrays import Array
from facesim.psychophysics import statistics
from facesim.seeds import stream

FEWEST_PARTICIPANTS = 5  # for intervals over participants; with fewer they are over trials
_PARTS = 20  # that the jackknife leaves out in turn
_FEWEST_ERRORS = 10  # for the jackknife
ALPHA = 0.05

# Of a table with the columns kind, right (the participant's 0 or 1), model_right and margin.
Statistic = Callable[[pd.DataFrame, list[pd.Series]], pd.Series]


def margin_auc(rows: pd.DataFrame, keys: list[pd.Series]) -> pd.Series:
    """In each group, how often a right trial has a larger margin than a wrong one of its kind."""
    strata, right = [*keys, rows["kind"]], rows["right"].where(rows["margin"].notna())
    table = pd.DataFrame({"correct": right, "signal": right == 1, "evidence": rows["margin"]})
    pairs = right.groupby(strata).sum() * (1 - right).groupby(strata).sum()
    return _ratio(MEASURES["auc"].by_group(table, strata).reindex(pairs.index) * pairs, pairs)


def error_kappa(rows: pd.DataFrame, keys: list[pd.Series]) -> pd.Series:
    """In each group, Cohen's κ of being right, against the chance agreement of each kind."""
    theirs, strata = rows["model_right"], [*keys, rows["kind"]]
    own = rows["right"].where(theirs.notna())
    excess, room = statistics.agreement(
        *(v.groupby(strata).mean() for v in (own * theirs, own, theirs))
    )
    trials = own.groupby(strata).count()
    return _ratio(excess * trials, room * trials)


def _ratio(above: pd.Series, below: pd.Series) -> pd.Series:
    """Of the sums over kinds of trial, which are the last level of the index."""
    groups = list(range(above.index.nlevels - 1))
    above, below = (part.groupby(level=groups).sum() for part in (above, below))
    return above / below.where(below > statistics.FLAT)


def kappa_between_people(trials: pd.DataFrame, stimulus: list[str], kind: pd.Series) -> float:
    """The mean κ of two participants, over the stimuli that both answered."""
    keys = [kind.rename("kind"), *(trials[name] for name in stimulus), trials["participant"]]
    table = trials["correct"].groupby(keys).mean().unstack("participant")
    sums = np.zeros((2, table.shape[1], table.shape[1]))
    for _, part in table.groupby(level="kind"):
        seen, right = part.notna().to_numpy(float), part.fillna(0).to_numpy()
        common = seen.T @ seen
        both, accuracy = np.array([right.T @ right, right.T @ seen]) / np.maximum(common, 1)
        sums += common * np.array(statistics.agreement(both, accuracy, accuracy.T))
    excess, room = sums[:, *np.triu_indices(table.shape[1], 1)]
    return float(pd.Series(excess / np.where(room > statistics.FLAT, room, np.nan)).mean())


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean over participants, with samples whose scatter gives its standard error."""

    mean: float
    samples: Array  # each participant's value or NaN, or else the jackknife's pseudo-values

    @classmethod
    def over_participants(cls, values: Array) -> Self:
        known = values[~np.isnan(values)]
        return cls(known.mean() if len(known) else np.nan, values)

    @classmethod
    def of(cls, statistic: Statistic, rows: pd.DataFrame) -> Self:
        """`rows` also has the column participant."""
        values = statistic(rows, [rows["participant"]])
        mean = values.mean()
        if rows["participant"].nunique() >= FEWEST_PARTICIPANTS:
            return cls.over_participants(values.to_numpy())
        if (rows["right"] == 0).sum() < _FEWEST_ERRORS:
            return cls(mean, np.full(_PARTS, np.nan))
        # Dealt out by answer, so that every part has its share of the errors.
        shuffled = rows.iloc[stream(0, "jackknife").permutation(len(rows))]
        dealt = shuffled.sort_values(["right", "participant", "kind"], kind="stable")
        part = np.arange(len(dealt)) % _PARTS
        rest = [dealt[part != left_out].assign(part=left_out) for left_out in range(_PARTS)]
        every = pd.concat(rest, ignore_index=True)
        again = statistic(every, [every["part"], every["participant"]]).groupby(level=0).mean()
        return cls(mean, mean + (_PARTS - 1) * (again.mean() - again.to_numpy()))

    def reach(self, alpha: float = ALPHA) -> float:
        """Half the width of the t interval; NaN with fewer than two samples."""
        from scipy.special import stdtrit

        if (count := len(known := self.samples[~np.isnan(self.samples)])) < 2:
            return np.nan
        return float(stdtrit(count - 1, 1 - alpha / 2) * known.std(ddof=1) / np.sqrt(count))

    def columns(self, name: str, lowest: float, highest: float) -> dict[str, float]:
        """The mean and its 95% interval, whose ends stay within the statistic's range."""
        low, high = np.clip(self.mean + np.array([-1, 1]) * self.reach(), lowest, highest)
        return {name: self.mean, f"{name}_low": low, f"{name}_high": high}

    def exceeds(self, other: "Estimate") -> bool:
        """By a paired t test."""
        lead = Estimate.over_participants(self.samples - other.samples)
        return bool(lead.mean > lead.reach() + statistics.FLAT)


def best_model(aucs: dict[str, Estimate]) -> tuple[str | None, str]:
    """The model whose margin AUC beats chance and every other model's, and a sentence on it."""
    known = {name: auc for name, auc in aucs.items() if not np.isnan(auc.reach())}
    if not known:
        return None, "No best model: the participants made too few errors to tell."
    name, *others = sorted(known, key=lambda name: -known[name].mean)
    # The largest of several is above chance more often than any one is: hence Bonferroni's share.
    if not known[name].mean - 0.5 > known[name].reach(ALPHA / len(known)):
        return None, "No best model: none predicts the errors better than chance."
    if close := [other for other in others if not known[name].exceeds(known[other])]:
        return None, f"No best model: {name} beats chance, but not {', '.join(close)}."
    beaten = "chance and every other model" if others else "chance"
    return name, f"Best model: {name}, whose margin AUC beats {beaten}."
