"""An image made ready for fitting: without its background, and on a scale like lightness."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array

TOE = 0.03  # of the bright parts' level: added before the square root, which would magnify noise

_MOST_PIXELS = 160  # along a side; a larger image is averaged down
_FEWEST_PIXELS = 64  # and a smaller one is interpolated
_WHITE, _BLACK = 0.97, 0.02  # shares of the brightest pixel, and of the bright parts' level


@dataclass(frozen=True, eq=False)
class Picture:
    """A square image. Lengths in it are in frame widths from its centre, with y upwards."""

    values: Array  # (S, S) float32 linear; the bright parts are near 1 and the background is 0
    level: float  # what the image was divided by
    mask: Array  # (S, S) float32: 1 where the frame shows anything
    valid: Array  # (S, S) float32: the mask, less a white background
    outside: Array  # (S, S, 4) as `lightness`, of the pixels beyond the outline; negative within
    on_white: bool  # if not, a shadow cannot be told from the background

    @classmethod
    def of(cls, image: Array, mask: Array) -> Self:
        from scipy import ndimage

        size = (int(np.clip(len(mask), _FEWEST_PIXELS, _MOST_PIXELS)),) * 2
        cover = imaging.resized(mask, size)
        values = imaging.resized(image * mask, size) / np.maximum(cover, 1e-3)
        shown = cover > 0.6
        rim = shown & ~ndimage.binary_erosion(shown)
        white = shown & (values > _WHITE * values.max())
        on_white = bool(white[rim].mean() > 0.3 and white[shown].mean() < 0.95)
        valid = shown
        if on_white:
            background = ndimage.binary_propagation(white & rim, mask=white)
            valid = shown & ~ndimage.binary_dilation(background)  # the edge is partly white
        values = np.maximum(values, 0) * valid
        level = float(np.vdot(values, values) / max(values.sum(), 1e-20)) or 1.0
        values /= np.float32(level)
        if not on_white:
            dark = values[rim & (values < 0.2)]
            noise = 3 * np.quantile(dark, 0.75) if len(dark) else 0
            background = shown & ~ndimage.binary_fill_holes(values > _BLACK + min(noise, 0.1))
        outside = np.full(size, -len(values), np.float32)
        if 0 < background.sum() < shown.sum():
            beyond = ndimage.distance_transform_edt(background | ~shown) - 0.5
            within = ndimage.distance_transform_edt(~background) - 0.5
            outside = imaging.blurred(np.where(background, beyond, -within), 0.8)
        frame, valid = shown.astype(np.float32), valid.astype(np.float32)
        return cls(values, level, frame, valid, _with_slopes(outside, frame * ~rim), on_white)

    def lightness(self, blur: float) -> Array:
        """(S, S, 4) after a blur of this SD in frame widths: the value's square root, its slopes
        per pixel to the right and upwards, and how far it can be trusted, from 0 to 1.
        """
        deviation = float(np.clip(blur * len(self.values), 0.3, 8))
        total, cover = imaging.blurred(np.stack([self.values, self.valid]), deviation)
        root = np.sqrt(total / np.maximum(cover, 1e-3) + np.float32(TOE))
        return _with_slopes(root, np.clip(4 * cover - 3, 0, 1))


def _with_slopes(values: Array, trust: Array) -> Array:
    down, across = np.gradient(values)
    return np.stack([values, across, -down, trust], -1)
