"""Intervals for the forced choices of `task=match`, each of which rests on a face and its foils.

A foil that resembles everyone lowers the scores of all its neighbours. So each choice is divided
among its foils, and a part is left out with either of its two people, as a pair is.
"""

from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.intervals import with_interval
from facesim.analysis.trials import By, Share, of_share, trials_of
from facesim.compute.arrays import Array
from facesim.tasks.match import pair_trials
from facesim.tasks.same_different import TARGET


def _right(rows: Array, choices: Array, right: Array) -> Array:
    return np.asarray((right / choices).round(12) + 0.0)  # thirds must sum to 0, and not to −0


_PARTS = of_share(
    lambda rows: [rows["part"], rows["correct"]], Share(_right, lambda _, choices, __: choices)
)


def has_foils(cube: xr.Dataset) -> bool:
    """Whether a selection has kept what says how each foil fared."""
    kept = {"similarity", "criterion"} <= cube.variables.keys() and "candidate" in cube.dims
    return kept and TARGET in cube["candidate"]


def forced_choice(
    cube: xr.Dataset, name: str, by: By, include_trained: bool, **options: Any
) -> xr.Dataset:
    """The share of right answers. An error goes to the foils that beat the face itself, if any."""
    similarity = cube.variables["similarity"]
    pairs = pair_trials(cube, similarity)
    own = cube["similarity"].sel(candidate=TARGET).variable
    part = _shares(similarity.notnull() & ~pairs["signal"], otherwise=pairs["signal"])
    blame = _shares((similarity >= own) & (part > 0), otherwise=part)
    right = (part - blame * (1 - cube.variables[name])).where(part > 0)
    columns = {"correct": right, "part": part, "foil": pairs["foil"]}
    return with_interval(trials_of(cube, columns, by, include_trained), name, _PARTS, **options)


def _shares(weights: xr.Variable, otherwise: xr.Variable) -> xr.Variable:
    """Weights that sum to 1 over the candidates, or `otherwise` where there are none."""
    total = weights.sum("candidate", dtype=np.float64)
    shares: xr.Variable = (weights / total.where(total > 0)).where(total > 0, otherwise)
    return shares
