"""An image's fine detail, and its values between pixels."""

from dataclasses import dataclass

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.jit import F, kernel
from facesim.models.viewpoint.key_views import resampled
from facesim.views.camera import CameraSettings

_SURROUND = 3.0  # SD in pixels of the local mean
_BACKGROUND = 0.1  # of the mean level: darker pixels count less, and black ones not at all


@dataclass(frozen=True, eq=False)
class Detail:
    """An upright image less its local mean, which leaves out most shading and the outline."""

    pixels: Array  # (S, S) float32 within ±1, whatever the image's gain
    zoom: float  # pixels in a mm

    @classmethod
    def of(cls, image: Array, camera: CameraSettings, pixel: float, blur: float) -> "Detail":
        """`pixel` is in mm, and `blur` is an SD in those pixels."""
        small = resampled(image, camera, pixel)
        level = np.abs(small)
        weight = np.minimum(level / (_BACKGROUND * level.mean() + 1e-20), 1)

        def mean(sd: float) -> Array:
            top, bottom = imaging.blurred(np.stack([small * weight, weight]), sd)
            return np.asarray(top / (bottom + 1e-6))

        band = (mean(blur) - mean(_SURROUND)) * weight
        spread = np.sqrt((band**2).sum() / (weight.sum() + 1e-6)) + 1e-3 * level.mean() + 1e-20
        return cls(np.tanh(band / (2 * spread)), len(small) / camera.width)

    def at(self, places: Array) -> Array:
        """(..., 2) mm right of and above the centre → (...) float32; 0 outside the frame."""
        x, y = np.ascontiguousarray(np.moveaxis(places, -1, 0), F).reshape(2, -1)
        return np.reshape(bilinear(self.pixels, F(self.zoom), x, y)[0], places.shape[:-1])


@kernel
def located(side: int, zoom: float, x: Array, y: Array) -> tuple[Array, Array]:
    """For places x mm right of and y mm above a square image's centre: (P,) the flat index of the
    pixel above and to the left; and (3, P) 1 if within the frame, and how far across and down.
    """
    cells, found, last = np.empty(len(x), np.uint32), np.empty((3, len(x)), F), F(side - 1)
    inside, across, down = found[0], found[1], found[2]
    for p in range(len(x)):
        column, row = last * F(0.5) + x[p] * zoom, last * F(0.5) - y[p] * zoom
        within = (column >= 0) & (column < last) & (row >= 0) & (row < last)
        column, row = column if within else F(0), row if within else F(0)
        j, i = np.floor(column), np.floor(row)
        cells[p] = np.int32(i * F(side) + j)
        inside[p], across[p], down[p] = F(1) if within else F(0), column - j, row - i
    return cells, found


@kernel
def bilinear(pixels: Array, zoom: float, x: Array, y: Array) -> Array:
    """(3, P) the values at these places, and their slopes per mm to the right and upwards.

    The loops are apart so that the second is vectorised.
    """
    side, flat, four = np.uint32(len(pixels)), pixels.ravel(), np.empty((4, len(x)), F)
    cells, found = located(len(pixels), zoom, x, y)
    inside, across, down = found[0], found[1], found[2]
    for p in range(len(x)):
        cell, one = cells[p], np.uint32(1)
        four[0, p], four[1, p] = flat[cell], flat[cell + one]
        four[2, p], four[3, p] = flat[cell + side], flat[cell + side + one]
    for p in range(len(x)):
        upper, lower = four[1, p] - four[0, p], four[3, p] - four[2, p]
        top, bottom = four[0, p] + across[p] * upper, four[2, p] + across[p] * lower
        gain, value = inside[p], top + down[p] * (bottom - top)
        inside[p], across[p] = gain * value, gain * zoom * (upper + down[p] * (lower - upper))
        down[p] = gain * zoom * (top - bottom)
    return found
