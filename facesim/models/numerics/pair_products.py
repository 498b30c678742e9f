"""The products of chosen probes with the rows of chosen faces, which BLAS would have to copy."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.fours import four_zeros, plus
from facesim.compute.jit import kernel
from facesim.compute.lanes import WIDTH, load, prefetch, total
from facesim.compute.picking import leading, load_where

_STRIP = 2048  # numbers of every probe, which stay in the cache while the faces' rows pass


@kernel
def group_end(faces: Array, start: int, most: int) -> int:
    """The end of the pairs from `start` that share a face, of which this many are taken."""
    stop = start + 1
    while stop < min(len(faces), start + most) and faces[stop] == faces[start]:
        stop += 1
    return stop


@kernel
def pair_products(
    rows: Array, members: Array, starts: Array, probes: Array, which: Array, faces: Array
) -> Array:
    """(K, most rows of a face) for each of (n, D) probes `which`, with the rows of one of `faces`.

    The (N, D) rows of a face are `members[starts[face] : starts[face + 1]]`. A product is rounded
    the same way whatever its neighbours are, so equal faces tie.
    """
    products = np.zeros((len(faces), np.diff(starts).max()), np.float32)
    for left in range(0, rows.shape[1], _STRIP):
        strip, stop = (left, min(left + _STRIP, rows.shape[1])), 0
        while stop < len(faces):
            start, face = stop, faces[stop]
            stop = group_end(faces, start, 4)
            own = members[starts[face] : starts[face + 1]]
            for k in range(0, len(own), 3):
                _add(rows, own[k : k + 3], probes, which[start:stop], strip, products[start:, k:])
    return products


@kernel
def _add(
    rows: Array, some: Array, probes: Array, which: Array, strip: tuple[int, int], products: Array
) -> None:
    """For up to three rows and four probes. The last of each stands in for any that are missing."""
    size, (left, right) = rows.shape[1], strip
    u, v, w = some[0] * size, some[min(1, len(some) - 1)] * size, some[-1] * size
    p, q = which[0] * size, which[min(1, len(which) - 1)] * size
    r, s = which[min(2, len(which) - 1)] * size, which[-1] * size
    whole = right - right % WIDTH
    a = b = c = four_zeros()
    for at in range(left, whole, WIDTH):
        four = (
            load(probes, p + at),
            load(probes, q + at),
            load(probes, r + at),
            load(probes, s + at),
        )
        prefetch(rows, u + 3 * size + at)  # the next three rows come from main memory
        prefetch(rows, v + 3 * size + at)
        prefetch(rows, w + 3 * size + at)
        a = plus(a, load(rows, u + at), four)
        b = plus(b, load(rows, v + at), four)
        c = plus(c, load(rows, w + at), four)
    if whole < right:
        rest = leading(right - whole)
        four = (
            load_where(probes, p + whole, rest),
            load_where(probes, q + whole, rest),
            load_where(probes, r + whole, rest),
            load_where(probes, s + whole, rest),
        )
        a = plus(a, load_where(rows, u + whole, rest), four)
        b = plus(b, load_where(rows, v + whole, rest), four)
        c = plus(c, load_where(rows, w + whole, rest), four)
    for row in range(len(some)):
        for probe in range(len(which)):
            products[probe, row] += total((a, b, c)[row][probe])
