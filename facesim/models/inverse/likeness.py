"""What is kept of a fit to recognise the face by, and how two such are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar
from facesim.models.inverse.fitting import CODE, Fit, Sight
from facesim.models.inverse.prior import ALBEDO_MODES, SHAPE_MODES

# The variance of each fitted weight that no picture removes, as the model is not the truth: of
# shape, of the albedo's contrast, which any change of tone curve alters, and of the other albedo.
_DOUBT = np.repeat([0.02, 0.3, 0.1], [SHAPE_MODES, 1, ALBEDO_MODES - 1])
_BROAD = 8.0  # mm: SD of the blur that is taken from the detail, as errors of shading are broad
_CONTRAST = 0.15  # of log albedo, beyond which a mark counts little more
_HALF_SEEN = 2.0  # mm² of well-lit picture at which a node's detail has half its weight
_DETAIL_NATS = 15.0  # what a perfect correlation of the detail adds to a score


def own_albedo(sights: list[Sight]) -> tuple[Array, Array]:
    """Two (side, side) maps: the log albedo that the model lacks, and the mm² that show it."""
    total, seen = np.zeros((2, len(sights[0].area)), np.float32)
    for sight in sights:
        by_albedo = sight.shade[:, 1]
        weight = sight.area * by_albedo**2 / (by_albedo**2 + 0.1)
        ratio = np.maximum(sight.seen[:, 0], 0.1) / sight.shade[:, 0]
        total += weight * np.clip(2 * np.log(ratio), -1.5, 1)
        seen += weight
    chart = sights[0].chart
    return chart.spread(total / (seen + 1e-9)), chart.spread(seen)


def mirrored(values: Array, weights: Array, share: float) -> tuple[Array, Array]:
    """A map blended with its mirror image, whose weights count by this share; and their sum."""
    total, weights = (x + share * x[:, ::-1] for x in (values * weights, weights))
    return total / (weights + 1e-9), weights


@dataclass(frozen=True, eq=False)
class Likeness:
    """The likelihood of a head's code c, exp(pull · c − c · precision · c / 2), and its detail."""

    precision: Array  # (CODE, CODE)
    pull: Array  # (CODE,)
    evidence: float  # the log of the likelihood's mean over the prior
    detail: Array  # (Q,) fine marks on half the chart, from −1 to 1
    trust: Array  # (Q,) from 0 to 1

    @classmethod
    def of(cls, fit: Fit, sights: list[Sight]) -> Self:
        chart, eye = sights[0].chart, np.eye(CODE)
        sharp = np.c_[fit.information, (fit.information + eye) @ fit.code]
        doubted = np.linalg.solve(eye + fit.information * _DOUBT, sharp)
        precision, pull = doubted[:, :-1], doubted[:, -1]
        marks, seen = own_albedo(sights)
        marks += chart.spread(chart.albedo_modes[:, 1:] @ fit.code[SHAPE_MODES + 1 :])
        total, weight = imaging.blurred(np.stack([marks * seen, seen]), _BROAD / chart.spacing)
        marks, seen = mirrored(marks - total / (weight + 1e-6), seen, 1.0)
        half = chart.used & (np.arange(len(seen)) < len(seen) // 2)
        detail, trust = np.tanh(marks[half] / _CONTRAST), seen[half] / (seen[half] + _HALF_SEEN)
        return cls(precision, pull, _evidence(precision, pull), detail, trust)

    def shared_code(self, other: Self) -> float:
        """The log of how much likelier both are from one head of the prior than from two."""
        both = _evidence(self.precision + other.precision, self.pull + other.pull)
        return float(both - self.evidence - other.evidence)

    @property
    def marks(self) -> Array:
        """(3, Q) the trust times the detail's powers 0, 1 and 2."""
        weighted = self.trust * self.detail
        return np.stack([self.trust, weighted, weighted * self.detail])

    def similarity(self, other: Self) -> float:
        return self.shared_code(other) + float(_shared_detail(self.marks, other.marks))


@dataclass(frozen=True, eq=False)
class RoughLikenesses:
    """F faces as if each were known as precisely as the average, so that one factor serves all."""

    precision: Array  # (CODE, CODE) the mean
    pulls: Array  # (CODE, F) which, with that precision, leave each face's likeliest code as it was
    evidence: Array  # (F,)
    marks: Array  # (3, F, Q)

    @classmethod
    def of(cls, known: Sequence[Likeness]) -> Self:
        eye = np.eye(CODE)
        precision = sum((own.precision for own in known), np.zeros_like(eye)) / len(known)
        codes = np.array([np.linalg.solve(own.precision + eye, own.pull) for own in known])
        pulls, marks = (precision + eye) @ codes.T, np.stack([own.marks for own in known], 1)
        return cls(precision, pulls, _evidence(precision, pulls), marks)

    def similarities(self, seen: Likeness) -> Array:
        """(F,) estimates of `Likeness.similarity`."""
        both = _evidence(seen.precision + self.precision, seen.pull[:, None] + self.pulls)
        shared_code = both - seen.evidence - self.evidence
        return np.asarray(shared_code + _shared_detail(seen.marks, self.marks))


def _shared_detail(mine: Array, theirs: Array) -> Array:
    """(...) nats for the correlation of the marks that both show, from (3, Q) and (3, ..., Q)."""
    spreads = (theirs[0] @ mine[2]) * (theirs[2] @ mine[0])
    return np.asarray(_DETAIL_NATS * (theirs[1] @ mine[1]) / np.sqrt(spreads + 1))


def _evidence(precision: Array, pull: Array) -> Scalar:
    """For one (CODE,) pull, or for each column of (CODE, F)."""
    from scipy.linalg import solve_triangular

    factor = np.linalg.cholesky(precision + np.eye(CODE))
    whitened = solve_triangular(factor, pull, lower=True, check_finite=False)
    return (whitened**2).sum(0) / 2 - np.log(factor.diagonal()).sum()
