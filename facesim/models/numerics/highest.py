"""The few highest of many scores, several times as fast as NumPy's partition finds them."""

import numpy as np

from facesim.compute import lanes, threads
from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar, kernel
from facesim.compute.lanes import WIDTH, load, most, splat, store, where_greater
from facesim.compute.picking import append, greater, leading


def highest(scores: Array, count: int) -> Array:
    """(n, count) each row's highest columns, in falling order. Of equals, the first leads."""
    scores = np.require(scores, np.float32, ["C", "W"])
    found = np.empty((len(scores), count), np.intp)
    threads.each(lambda at: _find(scores[at], found[at]), threads.spans(len(scores)))
    return found


@kernel
def _find(scores: Array, found: Array) -> None:
    size, count = scores.shape[1], found.shape[1]
    whole, tops = size - size % WIDTH, np.empty(lanes.padded(2 * count), np.float32)
    listed = np.empty(size + WIDTH, np.uint32)
    for n in range(len(scores)):
        row, own, passed = scores[n], found[n], np.int64(0)
        bar = _bar(row[:whole], count, tops)
        for at in range(0, whole, WIDTH):
            passed = append(listed, passed, at, greater(bar, load(row, at)) ^ leading(WIDTH))
        for column in range(whole, size):
            listed[passed] = column
            passed += not row[column] < bar
        for k, column in enumerate(listed[:passed]):
            if k < count or row[column] > row[own[-1]]:
                place = min(k, count - 1)
                while place and row[column] > row[own[place - 1]]:
                    own[place] = own[place - 1]
                    place -= 1
                own[place] = column


@kernel
def _bar(row: Array, count: int, tops: Array) -> Scalar:
    """A score that at least `count` reach, and few more: so many of the `tops` of groups do."""
    bar = splat(-np.inf)
    for group in range(0, len(tops), WIDTH):
        top = splat(-np.inf)
        for at in range(group, len(row), len(tops)):
            top = most(load(row, at), top)
        store(tops, group, top)
    for group in range(0, len(tops), WIDTH):
        top, reaching = load(tops, group), splat(0)
        for other in tops:
            reaching += where_greater(top, other, 0, 1)
        bar = where_greater(count, reaching, bar, most(top, bar))
    return lanes.greatest(bar)
