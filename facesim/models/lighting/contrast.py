"""Comparing a relit face with a photograph by fine local contrast.

A squared distance is ruled by the brightest pixels. Under a grazing light those are gloss and the
edges of shadows, which a recovered surface predicts worst, while the room's fill light shows the
face's marks faintly everywhere else. Local contrast gives every part of the face the same say.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.models.numerics.linear import pixels, unit_rows

PITCH = 2.0  # mm across a pixel; finer images gain nothing, as a sitter moves

_LOCAL = 1.8  # mm: SD of the blur that gives the local mean
_HALF_EDGE = 1 / 12  # a contrast beyond this counts little more
_DARK = 0.1  # of the image's mean: added to the local mean, so that black has no contrast
_SLIP_COST = 0.015  # share of a correlation that each mm of a probe's shift costs
_HALF_FILLED = 0.1  # of its RMS: an image whose darkest tenth ends here is half filled
_FRONTAL = 0.93  # the least z of a lamp that stands for fill light


def frontal(directions: Array) -> Array:
    """The indices of those of (n, 3) lamps that are nearest to the camera."""
    return np.flatnonzero(directions[:, 2] >= min(_FRONTAL, directions[:, 2].max()))


@dataclass(frozen=True, eq=False)
class Contrast:
    """Local contrast in one frame, at the P pixels of its mask."""

    mask: Array  # (S, S) bool
    pitch: float  # mm across a pixel
    cover: Array  # (P,) the blurred mask

    @classmethod
    def of(cls, mask: Array, pitch: float) -> Self:
        return cls(mask, pitch, _blurred(mask, pitch)[mask])

    def of_images(self, images: Array) -> Array:
        """(n, S, S), 0 outside the mask → (n, P) rows of length 1 or 0."""
        rows, local = pixels(images, self.mask), self._local(images)
        excess, level = rows - local, local + _DARK * np.abs(local.mean(1, keepdims=True))
        return unit_rows(excess / np.sqrt(excess**2 + (_HALF_EDGE * level) ** 2 + 1e-30))

    def of_probes(self, images: Array) -> Array:
        """(n, D, P): as `of_images`, in each shift of up to a pixel, and shortened by its cost."""
        grid = np.zeros((len(images), *np.add(self.mask.shape, 2)), np.float32)
        grid[:, 1:-1, 1:-1][:, self.mask] = self.of_images(images)
        size, shifted = len(self.mask), []
        for row, column in np.ndindex(3, 3):
            moved = pixels(grid[:, row : row + size, column : column + size], self.mask)
            kept = max(1 - _SLIP_COST * self.pitch * float(np.hypot(row - 1, column - 1)), 0)
            shifted.append(kept * unit_rows(moved))
        return np.stack(shifted, 1)

    def fill(self, images: Array) -> Array:
        """(n,) from 0, if a tenth of the image is black, towards 1 as its shadows are lit."""
        local = self._local(images)
        darkest = np.maximum(np.quantile(local, 0.1, axis=1), 0)
        return np.asarray(darkest / (darkest + _HALF_FILLED * np.sqrt((local**2).mean(1)) + 1e-30))

    def _local(self, images: Array) -> Array:
        return np.asarray(pixels(_blurred(images, self.pitch), self.mask) / self.cover)


def _blurred(images: Array, pitch: float) -> Array:
    return imaging.blurred(images, float(np.clip(_LOCAL / pitch, 0.6, 8)))
