"""From a linear image to the values in its file: exposure, background, curve and depth."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from facesim.compute.arrays import Array
from facesim.io.srgb import Encoding, encode
from facesim.views.manipulations import full_strength

_SHOWS_WHITE = 0.9955  # the least linear value that is 255 in an 8-bit sRGB file


@dataclass(frozen=True)
class Developer:
    bits: int
    encoding: Encoding
    exposure: float
    background: Literal["transparent"] | tuple[float, float, float]
    # Whether an earlier stage clips at these ends, so that a face's pixel found there was clipped.
    held_at_white: bool = False
    held_at_black: bool = False

    @property
    def needs_coverage(self) -> bool:
        return self.background != (0, 0, 0) or self.held_at_white

    def develop(self, image: Array, coverage: Array | None) -> tuple[Array, int]:
        """(H, W, C) stored values, and how many pixels were clipped, at either end.

        `image` is over black; `coverage` is the (H, W) share of each pixel that shows the face.
        """
        linear = np.atleast_3d(image if self.exposure == 1 else image * np.float32(self.exposure))
        alpha = None
        if coverage is not None and self.background == "transparent":
            alpha = coverage[..., None]
            linear = np.divide(linear, alpha, out=np.zeros_like(linear), where=alpha > 0)
        elif coverage is not None:
            backdrop = np.array(self.background[: linear.shape[-1]], np.float32)
            linear = linear + (1 - coverage[..., None]) * backdrop
        clipped: Array = np.zeros(linear.shape[:2], bool)
        keeps_all = self.bits == 32 and self.encoding == "linear"
        white = 1 + 1e-6  # and its rounding error
        if not keeps_all and (linear.max() > white or linear.min() < 0):
            clipped |= ((linear > white) | (linear < 0)).any(-1)
        if coverage is not None and self.held_at_white:
            colors = full_strength(image, coverage)
            clipped |= colors.max(-1) >= _SHOWS_WHITE
            if self.held_at_black:
                clipped |= (colors.max(-1) <= 0) & (coverage > 0)
        values = self._stored(linear, self.encoding)
        if alpha is not None:
            values = np.concatenate([values, self._stored(alpha, "linear")], -1)
        return values, int(clipped.sum())

    def _stored(self, linear: Array, encoding: Encoding) -> Array:
        from facesim.io.quantize import quantize  # which loads numba

        if self.bits == 32:
            return encode(linear, encoding).astype(np.float32, copy=False)
        return quantize(linear, encoding, self.bits)
