"""The logarithm of an image over an estimate of its illumination; here, a Gaussian blur."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import gaussian
from facesim.normalizers.frame import Frame
from facesim.normalizers.stages import Floor, Staged

Sigma = Annotated[float, Meta(ge=0.5, le=200, description="SD of the smoothing, mm")]

_ROUNDING = 1e-5  # of a smoothing in float32, relative to its result


@dataclass(frozen=True)
class Quotient(Staged):
    floor: Floor = 0.02

    @abstractmethod
    def illuminations(self, frame: Frame) -> list[Transform]:
        """Each estimates the illumination of images that are positive in the mask and 0 outside.

        The log quotients of several are averaged.
        """

    def stage(self, frame: Frame, training: Array) -> Transform:
        estimates = self.illuminations(frame)

        def transform(images: Array) -> Array:
            light = frame.relative(images, self.floor)
            light *= frame.weight
            product = np.ones_like(light)
            for estimate in estimates:
                _times_quotient(light.ravel(), estimate(light).ravel(), product.ravel())
            np.log(product, out=product)
            product *= 1 / len(estimates)
            return product

        return transform


@kernel
def _times_quotient(light: Array, illumination: Array, product: Array) -> None:
    one, rounding, least = np.float32(1), np.float32(_ROUNDING), np.float32(1e-30)
    for k in range(len(product)):
        quotient = light[k] / illumination[k]
        # Where the image is flat, equalisation would turn rounding error into a pattern.
        counts = (light[k] > 0) & (abs(quotient - one) > rounding)
        product[k] = min(max(product[k] * (quotient if counts else one), least), one / least)


@documented
@dataclass(frozen=True)
class Retinex(Quotient):
    """Jobson, Rahman & Woodell's single-scale retinex (SSCRET).

    It is log(image / illumination), where the illumination is a Gaussian blur of the image.
    """

    sigma: Sigma = 6.0

    def illuminations(self, frame: Frame) -> list[Transform]:
        return [gaussian(frame, self.sigma)]


@documented
@dataclass(frozen=True)
class MultiscaleRetinex(Quotient):
    """The mean of retinexes at several scales (MSCRET)."""

    sigmas: Annotated[
        tuple[Sigma, ...], Meta(min_length=1, max_length=10, description="SD of each scale, mm")
    ] = (3.0, 6.0, 12.0)

    def illuminations(self, frame: Frame) -> list[Transform]:
        return [gaussian(frame, sigma) for sigma in self.sigmas]
