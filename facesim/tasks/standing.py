"""Where the true face stands among a probe's scores."""

import numpy as np

from facesim.compute import lanes, threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, kernel, larger
from facesim.tasks.identify import TOLERANCE


def standing(scores: Array, truth: Array) -> Array:
    """(n, 4) float32 from (n, F) scores and the (n,) true faces; NaN where the scores are.

    The columns are the face chosen (−1 for a tie), how many faces lead if the true one is among
    them (or else 0), its mid-rank, and its lead over the best other face in SDs of the scores.
    """
    scores, truth = np.require(scores, np.float32, ["C", "W"]), np.array(truth, np.intp)
    found = np.full((len(scores), 4), np.nan, np.float32)
    threads.each(lambda at: _stand(scores[at], truth[at], found[at]), threads.spans(len(scores)))
    return found


def chosen(scores: Array) -> Array:
    """(n,) the first column of `standing`, which needs no true faces."""
    return standing(scores, np.zeros(len(scores), np.intp))[:, 0]


@kernel
def _stand(scores: Array, truth: Array, found: Array) -> None:
    for probe in range(len(scores)):
        row, face = scores[probe], truth[probe]
        true = row[face]
        if np.isnan(true):
            continue
        rival = larger(_highest(row[:face]), _highest(row[face + 1 :]))
        best = larger(true, rival)
        slack = F(TOLERANCE) * abs(best)
        leaders = winner = better = tied = 0
        total = squares = 0.0
        for other in range(len(row)):
            leads = row[other] >= best - slack
            leaders += leads
            winner += other if leads else 0
            better += row[other] > true + slack
            tied += abs(row[other] - true) <= slack
            gap = np.float64(row[other]) - best
            total += gap
            squares += gap * gap
        spread = np.sqrt(max(squares - total * total / len(row), 0.0) / len(row))
        found[probe, 0] = winner if leaders == 1 else -1
        found[probe, 1] = leaders if true >= best - slack else 0
        found[probe, 2] = better + (tied + 1) / 2
        found[probe, 3] = 0 if leaders == len(row) else (true - rival) / spread


@kernel
def _highest(values: Array) -> Scalar:
    whole, tops = len(values) - len(values) % lanes.WIDTH, lanes.splat(-np.inf)
    for at in range(0, whole, lanes.WIDTH):
        tops = lanes.most(tops, lanes.load(values, at))
    top = lanes.greatest(tops)
    for value in values[whole:]:
        top = larger(top, value)
    return top
