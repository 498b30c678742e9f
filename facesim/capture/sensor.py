"""Noise, clipping and quantisation, for renders and photographs alike."""

from dataclasses import dataclass
from math import hypot
from typing import Self

import numpy as np

from facesim.capture.settings import Capture
from facesim.compute.arrays import Array
from facesim.views.camera import CameraSettings


@dataclass(frozen=True)
class Sensor:
    noise: float = 0.0  # SD, at any brightness
    shot_noise: float = 0.0  # SD at a brightness of 1
    bits: int | None = None

    @classmethod
    def of(cls, camera: CameraSettings, capture: Capture) -> Self:
        """The one sensor that the keys of both groups describe."""
        noise = hypot(camera.noise, capture.read_noise)
        return cls(noise, capture.shot_noise, camera.bits or capture.bits)

    @property
    def perfect(self) -> bool:
        return not (self.noise or self.shot_noise or self.bits)

    def record(self, image: Array, random: np.random.Generator) -> Array:
        """One float32 image as the sensor records it."""
        if self.shot_noise:
            variance = self.noise**2 + self.shot_noise**2 * np.abs(image)
            image = image + _normal(variance, random)
        elif self.noise:  # NumPy's own draws, on which stored results rest
            image = image + self.noise * random.standard_normal(image.shape, np.float32)
        if self.bits:
            levels = 2**self.bits - 1
            image = np.rint(image.clip(0, 1) * levels) / levels
        return image


def _normal(variance: Array, random: np.random.Generator) -> Array:
    """Gaussian draws by Box and Muller's method, which vectorises where NumPy's does not."""
    words = random.bit_generator.random_raw(-(-variance.size // 2)).view(np.uint32)
    area, turn = ((words >> 8).view(np.int32).astype(np.float32) * np.float32(2**-24)).reshape(
        2, -1
    )
    radius, angle = np.sqrt(-2 * np.log(1 - area)), np.float32(2 * np.pi) * turn
    draws = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])
    return np.asarray(np.sqrt(variance) * draws[: variance.size].reshape(variance.shape))
