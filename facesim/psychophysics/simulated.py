"""Simulated observers, for trying out a design or an analysis. They are never human data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from facesim.compute.arrays import Array
from facesim.errors import InputError, suggest
from facesim.psychophysics.exports import Layout
from facesim.psychophysics.model_results import ModelResults, RunSource
from facesim.psychophysics.responses import Reader
from facesim.seeds import stream


@dataclass(frozen=True)
class Noise:
    """How observers fall short of their model. See `simulate` for the meanings."""

    sd: float
    lapses: float
    spread: float

    def __post_init__(self) -> None:
        if not (0 <= self.sd < np.inf and 0 <= self.lapses <= 1 and 0 <= self.spread <= 3):
            raise InputError("noise must be 0 or more, lapses 0 to 1, and spread 0 to 3.")


@dataclass(frozen=True, eq=False)
class Observers:
    """People who take the lists in turn, and answer as a noisy model would."""

    trials: pd.DataFrame
    lists: list[Array]  # each one's rows of `trials`
    strength: Array  # (trials, answers) in units of the noise
    answers: Array  # their names
    noise: Noise

    @classmethod
    def of(cls, run: ModelResults, model: str, trials: pd.DataFrame | None, noise: Noise) -> Self:
        """With no `trials`, there is one list of all that the run has."""
        if model not in (models := run.labels("model")):
            raise InputError(f"The run has no results of {model}. {suggest(model, models)}")
        run = replace(run, cube=run.cube.sel(model=[model]))
        trials = _every_trial(run) if trials is None else trials
        names = trials.get("participant", pd.Series("", trials.index))
        return cls(
            trials, list(names.groupby(names).indices.values()), *_strengths(run, trials), noise
        )

    def respond(self, observer: int, seed: int) -> tuple[Array, Array]:
        """The rows that an observer, counted from 0, is shown, and the answer to each."""
        rows = self.lists[observer % len(self.lists)]
        random, noise = stream(seed, "simulated observer", observer + 1), self.noise
        sd = noise.sd * stream(seed, "simulated noise", observer).lognormal(0, noise.spread)
        strength = self.strength[rows]
        choice = (strength + sd * random.standard_normal(strength.shape)).argmax(1)
        guess = random.integers(len(self.answers), size=len(rows))
        return rows, self.answers[np.where(random.random(len(rows)) < noise.lapses, guess, choice)]


def simulate(
    run: RunSource,
    model: str,
    participants: int = 18,
    noise: float = 0.5,
    lapses: float = 0.02,
    seed: int = 0,
    select: Mapping[str, object] | None = None,
    lists: str | PathLike[str] | None = None,
    spread: float = 0.0,
) -> pd.DataFrame:
    """A trial table of observers who answer as a noisy model would.

    noise: the SD added to each score, in SDs of that probe's scores (of the distractors' evidence,
        in a yes/no task)
    lapses: the share of trials that are answered at random
    lists: a folder that `facesim trials` wrote; without it, each answers all of the run's images
    spread: the SD, between observers, of the logarithm of their noise
    """
    if not 1 <= participants <= 1000:
        raise InputError("participants must be 1 to 1000.")
    found = ModelResults.of(run, select)
    shown = listed_trials(found, Path(lists).expanduser()) if lists else None
    observers = Observers.of(found, model, shown, Noise(noise, lapses, spread))
    trials = observers.trials[found.stimulus]
    trials = trials.assign(
        **{name: found.at(name, trials)[:, 0] for name in ("azimuth", "elevation")}
    )
    tables = []
    for observer in range(participants):
        rows, answers = observers.respond(observer, seed)
        name = f"simulated_{observer + 1:03d}"
        tables.append(trials.iloc[rows].assign(participant=name, response=answers))
    table = pd.concat(tables, ignore_index=True).assign(simulated=f"from {model}")
    return table[["participant", *table.columns.drop("participant")]]


def listed_trials(run: ModelResults, folder: Path) -> pd.DataFrame:
    """The test trials of every participant's lists, as `Reader` gives them, with no responses."""
    files = sorted(folder.glob("p[0-9]*/*test.csv"))
    if not files:
        raise InputError(f"{folder} holds no lists: name the folder that facesim trials wrote.")
    sheets = []
    for sheet in (sheet for file in files for sheet in Layout().sheets(file)):
        own = {"participant": Path(sheet.name).parent.name, "response": ""}
        sheets.append(replace(sheet, rows=[replace(r, cells=r.cells | own) for r in sheet.rows]))
    return pd.concat(map(Reader(run).trials_of, sheets), ignore_index=True)


def _every_trial(run: ModelResults) -> pd.DataFrame:
    cells = run.cube["correct"].squeeze("model", drop=True).to_series().dropna()
    trials = cells.index.to_frame(index=False)
    if run.paired:
        shown = {(face, candidate): other for (face, other), candidate in run.foils().items()}
        pairs = zip(trials["face"], trials.pop("candidate"), strict=True)
        trials = trials.assign(target=trials["face"], face=[shown[pair] for pair in pairs])
    return trials


def _strengths(run: ModelResults, trials: pd.DataFrame) -> tuple[Array, Array]:
    """(trials, answers) in units of the noise, and the answers' names."""
    if not run.task.answers:
        if "score" not in run.cube:
            raise InputError("Simulating needs the scores: run with task.scores=true.")
        scores = run.at("score", trials)[:, 0].astype(float)
        real = ~np.isnan(scores).all(0)  # a sweep pads the candidates
        scores, answers = scores[:, real], np.array(run.labels("candidate"))[real]
        spread = scores.std(1, keepdims=True)
        return scores / np.where(spread > 0, spread, 1), answers
    lead = (run.at("evidence", trials) - run.at("criterion", trials))[:, 0]
    lead = lead / (lead[run.right_answers(trials) == "no"].std() or 1)
    # Both answers get noise, so their difference has √2 times as much.
    return np.column_stack([0 * lead, np.sqrt(2) * lead]), np.array(run.task.answers)
