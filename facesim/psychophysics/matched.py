"""People's trials after the exclusions, each beside every model's answer to the same image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from facesim.analysis.trials import MEASURES, Measure, d_prime, named
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.io.tables import column_name
from facesim.psychophysics.model_results import ModelResults
from facesim.psychophysics.responses import NO_RESPONSE

MOST_MISSED = 0.1  # the share of a participant's test trials; above it, the thesis drops them


# Columns that reading makes. A factor of such a name is the table's own column.
_READ = ("correct", "place", "planned", "response", "rt", "participant", "trained", "simulated")


def _criterion(trials: Array, targets: Array, hits: Array, false_alarms: Array) -> Array:
    """c = −(z(hits) + z(false alarms)) / 2, corrected as d′ is. Above 0, one leans to "no"."""
    rates = hits / targets, false_alarms / (trials - targets)
    return np.asarray(-sum(d_prime(rate, 0.5, trials) for rate in rates) / 2)


_MEASURES = MEASURES | {"criterion": Measure(MEASURES["d_prime"].terms, _criterion)}


@dataclass(frozen=True, eq=False)
class Matched:
    trials: pd.DataFrame  # as read, with the factors, `trained`, `right_answer` and `correct`
    models: pd.DataFrame  # the same rows, a column per model: 0–1, or NaN if it does not count
    margins: pd.DataFrame  # likewise: how easy the trial was for the model
    stimulus: list[str]  # the columns of `trials` that say what was shown

    @classmethod
    def of(cls, run: ModelResults, trials: pd.DataFrame, factors: Sequence[str]) -> Self:
        """Labels each trial by what the people studied, which a model may have gone beyond."""
        correct, trained = run.at("correct", trials).astype(float), run.at("trained", trials) == 1
        if (absent := np.isnan(correct).all(1)).any():
            place = trials["place"][absent].iloc[0]
            raise InputError(f"{place}: the run has no image of this face under this light.")
        people, sure = run.least_trained()
        listed = trials["listed_trained"]
        if not sure and listed.isna().any():
            raise InputError(
                "Every model in the run has also_train, so the cube does not say which lights "
                "people studied. Run it with one more model that has none, such as correlation."
            )
        trials = trials.assign(trained=trained[:, people], right_answer=run.right_answers(trials))
        if (unlike := listed.notna() & (listed != trials["trained"])).any():
            trial = trials[unlike].iloc[0]
            raise InputError(
                f"{trial['place']}: people were {'' if trial['listed_trained'] else 'not '}trained "
                f"under {trial['light']}, unlike the models. Run them with the lists' split."
            )
        for factor in factors:
            own = f"own {column_name(factor)}"
            if own in trials and (factor not in run.cube.coords or factor in ("model", "trained")):
                trials[own] = _levels(trials[own])
                continue
            dims = set(named(run.cube, factor).dims)
            if factor in run.stimulus:
                continue
            if (
                factor in trials
                or factor in run.cube.data_vars
                or "candidate" in dims
                or dims == {"model"}
            ):
                raise InputError(f"Trials cannot be grouped by {factor}. Use a property of the "
                                 "face or view, such as azimuth, or a column.")  # fmt: skip
            trials[factor] = run.at(factor, trials)[:, people]
        trials["correct"] = (trials["response"] == trials["right_answer"]).astype(float)
        correct[trained & ~trained[:, [people]]] = np.nan  # a test for people, but not for it
        models = pd.DataFrame(correct, trials.index, run.labels("model"))
        return cls(
            trials, models, models.mask(models.notna(), run.at("margin", trials)), run.stimulus
        )

    def where(self, chosen: "pd.Series | Array") -> "Matched":
        return Matched(
            self.trials[chosen], self.models[chosen], self.margins[chosen], self.stimulus
        )

    def taken(self, rows: Array) -> "Matched":
        """These rows, by their places, each as often as it is named."""
        tables = self.trials, self.models, self.margins
        trials, models, margins = (table.iloc[rows].reset_index(drop=True) for table in tables)
        return Matched(trials, models, margins, self.stimulus)

    @property
    def kind(self) -> pd.Series:
        """Whether each trial's right answer is yes. All naming trials are of one kind."""
        return self.trials["right_answer"] == "yes"

    def levels(self, factor: str) -> pd.Series:
        """Each trial's level of a coordinate of the cube, or else of the table's own column."""
        own = f"own {column_name(factor)}"
        return self.trials[factor if factor in self.trials and factor not in _READ else own]

    def beside(self, model: str) -> pd.DataFrame:
        """The table that the statistics of `agreement` take."""
        own = {"participant": self.trials["participant"], "right": self.trials["correct"]}
        theirs = {"model_right": self.models[model], "margin": self.margins[model]}
        return pd.DataFrame(own | theirs | {"kind": self.kind})

    def scores(self, correct: pd.Series, factor: str, measure: str) -> pd.DataFrame:
        """(participants, levels) of a measure, from one observer's correctness on each trial."""
        cells = [self.trials["participant"].rename(None), self.levels(factor)]
        if measure == "median_rt_s":  # of the right answers
            return self.trials["rt"].where(correct == 1).groupby(cells).median().unstack()
        rows = pd.DataFrame({"correct": correct, "signal": self.kind})
        name, scale = ("accuracy", 100) if measure == "percent_correct" else (measure, 1)
        everyone = rows.groupby(cells).size().index  # those with no result keep their place
        return scale * _MEASURES[name].by_group(rows, cells).reindex(everyone).unstack()


def _levels(cells: pd.Series) -> pd.Series:
    """A table's own column as numbers if all are, and with nothing where it is empty."""
    filled = cells.where(cells != "")
    numbers = pd.to_numeric(filled.str.replace(",", "."), errors="coerce")
    return numbers if numbers.count() == filled.count() else filled


def exclude(matched: Matched, timeout: float | None) -> tuple[Matched, pd.DataFrame]:
    """The trials that count, and a row per participant that says why they do or do not.

    With no `timeout` in seconds, a trial has the one that its list states, if any.
    """
    trials = matched.trials
    if timeout and trials["rt"].isna().all():
        raise InputError("--timeout needs response times: name them, as in --column rt=NAME.")
    limit = timeout or trials["time_limit"]
    missed = (trials["response"] == NO_RESPONSE) | (trials["rt"] > limit)
    answered = trials[~missed].groupby("participant")
    # The trials that someone who left early never saw are missed too.
    planned = trials.groupby("participant")["planned"].agg(["size", "max"]).max(axis=1).astype(int)
    table = planned.to_frame("trials")
    table["missed"] = table["trials"].sub(answered.size(), fill_value=0).astype(int)
    table["excluded"] = table["missed"] / table["trials"] > MOST_MISSED
    table["percent_correct"] = 100 * answered["correct"].mean()
    table["median_rt_s"] = answered["rt"].median()
    if table["excluded"].all():
        raise InputError(
            f"Every participant missed over {MOST_MISSED:.0%} of the trials, by leaving early, "
            "giving no response or answering after the time limit (--timeout)."
        )
    kept = ~missed & ~trials["participant"].map(table["excluded"])
    return matched.where(kept), table.reset_index()
