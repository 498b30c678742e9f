"""Scoring a large gallery without paying in full for the faces that have no chance.

A model's first pass estimates every score. Each probe's leading faces are then scored exactly,
which also shows how far off its estimates are. Any other face that such an error could lift to the
top is scored exactly too. The rest keep their estimates, less the typical error.

The search is never told which face a probe shows, and treats each probe on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
from facesim.models.base import Estimates, FirstPass, Recognizer

FIRST_WIDTH = 16
MOST_SHARE = 0.25  # of the faces; beyond it, scoring them all together is quicker than in pairs
_ROUNDING = 1e-5  # relative; a face this near the best may tie with it


@dataclass(frozen=True, eq=False)
class Search:
    """A fitted model whose scores are exact only where they may be the best."""

    recognizer: Recognizer
    first_pass: FirstPass
    width: int = FIRST_WIDTH  # leading faces that are always scored exactly

    def score(self, probes: Array) -> Array:
        estimates = self.first_pass(probes)
        refine(estimates, self.width, lambda which: self.recognizer.score(probes[which]))
        return estimates.scores


def refine(estimates: Estimates, width: int, in_full: Callable[[Array], Array]) -> int:
    """Writes exact scores over the estimates that matter, and gives the number of those.

    `in_full(which)` gives every exact score of some probes.
    """
    scores = estimates.scores
    count, faces = scores.shape
    leaders = np.empty((count, width), np.intp)
    threads.each(lambda at: _find_leaders(scores[at], leaders[at]), threads.spans(count))
    rows = np.arange(count)[:, None]
    guessed = scores[rows, leaders]
    exact = _exact(estimates, rows.repeat(width), leaders.ravel()).reshape(count, width)

    # The best face is often the right one, whose fine detail makes its error unlike the others'.
    others = np.arange(width) != exact.argmax(1)[:, None]
    errors = (exact - guessed)[others].reshape(count, width - 1)
    best = exact.max(1)
    in_reach = best - errors.max(1) - np.ptp(errors, axis=1) - _ROUNDING * np.abs(best)

    (unsure,) = np.nonzero(guessed[:, -1] >= in_reach)
    wanted = scores[unsure] >= in_reach[unsure, None]
    hopeless = wanted.sum(1) > MOST_SHARE * faces
    wanted[hopeless] = False
    np.put_along_axis(wanted, leaders[unsure], False, 1)
    which, further = np.nonzero(wanted)

    scores += np.median(errors, 1)[:, None].astype(np.float32)
    scores[rows, leaders] = exact
    if len(which):
        scores[unsure[which], further] = _exact(estimates, unsure[which], further)
    if hopeless.any():
        scores[unsure[hopeless]] = in_full(unsure[hopeless])
    return int(exact.size + len(which) + hopeless.sum() * (faces - width))


def _exact(estimates: Estimates, which: Array, faces: Array) -> Array:
    """For pairs in any order. A model takes them face by face, so that it reads each face once."""
    order, found = np.argsort(faces, kind="stable"), np.empty(len(faces), np.float32)
    found[order] = estimates.exact(which[order], faces[order])
    return found


@kernel
def _find_leaders(scores: Array, leaders: Array) -> None:
    """Fills (n, K) with each row's K highest columns, the highest first."""
    last = leaders.shape[1] - 1
    for probe in range(len(scores)):
        row, own = scores[probe], leaders[probe]
        bar = row[0]  # the lowest score among the leaders so far
        for face in range(len(row)):
            if face <= last or row[face] > bar:
                place = min(face, last)
                while place and row[face] > row[own[place - 1]]:
                    own[place] = own[place - 1]
                    place -= 1
                own[place] = face
                bar = row[own[min(face, last)]]
