"""Same or different: is this the one face just studied? (Jackson 2002, chapter 3)"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from facesim.compute.documented import documented
from facesim.tasks.base import ResultSize, Verdict
from facesim.tasks.evidence import YesNo, says_yes, yes_no_trials
from facesim.tasks.examiner import Examiner
from facesim.tasks.old_new import ran_old_new

TARGET = "(target)"  # the first `candidate`: the probe shows the studied face itself


@documented
@dataclass(frozen=True)
class SameDifferent(YesNo):
    """`face` is the studied target. `candidate` is the face shown: that one, or a distractor."""

    name: ClassVar[str] = "same_different"
    answers: ClassVar[tuple[str, ...]] = ("different", "same")

    def size(self, studied: int) -> ResultSize:
        return ResultSize(studied, 2 * studied * (1 + self.distractors))

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        names, targets = examiner.images.faces, self.targets(examiner)
        trained = examiner.study(range(targets))
        shape = targets, len(examiner.images.views), len(examiner.models), 1 + self.distractors
        score, evidence = np.empty((2, *shape), np.float32)
        noise = []
        for batch, scores in examiner.probe(trained, range(targets)):
            rows, own = np.arange(len(batch)), np.asarray(batch)
            score[own, ..., 0] = scores[rows, ..., own]
            evidence[own, ..., 0] = self.weigh_all(examiner, scores)[rows, ..., own]
            noise.append(self.mismatches(examiner, batch, scores))
        criterion = self.criteria(examiner, noise)
        for batch, scores in examiner.probe(trained, range(targets, len(names))):
            shown = np.asarray(batch) - targets + 1
            score[..., shown] = scores.swapaxes(0, -1)
            evidence[..., shown] = self.weigh_all(examiner, scores).swapaxes(0, -1)

        dims = "face", "view", "model", "candidate"
        same = xr.DataArray(says_yes(evidence, criterion[:, None]), dims=dims)
        variables = {
            "hit": same.isel(candidate=0),
            "false_alarm": same.isel(candidate=slice(1, None)).mean("candidate"),
            "criterion": ("model", criterion),
            "evidence": (dims, evidence),
            "score": (dims, score),
        }
        labels = {"face": list(names[:targets]), "candidate": [TARGET, *names[targets:]]}
        return xr.Dataset(variables, labels)

    @staticmethod
    def trials(cube: xr.Dataset) -> dict[str, xr.Variable] | None:
        if not {"candidate", "evidence", "criterion"} <= cube.variables.keys():
            return None
        evidence, shown = cube.variables["evidence"], cube.variables["candidate"]
        if not set(shown.dims) <= set(evidence.dims):
            return None
        own = xr.Variable(shown.dims, shown.values == TARGET)
        distractor = own.copy(data=np.where(own, -1, np.arange(own.size).reshape(own.shape)))
        evidence = evidence.where(~ran_old_new(cube))
        return yes_no_trials(evidence, own, cube.variables["criterion"], distractor)

    @staticmethod
    def verdict(cube: xr.Dataset, at: dict[str, int]) -> Verdict:
        studied, shown = (cube[dim].values[at[dim]].item() for dim in ("face", "candidate"))
        if shown == TARGET:
            return Verdict(studied, {"studied": studied}, "missed")
        return Verdict(shown, {"taken for": studied}, "false alarm")
