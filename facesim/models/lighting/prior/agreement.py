"""How well a face, relit as a probe is, explains that probe."""

from typing import NamedTuple

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, most, prefetch, splat, store, total, zeros
from facesim.models.numerics.pair_products import group_end

_PAIRS = 2048  # whose tiles are held at once
_FACES = 4  # that share each reading of a probe


class Probes(NamedTuple):
    """n probes, in float32. An image is K slots of each of V × 16 tiles."""

    pixels: Array  # (n, any)
    lights: Array  # (n, L) ≥ 0, the lamps' weights
    precisions: Array  # (n, V, K, 16), 0 in an empty slot


class Slips(NamedTuple):
    """The D displacements in which a probe is tried, and the tiles that are compared."""

    places: Array  # (D, V, K, 16) uint32, the pixel in each slot
    discounts: Array  # (D,) float32
    blocks: Array  # those of the V blocks of tiles that count


def agreement(
    relit: Array, probes: Probes, slips: Slips, floor: float, rows: Array, faces: Array
) -> Array:
    """For pairs of a probe's row and a face, nats a pixel. A probe's pairs should lie together.

    `relit` (F, L, V, K, 16) is mixed by the probe's lights. The face takes the displacement that it
    explains best after that one's discount.

    A tile has a gain ≥ 0 and an offset of its own. It adds the log of its weighted variance over
    what is left of that, both raised by `floor` for each of its pixels.
    """
    sizes = np.count_nonzero(probes.precisions[0, slips.blocks], axis=1).ravel()
    areas, floors = np.array([sizes / sizes.sum(), floor * sizes + 1e-20], np.float32)
    scores = np.empty(len(rows))
    for start in range(0, len(rows), _PAIRS):
        at = slice(start, start + _PAIRS)
        left, discounts = _unexplained(relit, probes, slips, areas, floors, rows[at], faces[at])
        scores[at] = -discounts / 2 * np.vecdot(np.log(left), areas)
    return scores


@kernel
def _unexplained(
    relit: Array,
    probes: Probes,
    slips: Slips,
    areas: Array,
    floors: Array,
    rows: Array,
    faces: Array,
) -> tuple[Array, Array]:
    """For each pair's best displacement, the tiles' shares of variance left, and its discount."""
    (count, _, slots, _), tiles = slips.places.shape, len(areas)
    left, discounts = np.empty((len(rows), tiles), np.float32), np.empty(len(rows), np.float32)
    weighted = zeros(count * slots, tiles, np.float32)
    inverse, shares = zeros(count, tiles, np.float32), zeros(_FACES * count, tiles, np.float32)
    start = 0
    while start < len(rows):
        row, stop = rows[start], group_end(rows, start, _FACES)
        lights, precisions = probes.lights[row], probes.precisions[row]
        if start == 0 or row != rows[start - 1]:
            _displace(probes.pixels[row], precisions, slips, floors, weighted, inverse)
        _explain(
            relit, faces[start:stop], lights, precisions, slips.blocks, weighted, inverse, shares
        )
        for pair in range(start, stop):
            own, best, highest = (pair - start) * count, 0, F(0)
            for slip in range(count):
                summed = splat(0)
                for t in range(0, tiles, WIDTH):
                    summed += load(areas, t) * load(shares, (own + slip) * tiles + t)
                found = total(summed) * slips.discounts[slip]
                if found > highest:
                    best, highest = slip, found
            discounts[pair] = slips.discounts[best]
            for t in range(0, tiles, WIDTH):
                store(left, pair * tiles + t, 1 - load(shares, (own + best) * tiles + t))
        start = stop
    return left, discounts


@kernel
def _displace(
    pixels: Array, precisions: Array, slips: Slips, floors: Array, weighted: Array, inverse: Array
) -> None:
    """Fills `weighted` (V, D, K, 16) with each displacement of a probe, centred in its tiles and
    multiplied by the precisions; and `inverse` (D, V, 16) with one over the tiles' variances.
    """
    (count, every, slots, _), blocks = slips.places.shape, len(slips.blocks)
    size, flat, sources = slots * WIDTH, weighted.reshape(-1), slips.places.reshape(-1)
    for index, slip in np.ndindex(blocks, count):
        block = slips.blocks[index]
        first, source = (index * count + slip) * size, (slip * every + block) * size
        for at in range(U(size)):
            flat[U(first) + at] = pixels[sources[U(source) + at]]
        variance = _centre(weighted, first, precisions, block) + load(floors, index * WIDTH)
        store(inverse, (slip * blocks + index) * WIDTH, 1 / variance)
        for at in range(0, size, WIDTH):
            store(flat, first + at, load(flat, first + at) * load(precisions, block * size + at))


@kernel
def _centre(image: Array, first: int, precisions: Array, block: Scalar) -> Lanes:
    """Centres a block of tiles, and gives their sums of squares. Both are weighted."""
    size = precisions.shape[1] * WIDTH
    mass = summed = squares = splat(0)
    for at in range(0, size, WIDTH):
        mass += load(precisions, block * size + at)
        summed += load(precisions, block * size + at) * load(image, first + at)
    mean = summed / most(mass, 1e-30)
    for at in range(0, size, WIDTH):
        value = store(image, first + at, load(image, first + at) - mean)
        squares += load(precisions, block * size + at) * value * value
    return squares


@kernel
def _explain(
    relit: Array,
    faces: Array,
    lights: Array,
    precisions: Array,
    blocks: Array,
    weighted: Array,
    inverse: Array,
    shares: Array,
) -> None:
    """Fills (4, D, V, 16) with the share of each displaced tile's variance that a face explains."""
    (every, slots, _), count, lamps = precisions.shape, len(inverse), np.flatnonzero(lights > 0)
    size = slots * WIDTH
    images, own = zeros(_FACES, size, np.float32), zeros(_FACES, WIDTH, np.float32)
    for index, block in enumerate(blocks):
        ahead = (blocks[min(index + 1, len(blocks) - 1)] - block) * size
        for k in range(len(faces)):
            for at in range(0, size, WIDTH):
                store(images, k * size + at, splat(0))
            for lamp in lamps:
                source = ((faces[k] * len(lights) + lamp) * every + block) * size
                strength = lights[lamp]
                for at in range(0, size, WIDTH):
                    prefetch(relit, source + ahead + at)
                    lit = strength * load(relit, source + at)
                    store(images, k * size + at, load(images, k * size + at) + lit)
            store(own, k * WIDTH, 1 / (_centre(images, k * size, precisions, block) + 1e-3))
        for slip in range(count):
            a = b = c = d = splat(0)
            for at in range(0, size, WIDTH):
                seen = load(weighted, (index * count + slip) * size + at)
                a += seen * load(images, at)
                b += seen * load(images, size + at)
                c += seen * load(images, 2 * size + at)
                d += seen * load(images, 3 * size + at)
            at, products = (slip * len(blocks) + index) * WIDTH, (a, b, c, d)
            for k in range(_FACES):
                product, scale = most(products[k], 0), load(inverse, at) * load(own, k * WIDTH)
                store(shares, k * inverse.size + at, product * product * scale)
