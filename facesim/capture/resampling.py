"""Reading between the points of a grid: a moved image, and the bumps of skin."""

import numpy as np

from facesim.compute import picking
from facesim.compute.arrays import Array
from facesim.compute.fours import load_four
from facesim.compute.jit import F, dot, kernel, minus, row, smaller
from facesim.compute.lanes import WIDTH, Lanes, floor, least, most, splat
from facesim.compute.picking import gather_four, leading, load_where, store_indices, store_where


@kernel
def resample(planes: Array, gain: complex, shift: complex, warp: Array, out: Array) -> None:
    """Each place z of `out` (C, n, n) shows gain × (z − warp − shift) of `planes` (C, m, m).

    Places are x + iy in pixels, right of and above each frame's centre, and `warp` is (2, n, n).
    The interpolation is Catmull and Rom's cubic, held to 0 or more. The edge is continued.
    """
    size, side = out.shape[1], planes.shape[1]
    centre, middle, last = F((size - 1) / 2), F((side - 1) / 2), F(side - 2.001)
    real, imaginary, right, up = F(gain.real), F(gain.imag), F(shift.real), F(shift.imag)
    corners = np.empty((3, WIDTH), np.uint32)  # of the 4 × 4 pixels: flat index, row and column
    for i in range(size):
        for j in range(0, size, WIDTH):
            at, kept = i * size + j, leading(size - j)
            x = picking.places() + j - centre - load_where(warp, at, kept) - right
            y = centre - F(i) - load_where(warp, size * size + at, kept) - up
            column = least(most(middle + real * x - imaginary * y, 1), last)
            down = least(most(middle - real * y - imaginary * x, 1), last)
            left, top = floor(column), floor(down)
            across, along = _cubic(column - left), _cubic(down - top)
            store_indices(corners, WIDTH, top - 1)
            store_indices(corners, 2 * WIDTH, left - 1)
            strays = False
            for k in range(WIDTH):
                corners[0, k] = corners[1, k] * side + corners[2, k]
            for k in range(WIDTH):
                strays |= corners[0, k] != corners[0, 0] + k
            for channel in range(len(out)):
                total, first = splat(0), channel * side * side
                for weight in along:
                    if strays:
                        a, b, c, d = gather_four(planes, first, 1, corners, 0)
                    else:  # small movements shift long runs by the same whole pixels
                        a, b, c, d = load_four(planes, first + corners[0, 0], 1)
                    total += weight * (dot(across[:3], (a, b, c)) + across[3] * d)
                    first += side
                store_where(out, channel * size * size + at, most(total, 0), kept)


@kernel
def _cubic(t: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The weights of four pixels, at a share `t` of the way from the second to the third."""
    before, after = F(-0.5) * t * (F(1) - t) * (F(1) - t), F(-0.5) * t * t * (F(1) - t)
    return before, F(1) - t - F(2) * before + after, t + before - F(2) * after, after


@kernel
def solid_noise(lattice: Array, places: Array) -> Array:
    """(N,) a repeating cube of independent values, blended at (N, 3) places with its SD kept."""
    side, values = len(lattice), np.empty(len(places), F)
    for k in range(len(places)):
        x, y, z = places[k, 0], places[k, 1], places[k, 2]
        total = squares = F(0)
        for i in range(int(np.floor(x)), int(np.floor(x)) + 2):
            for j in range(int(np.floor(y)), int(np.floor(y)) + 2):
                for m in range(int(np.floor(z)), int(np.floor(z)) + 2):
                    weight = (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - m))
                    total += weight * lattice[i % side, j % side, m % side]
                    squares += weight * weight
        values[k] = total / np.sqrt(squares)
    return values


@kernel
def shortest_edges(vertices: Array, triangles: Array) -> Array:
    """(V,) how finely the mesh samples the surface at each vertex, in mm."""
    squares = np.full(len(vertices), np.inf, F)
    for t in range(len(triangles)):
        for corner in range(3):
            start, end = triangles[t, corner], triangles[t, (corner + 1) % 3]
            edge = minus(row(vertices, start), row(vertices, end))
            squares[start] = smaller(squares[start], dot(edge, edge))
    return np.sqrt(squares)
