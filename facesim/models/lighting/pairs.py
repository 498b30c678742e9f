"""Scoring pairs of a probe and a face with one probe in each lane."""

from collections.abc import Callable

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel
from facesim.compute.lanes import WIDTH

ScorePairs = Callable[[Array, Array], Array]  # (K,) probes and (K,) faces → (K,) scores

_TILE = 128  # pixels whose lanes are filled while they are in the cache


def every_pair(score: ScorePairs, probes: int, faces: int, together: int = WIDTH) -> Array:
    """(n, F). Each face meets this many probes together, which stay in the cache for the next."""
    probe, face = np.indices((probes, faces)).reshape(2, -1)
    order = np.argsort(probe // together * faces + face, kind="stable")
    scores = np.empty(probes * faces)
    scores[order] = score(probe[order], face[order])
    return scores.reshape(probes, faces)


def on_all_threads(score: ScorePairs, probes: Array, faces: Array) -> Array:
    """`score(probes, faces)`, a part for each thread at a time."""
    probes, faces = (np.array(indices, np.int64) for indices in (probes, faces))
    parts = threads.spans(len(faces), 1 if threads.count() == 1 else 4)
    return np.concatenate(
        threads.each_without_blas_threads(lambda at: score(probes[at], faces[at]), parts)
    )


@kernel
def group_end(faces: Array, start: int, most: int) -> int:
    """The end of the pairs from `start` that share a face, of which this many are taken."""
    stop = start + 1
    while stop < min(len(faces), start + most) and faces[stop] == faces[start]:
        stop += 1
    return stop


@kernel
def into_lanes(rows: Array, probes: Array, block: Array, held: Array) -> None:
    """Copies these of (n, P) rows to the first lanes of a (P, WIDTH) block, unless it has them.

    `held` (WIDTH,) says which row each lane has.
    """
    for first in range(0, rows.shape[1], _TILE):
        for lane in range(U(len(probes))):
            if held[lane] != probes[lane]:
                probe = U(probes[lane])
                for p in range(U(first), U(min(first + _TILE, rows.shape[1]))):
                    block[p, lane] = rows[probe, p]
    for lane in range(U(len(probes))):
        held[lane] = probes[lane]
