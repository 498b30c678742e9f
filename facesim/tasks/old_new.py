"""Old or new: is this any of the studied faces?"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from facesim.compute.documented import documented
from facesim.tasks.base import ResultSize, Verdict
from facesim.tasks.evidence import YesNo, says_yes, yes_no_trials
from facesim.tasks.examiner import Examiner


@documented
@dataclass(frozen=True)
class OldNew(YesNo):
    """`face` is the face shown, `target` or not. The `candidate`s are the studied faces."""

    name: ClassVar[str] = "old_new"
    answers: ClassVar[tuple[str, ...]] = ("new", "old")

    def size(self, studied: int) -> ResultSize:
        return ResultSize(studied + self.distractors, (studied + self.distractors) * studied)

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        names, targets = examiner.images.faces, self.targets(examiner)
        trained = examiner.study(range(targets))
        shape = len(names), len(examiner.images.views), len(examiner.models)
        score, evidence = np.empty((*shape, targets), np.float32), np.empty(shape, np.float32)
        noise = []
        for faces in range(targets), range(targets, len(names)):
            for batch, scores in examiner.probe(trained, faces):
                score[list(batch)] = scores
                evidence[list(batch)] = self.weigh_all(examiner, scores, any_face=True)
                if batch[0] < targets:
                    noise.append(self.mismatches(examiner, batch, scores, any_face=True))
        criterion = self.criteria(examiner, noise, any_face=True)

        dims = "face", "view", "model"
        target = xr.DataArray(np.arange(len(names)) < targets, dims="face")
        old = xr.DataArray(says_yes(evidence, criterion), dims=dims)
        variables = {
            "hit": old.where(target),
            "false_alarm": old.where(~target),
            "criterion": ("model", criterion),
            "evidence": (dims, evidence),
            "score": ((*dims, "candidate"), score),
        }
        labels = {"face": list(names), "candidate": list(names[:targets]), "target": target}
        return xr.Dataset(variables, labels)

    @staticmethod
    def trials(cube: xr.Dataset) -> dict[str, xr.Variable] | None:
        if not {"target", "evidence", "criterion"} <= cube.variables.keys():
            return None
        evidence = cube.variables["evidence"]
        if "candidate" in evidence.dims:  # repeated along it by a sweep over both yes/no tasks
            evidence = evidence.max("candidate").where(ran_old_new(cube))
        return yes_no_trials(evidence, cube.variables["target"] == 1, cube.variables["criterion"])

    @staticmethod
    def verdict(cube: xr.Dataset, at: dict[str, int]) -> Verdict:
        trial = cube.isel(at)
        shown, nearest = trial["face"].item(), trial["score"].idxmax("candidate").item()
        if trial["target"]:
            return Verdict(shown, {"studied": shown}, "missed")
        return Verdict(shown, {"taken for": nearest}, "false alarm")


def ran_old_new(cube: xr.Dataset) -> xr.Variable:
    """Which cells of a sweep over both yes/no tasks are this task's."""
    if "target" not in cube.variables:
        return xr.Variable((), False)
    target = cube.variables["target"] == 1
    return target.any(set(target.dims) & {"face"})
