"""Clearing most samples of any shadow at once, by a small table of how far the contour reaches."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, kernel, larger
from facesim.compute.lanes import WIDTH, Lanes, absolute, floor, least, load, most, splat, store
from facesim.compute.picking import (
    Whole,
    append,
    fill_up,
    gather,
    greater,
    places,
    store_indices,
    where,
)
from facesim.renderers.native.contours import charted

S_CELLS = 64
_BLOCK = 2048  # samples handled together, in the fastest cache


@kernel
def cell_of(place: Lanes, cells: int) -> Lanes:
    """Which of `cells` equal parts of 0–1 holds a place; the nearest for one outside."""
    return floor(least(most(place * cells, 0), cells - 1))


@kernel
def draw_skyline(segments: Array, surfaces: int, skyline: Array) -> None:
    """For each (s, u) cell, the largest v of any segment at that u with that s or more.

    With `surfaces` between camera and lamp, even a sample with no contour in the way is in shadow.
    """
    rows, columns = skyline.shape
    n, flat = segments.shape[1], skyline.reshape(-1)
    for at in range(0, len(flat), WIDTH):
        store(flat, at, splat(np.inf if surfaces else -np.inf))
    cells, heights = np.empty((2, n), np.uint32), np.empty(n, F)
    for at in range(0, n, WIDTH):
        one, other = (
            cell_of(load(segments, at), columns),
            cell_of(load(segments, 3 * n + at), columns),
        )
        row = cell_of(most(load(segments, n + at), load(segments, 4 * n + at)), rows) * columns
        store_indices(cells, at, row + least(one, other))
        store_indices(cells, n + at, row + most(one, other))
        store(heights, at, most(load(segments, 2 * n + at), load(segments, 5 * n + at)))
    for turn in range(U(n)):
        # From four parts of the list by turns, as neighbours would wait for each other's cell.
        k = turn % U(4) * U(n // 4) + turn // U(4)
        # Three cells without a loop, whose end would be mispredicted for nearly every segment.
        left, right, height = U(cells[0, k]), U(cells[1, k]), heights[k]
        if right - left <= U(2):
            middle = (left + right) >> U(1)
            flat[left], flat[middle], flat[right] = (
                larger(flat[left], height),
                larger(flat[middle], height),
                larger(flat[right], height),
            )
        else:
            for at in range(Whole(left) & -WIDTH, Whole(right) + 1, WIDTH):
                outside = greater(left, places() + at) | greater(places() + at, right)
                store(flat, at, most(load(flat, at), where(outside, -np.inf, height)))
    for at in range(len(flat) - columns - WIDTH, -1, -WIDTH):
        store(flat, at, most(load(flat, at + columns), load(flat, at)))


@kernel
def place_of(chart: Array, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """u, s and v, which is infinite for a point that the chart does not cover."""
    u, scale, s, v = charted(chart, x, y, z)
    shrink = 1 / scale
    covered = greater(scale, 0) & greater(0.4999, absolute(u * shrink - 0.5))
    return u * shrink, s * shrink, where(covered, v * shrink, np.inf)


@kernel
def find_suspects(
    chart: Array, origin: Array, light: Array, skyline: Array, suspects: Array
) -> int:
    """Lists the lit samples that are under the skyline, and counts them."""
    (rows, columns), n, count = skyline.shape, len(light), 0
    starts, cells = np.empty(_BLOCK // WIDTH, np.uint32), np.empty(_BLOCK, np.uint32)
    own = np.empty(_BLOCK, F)
    # Three loops with no branch in them: runs of samples with any light, their cells, the look-up.
    for block in range(0, n, _BLOCK):
        lit = 0
        for at in range(block, min(block + _BLOCK, n), WIDTH):
            starts[U(lit)] = at
            lit += greater(load(light, at), 0) != 0
        for k in range(lit):
            at = Whole(starts[k])
            x, y, z = load(origin, at), load(origin, n + at), load(origin, 2 * n + at)
            u, s, v = place_of(chart, x, y, z)
            store_indices(cells, k * WIDTH, cell_of(s, rows) * columns + cell_of(u, columns))
            store(own, k * WIDTH, where(greater(load(light, at), 0), v, np.inf))
        for k in range(lit):
            under = greater(gather(skyline, 0, cells, k * WIDTH), load(own, k * WIDTH))
            count = append(suspects, count, starts[k], under)
    fill_up(suspects, count)
    return count
