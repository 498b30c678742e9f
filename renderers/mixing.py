"""Weighted sums of single lamps' images: a matrix product that skips what is dark.

Unlike a BLAS product it adds in one order, so an image's bits do not depend on its batch.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, kernel

_RUN = 64  # consecutive pixels, which are kept or skipped together


@kernel
def packed(images: Array) -> tuple[Array, Array]:
    """Of (lamps, pixels, 3) images, the runs of pixels that are not black.

    Returns (runs, lamps) bool, true for those, and their (count, 3, _RUN) values in that order.
    """
    lamps, pixels = images.shape[:2]
    flat = images.reshape(lamps, -1)
    lit = np.zeros((-(-pixels // _RUN), lamps), np.bool_)
    for lamp in range(lamps):
        for run in range(len(lit)):
            found = False
            for k in range(U(3 * run * _RUN), U(3 * min(run * _RUN + _RUN, pixels))):
                found |= flat[lamp, k] != 0
            lit[run, lamp] = found
    values, count = np.zeros((lit.sum(), 3, _RUN), F), 0
    for run in range(len(lit)):
        first = run * _RUN
        for lamp in range(lamps):
            if lit[run, lamp]:
                for k in range(min(_RUN, pixels - first)):
                    for channel in range(3):
                        values[count, channel, k] = images[lamp, U(first + k), channel]
                count += 1
    return lit, values


@kernel
def add_mixed(lit: Array, values: Array, weights: Array, images: Array) -> None:
    """Adds packed images × (n, lamps, 3) weights to (n, pixels, 3 or 1) images."""
    total, start = np.empty(_RUN, F), 0
    for run in range(len(lit)):
        lamps, first = np.flatnonzero(lit[run]), run * _RUN
        own, fours = values[start : start + len(lamps)], len(lamps) // 4 * 4
        start += len(lamps)
        for image in range(len(images) if len(lamps) else 0):
            for channel in range(3):
                for k in range(_RUN):
                    total[k] = 0
                for j in range(0, fours, 4):  # four lamps for each store
                    a, b = weights[image, lamps[j], channel], weights[image, lamps[j + 1], channel]
                    c = weights[image, lamps[j + 2], channel]
                    d = weights[image, lamps[j + 3], channel]
                    for k in range(own.shape[2]):
                        total[k] += (a * own[j, channel, k] + b * own[j + 1, channel, k]) + (
                            c * own[j + 2, channel, k] + d * own[j + 3, channel, k]
                        )
                for j in range(fours, len(lamps)):
                    a = weights[image, lamps[j], channel]
                    for k in range(own.shape[2]):
                        total[k] += a * own[j, channel, k]
                plane = min(channel, images.shape[2] - 1)
                for k in range(min(_RUN, images.shape[1] - first)):
                    images[image, U(first + k), plane] += total[k]
