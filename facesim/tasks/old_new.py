"""Old or new: is this any of the studied faces?"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.tasks.base import KeepScores, ResultSize, Verdict, keeps_scores
from facesim.tasks.evidence import YesNo, as_strangers, says_yes, yes_no_trials
from facesim.tasks.examiner import Examiner, Scored
from facesim.tasks.identify import TIE, named


@documented
@dataclass(frozen=True)
class OldNew(YesNo):
    """`face` is the face shown, `target` or not. The `candidate`s are the studied faces.

    Where `score` is not kept, `nearest` names the studied face that scored best, or is "(tie)".
    """

    scores: KeepScores = None

    name: ClassVar[str] = "old_new"
    answers: ClassVar[tuple[str, ...]] = ("new", "old")

    def size(self, studied: int) -> ResultSize:
        return ResultSize.of_gallery(studied + self.distractors, studied, self.scores)

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        from facesim.tasks.standing import chosen  # which loads numba

        names, targets = np.array(examiner.images.faces), self.targets(examiner)
        keep = keeps_scores(self.scores, targets)

        def judge(scored: Scored) -> Array:
            """The evidence; the same with a training image's own face left out; and the scores."""
            scores, mismatch = scored.scores, np.full((len(scored.scores), 1), np.nan)
            mismatch[scored.trained] = self.weigh_any(scored.model, as_strangers(scored))
            kept = scores if keep else chosen(scores)[:, None]
            return np.hstack([self.weigh_any(scored.model, scores), mismatch, kept])

        trained = examiner.study(range(targets))
        found = examiner.probe(trained, range(len(names)), judge, 2 + (targets if keep else 1))
        evidence = found[..., 0].copy()
        criterion = self.criteria(examiner, found[:targets, ..., 1], any_face=True)

        dims = "face", "view", "model"
        target = xr.DataArray(np.arange(len(names)) < targets, dims="face")
        old = xr.DataArray(says_yes(evidence, criterion), dims=dims)
        variables = {
            "hit": old.where(target),
            "false_alarm": old.where(~target),
            "criterion": ("model", criterion),
            "evidence": (dims, evidence),
        }
        cube = xr.Dataset(variables, {"face": names, "target": target})
        if keep:
            cube["score"] = (*dims, "candidate"), found[..., 2:]
            return cube.assign_coords(candidate=names[:targets])
        return cube.assign(nearest=(dims, named(found[..., 2], names)))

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
        shown = trial["face"].item()
        if trial["target"]:
            return Verdict(shown, {"studied": shown}, "missed")
        kept = trial["nearest"].item() if "nearest" in trial else ""
        if kept == TIE:
            return Verdict(shown, {}, "false alarm, on a tie")
        nearest = kept or trial["score"].idxmax("candidate").item()
        return Verdict(shown, {"taken for": nearest}, "false alarm")


def ran_old_new(cube: xr.Dataset) -> xr.Variable:
    """Which cells of a sweep over both yes/no tasks are this task's."""
    if "target" not in cube.variables:
        return xr.Variable((), False)
    target = cube.variables["target"] == 1
    return target.any(set(target.dims) & {"face"})
