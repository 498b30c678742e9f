"""An image's fine texture: the gradient of its band-passed detail, at even contrast."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.threads import each_without_blas_threads
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import gaussian, gradient
from facesim.normalizers.frame import Frame

_FINEST = 1.0  # mm a pixel; finer images are shrunk, so that matching costs no more
_SURROUND, _CONTRAST = 1.9, 2.5  # SDs of the blur subtracted and of contrast's pool, in sigmas
_FAINT = 0.05  # contrast under this share of the image's mean energy is not raised in full
_ROUNDING = 1e-6  # of the filters in float32, relative to the image
_BATCH = 4


def side_of(size: int, width: float) -> int:
    """The pixels across the texture of an image that is `size` pixels and `width` mm across."""
    return min(size, round(width / _FINEST))


@dataclass(frozen=True, eq=False)
class Texture:
    frame: Frame  # of the result
    covered: Array  # (h, w) the share of each of its pixels that the aperture shows
    blurs: tuple[Transform, ...]

    @classmethod
    def of(cls, mask: Array, width: float, sigma: float) -> Self:
        """For square images `width` mm across, at a scale of `sigma` mm."""
        side = side_of(len(mask), width)
        covered = _shrunk(mask[None].astype(np.float32), side)[0]
        frame = Frame(covered > 0.5, width / side)
        blurs = tuple(gaussian(frame, sigma * scale) for scale in (1, _SURROUND, _CONTRAST))
        return cls(frame, covered, blurs)

    def __call__(self, images: Array) -> Array:
        """(n, H, W) → (n, h, w, 2), of length about 1 wherever there is texture."""
        batches = [images[start : start + _BATCH] for start in range(0, len(images), _BATCH)]
        return np.concatenate(each_without_blas_threads(self._describe, batches))

    def _describe(self, images: Array) -> Array:
        frame, (centre, surround, pool) = self.frame, self.blurs
        images = _shrunk(images, len(frame.mask)) * (frame.weight / np.maximum(self.covered, 0.5))
        images /= np.maximum(frame.mean(np.abs(images)), 1e-30)
        detail = centre(images)
        detail -= surround(detail)
        detail *= np.abs(detail) > _ROUNDING
        across, down = gradient(detail, frame)
        energy = pool(across**2 + down**2)
        gain = 1 / np.sqrt(energy + _FAINT * frame.mean(energy) + 1e-20)
        return np.stack([across * gain, down * gain], -1)


def _shrunk(images: Array, side: int) -> Array:
    return images if images.shape[1] == side else imaging.resized(images, (side, side))
