"""Checking each model's search against scoring every face, on random probes of the run itself.

A first sample sets the width, until a search half as wide would give the same answers. A fresh
sample then measures the agreement. If that one widens the search too, another follows it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.models.base import Estimates, first_pass_of
from facesim.models.search import MOST_SHARE, Search, refine
from facesim.seeds import stream
from facesim.tasks.examiner import Examiner, Trained, checked
from facesim.tasks.standing import standing

SAMPLE = 500  # probes
_TOGETHER = 4  # views of one face in a sample, since making a head costs more than an image of it


@dataclass(eq=False)
class Audit:
    """One model's search, and how it has done on the probes that it was not yet widened for."""

    label: str
    search: Search
    faces: int
    probes: int = 0
    agreed: int = 0
    exact_scores: int = 0

    @property
    def worthwhile(self) -> bool:
        return self.search.width <= MOST_SHARE * self.faces

    def check(self, probes: Array, counts: bool) -> None:
        full = checked(self.search.recognizer.score(probes), self.label, len(probes), self.faces)
        estimates = self.search.first_pass(probes)
        guesses, answers = estimates.scores.copy(), _answers(full)
        if counts:
            self.exact_scores += refine(estimates, self.search.width, full.__getitem__)
            agreed = _answers(estimates.scores) == answers
            self.agreed += int(agreed.sum())
            self.probes += len(probes)
            if not agreed.all():  # the replay below cannot see `exact` differing from `score`
                self._widen()
        while self.worthwhile:
            replay = Estimates(guesses.copy(), lambda which, faces: full[which, faces])
            refine(replay, self.search.width // 2, full.__getitem__)
            if (_answers(replay.scores) == answers).all():
                break
            self._widen()

    def _widen(self) -> None:
        self.search = replace(self.search, width=2 * self.search.width)


def _answers(scores: Array) -> Array:
    return standing(scores, np.zeros(len(scores), np.intp))[:, 0]


def audited(examiner: Examiner, trained: Trained) -> list[Audit]:
    """For each model that gains by a search."""
    if examiner.images.present.sum() < 4 * SAMPLE:  # the checks would be half of the work
        return []
    audits = [
        Audit(label, Search(recognizer, first_pass), trained.faces)
        for label, recognizer in trained.recognizers.items()
        if (first_pass := first_pass_of(recognizer))
    ]
    unsettled = audits
    for number, sample in enumerate(_samples(examiner.images.present, examiner.images.seed)):
        if not unsettled:
            break
        widths = [audit.search.width for audit in unsettled]
        for _, _, inputs in examiner.shown(trained, sample):
            for audit in unsettled:
                audit.check(inputs.for_model(examiner.models[audit.label]), counts=number > 0)
        unsettled = [
            audit
            for audit, width in zip(unsettled, widths, strict=True)
            if audit.worthwhile and (number == 0 or audit.search.width > width)
        ]
    return [audit for audit in audits if audit.worthwhile]


def _samples(present: Array, seed: int) -> Iterator[Array]:
    """(F, V) bool masks of probes, none of which is in two. Each probe is as likely as any."""
    random = stream(seed, "audit")
    groups = random.random(present.shape).argsort(1) // _TOGETHER
    turns = np.take_along_axis(random.random(present.shape), groups, 1)
    order = np.flatnonzero(present)[np.argsort(turns[present], kind="stable")]
    for start in range(0, len(order), SAMPLE):
        sample = np.zeros(present.shape, bool)
        sample.flat[order[start : start + SAMPLE]] = True
        yield sample


def record(audits: list[Audit], models: list[str]) -> xr.Dataset:
    """The cube's variables, which say of any other model that every pair was scored."""
    probes, agreement, share = np.tile([[0], [np.nan], [1]], len(models))
    for audit in audits:
        place = models.index(audit.label)
        probes[place], agreement[place] = audit.probes, audit.agreed / audit.probes
        share[place] = audit.exact_scores / (audit.probes * audit.faces)
    found = {"checked": probes.astype(int), "agreement": agreement, "share": share}
    return xr.Dataset({f"search_{name}": ("model", values) for name, values in found.items()})
