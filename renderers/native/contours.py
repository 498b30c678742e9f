"""A lamp's contour: the edges where the mesh turns away from it, and the mesh's rims."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, exact_kernel, kernel, row
from facesim.compute.lanes import WIDTH, Lanes, load, padded, splat, store
from facesim.compute.picking import (
    Mask,
    Whole,
    append,
    fill_up,
    flagged,
    gather_four,
    greater,
    leading,
    store_indices,
    where,
)

GROUP = 24  # lamps whose contours are sought together, one bit each; float32 holds 24

# Of the edges on a group's contours: room for a list, the bits of the lamps (n,), and all that a
# lamp needs (n, 8): the start, how many triangles meet there, the end, and the first's `facing`.
Turning = tuple[Array, Array, Array]
Points = tuple[Lanes, Lanes, Lanes, Lanes]  # homogeneous, in a chart: (u, 1, s, v) × a scale


@kernel
def facing_lamps(planes: Array, lamps: Array, facing: Array) -> None:
    """Sets a bit of `facing` for each of up to GROUP lamps (n, 4) that a triangle faces."""
    n = len(facing)
    for at in range(0, n, WIDTH):
        x, y = load(planes, at), load(planes, n + at)
        z, w = load(planes, 2 * n + at), load(planes, 3 * n + at)
        bits, bit = splat(0), F(1)
        for k in range(len(lamps)):
            side = x * lamps[k, 0] + y * lamps[k, 1] + z * lamps[k, 2] + w * lamps[k, 3]
            bits, bit = where(greater(side, 0), bits + bit, bits), bit + bit
        store_indices(facing, at, bits)


@kernel
def turning_edges(
    vertices: Array, edges: Array, facing: Array, lamps: Array, deepest: float, table: Turning
) -> Scalar:
    """Tabulates the edges that are on the contour of any lamp of a group, and counts them.

    No sample has a z below `deepest`, so edges behind that matter only to lamps behind the head.
    """
    listed, turns, ends = table
    count, kept, behind = U(0), U(0), 0
    for k in range(len(lamps)):
        behind |= (lamps[k, 2] < 0) << k
    for e in range(len(edges)):
        one, other = edges[e, 2], edges[e, 3]
        listed[count] = e
        count += U((facing[one] != facing[other]) | (one == other))
    for k in range(count):
        e = listed[k]
        start, end, one, other = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
        a, b = row(vertices, start), row(vertices, end)
        bits = Whole(facing[one] ^ facing[other]) if one != other else (1 << GROUP) - 1
        bits &= behind if max(a[2], b[2]) < deepest else -1
        own, turns[kept] = np.uint32(facing[one]).view(F), np.uint32(bits).view(F)
        for column, value in enumerate((*a, F(1 + (one != other)), *b, own)):
            ends[kept, column] = value
        kept += U(bits != 0)
    store(turns, kept, splat(0))
    return Whole(kept)


@kernel
def contour_of(bit: int, turns: Array, count: int, contour: Array) -> int:
    """Lists one lamp's places among `count` turning edges, up to whole lanes, and counts them."""
    length = 0
    for at in range(0, count, WIDTH):
        length = append(contour, length, at, flagged(load(turns, at), bit))
    fill_up(contour, length)
    return length


@exact_kernel  # a vertex must get the very same u in every edge that shares it
def chart_contour(
    chart: Array, ends: Array, contour: Array, count: int, bit: int, room: Array
) -> Array:
    """(7, n), kept in `room`: the contour's segments, cut to u = 0–1.

    The rows are u, s and v at one end, the same at the other, and the number of surfaces that a
    ray to the lamp gains as its start moves away from the camera past the segment. Segments that
    are cut away, or only fill the last lanes, have u = 0 and v = −∞.
    """
    n = padded(count)
    for at in range(0, n, WIDTH):
        x, y, z, layers = gather_four(ends, 0, 8, contour, at)
        a = charted(chart, x, y, z)
        x, y, z, facing = gather_four(ends, 4, 8, contour, at)
        b, kept = charted(chart, x, y, z), leading(count - at)
        inside = greater(a[0], 0) & greater(b[0], 0) & greater(a[1], a[0]) & greater(b[1], b[0])
        if kept & ~inside:
            a, b, right = _cut(a, b, a[0], b[0])
            a, b, left = _cut(a, b, a[1] - a[0], b[1] - b[0])
            kept &= right & left & greater(a[1], 0) & greater(b[1], 0)
        for line, (u, scale, s, v) in ((0, a), (3, b)):
            store(room, line * n + at, where(kept, u / scale, 0))
            store(room, (line + 1) * n + at, s / scale)
            store(room, (line + 2) * n + at, where(kept, v / scale, -np.inf))
        store(room, 6 * n + at, where(flagged(facing, bit), layers, 0 - layers))
    return room[: 7 * n].reshape(7, n)


@exact_kernel
def charted(chart: Array, x: Lanes, y: Lanes, z: Lanes) -> Points:
    return (
        chart[0, 0] * x + chart[0, 1] * y + chart[0, 2] * z + chart[0, 3],
        chart[1, 0] * x + chart[1, 1] * y + chart[1, 2] * z + chart[1, 3],
        chart[2, 0] * x + chart[2, 1] * y + chart[2, 2] * z + chart[2, 3],
        chart[3, 0] * x + chart[3, 1] * y + chart[3, 2] * z + chart[3, 3],
    )


@exact_kernel
def _cut(a: Points, b: Points, at_a: Lanes, at_b: Lanes) -> tuple[Points, Points, Mask]:
    """The part of each segment where a linear function is positive, and whether there is one."""
    share, keeps_a, keeps_b = at_a / (at_a - at_b), greater(at_a, 0), greater(at_b, 0)
    u, scale = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])
    cut = u, scale, a[2] + share * (b[2] - a[2]), a[3] + share * (b[3] - a[3])
    return _either(keeps_a, a, cut), _either(keeps_b, b, cut), keeps_a | keeps_b


@exact_kernel
def _either(mask: Mask, yes: Points, no: Points) -> Points:
    u, scale = where(mask, yes[0], no[0]), where(mask, yes[1], no[1])
    return u, scale, where(mask, yes[2], no[2]), where(mask, yes[3], no[3])


@exact_kernel  # a fused product would give a degenerate triangle an area
def surfaces_before_camera(chart: Array, vertices: Array, triangles: Array) -> int:
    """How many triangles the segment from the camera to the lamp passes through."""
    count = 0
    for t in range(len(triangles)):
        ua, wa, sa, va = _corner(chart, vertices, triangles[t, 0])
        ub, wb, sb, vb = _corner(chart, vertices, triangles[t, 1])
        uc, wc, sc, vc = _corner(chart, vertices, triangles[t, 2])
        a, b, c = ub * wc - wb * uc, uc * wa - wc * ua, ua * wb - wa * ub
        if min(a, b, c) > 0 or max(a, b, c) < 0:
            count += min((a * sa + b * sb + c * sc) * a, (a * va + b * vb + c * vc) * a) > 0
    return count


@exact_kernel
def _corner(chart: Array, vertices: Array, v: int) -> Points:
    x, y, z = np.float64(vertices[v, 0]), np.float64(vertices[v, 1]), np.float64(vertices[v, 2])
    return charted(chart, x, y, z)
