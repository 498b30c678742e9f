"""Simulated observers, for trying out a design or an analysis. They are never human data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from facesim.compute.arrays import Array
from facesim.errors import InputError, suggest
from facesim.psychophysics.model_results import ModelResults, RunSource
from facesim.seeds import stream
from facesim.tasks.same_different import TARGET


def simulate(
    run: RunSource,
    model: str,
    participants: int = 18,
    noise: float = 0.5,
    lapses: float = 0.02,
    seed: int = 0,
    select: Mapping[str, object] | None = None,
) -> pd.DataFrame:
    """A trial table of observers who answer each of the run's images as a noisy model would.

    noise: the SD added to each score, in SDs of that probe's scores (of the distractors' evidence,
        in a yes/no task)
    lapses: the share of trials that are answered at random
    """
    if not (1 <= participants <= 1000 and 0 <= noise < np.inf and 0 <= lapses <= 1):
        raise InputError("participants must be 1 to 1000, noise 0 or more, and lapses 0 to 1.")
    found = ModelResults.of(run, select)
    if model not in (models := found.labels("model")):
        raise InputError(f"The run has no results of {model}. {suggest(model, models)}")
    found = ModelResults(found.cube.sel(model=[model]), found.task)
    trials = _every_trial(found)
    strength, answers = _strengths(found, trials)
    tables = []
    for index in range(1, participants + 1):
        random = stream(seed, "simulated observer", index)
        choice = (strength + noise * random.standard_normal(strength.shape)).argmax(1)
        guess = random.integers(len(answers), size=len(trials))
        choice = np.where(random.random(len(trials)) < lapses, guess, choice)
        tables.append(trials.assign(participant=f"simulated_{index:03d}", response=answers[choice]))
    table = pd.concat(tables, ignore_index=True).assign(simulated=f"from {model}")
    return table[["participant", *table.columns.drop("participant")]]


def _every_trial(run: ModelResults) -> pd.DataFrame:
    cells = run.cube["correct"].squeeze("model", drop=True).to_series().dropna()
    trials = cells.index.to_frame(index=False)
    if run.paired:
        shown = trials.pop("candidate")
        trials = trials.assign(
            target=trials["face"], face=shown.where(shown != TARGET, trials["face"])
        )
    return trials.assign(**{name: run.at(name, trials)[:, 0] for name in ("azimuth", "elevation")})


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
