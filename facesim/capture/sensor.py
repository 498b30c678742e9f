"""Noise, clipping and quantisation, for renders and photographs alike."""

from dataclasses import dataclass
from math import hypot, prod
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
            variance = np.abs(image)  # worked on in place, which keeps a large image in the cache
            variance *= self.shot_noise**2
            variance += self.noise**2
            noise = _normal(image.shape, random)
            noise *= np.sqrt(variance, out=variance)
            image = np.add(image, noise, out=noise)
        elif self.noise:  # NumPy's own draws, on which stored results rest
            image = image + self.noise * random.standard_normal(image.shape, np.float32)
        if self.bits:
            levels = 2**self.bits - 1
            image = image.clip(0, 1)
            image *= levels
            np.divide(np.rint(image, out=image), levels, out=image)
        return image


def _normal(shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Gaussian draws by Box and Muller's method, which vectorises where NumPy's does not."""
    words = random.bit_generator.random_raw(-(-prod(shape) // 2)).view(np.uint32)
    words >>= 8
    draws = words.view(np.int32).astype(np.float32).reshape(2, -1)
    draws *= np.float32(2**-24)
    radius, angle = np.sqrt(-2 * np.log(1 - draws[0])), np.float32(2 * np.pi) * draws[1]
    np.cos(angle, out=draws[0])
    np.sin(angle, out=draws[1])
    draws *= radius
    return draws.ravel()[: prod(shape)].reshape(shape)
