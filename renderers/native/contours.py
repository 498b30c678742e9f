"""A lamp's contour: the edges where the mesh turns away from it, and the mesh's rims."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, exact_kernel, kernel, row

GROUP = 16  # lamps whose contours are sought together, one bit each


@kernel
def turning_edges(planes: Array, edges: Array, lamps: Array, facing: Array, found: Array) -> int:
    """Lists the edges on the contour of any of up to GROUP lamps (n, 4), and counts them.

    Writes a bit for each lamp to `facing` (T,), and to `found` (2, E) the edges and their bits.
    """
    for start in range(0, len(facing), 1024):  # a block stays in the fastest cache for all lamps
        block = range(U(start), U(min(start + 1024, len(facing))))
        for t in block:
            facing[t] = 0
        for lamp in range(len(lamps)):
            x, y, z, w = lamps[lamp, 0], lamps[lamp, 1], lamps[lamp, 2], lamps[lamp, 3]
            bit = np.uint32(1 << lamp)
            for t in block:
                side = planes[0, t] * x + planes[1, t] * y + planes[2, t] * z + planes[3, t] * w
                facing[t] |= bit if side > 0 else np.uint32(0)
    count = U(0)
    for e in range(len(edges)):
        one, other = edges[e, 2], edges[e, 3]
        turns = (facing[one] ^ facing[other]) | np.uint32(-np.int32(one == other))
        found[0, count], found[1, count] = e, turns
        count += U(turns != 0)
    return int(count)


@kernel
def contour_of(lamp: int, found: Array, count: int, contour: Array) -> int:
    """Picks one lamp's edges out of `turning_edges`' list, and counts them."""
    length = U(0)
    for k in range(count):
        contour[length] = found[0, k]
        length += U((found[1, k] >> lamp) & 1)
    return int(length)


@kernel
def _in_chart(chart: Array, vertices: Array, v: int) -> tuple[float, float, float, float]:
    x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
    return (
        chart[0, 0] * x + chart[0, 1] * y + chart[0, 2] * z + chart[0, 3],
        chart[1, 0] * x + chart[1, 1] * y + chart[1, 2] * z + chart[1, 3],
        chart[2, 0] * x + chart[2, 1] * y + chart[2, 2] * z + chart[2, 3],
        chart[3, 0] * x + chart[3, 1] * y + chart[3, 2] * z + chart[3, 3],
    )


@exact_kernel  # a vertex must get the very same u in every edge that shares it
def chart_contour(
    chart: Array, vertices: Array, edges: Array, contour: Array, facing: Array, lamp: int
) -> Array:
    """(7, n): the contour's segments that reach into u = 0–1.

    The rows are u, s and v at one end, the same at the other, and the number of surfaces that a
    ray to the lamp gains as its start moves away from the camera past the segment.
    """
    count = len(contour)
    ends, segments = np.empty((2, 4, count), F), np.empty((7, count), F)
    for k in range(count):
        e = contour[k]
        for end in range(2):
            ends[end, 0, k], ends[end, 1, k], ends[end, 2, k] = row(vertices, edges[e, end])
        layers = 1 + (edges[e, 2] != edges[e, 3])
        segments[6, k] = layers * (2 * np.int64((facing[edges[e, 2]] >> lamp) & 1) - 1)
    m, cut, kept = chart.astype(F), np.zeros(count, np.uint8), np.ones(count, np.bool_)
    to_u, to_w, to_s, to_v = row(m, 0), row(m, 1), row(m, 2), row(m, 3)
    u1, w1, s1, v1 = m[0, 3], m[1, 3], m[2, 3], m[3, 3]
    for end in range(2):
        x, y, z, w = ends[end, 0], ends[end, 1], ends[end, 2], ends[end, 3]
        for k in range(count):  # in place: the rows become u, s, v and their scale
            a, b, c = x[k], y[k], z[k]
            x[k] = to_u[0] * a + to_u[1] * b + to_u[2] * c + u1
            y[k] = to_s[0] * a + to_s[1] * b + to_s[2] * c + s1
            z[k] = to_v[0] * a + to_v[1] * b + to_v[2] * c + v1
            w[k] = to_w[0] * a + to_w[1] * b + to_w[2] * c + w1
        for k in range(count):
            cut[k] |= (x[k] <= 0) | (x[k] >= w[k])
    dropped = False
    for k in range(count):
        if cut[k] and not _clip(ends, k):
            kept[k], dropped = False, True
    for end in range(2):
        for axis in range(3):
            place, scaled, w = segments[3 * end + axis], ends[end, axis], ends[end, 3]
            for k in range(count):
                place[k] = scaled[k] / w[k]
    return columns_where(segments, kept) if dropped else segments


@exact_kernel
def _clip(ends: Array, k: int) -> bool:
    """Cuts a segment of homogeneous points to 0 < u < 1. False if none of it is left."""
    for side in range(2):
        inside0, inside1 = ends[0, 0, k], ends[1, 0, k]
        if side:
            inside0, inside1 = ends[0, 3, k] - inside0, ends[1, 3, k] - inside1
        if inside0 <= 0 and inside1 <= 0:
            return False
        if inside0 <= 0 or inside1 <= 0:
            share, outside = inside0 / (inside0 - inside1), 0 if inside0 <= 0 else 1
            for axis in range(4):
                start = ends[0, axis, k]
                ends[outside, axis, k] = start + share * (ends[1, axis, k] - start)
    return bool(min(ends[0, 3, k], ends[1, 3, k]) > 0)


@kernel
def columns_where(table: Array, wanted: Array) -> Array:
    """`table[:, wanted]`, several times faster."""
    index, count = np.empty(len(wanted) + 1, np.uint32), U(0)
    for k in range(len(wanted)):
        index[count] = k
        count += U(wanted[k])
    kept = np.empty((len(table), np.int64(count)), table.dtype)
    for line in range(len(table)):
        for k in range(kept.shape[1]):
            kept[line, k] = table[line, index[k]]
    return kept


@exact_kernel  # a fused product would give a degenerate triangle an area
def surfaces_before_camera(chart: Array, vertices: Array, triangles: Array) -> int:
    """How many triangles the segment from the camera to the lamp passes through."""
    count = 0
    for t in range(len(triangles)):
        ua, wa, sa, va = _in_chart(chart, vertices, triangles[t, 0])
        ub, wb, sb, vb = _in_chart(chart, vertices, triangles[t, 1])
        uc, wc, sc, vc = _in_chart(chart, vertices, triangles[t, 2])
        a, b, c = ub * wc - wb * uc, uc * wa - wc * ua, ua * wb - wa * ub
        if min(a, b, c) > 0 or max(a, b, c) < 0:
            count += min((a * sa + b * sb + c * sc) * a, (a * va + b * vb + c * vc) * a) > 0
    return count
