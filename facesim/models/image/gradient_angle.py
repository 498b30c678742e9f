"""Nearest neighbour by the direction of the image gradient (Chen, Belhumeur & Jacobs 2000).

Two images agree by the mean cosine of twice the angle between their gradients. Doubling makes a
gradient equal to its opposite, since moving a light often reverses one.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import CannotTrain
from facesim.models.base import Recognizer, Training
from facesim.models.gallery import Gallery
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import in_blocks, pictures, pixels
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import gaussian, gradient
from facesim.normalizers.frame import Frame

_WEAK = 0.3  # of an image's mean gradient: one this long counts half, its angle being unsure


@documented
@dataclass(frozen=True)
class GradientAngle:
    """Nearest image by the direction of the gradient (Chen, Belhumeur & Jacobs 2000).

    After a slight blur, two images agree by the mean cosine of twice the angle between their
    gradients. Weak gradients count less. The method relies on edges in the albedo, so it does
    poorly on grey heads.
    """

    smoothing: Annotated[
        float, Meta(ge=0, le=20, description="SD in mm of the blur before the gradient")
    ] = 1.0

    def memory_bytes(self, load: Load) -> Memory:
        return Memory(2 * load.copy, fitting=2 * load.copy)

    def fit(self, training: Training) -> Recognizer:
        from scipy.ndimage import binary_erosion

        frame, inner = Frame(training.mask, training.pixel_size), binary_erosion(training.mask)
        if not inner.any():
            raise CannotTrain("needs a face at least 3 pixels across")
        angles = partial(_doubled_angles, frame, inner, gaussian(frame, self.smoothing))
        own = training.by_face()

        def learnt(face: int) -> dict[str, Array]:
            cosine, sine = pictures(angles(training.images[own[face][:1]]).reshape(2, -1), inner)
            return {"cos 2θ": cosine, "sin 2θ": sine}

        return Gallery.of(training, partial(in_blocks, angles, width=0), learnt)


def _doubled_angles(frame: Frame, inner: Array, blur: Transform, images: Array) -> Array:
    """(n, H, W) → (n, 2Q): the weighted cosines, then the sines, at the Q `inner` pixels."""
    # Subtracting one of its own pixels first leaves a flat image exactly 0.
    level = (images - pixels(images, frame.mask)[:, :1, None]) * frame.weight
    across, down = (pixels(slope, inner) for slope in gradient(blur(level), frame))
    energy = across**2 + down**2
    weight = 1 / (energy + (_WEAK * np.sqrt(energy).mean(1, keepdims=True)) ** 2 + 1e-30)
    return np.hstack([(across**2 - down**2) * weight, -2 * across * down * weight])
