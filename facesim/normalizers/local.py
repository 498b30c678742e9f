"""Point operations applied in a window about each pixel."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import average, convolution
from facesim.normalizers.frame import Frame
from facesim.normalizers.ranks import typical_levels
from facesim.normalizers.stages import Staged
from facesim.normalizers.window import BLOCK, Window

Width = Annotated[float, Meta(ge=1, le=200, description="side of the square window, mm")]

_LEVELS = 1024  # steps in the table of the reference histogram; a window has fewer ranks


@documented
@dataclass(frozen=True)
class LocalEqualization(Staged):
    """Each pixel becomes its quantile in a window (LHE)."""

    window: Width = 15.0

    def stage(self, frame: Frame, training: Array) -> Transform:
        return _local_quantile(Window.of(frame, self.window))


@documented
@dataclass(frozen=True)
class LocalMatching(Staged):
    """Looks up each pixel's quantile in a window in the training images' mean histogram (LHM)."""

    window: Width = 15.0

    def stage(self, frame: Frame, training: Array) -> Transform:
        quantile = _local_quantile(Window.of(frame, self.window))
        levels = typical_levels(training, frame, np.linspace(0, 1, _LEVELS + 1))
        return lambda images: levels.take((quantile(images) * _LEVELS + 0.5).astype(np.intp))


@documented
@dataclass(frozen=True)
class LocalNormal(Staged):
    """Mean 0 and SD 1 in each window (LND)."""

    window: Width = 7.0
    floor: Annotated[
        float,
        Meta(
            ge=1e-3, le=10, description="added to the window's SD, as a share of the image's mean"
        ),
    ] = 0.01

    def stage(self, frame: Frame, training: Array) -> Transform:
        mean = average(frame, np.ones(2 * frame.radius(self.window) + 1, np.float32))

        def transform(images: Array) -> Array:
            light = frame.relative(images)
            centre, square = mean(light), mean(light * light)
            _standardize(light.ravel(), centre.ravel(), square.ravel(), self.floor)
            return light

        return transform


@kernel
def _standardize(light: Array, mean: Array, mean_square: Array, floor: float) -> None:
    zero, added, rounding = np.float32(0), np.float32(floor), np.float32(1e-6)
    for k in range(len(light)):
        spread = np.sqrt(max(mean_square[k] - mean[k] * mean[k], zero))
        excess = light[k] - mean[k]
        light[k] = excess / (spread + added) if abs(excess) > rounding * mean[k] else zero


def _local_quantile(window: Window) -> Transform:
    """The share of its window that is darker than each pixel, with equal pixels counting half."""
    steps = window.steps
    share = 0.5 / np.maximum(convolution(window.taps, window.frame)(window.frame.weight[None]), 1)

    def quantile(images: Array) -> Array:
        flat, balance = window.blank(len(images))
        _darker_less_brighter(window.padded(images), steps, flat)
        return np.asarray(balance * share + 0.5)

    return quantile


@kernel
def _darker_less_brighter(padded: Array, steps: Array, result: Array) -> None:
    one, zero = np.float32(1), np.float32(0)
    for image in range(len(padded)):
        for start in range(0, result.shape[1], BLOCK):
            out = result[image, start : start + BLOCK]
            centre = padded[image, start + steps[len(steps) // 2] :]
            for k in range(len(steps) // 2):
                near, far = (
                    padded[image, start + steps[k] :],
                    padded[image, start + steps[-1 - k] :],
                )
                for x in range(len(out)):
                    a, b, c = near[x], far[x], centre[x]
                    darker = (one if a < c else zero) + (one if b < c else zero)
                    out[x] += darker - (one if a > c else zero) - (one if b > c else zero)
