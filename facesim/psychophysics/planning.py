"""How many participants a design needs, by simulating its lists and `compare`'s own tests."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from facesim.analysis.labels import listed
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.psychophysics import statistics
from facesim.psychophysics.agreement import (
    ALPHA,
    FEWEST_PARTICIPANTS,
    Estimate,
    best_model,
    margin_auc,
)
from facesim.psychophysics.exports import ANSWERS
from facesim.psychophysics.matched import Matched
from facesim.psychophysics.model_results import ModelResults, RunSource
from facesim.psychophysics.simulated import Noise, Observers, listed_trials
from facesim.seeds import stream

MOST_PARTICIPANTS = 200
_STUDIES = 2000  # at each number of participants, which gives the power to about ±2 points
_POOL_EACH, _FIRST_POOL, _LARGEST_POOL = 200, 1000, 20_000  # observers that studies draw on
_CHUNK_TRIALS = 200_000  # simulated at once


@dataclass(frozen=True, eq=False)
class Power:
    question: str
    participants: int | None  # the fewest that reach the target; None if 200 do not
    table: pd.DataFrame  # `power` at some numbers of `participants`
    percent_correct: float  # of the simulated observers, at untrained views
    target: float

    def __str__(self) -> str:
        needed = self.participants or f"More than {MOST_PARTICIPANTS}"
        table = self.table.to_string(index=False, float_format="{:.0%}".format)
        return (
            f"Simulated observers, {self.percent_correct:.1f}% correct.\n"
            f"The chance {self.question}:\n{table}\n\n"
            f"{needed} participants are needed for {self.target:.0%}."
        )


def power(
    run: RunSource,
    lists: str | PathLike[str],
    model: str,
    *,
    by: str | None = None,
    measure: str | None = None,
    best: bool = False,
    target: float = 0.8,
    noise: float = 0.5,
    lapses: float = 0.02,
    spread: float = 0.3,
    seed: int = 0,
    select: Mapping[str, object] | None = None,
) -> Power:
    """The participants needed if people answer the `lists` as `model` does, with noise.

    by: the factor whose main effect is to be shown; the distance by default
    measure: of that effect, percent_correct (the default) or d_prime
    best: in place of an effect, `compare` is to name `model` the best of all the run's models
    target: the wanted chance of success. The other arguments are as for `simulate`
    """
    if best and (by or measure):
        raise InputError("Ask one question: an effect (by, measure), or the best model (best), "
                         "which is judged by its margin AUC.")  # fmt: skip
    if not 0 < target < 1:
        raise InputError("The target power must lie between 0 and 1.")
    found = ModelResults.of(run, select)
    factor, measure = by or found.usual_factors[0], measure or "percent_correct"
    if measure not in (measures := ("percent_correct", *({"d_prime"} & {*found.task.measures}))):
        raise InputError(f"The measure must be {' or '.join(measures)}.")
    shown = Matched.of(found, listed_trials(found, Path(lists).expanduser()), [factor])
    observers = Observers.of(found, model, shown.trials, Noise(noise, lapses, spread))
    if best:
        rivals = [other for other in found.labels("model") if other != model]
        question = f"that {model} is named the best model, against {listed(['chance', *rivals])}"
        results, succeeds = partial(_aucs, [model, *rivals]), _first_is_best
    else:
        if shown.levels(factor)[~shown.trials["trained"]].nunique() < 2:
            raise InputError(f"The lists' untrained views do not differ in {factor}.")
        question = f"of a main effect of {factor} on {measure} (p < {ALPHA})"
        results, succeeds = partial(_scores, factor, measure), _has_effect
    pool = _Pool(shown, observers, seed, results, succeeds)

    sizes = range(FEWEST_PARTICIPANTS, MOST_PARTICIPANTS + 1)
    pool.grow(_FIRST_POOL)
    roughly = pool.fewest(sizes, target, _STUDIES // 10)
    # The pool's own luck shifts all its studies alike, so it must be far larger than one of them.
    pool.grow(min(_POOL_EACH * roughly, _LARGEST_POOL) if roughly else _LARGEST_POOL // 4)
    needed = pool.fewest(sizes, target, _STUDIES)
    near = needed or MOST_PARTICIPANTS
    counts = np.unique(np.clip([near // 2, near - 1, near, 3 * near // 2], sizes[0], sizes[-1]))
    chances = [pool.chance(int(count), _STUDIES) for count in counts]
    table = pd.DataFrame({"participants": counts, "power": chances})
    return Power(question, needed, table, 100 * float(np.mean(pool.accuracy)), target)


@dataclass(eq=False)
class _Pool:
    """Many observers' own results, from which studies are put together."""

    shown: Matched
    observers: Observers
    seed: int
    results: Callable[[Matched], pd.DataFrame]  # a row for each participant
    succeeds: Callable[[Array], bool]  # given those rows of one study
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    accuracy: list[float] = field(default_factory=list)

    def grow(self, size: int) -> None:
        """To at least this many observers, and equally many for each list."""
        lists = self.observers.lists
        size, step = size + -size % len(lists), max(_CHUNK_TRIALS // len(lists[0]), 1)
        for start in range(len(self.rows), size, step):
            people = range(start, min(start + step, size))
            results = self.results(self._answered(people)).reindex(people)
            self.rows = pd.concat([self.rows, results]) if len(self.rows) else results

    def chance(self, participants: int, studies: int) -> float:
        """The share of studies that succeed, whose participants take the lists in order."""
        lists, rows = len(self.observers.lists), self.rows.to_numpy(float)
        turns = stream(self.seed, "studies").integers(
            len(rows) // lists, size=(participants, studies)
        )
        drawn = turns.T * lists + np.arange(participants) % lists
        return float(np.mean([self.succeeds(rows[study]) for study in drawn]))

    def fewest(self, sizes: range, target: float, studies: int) -> int | None:
        place = bisect_left(sizes, target, key=lambda size: self.chance(size, studies))
        return sizes[place] if place < len(sizes) else None

    def _answered(self, people: range) -> Matched:
        """Their trials at untrained views."""
        rows, answers = zip(
            *(self.observers.respond(one, self.seed) for one in people), strict=True
        )
        given, taken = pd.Series(np.concatenate(answers)), self.shown.taken(np.concatenate(rows))
        given = given.map(ANSWERS) if self.shown.kind.any() else given
        trials = taken.trials.assign(
            participant=np.repeat(people, list(map(len, rows))),
            correct=(given == taken.trials["right_answer"]).astype(float),
        )
        tests = replace(taken, trials=trials).where(~trials["trained"])
        self.accuracy += tests.trials.groupby("participant")["correct"].mean().tolist()
        return tests


def _scores(factor: str, measure: str, tests: Matched) -> pd.DataFrame:
    return tests.scores(tests.trials["correct"], factor, measure)


def _has_effect(scores: Array, /) -> bool:
    whole = statistics.complete(scores)
    return (
        min(whole.shape) > 1 and statistics.repeated_measures(whole).get("p_corrected", 1) < ALPHA
    )


def _aucs(models: list[str], tests: Matched) -> pd.DataFrame:
    who = [tests.trials["participant"]]
    return pd.DataFrame({model: margin_auc(tests.beside(model), who) for model in models})


def _first_is_best(aucs: Array, /) -> bool:
    estimates = {str(place): Estimate.over_participants(own) for place, own in enumerate(aucs.T)}
    return best_model(estimates)[0] == "0"
