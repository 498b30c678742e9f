"""From a model's scores to a yes or a no: the evidence, and the criterion that it must pass.

A raw score says more about the light than about the face, so a criterion set under the training
lights would answer "no" to everything under the others. Measuring a score against the same probe's
scores for the other studied faces removes what the light does to all of them alike.

The criterion fixes the rate of false alarms. That takes only mismatched pairs, which the training
images supply even when there is one of each face. It is only as sure as the people are many.

A model that declares `log_posterior` has allowed for the light already. Its scores are the best
evidence there is, so they are left as they are.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import xarray as xr
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.models.base import Model, declared
from facesim.tasks.examiner import Examiner, Scored
from facesim.tasks.identify import TOLERANCE

# A mismatched pair is two faces, and a spread needs two more.
_FEWEST_STUDIED = {"relative": 4, "raw": 2}


@dataclass(frozen=True)
class YesNo:
    """How a model says yes, in `same_different` and `old_new`.

    1. The evidence is a probe's score for a studied face, measured against its scores for the other
       studied faces: their mean is subtracted, and the rest is divided by their SD. A change of
       light lowers all of a probe's scores together, and this takes that out. In `old_new` the best
       face's evidence counts. The ideal observer has allowed for the light already, so its evidence
       is its log posterior.
    2. To set the criterion, each training image is scored against the studied faces that it does
       not show. The criterion is the evidence that `false_alarm_rate` of those mismatches exceed,
       adjusted by Student's t for their having one face fewer to be measured against.
    3. The answer is yes if the evidence is above the criterion. A black probe ties, and gets a no.

    So the criterion depends on no test image and no distractor. It needs no second image of a face,
    so the rule is the same for every model and split.

    The models study all the targets together, also in `same_different`, and at least four are
    needed. `evidence=raw` uses the scores as they are, and needs two. Its criterion suits only the
    training lights, and far from them it answers no to almost everything.

    The `distractors` are added to `faces.count`. Where the faces come from files and no count is
    set, the last ones are the distractors. No model or normalizer ever studies them.
    """

    distractors: Annotated[
        int, Meta(ge=1, le=10_000, description="further faces, which are never studied")
    ] = 10
    false_alarm_rate: Annotated[
        float,
        Meta(gt=0, lt=1, description="share of mismatched training images that pass the criterion"),
    ] = 0.1
    evidence: Annotated[
        Literal["relative", "raw"],
        Meta(description="relative: in SDs above the other studied faces, but for a log posterior"),
    ] = "relative"

    variables: ClassVar[tuple[str, ...]] = ("hit", "false_alarm", "evidence")
    # AUC leads: a criterion set on a few people varies much, and d′ varies with it.
    measures: ClassVar[tuple[str, ...]] = ("auc", "d_prime", "hit_rate", "false_alarm_rate")

    @property
    def fewest_studied(self) -> int:
        return _FEWEST_STUDIED[self.evidence]

    def targets(self, examiner: Examiner) -> int:
        """How many faces are studied. They come first."""
        return len(examiner.images.faces) - self.distractors

    def weigh(self, model: Model, scores: Array, chosen: Array) -> Array:
        """(n, k) evidence that each probe is the faces whose (n, F) `scores` are those `chosen`."""
        return above_the_others(scores, chosen) if self._rescales(model) else chosen

    def weigh_any(self, model: Model, scores: Array) -> Array:
        """(n, 1) evidence that each probe is one of the studied faces."""
        if declared(model).log_posterior:
            return np.asarray(np.logaddexp.reduce(scores, -1, keepdims=True))
        return self.weigh(model, scores, scores.max(-1, keepdims=True))

    def _rescales(self, model: Model) -> bool:
        return self.evidence == "relative" and not declared(model).log_posterior

    def criteria(self, examiner: Examiner, mismatches: Array, any_face: bool = False) -> Array:
        """(M,) float32, from the (faces, V, M, k) evidence that training images are other faces."""
        criteria = []
        for model, noise in zip(examiner.models.values(), mismatches.swapaxes(0, 2), strict=True):
            noise = noise[~np.isnan(noise)]
            # Weibull's positions are those at which a new draw passes at the stated rate.
            level = 1 - self.false_alarm_rate
            criterion = np.quantile(noise, level, method="weibull") if noise.size else np.nan
            if self._rescales(model):
                criterion = _with_one_more_face(float(criterion), self.targets(examiner), any_face)
            criteria.append(criterion)
        return np.array(criteria, np.float32)


def as_strangers(scored: Scored) -> Array:
    """(training images, F − 1) their scores for all faces but their own, from the next one on."""
    scores, count = scored.scores[scored.trained], scored.scores.shape[1]
    others = (scored.faces[scored.trained, None] + np.arange(1, count)) % count
    return np.take_along_axis(scores, others, 1)


def _with_one_more_face(criterion: float, faces: int, best: bool) -> float:
    """The criterion among `faces` that chance passes as often as it did this one among one fewer.

    A spread taken from few faces is often too small, so the evidence has the tails of Student's t.
    """
    from scipy.special import stdtr, stdtrit

    before, after = faces - 2, faces - 1  # the others that a score is measured against
    tail = stdtr(before - 1, -criterion * np.sqrt(before / (before + 1)))
    tail = np.maximum(tail * ((faces - 1) / faces if best else 1), 1e-100)
    return float(-stdtrit(after - 1, tail) * np.sqrt((after + 1) / after))


def above_the_others(scores: Array, chosen: Array) -> Array:
    """Each (..., k) `chosen` of (..., F) scores less the mean of the other F − 1, over their SD.

    Ties give 0.
    """
    others, mean = scores.shape[-1] - 1, scores.mean(-1, keepdims=True, dtype=float)
    centred, lead = scores - mean, (chosen - mean) * (others + 1) / others
    variance = (np.vecdot(centred, centred)[..., None] - (chosen - mean) * lead) / (others - 1)
    rounding = TOLERANCE * np.abs(scores).max(-1, keepdims=True) + 1e-30
    spread = np.maximum(np.sqrt(np.maximum(variance, 0)), rounding)
    return np.where(np.abs(lead) <= rounding, 0, lead / spread).astype(np.float32)


def says_yes(evidence: Array, criterion: Array) -> Array:
    """1 above the criterion, 0 at or below it, and NaN where there is no evidence."""
    return np.where(np.isnan(evidence), np.nan, evidence > criterion)


def yes_no_trials(
    evidence: xr.Variable,
    signal: xr.Variable,
    criterion: xr.Variable,
    distractor: xr.Variable | None = None,
) -> dict[str, xr.Variable]:
    """The columns of the trial table, with a trial wherever there is evidence.

    `distractor` numbers the person shown, where that is not one of the cube's faces; else −1.
    The column `foil` is for a pair of two of the cube's faces: the places from one to the other.
    """
    lead = evidence - criterion
    correct = ((lead > 0) == signal).astype(np.float32).where(lead.notnull())
    margin = lead * (2 * signal - 1).astype(np.int8)
    columns = {"correct": correct, "margin": margin, "signal": signal, "evidence": evidence}
    columns["distractor"] = xr.Variable((), -1) if distractor is None else distractor
    return columns | {"foil": xr.Variable((), 0)}
