"""How well a face's points match a probe under a projection, and the step that improves it.

A projection is a (2, 4) matrix that takes a point (x, y, z, 1) to mm right of and above the
image's centre. A table of points is (8, P) float32: place, normal, how squarely the point was
seen in training, and the detail that it showed.
"""

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import four_zeros, load_four, plus
from facesim.compute.jit import F, Scalar, cross, dot, kernel, larger, row
from facesim.compute.lanes import WIDTH, absolute, load, root, splat, store, total
from facesim.models.viewpoint.freedom import Freedom, constrain, directions
from facesim.models.viewpoint.sampling import bilinear, located

GRAZING = 0.3  # cosine to the line of sight below which a point counts for nothing
_LEAST_GAIN = 0.3
_TERMS = 11  # of the regression, with what it predicts
_GAIN, _STORED = 8, 10  # places among them


@kernel
def merits(probes: Array, zoom: float, table: Array, projections: Array) -> Array:
    """(B × 16, S) as `match`, of (B, side, side, 16) probes under the same (S, 2, 4) projections.

    The points fall on the same pixels of every probe, so each load serves 16 probes.
    """
    side, stored = probes.shape[1], table[7]
    result = np.empty((len(projections), len(probes) * WIDTH), F)
    for s in range(len(projections)):
        x, y, weights = _placed(table, projections[s])
        cells, found = located(side, zoom, x, y)
        inside, across, down = found[0], found[1], found[2]
        n, b, bb = _sums(weights, stored)
        weights *= inside
        counted = np.flatnonzero(weights)
        for block in range(len(probes)):
            pixels, a, aa, ab = probes[block], splat(0), splat(0), splat(0)
            for p in counted.view(np.uint64):
                at = cells[p] * WIDTH
                top, bottom = load(pixels, at), load(pixels, at + side * WIDTH)
                top += across[p] * (load(pixels, at + WIDTH) - top)
                bottom += across[p] * (load(pixels, at + (side + 1) * WIDTH) - bottom)
                seen = top + down[p] * (bottom - top)
                weighted = weights[p] * seen
                a, aa, ab = a + weighted, aa + weighted * seen, ab + weighted * stored[p]
            store(result[s], block * WIDTH, _correlation(n, a, b, aa, bb, ab) * n**0.25)
    return result.T


@kernel
def match(pixels: Array, zoom: float, table: Array, projection: Array) -> tuple[float, float]:
    """The weighted correlation; and its merit, which is that times the fourth root of the total
    weight, and tells a true match from a few points that agree by chance.
    """
    x, y, weights = _placed(table, projection)
    seen, stored, ab = bilinear(pixels, zoom, x, y)[0], table[7], F(0)
    (n, b, bb), (_, a, aa) = _sums(weights, stored), _sums(weights, seen)
    for p in range(len(seen)):
        ab += weights[p] * seen[p] * stored[p]
    correlation = lanes.greatest(_correlation(n, splat(a), b, aa, bb, ab))
    return correlation, correlation * n**0.25


@kernel
def improve(
    pixels: Array, zoom: float, table: Array, freedom: Freedom, longest: float, projection: Array
) -> None:
    """One Gauss–Newton step, which regresses the stored detail on the probe's and its slopes."""
    sums, moved = _moments(pixels, zoom, table, projection), projection.astype(np.float64)
    # Its columns: six changes, two shifts, the probe's gain, an offset, and the stored detail.
    basis = lanes.zeros(_TERMS, WIDTH, np.float64)
    for (change, axis, k), value in np.ndenumerate(directions(freedom, moved)):
        basis[4 * axis + k, change] = value
    basis[3, 6] = basis[7, 7] = basis[8, 8] = basis[9, 9] = basis[10, 10] = 1
    normal = _transposed_product(_transposed_product(sums, basis), basis)
    damping = 1e-3 * (normal[6, 6] + normal[7, 7]) + 1e-9
    for k in range(_STORED):
        normal[k, k] += damping
    fitted, step, length = _solution(normal), np.zeros(8), 0.0
    for j in range(8):
        for i in range(8):
            step[j] += basis[j, i] * fitted[i]
        length += step[j] ** 2
    divisor = max(fitted[_GAIN], _LEAST_GAIN, np.sqrt(length) / longest)
    for j in range(8):
        moved.flat[j] += step[j] / divisor
    constrain(freedom, moved)
    for j in range(8):
        projection.flat[j] = moved.flat[j]


@kernel
def _placed(table: Array, projection: Array) -> tuple[Array, Array, Array]:
    """Each point's x and y, and its weight: how squarely it was seen in training, and is now."""
    a, b, right, up = row(projection, 0), row(projection, 1), projection[0, 3], projection[1, 3]
    sight = cross(a, b)
    scale = F(1) / (np.sqrt(dot(sight, sight)) + F(1e-9))
    room = lanes.zeros(3, table.shape[1], F)
    x, y, weights = room[0], room[1], room[2]
    for p in range(len(weights)):
        point = table[0, p], table[1, p], table[2, p]
        x[p], y[p] = dot(a, point) + right, dot(b, point) + up
    for p in range(len(weights)):
        facing = scale * dot(sight, (table[3, p], table[4, p], table[5, p]))
        weights[p] = larger(facing - F(GRAZING), F(0)) * table[6, p]
    return x, y, weights


@kernel
def _sums(weights: Array, values: Array) -> tuple[float, float, float]:
    """Of the weights, and of the weighted values and their squares."""
    n, first, second = F(1e-9), F(0), F(0)
    for p in range(len(weights)):
        weighted = weights[p] * values[p]
        n, first, second = n + weights[p], first + weighted, second + weighted * values[p]
    return n, first, second


@kernel
def _correlation(n: float, a: lanes.Lanes, b: float, aa: Scalar, bb: float, ab: Scalar) -> Scalar:
    return (ab - a * b / n) / root(absolute((aa - a * a / n) * (bb - b * b / n)) + 1e-9)


@kernel
def _moments(pixels: Array, zoom: float, table: Array, projection: Array) -> Array:
    """(12, 16) weighted sums of the products of the regression's terms.

    They are the probe's slope by each of the projection's 8 entries, the probe, 1, the stored
    detail, and 0.
    """
    x, y, weights = _placed(table, projection)
    found, points = bilinear(pixels, zoom, x, y), len(x)
    terms, sums = lanes.zeros(12, points, F), lanes.zeros(12, WIDTH, np.float64)
    for at in range(0, points, WIDTH):
        scale = root(load(weights, at))
        for axis in range(2):
            slope = store(
                terms, (4 * axis + 3) * points + at, scale * load(found, (1 + axis) * points + at)
            )
            for k in range(3):
                store(terms, (4 * axis + k) * points + at, slope * load(table, k * points + at))
        store(terms, _GAIN * points + at, scale * load(found, at))
        store(terms, 9 * points + at, scale)
        store(terms, _STORED * points + at, scale * load(table, 7 * points + at))
    for i in range(0, 12, 4):
        for j in range(0, i + 1, 4):
            p = q = r = s = four_zeros()
            for at in range(0, points, WIDTH):
                left, right = (
                    load_four(terms, i * points + at, points),
                    load_four(terms, j * points + at, points),
                )
                p, q = plus(p, left[0], right), plus(q, left[1], right)
                r, s = plus(r, left[2], right), plus(s, left[3], right)
            for k, four in enumerate((p, q, r, s)):
                for m in range(4):
                    sums[i + k, j + m] = sums[j + m, i + k] = total(four[m])
    return sums


@kernel
def _transposed_product(a: Array, b: Array) -> Array:
    """aᵀb, of matrices over the terms whose rows are padded to 16."""
    result = lanes.zeros(_TERMS, WIDTH, np.float64)
    for i in range(_TERMS):
        sums = a[0, i] * load(b, 0)
        for k in range(1, _TERMS):
            sums += a[k, i] * load(b, k * WIDTH)
        store(result, i * WIDTH, sums)
    return result


@kernel
def _solution(normal: Array) -> Array:
    """Of ten positive definite equations whose right side is the next column. Overwrites them."""
    for k in range(_STORED):
        pivot_row = load(normal, k * WIDTH) * (1 / normal[k, k])
        for i in range(_STORED):
            store(normal, i * WIDTH, load(normal, i * WIDTH) - normal[i, k] * pivot_row)
        store(normal, k * WIDTH, pivot_row)
    return normal[:_STORED, _STORED]
