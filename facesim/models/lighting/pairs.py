"""Scoring pairs of a probe and a face with one probe in each lane."""

from collections.abc import Callable

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.fours import store_four
from facesim.compute.jit import kernel
from facesim.compute.lanes import WIDTH
from facesim.compute.picking import gather_four

ScorePairs = Callable[[Array, Array], Array]  # (K,) probes and (K,) faces → (K,) scores

_MOST_PAIRS = 2**20  # at a time, as their indices take about 60 bytes each


def every_pair(score: ScorePairs, probes: int, faces: int, together: int = WIDTH) -> Array:
    """(n, F). Each face meets this many probes together, which stay in the cache for the next."""
    scores, step = np.empty((probes, faces)), WIDTH * max(1, _MOST_PAIRS // (WIDTH * faces))
    for first in range(0, probes, step):
        some = scores[first : first + step]
        probe, face = np.indices(some.shape).reshape(2, -1)
        order = np.argsort(probe // together * faces + face, kind="stable")
        some.ravel()[order] = score(first + probe[order], face[order])
    return scores


def on_all_threads(score: ScorePairs, probes: Array, faces: Array) -> Array:
    """`score(probes, faces)`, a part for each thread at a time."""
    probes, faces = (np.array(indices, np.int64) for indices in (probes, faces))
    parts = threads.spans(len(faces), 1 if threads.count() == 1 else 4)
    return np.concatenate(
        threads.each_without_blas_threads(lambda at: score(probes[at], faces[at]), parts)
    )


@kernel
def into_lanes(rows: Array, probes: Array, block: Array, held: Array) -> None:
    """Copies these of (n, P) rows to the first lanes of a block of P rows, unless it has them.

    `held` (WIDTH,) uint32 says which row each lane has.
    """
    if (held[: len(probes)] == probes).all():
        return
    held[:] = probes[-1]
    held[: len(probes)] = probes
    size = rows.shape[1]
    for p in range(0, size - 3, 4):
        store_four(block, p * WIDTH, WIDTH, gather_four(rows, p, size, held, 0))
    for p in range(size - size % 4, size):
        for lane in range(WIDTH):
            block[p, lane] = rows[held[lane], p]
