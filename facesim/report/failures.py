"""Finding the worst mistakes in a single run's cube."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.cube.facts import view_dims
from facesim.tasks.base import Verdict
from facesim.tasks.stored import tasks_in


@dataclass(frozen=True)
class Mistake:
    view: int
    verdict: Verdict


def worst_mistakes(cube: xr.Dataset, trained: Array, count: int) -> list[Mistake]:
    """For one model's slice, given its (V,) trained views: the worst of each face, worst first.

    A yes/no task gives half of them to misses, and half to false alarms.
    """
    [(task, trials)] = tasks_in(cube).items()
    wrong = (trials["correct"] < 1).transpose("face", *view_dims(cube), ...)
    kinds = [trials["signal"], ~trials["signal"]] if "signal" in trials else [wrong]
    mistakes = []
    for kind in kinds:
        badness = (-trials["margin"]).where(wrong & kind, -np.inf).transpose(*wrong.dims).values
        badness = badness.reshape(len(badness), len(trained), -1)
        badness[:, trained & ~trained.all()] = -np.inf
        worst = badness.max((1, 2))
        for face in np.argsort(-worst, kind="stable")[: count // len(kinds)]:
            if worst[face] > -np.inf:
                cell = badness[face].argmax()
                index = map(int, (face, *np.unravel_index(cell, wrong.shape[1:])))
                verdict = task.verdict(cube, dict(zip(map(str, wrong.dims), index, strict=True)))
                mistakes.append(Mistake(int(cell // badness.shape[2]), verdict))
    return mistakes


def mistakes_by_model(cube: xr.Dataset) -> dict[str, int]:
    """How many trials each model got wrong, at the views that `worst_mistakes` looks at."""
    [trials] = tasks_in(cube).values()
    trained = cube.variables["trained"]
    wrong = (trials["correct"] < 1) & (~trained | trained.all(set(trained.dims) - {"model"}))
    counts = wrong.sum(set(wrong.dims) - {"model"})
    return dict(zip(cube["model"].values.tolist(), counts.values.tolist(), strict=True))
