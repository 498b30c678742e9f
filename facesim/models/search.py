"""Scoring a large gallery without paying in full for the faces that have no chance.

A model's first pass estimates every score. Each probe's leading faces are then scored exactly,
which also shows how far off its estimates are. Any other face that such an error could lift to the
top is scored exactly too. The rest keep their estimates, put on the scale of the exact scores.

Each probe is treated on its own, and which face it shows has no say in which face wins.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.base import Estimates, FirstPass, Recognizer
from facesim.models.numerics.highest import highest
from facesim.models.numerics.order import median

FIRST_WIDTH = 16
MOST_SHARE = 0.25  # of the faces; beyond it, scoring them all together is quicker than in pairs
_ORDINARY = 4  # further faces that are scored exactly, to put the estimates on the right scale
_DOUBT = 10  # of that scale; set on noisy images of built-in heads, seed 0
_CLEAR = 0.5  # SDs beyond chance; set on built-in heads of seed 0 under the Yale lights
_ROUNDING = 1e-5  # relative; a face this near the best may tie with it


@dataclass(frozen=True, eq=False)
class Search:
    """A fitted model whose scores are exact only where they may be the best."""

    recognizer: Recognizer
    first_pass: FirstPass
    width: int = FIRST_WIDTH  # leading faces that are always scored exactly

    def score(self, probes: Array, truth: Array | None = None) -> Array:
        """The (n,) true faces are scored exactly too, since their estimates run low."""
        estimates = self.first_pass(probes)
        refine(estimates, self.width, lambda which: self.recognizer.score(probes[which]), truth)
        return estimates.scores


def refine(
    estimates: Estimates, width: int, in_full: Callable[[Array], Array], truth: Array | None = None
) -> int:
    """Writes exact scores over the estimates that matter, and gives the number of those.

    `in_full(which)` gives every exact score of some probes.
    """
    scores = estimates.scores
    count, faces = scores.shape
    rows, leaders = np.arange(count)[:, None], highest(scores, width)
    chosen = np.hstack([leaders, _ordinary(leaders, faces)])
    all_exact = _exact(estimates, rows.repeat(chosen.shape[1]), chosen.ravel()).reshape(count, -1)
    # NumPy sums and compares such short rows several times faster in Fortran order.
    guessed, guessed_ordinary = np.hsplit(np.asfortranarray(scores[rows, chosen]), [width])
    exact, ordinary = np.hsplit(np.asfortranarray(all_exact), [width])

    # The best face is often the right one, whose fine detail makes its error unlike the others'.
    others = np.arange(width) != exact.argmax(1)[:, None]
    errors = np.asfortranarray((exact - guessed)[others].reshape(count, width - 1))
    best = exact.max(1)
    in_reach = best - errors.max(1) - np.ptp(errors, axis=1) - _ROUNDING * np.abs(best)

    (unsure,) = np.nonzero(guessed[:, -1] >= in_reach)
    wanted = scores[unsure] >= in_reach[unsure, None]
    hopeless = wanted.sum(1) > MOST_SHARE * faces
    wanted[hopeless] = False
    np.put_along_axis(wanted, leaders[unsure], False, 1)
    which, further = np.nonzero(wanted)

    # The line from the ordinary faces to the leaders, which stays below the best of those.
    level, exact_level = median(guessed), median(exact)
    run = np.maximum(level - guessed_ordinary.mean(1), 0)
    extra_rise = exact_level - ordinary.mean(1) - run
    # So few faces give a noisy slope, so it is drawn towards 1 where the errors are large.
    slope = np.clip(1 + extra_rise * run / (run**2 + _DOUBT * errors.var(1) + 1e-30), 0.5, 2)
    scores *= slope[:, None]
    scores += (exact_level - slope * level)[:, None]
    scores[rows, leaders] = exact
    scores[unsure[which], further] = _exact(estimates, unsure[which], further)
    if truth is not None:
        (left,) = np.nonzero((leaders != truth[:, None]).all(1))
        true, top = _exact(estimates, left, truth[left]), scores[left].max(1)
        # A true face that the search missed stays missed: anything else would flatter the model.
        loses = true < top - _ROUNDING * np.abs(top)
        scores[left[loses], truth[left[loses]]] = true[loses]
    if hopeless.any():
        scores[unsure[hopeless]] = in_full(unsure[hopeless])
    return int(all_exact.size + len(which) + hopeless.sum() * (faces - chosen.shape[1]))


def _ordinary(leaders: Array, faces: int) -> Array:
    """(n, 4) any faces but each probe's first leader.

    They differ between probes, or their own errors would shift every rank the same way.
    """
    spaced = leaders.sum(1, keepdims=True) + np.arange(_ORDINARY) * faces // _ORDINARY
    return np.asarray((leaders[:, :1] + 1 + spaced % (faces - 1)) % faces)


def no_leader(estimates: Array) -> Array:
    """(n,) whether a probe's best of (n, F) estimates stands out no more than chance allows.

    That is so of a probe that is nearly all shadow. A first pass that then says little, as the
    right face's error is unlike the others', should score it in full.
    """
    by_chance = np.sqrt(2 * np.log(estimates.shape[1])) + _CLEAR
    return np.asarray(estimates.max(1) - median(estimates) <= by_chance * estimates.std(1))


def _exact(estimates: Estimates, which: Array, faces: Array) -> Array:
    """For pairs in any order. A model takes them face by face, so that it reads each face once."""
    found = np.empty(len(faces), np.float32)
    if len(faces):
        short = faces.astype(np.min_scalar_type(faces.max()))  # which NumPy sorts by radix
        order = np.argsort(short, kind="stable")
        found[order] = estimates.exact(which[order], faces[order])
    return found
