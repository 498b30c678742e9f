"""Identification: which of the studied faces is this?"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.tasks.base import SMALL_GALLERY, KeepScores, ResultSize, Verdict, keeps_scores
from facesim.tasks.examiner import Examiner, Trained

TIE = "(tie)"  # in `predicted`, when several faces share the best score
TOLERANCE = 2e-6  # relative; scores this close differ only by float32 rounding


@documented
@dataclass(frozen=True)
class Identify:
    """Which of the studied faces is this?

    Above 200 faces, a model that can estimate its scores cheaply is searched: only the faces with a
    chance are scored exactly. So is the true face, but `true_rank` and `margin` compare it with the
    estimates of the rest. The cube's `search_agreement` says how often the answers equalled those
    from scoring every face, on `search_checked` random probes. The search is widened or given up
    if those probes show other answers, or a bias in ranks or margins.
    """

    scores: KeepScores = None
    exhaustive: Annotated[
        bool, Meta(description="score every pair exactly in any gallery, as keeping `score` does")
    ] = False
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
        return ResultSize.of_gallery(studied, studied, self.scores)

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        names = np.array(examiner.images.faces)
        faces = range(len(names))
        trained = examiner.study(faces)
        if keeps_scores(self.scores, len(names)):
            scores = examiner.probe(trained, faces, lambda scored: scored.scores, len(names))
            cube = outcomes(scores, np.arange(len(names)), names).assign_coords(candidate=names)
            cube["score"] = ("face", "view", "model", "candidate"), scores
        else:
            cube = self._without_scores(examiner, trained, names)
        if self.representation:
            from facesim.tasks.features import representation  # which loads numba

            cube = cube.assign(representation(examiner, trained))
        return cube.assign_coords(face=names, studied=len(names))

    def _without_scores(self, examiner: Examiner, trained: Trained, names: Array) -> xr.Dataset:
        from facesim.tasks.audit import audited, record  # which load numba
        from facesim.tasks.standing import standing

        large = len(names) > SMALL_GALLERY
        audits = audited(examiner, trained) if large and not self.exhaustive else []
        trained = replace(trained, searches={audit.label: audit.search for audit in audits})
        faces = range(len(names))
        found = examiner.probe(trained, faces, lambda own: standing(own.scores, own.faces), 4)
        cube = _variables(found, names)
        return cube.assign(record(audits, list(examiner.models))) if large else cube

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
    from facesim.tasks.standing import standing  # which loads numba

    rows = scores.reshape(-1, len(names))
    found = standing(rows, truth.repeat(len(rows) // len(truth)))
    return _variables(found.reshape(*scores.shape[:-1], -1), names)


def named(chosen: Array, names: Array) -> Array:
    """The names of faces that are numbered as `standing` does. NaN, for no image, gives ""."""
    return np.asarray(np.array([*names, "", TIE])[np.nan_to_num(chosen, nan=-2).astype(int)])


def _variables(standings: Array, names: Array) -> xr.Dataset:
    """From (n, V, M, 4), as `standing` gives them."""
    chosen, leaders, rank, margin = np.moveaxis(standings, -1, 0)
    variables = {
        "correct": np.sign(leaders) / np.maximum(leaders, 1, dtype=float),
        "true_rank": rank.astype(float),
        "margin": margin.copy(),
        "predicted": named(chosen, names),
    }
    return xr.Dataset({name: (("face", "view", "model"), own) for name, own in variables.items()})
