"""An image's fine detail, and its values between pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim.compute import imaging, lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import load_four
from facesim.compute.jit import F, kernel
from facesim.compute.lanes import WIDTH, Lanes, floor, least, load, store, where_greater
from facesim.compute.picking import gather_four, store_indices
from facesim.models.viewpoint.key_views import resampled
from facesim.views.camera import CameraSettings

# Rows of a float32 room in which points are sampled: the flat index of the pixel above and to the
# left, 1 if within the frame, and how far across and down. The first is read through `cells`, the
# room viewed as uint32. Making that view is too slow for an inner loop.
CELL, INSIDE, ACROSS, DOWN, SAMPLING_ROWS = 0, 1, 2, 3, 4

_AT_ONCE = 400  # points, whose room stays in the first cache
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

    @cached_property
    def paired(self) -> Array:
        """(S, S, 2) each pixel and the next one down, so the four about a point are neighbours."""
        return np.stack([self.pixels, np.roll(self.pixels, -1, 0)], -1)

    def at(self, places: Array) -> Array:
        """(..., 2) mm right of and above the centre → (...) float32; 0 outside the frame."""
        flat = np.zeros((2, lanes.padded(count := places.size // 2)), F)
        flat[:, :count] = places.reshape(count, 2).T
        return _values(self.paired, F(self.zoom), flat)[:count].reshape(places.shape[:-1])


@kernel
def locate(side: int, zoom: float, x: Lanes, y: Lanes, room: Array, cells: Array, at: int) -> None:
    """Enters 16 points, x mm right of and y mm above a square image's centre, in the room."""
    last = F(side - 1)
    column, row = last * F(0.5) + x * zoom, last * F(0.5) - y * zoom
    before_end = where_greater(last, column, where_greater(last, row, 1, 0), 0)  # 0 for NaN too
    inside = where_greater(0, least(column, row), 0, before_end)
    column, row = where_greater(inside, 0, column, 0), where_greater(inside, 0, row, 0)
    j, i = floor(column), floor(row)
    store_indices(cells, at, i * side + j)
    store(room, INSIDE * room.shape[1] + at, inside)
    store(room, ACROSS * room.shape[1] + at, column - j)
    store(room, DOWN * room.shape[1] + at, row - i)


@kernel
def interpolated(paired: Array, room: Array, cells: Array, at: int) -> tuple[Lanes, Lanes, Lanes]:
    """At 16 located points: the values, and their slopes per pixel to the right and upwards."""
    _, inside, across, down = load_four(room, at, room.shape[1])
    a, c, b, d = gather_four(paired, 0, 2, cells, at)
    upper, lower = b - a, d - c
    top, bottom = a + across * upper, c + across * lower
    value, slope = top + down * (bottom - top), upper + down * (lower - upper)
    return inside * value, inside * slope, inside * (top - bottom)


@kernel
def _values(paired: Array, zoom: float, places: Array) -> Array:
    count = places.shape[1]
    room, values = lanes.zeros(SAMPLING_ROWS, _AT_ONCE, F), np.empty(count, F)
    cells = room.view(np.uint32)
    for first in range(0, count, _AT_ONCE):
        some = min(count - first, _AT_ONCE)
        for at in range(0, some, WIDTH):
            x, y = load(places, first + at), load(places, count + first + at)
            locate(len(paired), zoom, x, y, room, cells, at)
        for at in range(0, some, WIDTH):
            store(values, first + at, interpolated(paired, room, cells, at)[0])
    return values
