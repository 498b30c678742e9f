"""The sRGB curve (IEC 61966-2-1) and its kin, applied only where a file is read or written."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array

# A named curve, or a monitor's gamma.
Encoding = Literal["srgb", "linear"] | Annotated[float, Meta(ge=1, le=4)]


def srgb_from_linear(linear: Array) -> Array:
    """Clips to 0–1 first."""
    linear = np.clip(linear, 0, 1, dtype=np.float32)
    curved = 1.055 * linear ** (1 / 2.4) - 0.055
    return np.asarray(np.where(linear <= 0.0031308, 12.92 * linear, curved))


def linear_from_srgb(encoded: Array) -> Array:
    """From values in 0–1."""
    encoded = np.asarray(encoded, np.float32)
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def encode(linear: Array, encoding: Encoding) -> Array:
    """Clips to 0–1 first, unless the encoding is linear."""
    if encoding == "srgb":
        return srgb_from_linear(linear)
    return linear if encoding == "linear" else np.clip(linear, 0, 1) ** (1 / encoding)


def decode(encoded: Array, encoding: Encoding) -> Array:
    if encoding == "srgb":
        return linear_from_srgb(encoded)
    return encoded if encoding == "linear" else np.maximum(encoded, 0) ** encoding
