"""Checking each model's search against scoring every face, on random probes of the run itself.

A first sample sets the width, until a search half as wide would give the same answers. A fresh
sample then measures the agreement, and the bias of ranks and margins, which rest on estimates. If
that one widens the search too, another follows it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.models.base import Estimates, first_pass_of
from facesim.models.search import MOST_SHARE, Search, refine
from facesim.seeds import stream
from facesim.tasks.examiner import Examiner, Trained, checked
from facesim.tasks.standing import chosen, standing

SAMPLE = 500  # probes
_TOGETHER = 4  # views of one face in a sample, since making a head costs more than an image of it
_RIVALS = np.array([1, 4, 16, 64])  # in the smaller galleries whose accuracy is checked
_ACCURACY_BIAS = 0.005
_MARGIN_BIAS = 0.1  # of the mean size of a margin


@dataclass(eq=False)
class Audit:
    """One model's search, and how it has done on the probes that it was not yet widened for."""

    label: str
    search: Search
    faces: int
    probes: int = 0
    agreed: int = 0
    exact_scores: int = 0
    standings: list[Array] = field(default_factory=list)  # (2, n, 4) searched and full, this sample

    @property
    def worthwhile(self) -> bool:
        return self.search.width <= MOST_SHARE * self.faces

    def check(self, probes: Array, truth: Array, tested: Array, counts: bool) -> None:
        """For (n,) true faces, and whether accuracy counts each probe."""
        full = checked(self.search.recognizer.score(probes), self.label, len(probes), self.faces)
        estimates = self.search.first_pass(probes)
        guesses, answers = estimates.scores.copy(), chosen(full)
        if counts:
            self.exact_scores += refine(estimates, self.search.width, full.__getitem__, truth)
            if tested.any():
                both = np.stack([standing(scores, truth) for scores in (estimates.scores, full)])
                self.standings.append(both[:, tested])
            agreed = chosen(estimates.scores) == answers
            self.agreed += int(agreed.sum())
            self.probes += len(probes)
            if not agreed.all():  # the replay below cannot see `exact` differing from `score`
                self._widen()
        while self.worthwhile:
            replay = Estimates(guesses.copy(), lambda which, faces: full[which, faces])
            refine(replay, self.search.width // 2, full.__getitem__)
            if (chosen(replay.scores) == answers).all():
                break
            self._widen()

    def check_bias(self) -> None:
        """Of a whole sample, since single ranks and margins may be off either way."""
        _, _, rank, margin = np.moveaxis(np.concatenate(self.standings, 1), -1, 0)
        searched, full = among_rivals(rank, self.faces)
        if (
            np.abs(searched - full).max() > _ACCURACY_BIAS
            or abs((margin[0] - margin[1]).mean()) > _MARGIN_BIAS * np.abs(margin[1]).mean()
        ):
            self._widen()

    def _widen(self) -> None:
        self.search = replace(self.search, width=2 * self.search.width)


def among_rivals(ranks: Array, faces: int) -> Array:
    """(..., 4) about the accuracy in some smaller galleries, from (..., n) true ranks."""
    beaten = (faces - ranks) / (faces - 1)
    return np.asarray((beaten[..., None] ** _RIVALS).mean(-2))


def audited(examiner: Examiner, trained: Trained) -> list[Audit]:
    """For each model that gains by a search."""
    if examiner.images.present.sum() < 4 * SAMPLE:  # the checks would be half of the work
        return []
    audits = [
        Audit(label, Search(recognizer, first_pass), trained.faces)
        for label, recognizer in trained.recognizers.items()
        if (first_pass := first_pass_of(recognizer))
    ]
    unsettled, studied = audits, np.asarray(examiner.trained_views.any(0))
    samples = _samples(examiner.images.present, studied, examiner.images.seed)
    for number, sample in enumerate(samples):
        if not unsettled:
            break
        widths = [audit.search.width for audit in unsettled]
        for truth, views, inputs in examiner.shown(trained, sample):
            for audit in unsettled:
                probes = inputs.for_model(examiner.models[audit.label])
                audit.check(probes, truth, ~studied[views] | studied.all(), number > 0)
        for audit, width in zip(unsettled, widths, strict=True):
            if audit.standings and audit.search.width == width:
                audit.check_bias()
            audit.standings.clear()
        unsettled = [
            audit
            for audit, width in zip(unsettled, widths, strict=True)
            if audit.worthwhile and (number == 0 or audit.search.width > width)
        ]
    return [audit for audit in audits if audit.worthwhile and audit not in unsettled]


def _samples(present: Array, trained: Array, seed: int) -> Iterator[Array]:
    """(F, V) bool masks of probes, none of which is in two.

    Each probe is as likely as any, except that those of the (V,) trained views, which accuracy
    leaves out, make at most about half of a sample.
    """
    random = stream(seed, "audit")
    groups = random.random(present.shape).argsort(1) // _TOGETHER
    turns = np.take_along_axis(random.random(present.shape), groups, 1)
    turns[:, trained] *= max(1, trained.sum() / max(1, (~trained).sum()))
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
