"""Blurring, resizing and differentiating float32 images whose last two axes are (H, W)."""

from functools import lru_cache
from typing import Literal

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import FOUR, four_zeros, load_four, plus, store_four
from facesim.compute.jit import F, Scalar, U, kernel

Interpolation = Literal["linear", "cubic"]


def blurred(images: Array, deviation: float) -> Array:
    """A Gaussian of this SD in pixels, cut at 4 SD. The image is mirrored beyond its edge."""
    taps = gaussian_taps(float(deviation))
    return filtered(images, taps, taps, mirrored=True)


@lru_cache(maxsize=64)
def gaussian_taps(deviation: float, reach: int | None = None) -> Array:
    """So many to each side; by default, those of `blurred`."""
    reach = round(8 * deviation + 1) // 2 if reach is None else reach
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    return np.asarray(taps / taps.sum())


def sobel(images: Array) -> tuple[Array, Array]:
    """Eight times the slope per pixel, to the right and downwards."""
    smooth, change = np.array([1, 2, 1]), np.array([-1, 0, 1])
    return filtered(images, smooth, change, True), filtered(images, change, smooth, True)


def filtered(
    images: Array, down: Array, across: Array, mirrored: bool = False, gain: Array | None = None
) -> Array:
    """Correlates each axis with an odd number of taps. Beyond the edge is 0 unless `mirrored`.

    The result is multiplied by the (H, W) float32 `gain`, if there is one.
    """
    stack = np.ascontiguousarray(images, np.float32).reshape(-1, *images.shape[-2:])
    rows, columns = (
        _sources(side, len(taps) // 2, mirrored)
        for side, taps in zip(stack.shape[1:], (down, across), strict=True)
    )
    result = np.empty_like(stack)
    gain = np.ones((1, len(columns)), F) if gain is None else gain
    _filter(stack, down.astype(F), across.astype(F), rows, columns, gain, result)
    return result.reshape(images.shape)


@lru_cache(maxsize=64)
def _sources(side: int, reach: int, mirrored: bool) -> Array:
    """For each place of a padded axis, the pixel that it shows, or −1 for none."""
    places = np.arange(side)
    return np.pad(places, reach, "reflect") if mirrored else np.pad(places + 1, reach) - 1


@kernel
def _filter(
    images: Array,
    down: Array,
    across: Array,
    rows: Array,
    columns: Array,
    gain: Array,
    result: Array,
) -> None:
    width, reach = images.shape[2], len(across) // 2
    recent = line_room(len(down), width)  # the last rows read; each new one replaces the oldest
    padded, out = line_room(1, width + 2 * reach)[0], line_room(1, width)[0]
    line, starts, shifts = padded[reach:], np.empty(len(down), np.intp), np.arange(len(across))
    for index in range(len(images)):
        for y, source in enumerate(rows):
            slot, row = y % len(down), U(max(source, 0))
            for x in range(U(width)):
                recent[U(slot), x] = images[index, row, x] if source >= 0 else F(0)
            if y < len(down) - 1:
                continue
            for k in range(len(down)):
                slot = slot + 1 if slot + 1 < len(down) else 0
                starts[k] = slot * recent.shape[1]
            weighted_sum(recent, starts, down, width, line)
            for k in range(reach):
                for edge in (k, len(columns) - 1 - k):
                    padded[edge] = line[columns[edge]] if columns[edge] >= 0 else F(0)
            weighted_sum(padded, shifts, across, width, out)
            row = U(y + 1 - len(down))
            gains = gain[min(row, U(len(gain) - 1))]
            for x in range(U(width)):
                result[index, row, x] = out[x] * gains[x]


@kernel
def line_room(lines: int, length: int) -> Array:
    """Zeros for lines of this length, and for as far beyond it as `weighted_sum` goes."""
    return lanes.zeros(lines, lanes.padded(length) + FOUR, F)


@kernel
def weighted_sum(source: Array, starts: Array, weights: Array, length: int, out: Array) -> None:
    """out[x] = Σ weights[k] × source.flat[starts[k] + x], in arrays from `line_room`."""
    for x in range(0, length, FOUR):
        sums = four_zeros()
        for k in range(len(starts)):
            if weights[k] != 0:
                sums = plus(sums, weights[k], load_four(source, starts[k] + x, lanes.WIDTH))
        store_four(out, x, lanes.WIDTH, sums)


def resized(images: Array, shape: tuple[int, int], enlarging: Interpolation = "linear") -> Array:
    """To (H, W). An axis that shrinks is averaged over each new pixel's area."""
    down, across = (
        pixel_shares(old, new, enlarging) for old, new in zip(images.shape[-2:], shape, strict=True)
    )
    return np.asarray(down @ np.asarray(images, np.float32) @ across.T)


@lru_cache(maxsize=32)
def pixel_shares(old: int, new: int, enlarging: Interpolation = "linear") -> Array:
    """(new, old): each old pixel's share of each new one."""
    edges = np.arange(new + 1) * old / new
    if new <= old:
        covered = np.clip(edges[:, None] - np.arange(old), 0, 1)
        return (np.diff(covered, axis=0) * new / old).astype(np.float32)
    centres = (edges[1:] + edges[:-1] - 1) / 2
    near = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    apart = np.abs(near - centres[:, None])
    shares = np.vectorize(_cubic)(apart) if enlarging == "cubic" else np.maximum(1 - apart, 0)
    weights = np.zeros((new, old), np.float32)
    np.add.at(weights, (np.arange(new)[:, None], near.clip(0, old - 1)), shares)
    return weights


@kernel
def _cubic(apart: Scalar) -> Scalar:
    """Keys's convolution kernel with a = −0.75, at 0 to 2 pixels from its centre."""
    if apart <= 1:
        return (1.25 * apart - 2.25) * apart * apart + 1
    return -0.75 * (((apart - 5) * apart + 8) * apart - 4)


@kernel
def warped(images: Array, origin: complex, step: complex) -> Array:
    """(n, H, W) whose place z = column + row × i shows origin + z × step. Bicubic; 0 outside."""
    height, width = images.shape[1:]
    result, across = np.zeros(images.shape, np.float32), np.empty(4)
    for y in range(height):
        for x in range(width):
            source = origin + complex(x, y) * step
            left, top = int(np.floor(source.real)) - 1, int(np.floor(source.imag)) - 1
            for k in range(4):
                across[k] = _cubic(abs(left + k - source.real))
            for row in range(max(top, 0), min(top + 4, height)):
                down = _cubic(abs(row - source.imag))
                for index in range(len(images)):
                    total = 0.0
                    for column in range(max(left, 0), min(left + 4, width)):
                        total += across[column - left] * images[index, row, column]
                    result[index, y, x] += down * total
    return result
