"""Contrast-limited adaptive histogram equalisation (Zuiderveld 1994).

OpenCV's and scikit-image's take no mask, so the black around the aperture would enter their
histograms and make a halo.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame
from facesim.normalizers.stages import Staged

_BINS = 256
_MOST_TILES = 64  # along a side


@documented
@dataclass(frozen=True)
class Clahe(Staged):
    """Contrast-limited adaptive histogram equalisation (LAHE; Zuiderveld 1994).

    Each tile is equalised in 256 bins, clipped at `limit` times their mean height, and the tiles
    are blended.
    """

    tile: Annotated[float, Meta(ge=4, le=1000, description="side of a tile, mm")] = 16.5
    limit: Annotated[
        float, Meta(ge=1, le=_BINS, description="most height of a bin, over a flat histogram's")
    ] = 4.0

    def stage(self, frame: Frame, training: Array) -> Transform:
        side = frame.pixels(self.tile)
        (row, above, down), (column, left, across) = (_tiling(n, side) for n in frame.mask.shape)
        rows, columns = row[-1] + 1, column[-1] + 1
        y, x = np.nonzero(frame.mask)
        tile = row[y] * columns + column[x]
        area = np.bincount(tile, minlength=rows * columns)
        # Each pixel blends the four tiles around it, less any that lie outside the aperture.
        corner_rows = np.clip(above[y, None] + [0, 0, 1, 1], 0, rows - 1)
        corners = corner_rows * columns + np.clip(left[x, None] + [0, 1, 0, 1], 0, columns - 1)
        blend = np.abs(down[y, None] - [1, 1, 0, 0]) * np.abs(across[x, None] - [1, 0, 1, 0])
        blend *= area[corners] > 0
        blend = (blend / blend.sum(1, keepdims=True)).astype(np.float32)
        places, tile, corners = (a.astype(np.uint32) for a in (frame.places, tile, corners))

        def transform(images: Array) -> Array:
            flat = images.reshape(len(images), -1)
            gains = (_BINS - 1) / np.maximum(flat.max(1), 1e-30)
            _equalize(flat, gains, places, tile, area, corners, blend, self.limit)
            return images

        return transform


def _tiling(length: int, side: float) -> tuple[Array, Array, Array]:
    """For each pixel: its tile, the last tile centre before it, and the way to the next (0–1)."""
    count = max(1, min(round(length / side), length // 2, _MOST_TILES))
    place = (np.arange(length) + 0.5) * count / length
    return place.astype(int), np.floor(place - 0.5).astype(int), (place - 0.5) % 1


@kernel
def _equalize(
    images: Array,
    gains: Array,
    places: Array,
    tile: Array,
    area: Array,
    corners: Array,
    blend: Array,
    limit: float,
) -> None:
    level = np.empty(images.shape[1], np.uint8)
    counts = np.empty((len(area), _BINS), np.int32)
    curves = np.zeros((len(area), _BINS), np.float32)
    for index in range(len(images)):
        image, gain = images[index], gains[index]
        for k in range(len(image)):
            level[k] = np.int32(max(image[k] * gain, np.float32(0)) + np.float32(0.5))
        counts[:] = 0
        for k in range(len(places)):
            counts[tile[k], level[places[k]]] += 1
        for t in range(len(area)):
            if area[t]:
                _clipped_cumulative(counts[t], area[t], limit, curves[t])
        for k in range(len(places)):
            own, total = level[places[k]], np.float32(0)
            for corner in range(4):
                total += blend[k, corner] * curves[corners[k, corner], own]
            image[places[k]] = total


@kernel
def _clipped_cumulative(counts: Array, area: int, limit: float, curve: Array) -> None:
    """The cumulative histogram, with what exceeds the limit spread evenly over the bins."""
    # In 1/256 of a count, as a small tile's limit is a fraction of one.
    most, kept = np.int64(limit * area), np.int64(0)
    for level in range(_BINS):
        kept += min(np.int64(counts[level]) * _BINS, most)
        curve[level] = kept
    scale = np.float32(1 / (area * _BINS))
    spread = np.float32((1 - kept / (area * _BINS)) / _BINS)
    for level in range(_BINS):
        curve[level] = curve[level] * scale + np.float32(np.int32(level + 1)) * spread
