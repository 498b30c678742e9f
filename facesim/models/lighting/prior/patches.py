"""The two loops over patches in `class_prior`: finding look-alikes, and comparing with a probe."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel


def look_alikes(
    images: Array, mask: Array, examples: Array, shifts: Array, costs: Array, radius: int, kept: int
) -> Array:
    """(S, S, kept): for each pixel in the mask, the flat places of the most similar patches.

    `images` (n, S, S) and `examples` (n, M, G, G) share n lights. Each example is tried at each
    (row, column) offset in `shifts`. A patch's squared difference is weighed by a tent of this
    radius and by the mask, and multiplied by the shift's cost.
    """
    size, (count, heads, padded, _) = len(mask), examples.shape
    # The frame is one flat row with the examples' stride, so that every loop is long and plain.
    wide = np.pad(np.concatenate([mask[None], images]), [(0, 0), (0, 0), (0, padded - size)])
    flat = wide.reshape(count + 1, -1)[:, : size - padded].astype(np.float32, "C")
    starts = (np.arange(heads) * padded + shifts[:, :1]) * padded + shifts[:, 1:]
    best = np.repeat(np.where(flat[0] > 0, np.float32(np.inf), np.float32(0))[:, None], kept, 1)
    places = np.zeros((size * padded, kept), np.int32)
    library = np.ascontiguousarray(examples, np.float32).reshape(count, -1)
    _search(flat, library, starts.ravel(), np.repeat(costs, heads), padded, radius, best, places)
    return places.reshape(size, padded, kept)[:, :size]


@kernel
def _search(
    flat: Array,
    library: Array,
    starts: Array,
    costs: Array,
    stride: int,
    radius: int,
    best: Array,
    places: Array,
) -> None:
    """Keeps each pixel's least differences in `best`, ascending, and where they are in `places`."""
    length, rim, last, shown = len(best), radius * stride, best.shape[1] - 1, flat[0]
    errors, across = np.zeros(length + 2 * rim, np.float32), np.zeros(length + 2 * rim, np.float32)
    error, middle = errors[rim:], across[rim:]
    total, limit = np.zeros(length, np.float32), np.zeros(length, np.float32)
    for p in range(length):
        limit[p] = best[p, last]
    for trial in range(len(starts)):
        for p in range(length):
            error[p] = middle[p] = total[p] = 0
        for light in range(len(library)):
            example, image = library[light, starts[trial] :], flat[light + 1]
            for p in range(length):
                error[p] += shown[p] * (example[p] - image[p]) * (example[p] - image[p])
        for step in range(-radius, radius + 1):
            source, weight = errors[rim + step :], np.float32(radius + 1 - abs(step))
            for p in range(length):
                middle[p] += weight * source[p]
        for step in range(-radius, radius + 1):
            source = across[rim + step * stride :]
            weight = np.float32((radius + 1 - abs(step)) * costs[trial])
            for p in range(length):
                total[p] += weight * source[p]
        for p in range(length):
            if total[p] < limit[p]:
                k = last
                while k and best[p, k - 1] > total[p]:
                    best[p, k], places[p, k] = best[p, k - 1], places[p, k - 1]
                    k -= 1
                best[p, k], places[p, k] = total[p], starts[trial] + p
                limit[p] = best[p, last]


def agreement(
    relit: Array, lights: Array, probes: Array, precisions: Array, discounts: Array, floor: float
) -> Array:
    """(n, F) how well each face, relit, explains each probe, in nats a pixel.

    An image is K slots of each of T tiles. `relit` (F, L, K, T) is mixed by each row of `lights`
    (n, L). `probes` (n, D, K, T) come in D displacements, of which each face takes the one that it
    explains best after that one's discount. `precisions` (n, K, T) are 0 in an empty slot.

    A tile has a gain ≥ 0 and an offset of its own. It adds the log of its weighted variance over
    what is left of that, both raised by `floor`.
    """
    weights, sizes = precisions[:, None], np.count_nonzero(precisions[0], axis=0)
    mass = precisions.sum(1)
    centred = probes - (weights * probes).sum(2, keepdims=True) / mass[:, None, None]
    weighted = weights * centred
    inverse = 1 / ((weighted * centred).sum(2) + np.float32(floor * sizes + 1e-20))
    parts = relit, lights, weighted, inverse, precisions, mass, discounts, sizes / sizes.sum()
    return _agreement(*(np.ascontiguousarray(part, np.float32) for part in parts))


@kernel
def _agreement(
    relit: Array,
    lights: Array,
    weighted: Array,
    inverse: Array,
    precisions: Array,
    mass: Array,
    discounts: Array,
    areas: Array,
) -> Array:
    faces, lamps, slots, tiles = relit.shape
    scores, zero = np.zeros((len(lights), faces)), np.float32(0)
    image, shares = np.zeros((slots, tiles), np.float32), np.zeros(inverse.shape[1:], np.float32)
    first, second = np.zeros(tiles, np.float32), np.zeros(tiles, np.float32)
    for n in range(len(lights)):
        for face in range(faces):
            for t in range(tiles):
                first[t] = second[t] = 0
            for k in range(slots):
                line, weight = image[k], precisions[n, k]
                for t in range(tiles):
                    line[t] = 0
                for lamp in range(lamps):
                    if lights[n, lamp] > 0:
                        source, strength = relit[face, lamp, k], lights[n, lamp]
                        for t in range(tiles):
                            line[t] += strength * source[t]
                for t in range(tiles):
                    first[t] += weight[t] * line[t] / mass[n, t]
            for k in range(slots):
                line, weight = image[k], precisions[n, k]
                for t in range(tiles):
                    line[t] -= first[t]
                    second[t] += weight[t] * line[t] * line[t]
            best, most = 0, zero
            for shift in range(len(discounts)):
                share, scale, total = shares[shift], inverse[n, shift], zero
                for t in range(tiles):
                    share[t] = 0
                for k in range(slots):
                    line, seen = image[k], weighted[n, shift, k]
                    for t in range(tiles):
                        share[t] += line[t] * seen[t]
                for t in range(tiles):
                    product = max(share[t], zero)
                    share[t] = product * product * scale[t] / (second[t] + np.float32(1e-3))
                    total += areas[t] * share[t]
                if total * discounts[shift] > most:
                    best, most = shift, total * discounts[shift]
            for t in range(tiles):
                scores[n, face] -= discounts[best] * areas[t] * np.log(1 - shares[best, t]) / 2
    return scores
