"""Same or different: is this the one face just studied? (Jackson 2002, chapter 3)"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.seeds import stream
from facesim.tasks.base import SMALL_GALLERY, ResultSize, Verdict
from facesim.tasks.evidence import YesNo, as_strangers, says_yes, yes_no_trials
from facesim.tasks.examiner import Examiner, Scored
from facesim.tasks.old_new import ran_old_new

TARGET = "(target)"  # the first `candidate`: the probe shows the studied face itself


@documented
@dataclass(frozen=True)
class SameDifferent(YesNo):
    """`face` is the studied target. `candidate` is the face shown: that one, or a distractor."""

    name: ClassVar[str] = "same_different"
    answers: ClassVar[tuple[str, ...]] = ("different", "same")

    def size(self, studied: int) -> ResultSize:
        return ResultSize(studied, 2 * studied * (1 + self.distractors), 1 + self.distractors)

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        names, targets = examiner.images.faces, self.targets(examiner)
        # The criterion needs no more pairs than the largest small gallery has.
        paired = min(targets - 1, -(-(SMALL_GALLERY**2) // targets))
        # Not each face's neighbours in the list, who are often of its own group.
        firsts = stream(0, "strangers").integers(targets - 1, size=(targets, 1))

        def as_itself(scored: Scored) -> Array:
            """The score and evidence for its own face, then a training image's for some others."""
            own = np.take_along_axis(scored.scores, scored.faces[:, None], 1)
            strangers, mismatch = as_strangers(scored), np.full((len(own), paired), np.nan)
            places = (firsts[scored.faces[scored.trained]] + np.arange(paired)) % (targets - 1)
            chosen = np.take_along_axis(strangers, places, 1)
            mismatch[scored.trained] = self.weigh(scored.model, strangers, chosen)
            return np.hstack([own, self.weigh(scored.model, scored.scores, own), mismatch])

        def as_each_target(scored: Scored) -> Array:
            scores = scored.scores
            return np.hstack([scores, self.weigh(scored.model, scores, scores)])

        trained = examiner.study(range(targets))
        own = examiner.probe(trained, range(targets), as_itself, 2 + paired)
        criterion = self.criteria(examiner, own[..., 2:])
        others = examiner.probe(trained, range(targets, len(names)), as_each_target, 2 * targets)
        score, evidence = (
            np.concatenate([own[..., k, None], part.swapaxes(0, -1)], -1)
            for k, part in enumerate(np.split(others, 2, -1))
        )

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
