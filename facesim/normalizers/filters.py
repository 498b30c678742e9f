"""Linear filters that see only the pixels in the aperture, so that its edge makes no halo."""

from typing import Any

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame

_MOST_TAPS = 48  # that are applied one by one
_STRIP = 48  # rows of a banded matrix that are multiplied at once


def gaussian_taps(sigma: float) -> Array:
    """A Gaussian of SD `sigma` pixels, cut at 3 SD, summing to 1."""
    if sigma < 0.6:  # samples of so narrow a curve would lose its variance
        return np.array([sigma**2 / 2, 1 - sigma**2, sigma**2 / 2], np.float32)
    return imaging.gaussian_taps(sigma, int(np.ceil(3 * sigma))).astype(np.float32)


def gradient(images: Array, frame: Frame) -> tuple[Array, Array]:
    """The slope per pixel to the right and downwards; one-sided at the aperture's edge."""
    right, down = np.empty((2, *images.shape), np.float32)
    _slopes(images, frame.weight, right, down)
    return right, down


@kernel
def _slopes(images: Array, inside: Array, right: Array, down: Array) -> None:
    height, width = inside.shape
    none = np.float32(0)
    for index in range(len(images)):
        for y in range(height):
            up, low = max(y - 1, 0), min(y + 1, height - 1)
            above, row, below = images[index, up], images[index, y], images[index, low]
            shown, out = inside[y], down[index, y]
            over, under = np.float32(up < y), np.float32(low > y)
            for x in range(width):
                ends = inside[up, x] * over, inside[low, x] * under
                out[x] = shown[x] * slope_at(above[x], row[x], below[x], *ends)
            out = right[index, y]
            for x in range(width - 2):
                slope = slope_at(row[x], row[x + 1], row[x + 2], shown[x], shown[x + 2])
                out[x + 1] = shown[x + 1] * slope
            out[0] = out[-1] = none
            if width > 1:
                out[0] = shown[0] * shown[1] * (row[1] - row[0])
                out[-1] = shown[-1] * shown[-2] * (row[-1] - row[-2])


@kernel
def slope_at(before: Any, own: Any, after: Any, has_before: Any, has_after: Any) -> Any:
    """The central difference, or the one-sided one where a neighbour is missing (0, not 1)."""
    change = has_before * (own - before) + has_after * (after - own)
    return change * np.float32(0.5) if has_before * has_after > 0 else change


def gaussian(frame: Frame, sigma: float) -> Transform:
    """Blurs (n, H, W) images, 0 outside the mask, by `sigma` mm. The result is 0 there too."""
    return average(frame, gaussian_taps(frame.pixels(sigma)))


def average(frame: Frame, taps: Array) -> Transform:
    """The mean about each pixel of those inside the mask, weighted by `taps` along both axes."""
    return convolution(taps, frame, mean_gain(frame, taps))


def mean_gain(frame: Frame, taps: Array) -> Array:
    """(H, W) what turns a convolution by these taps into a mean of the pixels inside the mask."""
    return np.asarray(
        frame.weight / np.maximum(convolution(taps, frame)(frame.weight[None])[0], 1e-30)
    )


def convolution(taps: Array, frame: Frame, gain: Array | None = None) -> Transform:
    """Separable filtering by symmetric taps, with zeros beyond the frame, times an (H, W) gain."""
    if np.count_nonzero(taps) > min(_MOST_TAPS, max(frame.mask.shape) / 8):
        return _by_matrices(taps, frame, gain)  # which is faster for long ones
    return lambda images: imaging.filtered(images, taps, taps, gain=gain)


def _by_matrices(taps: Array, frame: Frame, gain: Array | None) -> Transform:
    down, across = (_strips(taps, side) for side in frame.mask.shape)
    across = [(own, reached, matrix.T.copy()) for own, reached, matrix in across]

    def convolve(images: Array) -> Array:
        halfway, result = np.empty_like(images), np.empty_like(images)
        for own, reached, matrix in down:
            np.matmul(matrix, images[:, reached], out=halfway[:, own])
        for own, reached, matrix in across:
            np.matmul(halfway[..., reached], matrix, out=result[..., own])
        if gain is not None:
            result *= gain
        return result

    return convolve


def _strips(taps: Array, side: int) -> list[tuple[slice, slice, Array]]:
    """The rows, columns and values of blocks that cover the band of the convolution's matrix."""
    reach, places, strips = len(taps) // 2, np.arange(side), []
    by_offset = np.pad(taps[reach:], (0, side))
    for rows in np.array_split(places, max(1, round(side / _STRIP))):
        reached = slice(max(rows[0] - reach, 0), rows[-1] + 1 + reach)
        matrix = by_offset[np.abs(places[reached] - rows[:, None])]
        strips.append((slice(rows[0], rows[-1] + 1), reached, matrix))
    return strips
