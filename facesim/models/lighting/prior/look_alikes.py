"""The search for the patches of example heads that look most like each patch of a face."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, kernel, lowest_bit
from facesim.compute.lanes import (
    WIDTH,
    Lanes,
    load,
    padded,
    splat,
    store,
    where_greater,
    zeros,
)
from facesim.compute.picking import greater

LIGHTS = 3  # the most that are compared
_AT_ONCE = 8  # pixels whose sums run side by side


def look_alikes(
    images: Array, mask: Array, examples: Array, shifts: Array, costs: Array, radius: int, kept: int
) -> Array:
    """(S, S, kept): for each pixel in the mask, the flat places of the most similar patches.

    `images` (n, S, S) and `examples` (n, G, G, M) share n ≤ 3 lights. Each example is tried at each
    (row, column) offset in `shifts`. A patch's squared difference is weighed by a tent of this
    radius and by the mask, and multiplied by the shift's cost. Of equal ones, the first tried wins.
    """
    size, (lights, side, _, heads) = len(mask), examples.shape
    library = zeros(1, LIGHTS * examples[0].size + WIDTH, np.float32)[0]
    library[: examples.size] = examples.ravel()
    wanted = np.zeros((size, size, LIGHTS + 1), np.float32)
    wanted[..., :lights], wanted[..., LIGHTS] = images.transpose(1, 2, 0), mask
    near = np.abs(np.arange(size) - np.arange(size)[:, None]) <= radius
    spans = np.c_[_spans(mask), _spans(near @ mask)]
    # Each list starts with a value that no difference can pass. Floats hold the places exactly.
    best = np.full((size * size, 1 + padded(kept)), np.inf, np.float32)
    best[:, 0], places = -1, np.zeros_like(best)
    starts = (shifts[:, 0] * side + shifts[:, 1]) * heads
    _search(
        wanted,
        spans,
        library,
        side,
        heads,
        starts,
        costs.astype(np.float32),
        radius,
        kept,
        best,
        places,
    )
    return places[:, 1 : 1 + kept].astype(np.int32).reshape(size, size, kept)


def _spans(mask: Array) -> Array:
    """(S, 2) where each row's true values start and stop."""
    ends = np.c_[mask.argmax(1), mask.shape[1] - mask[:, ::-1].argmax(1)]
    return np.asarray(ends * mask.any(1, keepdims=True))


@kernel
def _search(
    wanted: Array,
    spans: Array,
    library: Array,
    side: int,
    heads: int,
    starts: Array,
    costs: Array,
    radius: int,
    kept: int,
    best: Array,
    places: Array,
) -> None:
    """Keeps each pixel's least differences in `best`, ascending, and where they are in `places`.

    A lane holds a head. Each row of differences is summed across, into a ring of the last few
    rows, which is then summed down. `wanted` (S, S, 4) is the images and the mask. `spans` (S, 4)
    are the columns of the mask, and those that the sums across are needed in.
    """
    size, taps, width = len(wanted), 2 * radius + 1, len(wanted) + _AT_ONCE
    beside, pixels = np.arange(taps), wanted.reshape(-1)
    tent = (radius + 1 - np.abs(beside - radius)).astype(np.float32)
    in_ring = np.arange(size + taps) % taps * width  # for the rows from −radius on
    errors, ring = zeros(width + taps, WIDTH, np.float32), zeros(taps * width, WIDTH, np.float32)
    totals, limits = zeros(width, WIDTH, np.float32), np.zeros(size * size, np.float32)
    for pixel in range(size * size):
        limits[pixel] = np.inf if pixels[4 * pixel + LIGHTS] else 0
    for shift, group in np.ndindex(len(starts), -(-heads // WIDTH)):
        real = U(2 ** min(heads - group * WIDTH, WIDTH) - 1)  # the lanes that hold a head
        first, cost = starts[shift] + group * WIDTH, costs[shift]
        for y in range(-radius, size + radius):
            if 0 <= y < size:
                for x in range(spans[y, 2] - radius, spans[y, 3] + radius):
                    store(errors, (radius + x) * WIDTH, splat(0))
                for x in range(spans[y, 0], spans[y, 1]):
                    error, at, own = splat(0), first + (y * side + x) * heads, 4 * (y * size + x)
                    for light in range(LIGHTS):
                        example = load(library, at + light * side * side * heads)
                        error += (example - pixels[U(own + light)]) * (
                            example - pixels[U(own + light)]
                        )
                    store(errors, (radius + x) * WIDTH, error * pixels[U(own + LIGHTS)])
                _summed(
                    errors, beside, 0, tent, spans[y, 2], spans[y, 3], ring, in_ring[y + radius]
                )
            else:
                for x in range(size):
                    store(ring, (in_ring[y + radius] + x) * WIDTH, splat(0))
            row = y - radius
            if row < 0:
                continue
            _summed(ring, in_ring, row, tent, spans[row, 0], spans[row, 1], totals, 0)
            for x in range(spans[row, 0], spans[row, 1]):
                pixel = row * size + x
                better = U(greater(limits[U(pixel)], load(totals, x * WIDTH) * cost)) & real
                while better:
                    lane = lowest_bit(better)
                    better &= better - U(1)
                    place = first + (row * side + x) * heads + np.int64(lane)
                    _insert(best, places, pixel, totals[U(x), lane] * cost, F(place))
                    limits[U(pixel)] = best[U(pixel), U(kept)]


@kernel
def _summed(
    source: Array,
    rows: Array,
    first: int,
    weights: Array,
    start: int,
    stop: int,
    target: Array,
    at: int,
) -> None:
    """Row `at` + x of `target` becomes the weighted sum of rows `rows[first:]` + x of `source`."""
    for x in range(start, stop, _AT_ONCE):
        a = b = c = d = e = f = g = h = splat(0)
        for k in range(len(weights)):
            place, weight = (rows[U(first + k)] + x) * WIDTH, weights[k]
            a += weight * load(source, place)
            b += weight * load(source, place + WIDTH)
            c += weight * load(source, place + 2 * WIDTH)
            d += weight * load(source, place + 3 * WIDTH)
            e += weight * load(source, place + 4 * WIDTH)
            f += weight * load(source, place + 5 * WIDTH)
            g += weight * load(source, place + 6 * WIDTH)
            h += weight * load(source, place + 7 * WIDTH)
        sums = a, b, c, d, e, f, g, h
        for k in range(_AT_ONCE):
            store(target, (at + x + k) * WIDTH, sums[k])


@kernel
def _insert(best: Array, places: Array, pixel: int, value: Scalar, place: Scalar) -> None:
    """Into an ascending list, after any equal value. The greater ones move up."""
    first = pixel * best.shape[1]
    for at in range(first + best.shape[1] - WIDTH, first, -WIDTH):
        own, before = load(best, at), load(best, at - 1)

        def merged(array: Array, new: Scalar, at: int, own: Lanes, before: Lanes) -> None:
            kept = where_greater(own, value, new, load(array, at))
            store(array, at, where_greater(before, value, load(array, at - 1), kept))

        merged(best, value, at, own, before)
        merged(places, place, at, own, before)
