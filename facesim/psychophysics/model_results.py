"""One run's cube, as the other side of a comparison with people."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from facesim.compute.arrays import Array
from facesim.cube.facts import config_of, swept, view_coordinates
from facesim.cube.record import entry_of
from facesim.cube.store import load
from facesim.errors import InputError, suggest
from facesim.psychophysics.exports import loosely
from facesim.tasks.base import Task
from facesim.tasks.match import pair_trials
from facesim.tasks.same_different import TARGET
from facesim.tasks.stored import tasks_in

RunSource = xr.Dataset | str | PathLike[str]


@dataclass(frozen=True, eq=False)
class ModelResults:
    """Its methods take trials as a table of labels: face, each view[, target[, reference]]."""

    cube: xr.Dataset  # with every view's label and `model` as dimensions, and no swept one
    task: type[Task]

    @classmethod
    def of(cls, source: RunSource, select: Mapping[str, object] | None = None) -> Self:
        cube = source if isinstance(source, xr.Dataset) else load(Path(source).expanduser())
        cube = _selected(cube, select or {})
        dims = [dim for dim in (*view_coordinates(cube), "model") if dim not in cube.dims]
        cube = cube.expand_dims(dims)
        task, columns = next(iter(tasks_in(cube).items()), (None, {}))
        if task is None or columns["correct"].isnull().all():
            raise InputError("The run holds no results to compare.")
        if "similarity" in task.variables:  # people may be shown one view twice, as a baseline
            columns = pair_trials(cube, cube.variables["similarity"])
            cube = cube.assign_coords(trained=cube["same_view"].variable)
        # A sweep pads each of its runs with the others' labels, and a failed model is all NaN.
        filled = columns["correct"].notnull()
        used = {dim: filled.any([d for d in filled.dims if d != dim]).values for dim in filled.dims}
        unused = {"reference"} - set(filled.dims)  # another task's, in a sweep
        return cls(cube.assign(columns).isel(used).drop_dims(unused, errors="ignore"), task)

    @cached_property
    def paired(self) -> bool:
        """Whether a trial has a studied `target` as well as the face that is shown."""
        return "candidate" in self.cube["correct"].dims

    def foils(self) -> dict[tuple[str, str], str]:
        """The `candidate` that holds each (target, face shown), a face with itself included."""
        faces, candidates = self.labels("face"), self.labels("candidate")
        if "reference" in self.cube.dims:
            shown = self.cube["shown"].transpose("face", "candidate").values.tolist()
        else:
            shown = [[face if own == TARGET else own for own in candidates] for face in faces]
        return {
            (face, other): candidate
            for face, others in zip(faces, shown, strict=True)
            for other, candidate in zip(others, candidates, strict=True)
        }

    @property
    def stimulus(self) -> list[str]:
        """The columns that say what a trial showed."""
        more = {"target": self.paired, "reference": "reference" in self.cube.dims}
        return ["face", *view_coordinates(self.cube), *filter(more.get, more)]

    @property
    def usual_factors(self) -> list[str]:
        """The coordinates by which trials are grouped unless others are asked for."""
        distance = "separation_bin" if "reference" in self.cube.dims else "distance_bin"
        return [name for name in (distance, "condition") if name in self.cube]

    def labels(self, dim: str) -> list[str]:
        return [str(label) for label in self.cube[dim].values]

    def at(self, name: str, trials: pd.DataFrame) -> Array:
        """(trials, M): a variable or coordinate of the cube at each trial, for each model."""
        labels = {dim: trials[dim] for dim in ("face", *view_coordinates(self.cube))}
        if self.paired:
            pairs = pd.MultiIndex.from_frame(trials[["target", "face"]])
            labels |= {
                "face": trials["target"],
                "candidate": pd.Series(self.foils()).reindex(pairs),
            }
        if "reference" in trials:
            labels["reference"] = trials["reference"]
        values = self.cube[name].variable
        places = {
            dim: xr.Variable("trial", self.cube.indexes[dim].get_indexer(labels[dim]))
            for dim in labels
            if dim in values.dims
        }
        sizes = {"trial": len(trials), "model": self.cube.sizes["model"]}
        found = values.isel(places)
        return np.asarray(found.set_dims(sizes | dict(found.sizes)).values)

    def right_answers(self, trials: pd.DataFrame) -> Array:
        """(trials,): the face's label, or else "yes" or "no"."""
        if not self.task.answers:
            return np.asarray(trials["face"])
        return np.where(self.at("signal", trials)[:, 0] == 1, "yes", "no")

    def least_trained(self) -> tuple[int, bool]:
        """The model that studied the fewest views, and whether those are surely the split's."""
        trained = self.cube["trained"].broadcast_like(self.cube["model"])
        views = trained.sum([dim for dim in trained.dims if dim != "model"]).values
        settings = config_of(self.cube).get("models", {})
        entries = [settings.get(entry_of(name, settings), {}) for name in self.labels("model")]
        extended = [bool(entry.get("also_train")) for entry in entries]
        index = int(np.lexsort(np.array([extended, views]))[0])
        return index, not extended[index]


def _selected(cube: xr.Dataset, select: Mapping[str, object]) -> xr.Dataset:
    dims = swept(cube)
    for key, value in select.items():
        dim = key.replace(".", "_")
        if dim not in dims or dim not in cube.dims:
            known = f"The swept keys are {', '.join(dims)}." if dims else "It is not a sweep."
            raise InputError(f"The run does not sweep {key}. {known}")
        values = [str(known) for known in cube[dim].values]
        matches = [i for i, known in enumerate(values) if loosely(known) == loosely(str(value))]
        if not matches:
            hint = suggest(str(value), values)
            raise InputError(f"The sweep has no {key}={value}. {hint}")
        cube = cube.isel({dim: matches[0]})
    cube = cube.squeeze([dim for dim in swept(cube) if cube.sizes[dim] == 1])
    if left := swept(cube):
        options = "; ".join(f"{dim}: {', '.join(map(str, cube[dim].values))}" for dim in left)
        example = " ".join(f"--select {dim}={cube[dim].values[0]}" for dim in left)
        raise InputError(f"This is a sweep ({options}). Say which run people did, as in {example}.")
    return cube
