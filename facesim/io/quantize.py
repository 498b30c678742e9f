"""Linear floats to integer codes in one compiled pass, through a table of the encoding's curve."""

from functools import cache

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import exact_kernel
from facesim.io.srgb import Encoding, encode

# The table is indexed by a float's leading bits. That gives every octave 256 straight pieces, so
# it follows a gamma curve near black, where evenly spaced pieces would be hundreds of codes out.
_DROPPED = 15
_WHITE = int(np.float32(1).view(np.int32))


def quantize(linear: Array, encoding: Encoding, bits: int) -> Array:
    """uint8 or uint16 codes of the same shape, clipped to black and white."""
    codes = np.empty(linear.shape, np.uint8 if bits == 8 else np.uint16)
    patterns = np.ascontiguousarray(linear, np.float32).view(np.int32)
    _look_up(patterns.ravel(), _pieces(encoding, bits), codes.ravel())
    return codes


@cache
def _pieces(encoding: Encoding, bits: int) -> Array:
    """(N, 2): each piece's start, with the half that rounds, and its slope."""
    knots = (np.arange((_WHITE >> _DROPPED) + 2, dtype=np.int32) << _DROPPED).view(np.float32)
    codes = encode(knots, encoding).astype(float) * (2**bits - 1)
    return np.stack([codes[:-1] + 0.5, np.diff(codes) / 2**_DROPPED], -1).astype(np.float32)


@exact_kernel
def _look_up(patterns: Array, pieces: Array, codes: Array) -> None:
    for k in range(len(patterns)):
        if patterns[k] <= 0:  # black or negative, as much of a face image is
            codes[k] = 0
            continue
        pattern = min(patterns[k], _WHITE)
        piece = np.uint32(pattern >> _DROPPED)
        along = np.float32(pattern & (2**_DROPPED - 1))
        codes[k] = np.int32(pieces[piece, 0] + pieces[piece, 1] * along)
