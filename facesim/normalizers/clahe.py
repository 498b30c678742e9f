"""Contrast-limited adaptive histogram equalisation (Zuiderveld 1994).

OpenCV's and scikit-image's take no mask, so the black around the aperture would enter their
histograms and make a halo.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import F, U, kernel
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
        rows, columns = (Tiling.of(length, side) for length in frame.mask.shape)
        y, x = np.nonzero(frame.mask)
        area = np.zeros((rows.own[-1] + 1, columns.own[-1] + 1), np.int64)
        np.add.at(area, (rows.own[y], columns.own[x]), 1)
        # Each pixel blends the four tiles around it, less any that lie outside the aperture.
        blended = columns.between(rows.between(area > 0).T).T
        share = np.ascontiguousarray(frame.mask / np.maximum(blended, 1e-9), F)

        def transform(images: Array) -> Array:
            gains = (_BINS - 1) / np.maximum(images.max((1, 2)), 1e-30)
            _equalize(images, gains, rows, columns, area, share, self.limit)
            return images

        return transform


class Tiling(NamedTuple):
    """For each pixel along one axis."""

    own: Array  # its tile
    before: Array  # the tiles whose centres lie on either side
    after: Array
    way: Array  # from the one to the other, 0 to 1

    @classmethod
    def of(cls, length: int, side: float) -> "Tiling":
        count = max(1, min(round(length / side), length // 2, _MOST_TILES))
        place = (np.arange(length) + 0.5) * count / length
        tiles = np.clip([place, place - 0.5, place + 0.5], 0, count - 1).astype(np.uint32)
        return cls(tiles[0], tiles[1], tiles[2], ((place - 0.5) % 1).astype(F))

    def between(self, values: Array) -> Array:
        """(tiles, n) → (pixels, n)."""
        way = self.way[:, None]
        return np.asarray((1 - way) * values[self.before] + way * values[self.after])


@kernel
def _equalize(
    images: Array,
    gains: Array,
    rows: Tiling,
    columns: Tiling,
    area: Array,
    share: Array,
    limit: float,
) -> None:
    (height, width), bins = share.shape, U(_BINS)
    level, counts = np.empty(share.shape, np.uint8), np.empty((*area.shape, _BINS), np.int32)
    curves, blend = (
        lanes.zeros(area.size, _BINS, F).reshape(counts.shape),
        lanes.zeros(1, area.shape[1] * _BINS, F)[0],
    )
    (own, before, after, way), by_row = columns, curves.reshape(len(curves), -1)
    for index in range(len(images)):
        image, gain = images[index], gains[index]
        counts[:] = 0
        for y in range(U(height)):
            for x in range(U(width)):
                level[y, x] = np.int32(max(image[y, x] * gain, F(0)) + F(0.5))
            tile_row = rows.own[y]
            for x in range(U(width)):
                if share[y, x] > 0:
                    counts[tile_row, own[x], level[y, x]] += 1
        for (i, j), pixels in np.ndenumerate(area):
            if pixels:
                _clipped_cumulative(counts[i, j], pixels, limit, curves[i, j])
        for y in range(U(height)):
            above, below, down = rows.before[y], rows.after[y], rows.way[y]
            for k in range(U(len(blend))):
                blend[k] = by_row[above, k] + down * (by_row[below, k] - by_row[above, k])
            for x in range(U(width)):
                left, right = (
                    blend[before[x] * bins + level[y, x]],
                    blend[after[x] * bins + level[y, x]],
                )
                image[y, x] = (left + way[x] * (right - left)) * share[y, x]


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
