"""Point operations applied in a window about each pixel."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.imaging import line_room, weighted_sum
from facesim.compute.jit import F, U, kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import convolution, mean_gain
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
        radius = frame.radius(self.window)
        share = mean_gain(frame, np.ones(2 * radius + 1, F))
        return lambda images: _standardized(frame.relative(images), radius, share, self.floor)


@kernel
def _standardized(light: Array, radius: int, share: Array, floor: float) -> Array:
    """Sums run down each column in float64. Along a row they are sums of shorter runs."""
    (height, width), side, result = share.shape, 2 * radius + 1, np.empty_like(light)
    run, ones, length = int(np.sqrt(side)), np.ones(side, F), width + side
    room = line_room(6, length)  # for each power: sums down a column, over a run, over a window
    stride, whole = room.shape[1], side - side % run
    parts = np.concatenate((np.arange(0, whole, run) + 2 * stride, np.arange(whole, side)))
    in_run, running = np.arange(run), np.empty((2, width))
    for index in range(len(light)):
        running[:] = 0
        for y in range(-radius, height):
            if y + radius < height:
                _add_powers(light[index, y + radius], 1.0, running, room, radius)
            if y > radius:
                _add_powers(light[index, y - radius - 1], -1.0, running, room, radius)
            if y >= 0:
                for power in range(2):
                    weighted_sum(room[power], in_run, ones, length - run, room[2 + power])
                    weighted_sum(room[power:], parts, ones, width, room[4 + power])
                _standardize(light[index, y], room[4], room[5], share[y], floor, result[index, y])
    return result


@kernel
def _add_powers(row: Array, sign: float, running: Array, copies: Array, margin: int) -> None:
    for x in range(U(len(row))):
        value = np.float64(row[x])
        running[0, x] += sign * value
        running[1, x] += sign * value * value
    for power in range(2):
        for x in range(U(len(row))):
            copies[power, U(margin) + x] = running[power, x]


@kernel
def _standardize(
    light: Array, sums: Array, squares: Array, share: Array, floor: float, out: Array
) -> None:
    zero, added, rounding = F(0), F(floor), F(1e-6)
    residue = F(1e-9)  # what bright pixels may leave in a running sum, where all is black
    for k in range(len(light)):
        mean = sums[k] * share[k]
        spread, excess = np.sqrt(max(squares[k] * share[k] - mean * mean, zero)), light[k] - mean
        out[k] = excess / (spread + added) if abs(excess) > rounding * mean + residue else zero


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
