"""Identification: which of the studied faces is this?"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.tasks.base import ResultSize, Verdict
from facesim.tasks.examiner import Examiner

TIE = "(tie)"  # in `predicted`, when several faces share the best score
TOLERANCE = 2e-6  # relative; scores this close differ only by float32 rounding
_MOST_KEPT = 200  # faces up to which scores are kept unasked


@documented
@dataclass(frozen=True)
class Identify:
    """Which of the studied faces is this?"""

    scores: Annotated[
        bool | None,
        Meta(description=f"keep `score`, which grows as faces²; null: up to {_MOST_KEPT} faces"),
    ] = None
    representation: Annotated[
        bool, Meta(description="also measure identity and light in each model's features")
    ] = False

    name: ClassVar[str] = "identify"
    variables: ClassVar[tuple[str, ...]] = ("correct", "true_rank", "margin", "predicted")
    measures: ClassVar[tuple[str, ...]] = ("accuracy",)
    answers: ClassVar[tuple[str, ...]] = ()
    distractors = 0
    fewest_studied = 2

    def size(self, studied: int) -> ResultSize:
        if self.keeps_scores(studied) and studied > 12:  # the scores then outweigh the rest
            return ResultSize(studied, studied**2, "set task.scores=false")
        return ResultSize(studied, studied**2 if self.keeps_scores(studied) else 0)

    def keeps_scores(self, faces: int) -> bool:
        return faces <= _MOST_KEPT if self.scores is None else self.scores

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        names = np.array(examiner.images.faces)
        faces = range(len(names))
        keep = self.keeps_scores(len(names))
        parts, trained = [], examiner.study(faces)
        for batch, scores in examiner.probe(trained, faces):
            part = outcomes(scores, np.asarray(batch), names)
            if keep:
                part["score"] = ("face", "view", "model", "candidate"), scores
            parts.append(part)
        cube = xr.concat(parts, "face").assign_coords(face=names)
        if self.representation:
            from facesim.tasks.features import representation  # which loads numba

            cube = cube.assign(representation(examiner, trained))
        return cube.assign_coords(candidate=names) if keep else cube

    @staticmethod
    def trials(cube: xr.Dataset) -> dict[str, xr.Variable] | None:
        found = {name: cube.variables[name] for name in ("correct", "margin") if name in cube}
        return found if "correct" in found else None

    @staticmethod
    def verdict(cube: xr.Dataset, at: dict[str, int]) -> Verdict:
        trial = cube.isel(at)
        true, chosen = trial["face"].item(), trial["predicted"].item()
        if chosen == TIE:
            return Verdict(true, {"true": true}, "a tie")
        words = f"true face ranked {trial['true_rank'].item():g}"
        return Verdict(true, {"true": true, "chosen": chosen}, words)


def outcomes(scores: Array, truth: Array, names: Array) -> xr.Dataset:
    """Judges (n, V, M, F) scores, where the probes in row i show face `truth[i]`."""
    is_true = (np.arange(len(names)) == truth[:, None])[:, None, None]
    true = np.take_along_axis(scores, truth[:, None, None, None], -1)
    best = scores.max(-1, keepdims=True)
    slack = TOLERANCE * np.abs(best)
    leaders = scores >= best - slack
    better = (scores > true + slack).sum(-1)
    tied = (np.abs(scores - true) <= slack).sum(-1)
    lead = true[..., 0] - np.where(is_true, -np.inf, scores).max(-1)
    spread = scores.std(-1)
    measures = {
        "correct": (leaders & is_true).any(-1) / np.maximum(leaders.sum(-1), 1),
        "true_rank": better + (tied + 1) / 2,
        "margin": lead / np.where(leaders.all(-1) | (spread == 0), np.inf, spread),
    }
    missing, dims = np.isnan(true[..., 0]), ("face", "view", "model")
    predicted = np.where(leaders.sum(-1) > 1, TIE, names[scores.argmax(-1)])
    cube = xr.Dataset({k: (dims, np.where(missing, np.nan, v)) for k, v in measures.items()})
    return cube.assign(predicted=(dims, np.where(missing, "", predicted)))
