"""The compiled operations that paint a (rows, columns, 3) float32 texture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel

_ZEROS, _ONES = np.zeros(3), np.ones(3)


@dataclass(frozen=True, eq=False)
class Layer:
    """A mask over a rectangle of the texture."""

    mask: Array  # (rows, columns) float32
    top: int
    left: int

    @classmethod
    def trimmed(cls, mask: Array, top: int, left: int) -> Self:
        """Cut down to where the mask matters, which saves time on every head."""
        shown = np.abs(mask) > 0.004
        rows, columns = np.flatnonzero(shown.any(1)), np.flatnonzero(shown.any(0))
        mask = np.array(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], np.float32)
        return cls(mask, top + int(rows[0]), left + int(columns[0]))

    def tint(self, texture: Array, factor: Array | float) -> None:
        """Multiplies the colour by `factor` where the mask is 1."""
        _apply(texture, self.mask, self.top, self.left, factor - _ONES, _ZEROS)

    def cover(self, texture: Array, colour: Array, opacity: float = 1.0) -> None:
        _apply(texture, self.mask, self.top, self.left, _ZEROS - opacity, _ZEROS + opacity * colour)


@kernel
def _apply(texture: Array, mask: Array, top: int, left: int, gain: Array, offset: Array) -> None:
    red, green, blue = np.float32(gain[0]), np.float32(gain[1]), np.float32(gain[2])
    add_red, add_green, add_blue = (
        np.float32(offset[0]),
        np.float32(offset[1]),
        np.float32(offset[2]),
    )
    for y in range(mask.shape[0]):
        line, weights = texture[top + y].reshape(-1)[3 * left :], mask[y]
        for x in range(len(weights)):
            weight = weights[x]
            line[3 * x] += weight * (line[3 * x] * red + add_red)
            line[3 * x + 1] += weight * (line[3 * x + 1] * green + add_green)
            line[3 * x + 2] += weight * (line[3 * x + 2] * blue + add_blue)


@kernel
def enlarge(small: Array, large: Array) -> None:
    """Fills `large` by bilinear interpolation. Both are (rows, columns, channels)."""
    rows, columns, channels = small.shape
    wide = np.empty((rows, large.shape[1] * channels), np.float32)
    source, shares = np.empty(wide.shape[1], np.uint32), np.empty(wide.shape[1], np.float32)
    for x in range(wide.shape[1]):
        at = min(max((x // channels + 0.5) * columns / large.shape[1] - 0.5, 0.0), columns - 1.001)
        source[x], shares[x] = int(at) * channels + x % channels, at - int(at)
    for y in range(rows):
        before = small[y].reshape(-1)
        after, line = before[channels:], wide[y]
        for x in range(len(line)):
            line[x] = before[source[x]] + shares[x] * (after[source[x]] - before[source[x]])
    for y in range(len(large)):
        at = min(max((y + 0.5) * rows / len(large) - 0.5, 0.0), rows - 1.001)
        above, below, share = wide[int(at)], wide[int(at) + 1], np.float32(at - int(at))
        line = large[y].reshape(-1)
        for x in range(len(line)):
            line[x] = above[x] + share * (below[x] - above[x])


@kernel
def spots(texture: Array, places: Array, strengths: Array, absorbed: Array) -> None:
    """Darkens soft ellipses. `places` is (N, 4): column, row, half-width, half-height."""
    for n in range(len(places)):
        column, row, wide, high = places[n, 0], places[n, 1], places[n, 2], places[n, 3]
        for y in range(max(int(row - high) + 1, 0), min(int(row + high) + 1, len(texture))):
            first, last = int(column - wide) + 1, int(column + wide) + 1
            for x in range(max(first, 0), min(last, texture.shape[1])):
                inside = max(1 - ((x - column) / wide) ** 2 - ((y - row) / high) ** 2, 0.0)
                for c in range(3):
                    texture[y, x, c] /= 1 + strengths[n] * inside * inside * absorbed[c]


@kernel
def hairs(mask: Array, curves: Array, weights: Array) -> None:
    """Adds tapering strokes. `curves` is (3, N, 2): quadratic Béziers in (column, row)."""
    steps = 14
    for n in range(len(weights)):
        curve = curves[:, n]
        length = np.hypot(curve[2, 0] - curve[0, 0], curve[2, 1] - curve[0, 1])
        for step in range(steps):
            t = (step + 0.5) / steps
            a, b, c = (1 - t) * (1 - t), 2 * t * (1 - t), t * t
            x = a * curve[0, 0] + b * curve[1, 0] + c * curve[2, 0]
            y = a * curve[0, 1] + b * curve[1, 1] + c * curve[2, 1]
            if 0 <= x < mask.shape[1] - 1 and 0 <= y < mask.shape[0] - 1:
                ink = weights[n] * length / steps * (1 - c)
                i, j = int(y), int(x)
                down, right = y - i, x - j
                mask[i, j] += ink * (1 - down) * (1 - right)
                mask[i, j + 1] += ink * (1 - down) * right
                mask[i + 1, j] += ink * down * (1 - right)
                mask[i + 1, j + 1] += ink * down * right
