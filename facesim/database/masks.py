"""Masking stimuli of scrambled face pieces, random in size and place, as in Jackson (2002)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.images.base import ImageSet
from facesim.seeds import stream

_SOURCES = 6  # faces that the pieces are cut from
_SIDES = (0.12, 0.35)  # of a piece, as shares of the square root of the face's area
_TRIES = 20  # to find a place where a piece lies wholly on the face


def scrambled(images: ImageSet, count: int) -> Iterator[Array]:
    """Linear images, each filled with pieces of the first faces under their most frontal light."""
    sources = threads.each(partial(_source, images), range(min(len(images.faces), _SOURCES)))
    size = images.camera.size
    extent = np.sqrt(np.mean([coverage.sum() for _, coverage, _ in sources]))
    for index in range(count):
        random = stream(images.seed, "mask", index)
        mask, bare = np.zeros(images.image_shape, np.float32), np.ones((size, size), bool)
        # Each piece lands on a pixel that is still bare, so the frame fills in one pass.
        for row, column in zip(*np.divmod(random.permutation(size**2), size), strict=True):
            if bare[row, column]:
                shape = np.maximum(random.uniform(*_SIDES, 2) * extent, 2).astype(int)
                piece = _piece(*sources[random.integers(len(sources))], shape, random)
                top, left = np.maximum([row, column] - random.integers(shape), 0)
                place = np.s_[top : top + shape[0], left : left + shape[1]]
                height, width = bare[place].shape
                mask[place], bare[place] = piece[:height, :width], False
        yield mask


def frontal_view(images: ImageSet, face: int) -> int:
    """The view of a face whose pose and light are nearest to the camera's axis."""
    turn = np.abs(images.poses.angles).sum(1, keepdims=True)
    away = images.views.flat(
        np.nan_to_num(turn) + np.nan_to_num(images.lights.eccentricity, nan=180)
    )
    return int(np.where(images.present[face], away, np.inf).argmin())


def _source(images: ImageSet, face: int) -> tuple[Array, Array, Array]:
    """A face's most frontal image, its coverage, and the (N, 2) places that it covers."""
    view = np.array([frontal_view(images, face)])
    coverage = images.camera.turned(images.coverages(face, view)[0])
    return images.images(face, view)[0], coverage, np.argwhere(coverage == coverage.max())


def _piece(
    image: Array, coverage: Array, centres: Array, shape: Array, random: np.random.Generator
) -> Array:
    corners = np.clip(random.choice(centres, _TRIES) - shape // 2, 0, len(image) - shape)
    places = [np.s_[top : top + shape[0], left : left + shape[1]] for top, left in corners]
    return image[max(places, key=lambda place: coverage[place].sum())]
