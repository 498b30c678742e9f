"""Square windows, for the methods that must visit every pixel around every pixel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.normalizers.frame import Frame

BLOCK = 1024  # pixels that stay in the first cache while a window passes over them
_MOST_RADIUS = 10  # a wider window is sampled on a lattice, so that time grows only with area


@dataclass(frozen=True, eq=False)
class Window:
    """A window as steps in a flat, padded image, where one long loop can visit every pixel."""

    frame: Frame
    lattice: Array  # (k,) the offsets in pixels along one side, symmetric about 0

    @classmethod
    def of(cls, frame: Frame, width: float) -> Self:
        """The window `width` mm across."""
        radius = frame.radius(width)
        lattice = np.linspace(-radius, radius, 2 * min(radius, _MOST_RADIUS) + 1)
        return cls(frame, np.round(lattice).astype(np.int64))

    @property
    def steps(self) -> Array:
        """(k²,) from a pixel's index in the result, to its neighbours' in the padded image."""
        places = self.lattice + self.lattice[-1]
        return np.asarray(places[:, None] * self._stride + places).ravel()

    @property
    def taps(self) -> Array:
        """The window as a separable filter: 1 on the lattice and 0 between."""
        return np.bincount(self.lattice + self.lattice[-1]).astype(np.float32)

    def padded(self, images: Array) -> Array:
        """(n, H, W) → (n, flat) with NaN outside the mask, which no comparison counts."""
        (height, width), reach = self.frame.mask.shape, self.lattice[-1]
        result = np.full((len(images), height + 2 * reach + 2, self._stride), np.nan, np.float32)
        np.copyto(result[:, reach:, reach:][:, :height, :width], images, where=self.frame.mask)
        return result.reshape(len(images), -1)

    def blank(self, count: int) -> tuple[Array, Array]:
        """Zeros for the results of `count` images: flat, and the same memory as (n, H, W)."""
        height, width = self.frame.mask.shape
        result = np.zeros((count, height, self._stride), np.float32)
        return result.reshape(count, -1), result[..., :width]

    @property
    def _stride(self) -> int:
        """One margin between rows serves as the right of one and the left of the next."""
        return int(self.frame.mask.shape[1] + self.lattice[-1])
