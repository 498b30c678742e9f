"""Nearest neighbour among edge maps: Canny's edges, blurred so that near misses count."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.models.base import Recognizer, Training
from facesim.models.gallery import Gallery
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import standardized

_TAN_22 = 2**0.5 - 1  # of 22.5°, where a slope's nearest direction turns diagonal


@documented
@dataclass(frozen=True)
class Edges:
    """Nearest neighbour among blurred edge maps.

    Canny's edges are found after a 1.5 mm blur. They start from the 70th percentile of the image's
    own gradient, and are followed down to half of it. The aperture's rim is not an edge. The map is
    blurred by 2 mm, and the nearest by correlation wins. These defaults are conventional values,
    not fitted ones.
    """

    scale: Annotated[
        float, Meta(ge=0.01, le=100, description="SD in mm of the blur before edges are found")
    ] = 1.5
    quantile: Annotated[
        float,
        Meta(ge=0, le=0.99, description="an edge starts where the gradient passes this quantile"),
    ] = 0.7
    tolerance: Annotated[
        float, Meta(ge=0.01, le=100, description="SD in mm of the blur of the edge map")
    ] = 2.0

    def memory_bytes(self, load: Load) -> Memory:
        return Memory(load.copy, fitting=2.25 * load.copy)

    def fit(self, training: Training) -> Recognizer:
        maps = partial(self.maps, mask=training.mask, pixel_size=training.pixel_size)
        own = training.by_face()
        return Gallery.of(
            training,
            lambda images: standardized(maps(images), training.mask),
            lambda face: {"mean edge map": maps(training.images[own[face]]).mean(0)},
        )

    def maps(self, images: Array, mask: Array, pixel_size: float) -> Array:
        """(n, H, W) blurred edge maps. The aperture's rim is not an edge."""
        from scipy.ndimage import binary_erosion

        from facesim.compute.imaging import blurred, sobel  # which load numba

        def blur(image: Array, millimetres: float) -> Array:
            return blurred(image, min(millimetres / pixel_size, len(mask)))

        inner = binary_erosion(mask, np.ones((3, 3)), border_value=1)
        places = np.flatnonzero(inner)
        rank = int(self.quantile * len(places))
        cover = np.maximum(blur(mask, self.scale), 1e-6)

        def edge_map(image: Array) -> Array:
            smooth = blur(image, self.scale) / cover
            across, down = (part * inner for part in sobel(smooth))
            slope = np.sqrt(across**2 + down**2)
            rounding = 1e-4 * np.abs(smooth).max()
            if slope.max() <= rounding:
                return np.zeros_like(image)
            high = max(np.partition(slope.take(places), rank)[rank], 1e-4 * slope.max())
            return np.asarray(blur(_canny(across, down, slope, high), self.tolerance) * mask)

        return np.stack(threads.each(edge_map, images))


def _canny(across: Array, down: Array, slope: Array, high: float) -> Array:
    """(H, W) bool: ridges of the slope above half of `high`, which are joined to one above it."""
    from scipy.ndimage import label

    padded, width = np.pad(slope, 1).ravel(), slope.shape[1] + 2
    rows, columns = at = np.nonzero(slope > high / 2)
    x, y, own = across[at], down[at], slope[at]
    # The step to the neighbour across the edge, in the padded image.
    step = np.where(np.abs(x) < _TAN_22 * np.abs(y), width, width + np.where(x * y > 0, 1, -1))
    step = np.where(np.abs(y) < _TAN_22 * np.abs(x), 1, step)
    place = (rows + 1) * width + columns + 1
    ridges = np.zeros(slope.shape, bool)
    ridges[at] = (own > padded[place - step]) & (own >= padded[place + step])
    pieces, count = label(ridges, np.ones((3, 3)))
    strong = np.zeros(count + 1, bool)
    strong[pieces[ridges & (slope > high)]] = True
    return np.asarray(strong[pieces])
