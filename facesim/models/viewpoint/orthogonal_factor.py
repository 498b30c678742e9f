"""Chosen rows and columns of UVᵀ, for 16 non-negative matrices USVᵀ at once, one in each lane.

Reflections make each matrix bidiagonal. The orthogonal factor of a bidiagonal B is
Σ weight × shift × (BBᵀ + shift²)⁻¹ B, and each term takes one tridiagonal solution. So a row costs
about as much as two products with a vector, and no singular value is ever found.

A side is 0 for rows and 1 for columns; a line is either.
"""

from typing import NamedTuple

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import FOUR, four_zeros, load_four, plus, store_four
from facesim.compute.jit import F, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, most, root, splat, store, where_greater

# A least-squares fit. The sum takes singular values from 0.001 to 1 to within 0.6% of 1, and
# smaller ones, which are mostly noise, only part of the way: 0.0002 to 0.36, and 0.0006 to 0.86.
_SHIFTS = (0.000696, 0.000927, 0.00141, 0.00206, 0.00797, 0.0224, 0.0606, 0.163, 0.458, 1.86)
_WEIGHTS = (-1.3218, 4.8913, -3.896, 2.2533, 0.6863, 0.6407, 0.6287, 0.6357, 0.698, 1.3756)
# An entry above this holds over half of its lines' squared length, so it is the peak of both.
DOMINANT = 0.72
_EMPTY = 1e-30  # a line's squared length below which it is left alone


class Decomposed(NamedTuple):
    """Matrices as reflections on both sides of a bidiagonal B, which has R rows."""

    reflections: Array  # the matrices' own memory: the kth of a side starts at (k, k + side)
    shape: tuple[int, int]
    bands: Array  # (2, R × 16) B's diagonal and the one above, scaled to singular values below 1
    multipliers: Array  # (shifts, R × 16) below L's diagonal, negated, where BBᵀ + shift² = LDLᵀ
    gains: Array  # (shifts, R × 16) weight × shift / D


@kernel
def blank(rows: int, columns: int) -> Array:
    """Zeros with room for (rows, columns, 16) matrices, and for working on four lines at a time."""
    width = (columns + 3) | 1  # odd, or a column's entries would compete for a few cache lines
    return lanes.zeros(rows + 3, width * WIDTH, F).reshape(rows + 3, width, WIDTH)


@kernel
def decomposed(matrices: Array, rows: int, columns: int) -> Decomposed:
    """Overwrites the matrices, which lie in a `blank`."""
    shape, rank = (rows, columns), min(rows, columns)
    bound = root(_greatest_sum(matrices, shape, 0) * _greatest_sum(matrices, shape, 1))
    bands = _bidiagonal(matrices, rows, columns, 1 / most(bound, 1e-20))
    multipliers = lanes.zeros(len(_SHIFTS), rank * WIDTH, F)
    gains = lanes.zeros(len(_SHIFTS), rank * WIDTH, F)
    for term, shift in enumerate(_SHIFTS):
        share = splat(1)
        for at in range(0, rank * WIDTH, WIDTH):  # nothing is subtracted, so float32 is enough
            diagonal, above = load(bands[0], at), load(bands[1], at)
            rest = diagonal * diagonal * share + shift**2
            inverse = 1 / (rest + above * above)
            share = rest * inverse
            store(multipliers[term], at, 0 - above * load(bands[0], at + WIDTH) * inverse)
            store(gains[term], at, _WEIGHTS[term] * shift * inverse)
    return Decomposed(matrices, shape, bands, multipliers, gains)


@kernel
def four_lines(parts: Decomposed, side: int, chosen: Array) -> Array:
    """(length, 4, 16) the lines of UVᵀ that have these (4, 16) indices."""
    size = max(parts.shape) + 1
    lines, solved = lanes.zeros(size, FOUR, F), lanes.zeros(size, FOUR, F)
    for place, index in enumerate(chosen.ravel()):
        lines[index, place] = 1
    _reflect_in_turn(parts, side, False, lines)
    if side == 0:
        solved = _times_bidiagonal(parts.bands, _solved(parts, lines), True, solved)
    else:
        solved = _solved(parts, _times_bidiagonal(parts.bands, lines, False, solved))
    _reflect_in_turn(parts, 1 - side, True, solved)
    return solved.reshape(size, 4, WIDTH)[: parts.shape[1 - side]]


@kernel
def peaks(parts: Decomposed, side: int, wanted: Array) -> tuple[Array, Array]:
    """(lines, 16) where each wanted line of UVᵀ is greatest, or −1; and its value there."""
    queue, counts = np.zeros((len(wanted) + 3, WIDTH), np.intp), np.zeros(WIDTH, np.intp)
    for line in range(len(wanted)):
        for lane in range(WIDTH):
            queue[counts[lane], lane] = line
            counts[lane] += wanted[line, lane]
    found, values = np.full(wanted.shape, -1), np.zeros(wanted.shape, F)
    places, heights = np.empty(WIDTH, F), np.empty(WIDTH, F)
    for first in range(0, counts.max(), 4):
        lines = four_lines(parts, side, queue[first : first + 4])
        for k in range(4):
            peak, place = splat(-np.inf), splat(0)
            for index in range(len(lines)):
                value = load(lines, index * FOUR + k * WIDTH)
                peak, place = most(value, peak), where_greater(value, peak, index, place)
            store(places, 0, place)
            store(heights, 0, peak)
            for lane in range(WIDTH):
                if first + k < counts[lane]:
                    line = queue[first + k, lane]
                    found[line, lane], values[line, lane] = int(places[lane]), heights[lane]
    return found, values


@kernel
def _greatest_sum(matrices: Array, shape: tuple[int, int], side: int) -> Lanes:
    """Of any line. The two sides' geometric mean is at least the greatest singular value."""
    steps, greatest = (matrices.shape[1] * WIDTH, WIDTH), splat(0)
    for line in range(0, shape[side], 4):
        sums = four_zeros()
        for k in range(shape[1 - side]):
            at = line * steps[side] + k * steps[1 - side]
            sums = plus(sums, splat(1), load_four(matrices, at, steps[side]))
        greatest = most(greatest, most(most(sums[0], sums[1]), most(sums[2], sums[3])))
    return greatest


@kernel
def _make_reflection(matrices: Array, start: int, step: int, count: int) -> tuple[Lanes, Lanes]:
    """Replaces a line by the v for which I − vvᵀ takes it to (length, 0, …).

    Gives that length, and the scale in v = scale × (line − (length, 0, …)).
    """
    squares = splat(0)
    for k in range(count):
        value = load(matrices, start + k * step)
        squares += value * value
    first = load(matrices, start)
    length = where_greater(first, 0, 0 - root(squares), root(squares))
    scale = where_greater(squares, _EMPTY, 1 / root(most(squares - first * length, _EMPTY)), 0)
    store(matrices, start, first - length)
    for k in range(count):
        store(matrices, start + k * step, scale * load(matrices, start + k * step))
    return length, scale


@kernel
def _bidiagonal(matrices: Array, rows: int, columns: int, gain: Lanes) -> Array:
    """Leaves the reflections in the matrices, and gives B's bands times `gain`.

    The matrices overflow the first cache, so each step passes over them only once. It applies a
    column's reflection u and a row's v, and takes the products that the next column's will need.
    """
    down, rank = matrices.shape[1] * WIDTH, min(rows, columns)
    bands = lanes.zeros(2, (rank + 1) * WIDTH, F)
    products, by_u = lanes.zeros(1, down, F), lanes.zeros(1, down, F)  # Aᵀ × column, and Aᵀu
    for row in range(0, rows * down, down):
        for at in range(0, columns * WIDTH, WIDTH):
            store(products, at, load(products, at) + load(matrices, row) * load(matrices, row + at))
    for k in range(rank):
        top, left = k * down, k * WIDTH
        rest = range(left + WIDTH, columns * WIDTH, WIDTH)
        length, scale = _make_reflection(matrices, top + left, down, rows - k)
        store(bands[0], left, gain * length)
        if k + 1 == columns:
            break
        for at in rest:
            own = load(matrices, top + at)
            found = store(by_u, at, scale * (load(products, at) - length * own))
            store(matrices, top + at, own - load(matrices, top + left) * found)
            store(products, at, splat(0))
        length, _ = _make_reflection(matrices, top + left + WIDTH, WIDTH, len(rest))
        store(bands[1], left, gain * length)
        overlap = splat(0)
        for at in rest:
            overlap += load(by_u, at) * load(matrices, top + at)
        for row in range(top + down, rows * down, 4 * down):
            minus_u = plus(four_zeros(), splat(-1), load_four(matrices, row + left, down))
            by_v = plus(four_zeros(), overlap, minus_u)
            for at in rest:
                by_v = plus(by_v, load(matrices, top + at), load_four(matrices, row + at, down))
            by_v, column = plus(four_zeros(), splat(-1), by_v), four_zeros()
            for at in rest:
                four = plus(load_four(matrices, row + at, down), load(by_u, at), minus_u)
                four = plus(four, load(matrices, top + at), by_v)
                store_four(matrices, row + at, down, four)
                if at == left + WIDTH:
                    column = four
                found = column[0] * four[0] + column[1] * four[1]
                found += column[2] * four[2] + column[3] * four[3]
                store(products, at, load(products, at) + found)
    return bands


@kernel
def _reflect_in_turn(parts: Decomposed, side: int, backwards: bool, lines: Array) -> None:
    """Applies all of a side's reflections to (length, 4 × 16) lines.

    Each pass over the lines finishes one reflection and takes the products that the next needs.
    """
    matrices, length, rank = parts.reflections, parts.shape[side], min(parts.shape)
    steps = matrices.shape[1] * WIDTH, WIDTH
    along, across = steps[side], steps[1 - side]
    last, dots = length, four_zeros()  # the reflection at `length` is empty
    for turn in range(rank + 1):
        k = length if turn == rank else rank - 1 - turn if backwards else turn
        factors, dots = plus(four_zeros(), splat(-1), dots), four_zeros()
        for i in range(min(last, k) + side, length):
            four = load_four(lines, i * FOUR, WIDTH)
            if i >= last + side:
                four = plus(four, load(matrices, last * across + i * along), factors)
                store_four(lines, i * FOUR, WIDTH, four)
            if i >= k + side:
                dots = plus(dots, load(matrices, k * across + i * along), four)
        last = k


@kernel
def _times_bidiagonal(bands: Array, lines: Array, transposed: bool, result: Array) -> Array:
    """Adds B or Bᵀ times (length, 4 × 16) lines to the result."""
    for k in range(bands.shape[1] // WIDTH - 1):
        for band in range(2):
            row, column = (k + band, k) if transposed else (k, k + band)
            before, line = (
                load_four(result, row * FOUR, WIDTH),
                load_four(lines, column * FOUR, WIDTH),
            )
            store_four(result, row * FOUR, WIDTH, plus(before, load(bands[band], k * WIDTH), line))
    return result


@kernel
def _solved(parts: Decomposed, lines: Array) -> Array:
    """Σ weight × shift × (BBᵀ + shift²)⁻¹ times (length, 4 × 16) lines."""
    result, halfway = lanes.zeros(len(lines), FOUR, F), lanes.zeros(len(lines), FOUR, F)
    rank = min(parts.shape)
    for term in range(len(_SHIFTS)):
        multipliers, gains = parts.multipliers[term], parts.gains[term]
        carried, multiplier = four_zeros(), splat(0)
        for k in range(rank):
            carried = plus(load_four(lines, k * FOUR, WIDTH), multiplier, carried)
            store_four(halfway, k * FOUR, WIDTH, carried)
            multiplier = load(multipliers, k * WIDTH)
        carried = four_zeros()
        for k in range(rank - 1, -1, -1):
            at = k * FOUR
            own = plus(four_zeros(), load(gains, k * WIDTH), load_four(halfway, at, WIDTH))
            carried = plus(own, load(multipliers, k * WIDTH), carried)
            store_four(result, at, WIDTH, plus(load_four(result, at, WIDTH), splat(1), carried))
    return result
