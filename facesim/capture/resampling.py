"""Reading between the points of a grid: a moved image, and the bumps of skin."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, dot, kernel, larger, minus, row, smaller


@kernel
def resample(planes: Array, gain: complex, shift: complex, warp: Array, out: Array) -> None:
    """Each place z of `out` (C, n, n) shows gain × (z − warp − shift) of `planes` (C, m, m).

    Places are x + iy in pixels, right of and above each frame's centre, and `warp` is (2, n, n).
    The interpolation is Catmull and Rom's cubic, held to 0 or more. The edge is continued.
    """
    size, side = out.shape[1], planes.shape[1]
    centre, middle, last = F((size - 1) / 2), F((side - 1) / 2), F(side - 2.001)
    real, imaginary, right, up = F(gain.real), F(gain.imag), F(shift.real), F(shift.imag)
    first, weights = np.empty(size, np.uint32), np.empty((8, size), F)
    flat = planes.reshape(len(planes), -1)
    for i in range(size):
        for j in range(size):
            x, y = F(j) - centre - warp[0, i, j] - right, centre - F(i) - warp[1, i, j] - up
            column = smaller(larger(middle + real * x - imaginary * y, F(1)), last)
            down = smaller(larger(middle - real * y - imaginary * x, F(1)), last)
            left, top = np.floor(column), np.floor(down)
            first[j] = (np.int32(top) - 1) * side + np.int32(left) - 1
            weights[0, j], weights[1, j], weights[2, j], weights[3, j] = _cubic(column - left)
            weights[4, j], weights[5, j], weights[6, j], weights[7, j] = _cubic(down - top)
        for channel in range(len(out)):
            # Small movements shift long runs by the same whole pixels, and those vectorise.
            start = 0
            while start < size:
                stop = start + 1
                while stop < size and first[stop] == first[stop - 1] + 1:
                    stop += 1
                _run(flat[channel], U(first[start]), U(side), weights, start, stop, out[channel, i])
                start = stop


@kernel
def _run(
    flat: Array, first: Scalar, side: Scalar, weights: Array, start: int, stop: int, line: Array
) -> None:
    for k in range(U(stop - start)):
        j, total = U(start) + k, F(0)
        for tap in range(4):
            at = first + U(tap) * side + k
            total += weights[4 + tap, j] * (
                weights[0, j] * flat[at]
                + weights[1, j] * flat[at + U(1)]
                + weights[2, j] * flat[at + U(2)]
                + weights[3, j] * flat[at + U(3)]
            )
        line[j] = larger(total, F(0))


@kernel
def _cubic(t: Scalar) -> tuple[Scalar, Scalar, Scalar, Scalar]:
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
