"""A layout of the pixels in which recurrences along every direction run in vector registers.

In an ordinary image a pixel's left neighbour is the number just before it, so a sweep along a row
must wait at every pixel. Here the image is stored in slanted lines, and every neighbour is a
fixed, long step away.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel


@dataclass(frozen=True, eq=False)
class Lattice:
    shape: tuple[int, ...]  # of an image
    pixels: Array  # (P,) flat indices in an image of the pixels inside the mask
    places: Array  # (P,) their indices in the lattice
    length: int  # with zeros at both ends for a step in any direction
    right: int  # the step to a neighbour, which is a zero if that lies outside the mask
    down: int

    @classmethod
    def of(cls, mask: Array, slant: int) -> Self:
        """Lines of equal x + slant · y. A slant of 2 makes both diagonals' steps long as well."""
        # The stride keeps each line clear of the next, with a border of one pixel around the mask.
        near = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 2), (3, 3))
        y, x = np.nonzero(np.logical_or.reduce([near[..., k // 3, k % 3] for k in range(9)]))
        line = x + slant * y
        top, bottom = np.full(line.max() + 1, len(near)), np.full(line.max() + 1, -1)
        np.minimum.at(top, line, y)
        np.maximum.at(bottom, line, y)
        right = max(int((bottom[bottom >= 0][:-1] - top[bottom >= 0][1:]).max()) + 1, 2)
        down = slant * right + 1
        y, x = np.nonzero(mask)
        places = x * right + y * down
        places += right + down - places.min()
        order, length = np.argsort(places), int(places.max()) + right + down + 1
        pixels, packed = (a[order].astype(np.uint32) for a in (np.flatnonzero(mask), places))
        return cls(mask.shape, pixels, packed, length, right, down)

    def pack(self, images: Array) -> Array:
        """(n, H, W) → (n, length)."""
        result = np.zeros((len(images), self.length), np.float32)
        _move(images.reshape(len(images), -1), self.pixels, result, self.places)
        return result

    def unpack(self, packed: Array) -> Array:
        result = np.zeros((len(packed), *self.shape), np.float32)
        _move(packed, self.places, result.reshape(len(packed), -1), self.pixels)
        return result


@kernel
def _move(source: Array, taken: Array, target: Array, put: Array) -> None:
    for image in range(len(source)):
        for k in range(len(taken)):
            target[image, put[k]] = source[image, taken[k]]
