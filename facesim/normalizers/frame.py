"""The aperture and scale that all the images of a run share, cut to the aperture's box."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel


@dataclass(frozen=True, eq=False)
class Frame:
    mask: Array  # (H, W) bool
    pixel_size: float  # mm

    @cached_property
    def weight(self) -> Array:
        """The mask as float32."""
        return self.mask.astype(np.float32)

    @cached_property
    def places(self) -> Array:
        """(P,) flat indices of the pixels inside the mask."""
        return np.flatnonzero(self.mask)

    def pixels(self, millimetres: float) -> float:
        """A length in pixels, no longer than the frame."""
        return min(millimetres / self.pixel_size, float(max(self.mask.shape)))

    def radius(self, width: float) -> int:
        """The pixels on each side of the centre of a window `width` mm across: 1 at least."""
        return max(1, int(self.pixels(width / 2)))

    def mean(self, images: Array) -> Array:
        """(n, H, W), 0 outside the mask → (n, 1, 1) means inside it."""
        return np.asarray(images.sum((1, 2), keepdims=True) / len(self.places))

    def ordered(self, images: Array) -> Array:
        """(n, P) each image's pixels inside the mask, darkest first."""
        rows = np.take(images.reshape(len(images), -1), self.places, 1)
        rows.sort()
        return rows

    def relative(self, images: Array, floor: float = 0.0) -> Array:
        """In place: clips negative noise, divides by the mean, and adds `floor` everywhere."""
        _divide_by_mean(images.reshape(len(images), -1), len(self.places), floor)
        return images


@kernel
def _divide_by_mean(rows: Array, count: int, floor: float) -> None:
    zero, added = np.float32(0), np.float32(floor)
    for image in range(len(rows)):
        row, total = rows[image], 0.0
        for k in range(len(row)):
            total += float(max(row[k], zero))
        gain = np.float32(count / max(total, 1e-25))
        for k in range(len(row)):
            row[k] = max(row[k], zero) * gain + added
