"""How well a face's points match a probe under a projection, and the step that improves it.

A projection is a (2, 4) matrix that takes a point (x, y, z, 1) to mm right of and above the
image's centre. A table of points is (8, P) float32: place, normal, how squarely the point was
seen in training, and the detail that it showed. A probe is `Detail.paired`.
"""

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import four_zeros, load_four, plus, store_four
from facesim.compute.jit import F, Scalar, U, cross, dot, kernel, row
from facesim.compute.lanes import WIDTH, Lanes, absolute, load, most, root, splat, store, total
from facesim.models.viewpoint.freedom import Freedom, constrain, directions
from facesim.models.viewpoint.sampling import (
    ACROSS,
    CELL,
    DOWN,
    INSIDE,
    SAMPLING_ROWS,
    interpolated,
    locate,
)

GRAZING = 0.3  # cosine to the line of sight below which a point counts for nothing
_LEAST_GAIN = 0.3
_TERMS = 11  # of the regression, with what it predicts
_GAIN, _STORED = 8, 10  # places among them
_WEIGHT, _FIRST_TERM = SAMPLING_ROWS, SAMPLING_ROWS + 1  # further rows of the room


@kernel
def room_for(points: int) -> Array:
    """Scratch for a table of up to so many points, which the functions here overwrite."""
    return lanes.zeros(_FIRST_TERM + 12, points | WIDTH, F)  # odd lanes spread over the cache


@kernel
def merits(probes: Array, zoom: float, table: Array, projections: Array) -> Array:
    """(B × 16, S) as `match`, of (B, side, side, 16) probes under the same (S, 2, 4) projections.

    The points fall on the same pixels of every probe, so each load serves 16 probes.
    """
    side, points = probes.shape[1], table.shape[1]
    result, room = np.empty((len(projections), len(probes) * WIDTH), F), room_for(points)
    starts, counted = np.empty(points, np.intp), np.empty((points, 4), F)
    cells = room.view(np.uint32)[CELL]
    for s in range(len(projections)):
        (n, b, bb), count = _place(side, zoom, table, projections[s], room), U(0)
        for p in range(U(points)):
            weight = room[_WEIGHT, p] * room[INSIDE, p]
            starts[count] = cells[p] * WIDTH
            counted[count, 0], counted[count, 1] = room[ACROSS, p], room[DOWN, p]
            counted[count, 2], counted[count, 3] = weight, table[7, p]
            count += U(weight > 0)
        for block in range(len(probes)):
            pixels, a, aa, ab = probes[block], splat(0), splat(0), splat(0)
            for p in range(count):
                at, across, down = starts[p], counted[p, 0], counted[p, 1]
                top, bottom = load(pixels, at), load(pixels, at + side * WIDTH)
                top += across * (load(pixels, at + WIDTH) - top)
                bottom += across * (load(pixels, at + (side + 1) * WIDTH) - bottom)
                seen = top + down * (bottom - top)
                weighted = counted[p, 2] * seen
                a, aa, ab = a + weighted, aa + weighted * seen, ab + weighted * counted[p, 3]
            store(result[s], block * WIDTH, _correlation(n, a, b, aa, bb, ab) * n**0.25)
    return result.T


@kernel
def match(
    paired: Array, zoom: float, table: Array, projection: Array, room: Array
) -> tuple[float, float]:
    """The weighted correlation; and its merit, which is that times the fourth root of the total
    weight, and tells a true match from a few points that agree by chance.
    """
    (n, b, bb), points = _place(len(paired), zoom, table, projection, room), table.shape[1]
    cells = room.view(np.uint32)
    a, aa, ab = splat(0), splat(0), splat(0)
    for at in range(0, points, WIDTH):
        seen = interpolated(paired, room, cells, at)[0]
        weighted = load(room, _WEIGHT * room.shape[1] + at) * seen
        a, aa, ab = a + weighted, aa + weighted * seen, ab + weighted * load(table, 7 * points + at)
    correlation = lanes.greatest(_correlation(n, splat(total(a)), b, total(aa), bb, total(ab)))
    return correlation, correlation * n**0.25


@kernel
def improve(
    paired: Array,
    zoom: float,
    table: Array,
    projection: Array,
    room: Array,
    freedom: Freedom,
    longest: float,
) -> None:
    """One Gauss–Newton step, which regresses the stored detail on the probe's and its slopes."""
    sums, moved = _moments(paired, zoom, table, projection, room), projection.astype(np.float64)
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
def _place(
    side: int, zoom: float, table: Array, projection: Array, room: Array
) -> tuple[float, float, float]:
    """Locates the points, and weights each by how squarely it was seen in training, and is now.

    Gives the sums of the weights, of the weighted stored detail, and of its weighted squares.
    """
    a, b, right, up = row(projection, 0), row(projection, 1), projection[0, 3], projection[1, 3]
    sight, points = cross(a, b), table.shape[1]
    scale = F(1) / (np.sqrt(dot(sight, sight)) + F(1e-9))
    cells = room.view(np.uint32)
    n, first, second = splat(0), splat(0), splat(0)
    for at in range(0, points, WIDTH):
        point, rest = load_four(table, at, points), load_four(table, 4 * points + at, points)
        locate(side, zoom, dot(a, point[:3]) + right, dot(b, point[:3]) + up, room, cells, at)
        facing, stored = scale * dot(sight, (point[3], rest[0], rest[1])), rest[3]
        weight = store(room, _WEIGHT * room.shape[1] + at, most(facing - GRAZING, 0) * rest[2])
        n, first, second = n + weight, first + weight * stored, second + weight * stored * stored
    return total(n) + F(1e-9), total(first), total(second)


@kernel
def _correlation(n: float, a: Lanes, b: float, aa: Scalar, bb: float, ab: Scalar) -> Scalar:
    return (ab - a * b / n) / root(absolute((aa - a * a / n) * (bb - b * b / n)) + 1e-9)


@kernel
def _moments(paired: Array, zoom: float, table: Array, projection: Array, room: Array) -> Array:
    """(12, 16) weighted sums of the products of the regression's terms.

    They are the probe's slope by each of the projection's 8 entries, the probe, 1, the stored
    detail, and 0.
    """
    points, gap, sums = table.shape[1], room.shape[1], lanes.zeros(12, WIDTH, np.float64)
    _place(len(paired), zoom, table, projection, room)
    terms, cells = _FIRST_TERM * gap, room.view(np.uint32)
    for at in range(0, points, WIDTH):
        seen, right, up = interpolated(paired, room, cells, at)
        scale, (x, y, z, _) = root(load(room, _WEIGHT * gap + at)), load_four(table, at, points)
        right, up, stored = scale * zoom * right, scale * zoom * up, load(table, 7 * points + at)
        store_four(room, terms + at, gap, (right * x, right * y, right * z, right))
        store_four(room, terms + 4 * gap + at, gap, (up * x, up * y, up * z, up))
        store_four(room, terms + 8 * gap + at, gap, (scale * seen, scale, scale * stored, splat(0)))
    for i in range(0, 12, 4):
        for j in range(0, i + 1, 4):
            p = q = r = s = four_zeros()
            for at in range(0, points, WIDTH):
                down = load_four(room, terms + i * gap + at, gap)
                across = load_four(room, terms + j * gap + at, gap)
                p, q = plus(p, down[0], across), plus(q, down[1], across)
                r, s = plus(r, down[2], across), plus(s, down[3], across)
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
