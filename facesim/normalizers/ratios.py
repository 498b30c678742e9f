"""Ratios between neighbouring pixels, from which slowly varying illumination cancels."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import Scalar, kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import average, gaussian, gradient
from facesim.normalizers.frame import Frame
from facesim.normalizers.stages import Floor, Staged

Blur = Annotated[float, Meta(ge=0, le=50, description="SD of the blur applied first, mm")]

_ROUNDING = 2e-6  # of a blur in float32, relative to its result


@documented
@dataclass(frozen=True)
class Weberface(Staged):
    """arctan(α Σ (pixel − neighbour) / pixel) over a 3 × 3 lattice (Wang et al. 2011)."""

    sigma: Blur = 1.0
    spacing: Annotated[
        float, Meta(ge=0.1, le=50, description="mm to a neighbour; one pixel at least")
    ] = 1.0
    alpha: Annotated[float, Meta(ge=0.01, le=100, description="gain before the arctangent")] = 2.0
    floor: Floor = 0.02

    def stage(self, frame: Frame, training: Array) -> Transform:
        spacing = max(1, round(frame.pixels(self.spacing)))
        lattice = np.bincount([0, spacing, 2 * spacing]).astype(np.float32)
        blur, mean = gaussian(frame, self.sigma), average(frame, lattice)

        def transform(images: Array) -> Array:
            light = blur(frame.relative(images))
            _weber_contrast(light.ravel(), mean(light).ravel(), self.floor, 9 * self.alpha)
            return np.asarray(np.arctan(light, out=light))

        return transform


@kernel
def _weber_contrast(light: Array, mean: Array, floor: float, gain: float) -> None:
    added, factor, rounding = np.float32(floor), np.float32(gain), np.float32(_ROUNDING)
    for k in range(len(light)):
        contrast = (light[k] - mean[k]) / (light[k] + added)
        light[k] = factor * contrast if abs(contrast) > rounding else np.float32(0)


@documented
@dataclass(frozen=True)
class Gradientfaces(Staged):
    """The direction of the gradient (Zhang et al. 2009).

    It is given as its cosine and sine on alternate pixels, so that models compare it as an angle.
    `coding=angle` gives radians, which suits models that compare neighbouring pixels.
    """

    sigma: Blur = 0.75
    coding: Annotated[
        Literal["angle", "interleaved"],
        Meta(description="the angle in radians, or its cosine and sine on alternate pixels"),
    ] = "interleaved"

    def stage(self, frame: Frame, training: Array) -> Transform:
        blur = gaussian(frame, self.sigma)
        even = np.indices(frame.mask.shape).sum(0).ravel() % 2 == 0

        def transform(images: Array) -> Array:
            light = blur(frame.relative(images))
            right, down = gradient(light, frame)
            if self.coding == "angle":
                _angle_parts(light.ravel(), right.ravel(), down.ravel())
                return np.asarray(np.arctan2(down, right, out=light))
            flat = len(light), -1
            _interleave(light.reshape(flat), right.reshape(flat), down.reshape(flat), even)
            return light

        return transform


@kernel
def _real(slope: Scalar, light: Scalar) -> Scalar:
    """Rounding error has a direction too, and must not be given one."""
    return slope if abs(slope) > np.float32(_ROUNDING) * light else np.float32(0)


@kernel
def _angle_parts(light: Array, right: Array, down: Array) -> None:
    """Turns the slopes into those to the right and upwards, without rounding error."""
    for k in range(len(light)):
        right[k], down[k] = _real(right[k], light[k]), _real(-down[k], light[k])


@kernel
def _interleave(light: Array, right: Array, down: Array, even: Array) -> None:
    """Writes over (n, pixels) light the cosine of the slope's angle where even, else its sine."""
    for n in range(len(light)):
        for k in range(len(even)):
            x, y = _real(right[n, k], light[n, k]), _real(-down[n, k], light[n, k])
            light[n, k] = (x if even[k] else y) / np.sqrt(x * x + y * y + np.float32(1e-30))
