"""Exact cast shadows, by counting contour edges.

Slide the start of a ray to the lamp along a camera ray, from the camera to the surface. It meets
no surface on the way, so the number of surfaces that the ray passes through changes only where
the ray sweeps over the lamp's contour. Summing those changes needs the contour alone, a few
percent of the edges, and holds for open meshes too. This is the depth-pass count of shadow
volumes, done per sample in the coordinates of `charts`.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, kernel
from facesim.compute.lanes import WIDTH, least, load, most, padded, store, zeros
from facesim.compute.picking import (
    Whole,
    append,
    fill_up,
    gather,
    greater,
    leading,
    store_indices,
    where,
)
from facesim.renderers.native.skyline import cell_of, place_of

_BLOCK = 528  # segments handled together; no power of two, whose rows would share cache sets
FINE = 8  # sorting bins in each of the skyline's u cells


@kernel
def darken(
    chart: Array,
    segments: Array,
    surfaces: int,
    origin: Array,
    suspects: Array,
    count: int,
    bins: int,
    light: Array,
) -> None:
    """Puts out the light of each of `count` suspects whose ray meets a surface.

    `surfaces` is the count at the camera. Suspects are sorted by u into `bins`, so that each
    segment is tested against one contiguous run of them.
    """
    n = origin.shape[1]
    m = padded(count) + WIDTH  # runs are tested two lanes' width at a time
    cells, unsorted = np.empty(m, np.uint32), np.empty((3, m), F)
    for at in range(0, count, WIDTH):
        x, y = gather(origin, 0, suspects, at), gather(origin, n, suspects, at)
        u, s, v = place_of(chart, x, y, gather(origin, 2 * n, suspects, at))
        store_indices(cells, at, cell_of(u, bins))
        store(unsorted, at, u)
        store(unsorted, m + at, s)
        store(unsorted, 2 * m + at, v)
    first, order = np.empty(bins + 2, np.uint32), np.empty(m, np.uint32)
    _sort(cells[:count], first, order)
    table = zeros(4, m, F)
    for at in range(0, count, WIDTH):
        for row in range(3):
            store(table, row * m + at, gather(unsorted, row * m, order, at))
    _count_crossings(segments, first, table)
    shadowed, hidden = cells, 0
    for at in range(0, count, WIDTH):
        blocked = greater(load(table, 3 * m + at), -surfaces) & leading(count - at)
        hidden = append(shadowed, hidden, at, blocked)
    for k in range(hidden):
        light[suspects[order[shadowed[k]]]] = 0


@kernel
def _sort(cells: Array, first: Array, order: Array) -> None:
    """A counting sort. `first` (bins + 2,) gets the place in `order` where each bin starts."""
    for k in range(len(first)):
        first[k] = 0
    for k in range(len(cells)):
        first[cells[k] + U(2)] += 1
    total = np.uint32(0)
    for k in range(len(first)):
        total = first[k] = np.uint32(total + first[k])
    for k in range(len(cells)):
        place = first[cells[k] + U(1)]
        first[cells[k] + U(1)], order[place] = place + 1, k
    fill_up(order, len(cells))


@kernel
def _count_crossings(segments: Array, first: Array, table: Array) -> None:
    """Adds up, in the last row of `table` (4, n), the segments that pass each sorted (u, s, v)."""
    n, m, bins = segments.shape[1], table.shape[1], len(first) - 2
    runs, slopes = np.empty((3, _BLOCK), np.uint32), np.empty((3, _BLOCK), F)
    for block in range(0, n, _BLOCK):
        length, live = min(_BLOCK, n - block), U(0)
        for k in range(0, length, WIDTH):
            at = block + k
            one, other = load(segments, at), load(segments, 3 * n + at)
            store_indices(runs, k, cell_of(least(one, other), bins))
            store_indices(runs, _BLOCK + k, cell_of(most(one, other), bins) + 1)
            for row in range(1, 3):
                rise = load(segments, (3 + row) * n + at) - load(segments, row * n + at)
                store(slopes, row * _BLOCK + k, rise / (other - one))
            layers = load(segments, 6 * n + at)
            store(slopes, k, where(greater(other, one), layers, 0 - layers))
        for k in range(length):  # from bins to the suspects in them, for segments that have any
            begin, end = first[runs[0, k]], first[runs[1, k]]
            runs[0, live], runs[1, live], runs[2, live] = begin, end, k
            live += U(end > begin)
        for index in range(live):
            own = runs[2, index]
            gain, s_slope, v_slope, j = (
                slopes[0, own],
                slopes[1, own],
                slopes[2, own],
                U(block) + own,
            )
            u0, s0, v0, u1 = segments[0, j], segments[1, j], segments[2, j], segments[3, j]
            at, stop = Whole(runs[0, index]) & -WIDTH, Whole(runs[1, index])
            while at < stop:
                for _ in range(2):  # most runs end here, so the loop's end is seldom mispredicted
                    u = load(table, at)
                    passes = greater(u0, u) ^ greater(u1, u)
                    passes &= greater(s0 + s_slope * (u - u0), load(table, m + at))
                    passes &= greater(v0 + v_slope * (u - u0), load(table, 2 * m + at))
                    store(table, 3 * m + at, load(table, 3 * m + at) + where(passes, gain, 0))
                    at += WIDTH
