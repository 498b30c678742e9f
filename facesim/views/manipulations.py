"""Changes to a finished image that experiments call for. Each acts on the face alone.

An image is (H, W[, 3]) linear float32 over black. `coverage` is (H, W): the share of each pixel
that shows the face.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.io.srgb import linear_from_srgb, srgb_from_linear
from facesim.renderers.scene import LUMINANCE


def full_strength(image: Array, coverage: Array) -> Array:
    """(H, W, C): the face's colours as they would be if it filled each pixel that it touches."""
    colors, share = np.atleast_3d(image), coverage[..., None]
    return np.asarray(np.divide(colors, share, out=np.zeros_like(colors), where=share > 0))


def negative(image: Array, coverage: Array) -> Array:
    """Reverses the face's displayed (sRGB) values, as a picture editor's Invert does."""
    reverse = linear_from_srgb(1 - srgb_from_linear(full_strength(image, coverage)))
    return np.asarray(reverse * coverage[..., None], np.float32).reshape(image.shape)


def two_toned(image: Array, coverage: Array, blur: float, white: float) -> Array:
    """Blurs by `blur` pixels (SD), then makes the brightest share `white` 1 and the rest 0."""
    from scipy.ndimage import gaussian_filter

    face, grey = coverage >= 0.5, image @ LUMINANCE if image.ndim == 3 else image
    tones = np.zeros(face.shape, np.float32)
    if face.any():
        # Divided by the blurred coverage, so that the black surround does not darken the rim.
        smooth, weight = (gaussian_filter(x, blur)[face] for x in (grey, coverage))
        level = smooth / weight
        tones[face] = level > np.quantile(level, 1 - white)
    return np.repeat(tones[..., None], 3, -1) if image.ndim == 3 else tones


def matched(image: Array, coverage: Array, mean: float, contrast: float | None) -> Array:
    """Gives the face this mean luminance and, unless it is None, this SD / mean, within 0–1."""
    face = coverage > 0
    if not face.any():
        return image
    share = coverage[face].astype(float)
    weights = share / share.sum()
    colors = full_strength(image, coverage)[face].astype(float)
    luminance = colors @ LUMINANCE if image.ndim == 3 else colors[:, 0]
    tints = _tints(colors, luminance, weights)
    ceiling = 1 / tints.max(1)  # the luminance at which a channel reaches 1
    for _ in range(100):  # clipping moves the mean and the SD, so match again until none clips
        centre = weights @ luminance
        spread = np.sqrt(weights @ (luminance - centre) ** 2)
        if contrast is None:
            gain = mean / centre if centre > 0 else 0.0
        else:
            gain = contrast * mean / spread if spread > 1e-7 else 0.0
        wanted = mean + gain * (luminance - centre)
        luminance = np.clip(wanted, 0, ceiling)
        if np.abs(wanted - luminance).max() < 1e-4:
            break
    result = np.zeros_like(image)
    result[face] = (tints * (luminance * share)[:, None]).reshape(-1, *image.shape[2:])
    return result


def _tints(colors: Array, luminance: Array, weights: Array) -> Array:
    """(N, C) colours of unit luminance; black takes the face's mean.

    They are kept, as an offset on every channel would make saturation depend on the light.
    """
    tints, lit = np.ones_like(colors), luminance > 0
    if lit.any():
        tints[:] = (weights @ colors) / (weights @ luminance)
        tints[lit] = colors[lit] / luminance[lit, None]
    return tints
