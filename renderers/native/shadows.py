"""Exact cast shadows, by counting contour edges.

Slide the start of a ray to the lamp along a camera ray, from the camera to the surface. It meets
no surface on the way, so the number of surfaces that the ray passes through changes only where
the ray sweeps over the lamp's contour. Summing those changes needs the contour alone, a few
percent of the edges, and holds for open meshes too. This is the depth-pass count of shadow
volumes, done per sample in the coordinates of `charts`.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, kernel, larger, lowest_bit, smaller

_BLOCK = 1024  # samples handled together, in the fastest cache
_LANES = 8  # runs are padded to whole vectors
S_CELLS = 64
FINE = 8  # sorting bins in each of the skyline's u cells


@kernel
def _cell(place: Scalar, cells: int) -> Scalar:
    """Which of `cells` equal parts of 0–1 holds a place; the nearest for one outside."""
    return U(np.int32(smaller(larger(place * F(cells), F(0)), F(cells - 1))))


@kernel
def draw_skyline(segments: Array, skyline: Array) -> None:
    """For each (s, u) cell, the largest v of any segment at that u with that s or more."""
    columns = skyline.shape[1]
    flat = skyline.reshape(-1)
    for k in range(len(flat)):
        flat[k] = -np.inf
    count = segments.shape[1]
    first, last, top = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count, F)
    for k in range(count):
        row = _cell(larger(segments[1, k], segments[4, k]), S_CELLS) * U(columns)
        one, other = _cell(segments[0, k], columns), _cell(segments[3, k], columns)
        first[k], last[k] = row + min(one, other), row + max(one, other)
        top[k] = larger(segments[2, k], segments[5, k])
    for k in range(count):
        # Three cells without a loop, whose end would be mispredicted for nearly every segment.
        left, right, height = U(first[k]), U(last[k]), top[k]
        middle = (left + right) >> U(1)
        flat[left], flat[middle], flat[right] = (
            larger(flat[left], height),
            larger(flat[middle], height),
            larger(flat[right], height),
        )
        if right - left > 2:
            for cell in range(left, right):
                flat[cell] = larger(flat[cell], height)
    for above in range(S_CELLS - 1, 0, -1):
        upper, lower = skyline[above], skyline[above - 1]
        for k in range(columns):
            lower[k] = larger(upper[k], lower[k])


@kernel
def find_suspects(
    chart: Array, origin: Array, light: Array, skyline: Array, suspects: Array, places: Array
) -> int:
    """Lists the lit samples under the skyline with their (3, n) places, and counts them."""
    m = chart.astype(F)
    ux, uy, uz, u1 = m[0, 0], m[0, 1], m[0, 2], m[0, 3]
    wx, wy, wz, w1 = m[1, 0], m[1, 1], m[1, 2], m[1, 3]
    sx, sy, sz, s1 = m[2, 0], m[2, 1], m[2, 2], m[2, 3]
    vx, vy, vz, v1 = m[3, 0], m[3, 1], m[3, 2], m[3, 3]
    columns, flat = skyline.shape[1], skyline.reshape(-1)
    cell, words = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK // 8, U)
    under = words.view(np.uint8)
    u, s, v = np.empty(_BLOCK, F), np.empty(_BLOCK, F), np.empty(_BLOCK, F)
    count = U(0)
    for start in range(U(0), U(len(light)), U(_BLOCK)):
        length = min(U(_BLOCK), U(len(light)) - start)
        for k in range(length):
            x, y, z = origin[0, start + k], origin[1, start + k], origin[2, start + k]
            scale = F(1) / (wx * x + wy * y + wz * z + w1)
            here_u = (ux * x + uy * y + uz * z + u1) * scale
            here_s = (sx * x + sy * y + sz * z + s1) * scale
            here_v = (vx * x + vy * y + vz * z + v1) * scale
            wanted = (light[start + k] > 0) & (scale > 0) & (abs(here_u - F(0.5)) < F(0.4999))
            u[k], s[k], v[k] = here_u, here_s, here_v if wanted else F(np.inf)
            cell[k] = _cell(here_s, S_CELLS) * U(columns) + _cell(here_u, columns)
        for k in range(length):
            under[k] = flat[cell[k]] > v[k]
        under[length:] = 0
        for word in range(U(0), U(_BLOCK // 8)):
            flags = words[word]  # eight at once, as suspects are few and come in runs
            while flags:
                k = U(8) * word + (lowest_bit(flags) >> U(3))
                flags &= flags - U(1)
                suspects[count] = start + k
                places[0, count], places[1, count], places[2, count] = u[k], s[k], v[k]
                count += U(1)
    return int(count)


@kernel
def darken(
    segments: Array, suspects: Array, places: Array, surfaces: int, bins: int, light: Array
) -> None:
    """Puts out the light of each suspect whose ray meets a surface.

    `surfaces` is the count at the camera. Suspects are sorted by u into `bins`, so that each
    segment is tested against one contiguous run of them.
    """
    count = len(suspects)
    order, first = _sort(places[0, :count], bins)
    padded = count + 2 * _LANES
    u, s, v = np.empty(padded, F), np.empty(padded, F), np.empty(padded, F)
    u[count:] = s[count:] = v[count:] = np.inf
    for j in range(count):
        u[j], s[j], v[j] = places[0, order[j]], places[1, order[j]], places[2, order[j]]
    crossed = np.full(padded, surfaces, F)
    n = segments.shape[1]
    begins, ends = np.empty(n, np.uint32), np.empty(n, np.uint32)
    s_slopes, v_slopes, gains = np.empty(n, F), np.empty(n, F), np.empty(n, F)
    for k in range(n):
        one, other = _cell(segments[0, k], bins), _cell(segments[3, k], bins)
        begins[k], ends[k] = min(one, other), max(one, other) + U(1)
    for k in range(n):
        run = segments[3, k] - segments[0, k]
        s_slopes[k] = (segments[4, k] - segments[1, k]) / run
        v_slopes[k] = (segments[5, k] - segments[2, k]) / run
        gains[k] = segments[6, k] if run > 0 else -segments[6, k]
    for k in range(n):
        begins[k], ends[k] = first[begins[k]] // _LANES, (first[ends[k]] + _LANES - 1) // _LANES
    for k in range(n):
        u0, s0, v0, u1 = segments[0, k], segments[1, k], segments[2, k], segments[3, k]
        s_slope, v_slope, gain = s_slopes[k], v_slopes[k], gains[k]
        for j in range(U(begins[k]) * U(_LANES), U(ends[k]) * U(_LANES)):
            along = u[j] - u0
            within = (u[j] >= u0) != (u[j] >= u1)
            passes = (s0 + s_slope * along > s[j]) & (v0 + v_slope * along > v[j])
            crossed[j] += gain * F(within & passes)
    for j in range(count):
        light[suspects[order[j]]] *= F(crossed[j] <= 0)


@kernel
def _sort(places: Array, bins: int) -> tuple[Array, Array]:
    """A counting sort: the order, and where each bin starts in it."""
    cell, rank = np.empty(len(places), np.uint32), np.empty(len(places), np.uint32)
    first, order = np.zeros(bins + 1, np.uint32), np.empty(len(places), np.uint32)
    for k in range(len(places)):
        cell[k] = _cell(places[k], bins)
    for k in range(len(places)):
        rank[k] = first[cell[k]]
        first[cell[k]] += 1
    total = np.uint32(0)
    for k in range(bins + 1):
        first[k], total = total, np.uint32(total + first[k])
    for k in range(len(places)):
        rank[k] += first[cell[k]]
    for k in range(len(places)):
        order[rank[k]] = k
    return order, first
