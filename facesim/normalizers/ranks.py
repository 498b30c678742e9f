"""Exact ranks of the pixels in an image, on which every histogram operation rests."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
from facesim.normalizers.frame import Frame


def quantiles(frame: Frame) -> Array:
    """(2P − 1,) the quantile of each rank 0, ½, 1, … P − 1, strictly between 0 and 1."""
    count = len(frame.places)
    return np.arange(1, 2 * count) / (2 * count)


def typical_levels(training: Array, frame: Frame, wanted: Array) -> Array:
    """The grey level at each wanted quantile, averaged over the training images."""
    total = np.zeros(len(frame.places))
    for image in training:
        total += frame.ordered(image[None])[0]
    return np.asarray(np.interp(wanted, quantiles(frame)[::2], total / len(training)), np.float32)


def by_rank(images: Array, frame: Frame, values: Array) -> Array:
    """Gives each pixel the entry of `values` (one per `quantiles`) for its rank in its image.

    Equal pixels share their middle rank, so they stay equal.
    """
    # Adding 0 turns −0 into 0, which has other bits.
    bits = (images + np.float32(0)).reshape(len(images), -1).view(np.int32)
    keys = _keys(bits, frame.places)
    keys.sort()  # NumPy's sort is vectorised, and much faster than its argsort
    result = np.zeros(images.shape, np.float32)
    _assign(keys, values.astype(np.float32, copy=False), result.reshape(len(images), -1))
    return result


@kernel
def _keys(bits: Array, places: Array) -> Array:
    """(n, P) integers in the order of the floats, with the pixel's place in the low 32 bits."""
    keys = np.empty((len(bits), len(places)), np.int64)
    for image in range(len(bits)):
        for k in range(len(places)):
            value = np.int64(bits[image, np.uint64(places[k])])
            keys[image, k] = (value ^ ((value >> 31) & 0x7FFFFFFF)) << 32 | places[k]
    return keys


@kernel
def _assign(keys: Array, values: Array, result: Array) -> None:
    count = keys.shape[1]
    for image in range(len(keys)):
        row, out, first = keys[image], result[image], 0
        while first < count:
            last = first
            while last + 1 < count and row[last + 1] >> 32 == row[first] >> 32:
                last += 1
            for k in range(first, last + 1):
                out[row[k] & 0xFFFFFFFF] = values[first + last]
            first = last + 1
