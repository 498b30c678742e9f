"""Giving every face the set's average mean, histogram or spectrum, so that none can name a face.

The histogram and the spectra follow the SHINE toolbox (Willenbockel et al., 2010), and like it work
on displayed (sRGB) values. Images and coverages are as in manipulations.py.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from typing import Literal

import numpy as np

from facesim.compute.arrays import Array
from facesim.io.srgb import linear_from_srgb, srgb_from_linear
from facesim.renderers.scene import LUMINANCE
from facesim.views.manipulations import full_strength

Match = Literal["mean", "histogram", "frequencies", "spectrum"]
Statistics = Mapping[str, Array]  # by name, each with a last axis of channels

_QUANTILES = 1024
_ROUNDS = 3  # of spectrum then histogram, each of which disturbs the other
_MOST_LOG_GAIN = 8.0


class Averages:
    """What these kinds of matching equate, averaged over each view's images or, `pooled`, all."""

    def __init__(self, kinds: Collection[Match], pooled: bool) -> None:
        self._kinds, self._pooled = kinds, pooled
        self._sums: dict[int, dict[str, Array]] = {}
        self._counts: Counter[int] = Counter()

    def add(self, view: int, image: Array, coverage: Array) -> None:
        if not coverage.any():
            return
        group = 0 if self._pooled else view
        sums = self._sums.setdefault(group, {})
        for name, value in _statistics(image, coverage, self._kinds).items():
            sums[name] = sums.get(name, 0) + value
        self._counts[group] += 1

    def of(self, view: int) -> Statistics:
        group = 0 if self._pooled else view
        return {k: total / self._counts[group] for k, total in self._sums.get(group, {}).items()}


def _statistics(image: Array, coverage: Array, kinds: Collection[Match]) -> Statistics:
    colors, face = full_strength(image, coverage), coverage > 0
    weights, codes = coverage[face] / coverage.sum(dtype=float), srgb_from_linear(colors)
    found = {"mean": weights @ colors[face], "level": weights @ codes[face]}
    if "histogram" in kinds:
        found["histogram"] = np.stack([_quantiles(own, weights) for own in codes[face].T], -1)
    if "spectrum" in kinds or "frequencies" in kinds:
        amplitude = np.abs(_transform(codes, coverage))
        found["amplitude"] = amplitude if "spectrum" in kinds else _ring_sums(amplitude)
    return found


def equated(
    image: Array,
    coverage: Array,
    kinds: Collection[Match],
    target: Statistics,
    luminance: float | None,
) -> Array:
    """The image with the target's statistics. A `luminance` replaces that of the target's mean."""
    if not (target and coverage.any()):
        return image
    colors, face = full_strength(image, coverage), coverage > 0
    weights = coverage[face] / coverage.sum(dtype=float)
    if "amplitude" in target or "histogram" in target:
        codes = srgb_from_linear(colors)
        for _ in range(_ROUNDS if {"amplitude", "histogram"} <= target.keys() else 1):
            if "amplitude" in target:
                codes = _with_spectrum(codes, coverage, target)
            if "histogram" in target:
                codes = _with_histogram(codes, face, weights, target["histogram"])
        colors = linear_from_srgb(np.clip(codes, 0, 1))
    if "mean" in kinds:
        mean = target["mean"]
        own = mean @ LUMINANCE if len(mean) == 3 else mean[0]
        wanted = mean * luminance / own if luminance and own > 0 else mean
        colors[face] = _with_mean(colors[face], weights, wanted)
    return np.asarray(colors * coverage[..., None], np.float32).reshape(image.shape)


def _with_mean(colors: Array, weights: Array, mean: Array) -> Array:
    """Darkens each channel of (N, C) colours by a gain, or lightens it by a curve that keeps white.

    A gain would clip a dark face's eyes and highlights.
    """
    from scipy.optimize import brentq

    def lightened(values: Array, log_gain: float) -> Array:
        gain = np.exp(log_gain)
        return np.asarray(gain * values / (1 + (gain - 1) * values))

    def moved(values: Array, wanted: float) -> Array:
        if (own := weights @ values) >= wanted:
            return values * (wanted / own if own else 0.0)
        # A face that is nearly all in shadow falls short.
        reached = min(wanted, weights @ lightened(values, _MOST_LOG_GAIN))
        log_gain = brentq(lambda x: weights @ lightened(values, x) - reached, 0, _MOST_LOG_GAIN)
        return lightened(values, log_gain)

    scaled = np.maximum(colors, 0, dtype=float) / max(1.0, colors.max())
    return np.stack([moved(*channel) for channel in zip(scaled.T, mean, strict=True)], -1)


def _quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    return _rebinned(values[order], weights[order], np.full(_QUANTILES, 1 / _QUANTILES))


def _rebinned(values: Array, widths: Array, new_widths: Array) -> Array:
    """The means of a step function over other steps. Both sets of widths sum to 1."""
    edges, area, new_edges = (np.r_[0, np.cumsum(x)] for x in (widths, values * widths, new_widths))
    return np.asarray(np.diff(np.interp(new_edges, edges, area)) / new_widths)


def _with_histogram(codes: Array, face: Array, weights: Array, quantiles: Array) -> Array:
    from scipy.ndimage import gaussian_filter

    # Equal pixels, as in a shadow, are ranked by their surroundings: chance would speckle them.
    around = gaussian_filter(codes.sum(-1, dtype=float), len(face) / 32)[face]
    values, even = codes[face], np.full(_QUANTILES, 1 / _QUANTILES)
    for channel, wanted in zip(values.T, quantiles.T, strict=True):
        order = np.lexsort((around, channel))
        channel[order] = _rebinned(wanted, even, weights[order])
    result = np.zeros_like(codes)
    result[face] = values
    return result


def _transform(codes: Array, coverage: Array) -> Array:
    """Of the face on a surround of its own mean, so that its rim adds little energy."""
    share = coverage[..., None]
    mean = (codes * share).sum((0, 1)) / share.sum()
    return np.fft.fft2((codes - mean) * share, axes=(0, 1))


def _with_spectrum(codes: Array, coverage: Array, target: Statistics) -> Array:
    """Keeps the phases. The target has an amplitude for each frequency, or a sum for each ring."""
    transform, wanted = _transform(codes, coverage), target["amplitude"]
    own = np.abs(transform) if wanted.ndim == 3 else _ring_sums(np.abs(transform))
    gain = np.divide(wanted, own, out=np.zeros_like(own), where=own > 1e-6)
    gain = gain if wanted.ndim == 3 else gain[_rings(len(codes))]
    detail = np.fft.ifft2(transform * gain, axes=(0, 1)).real
    share = coverage[..., None]
    return np.asarray(detail - (detail * share).sum((0, 1)) / share.sum() + target["level"])


@cache
def _rings(size: int) -> Array:
    """(size, size): each frequency of a transform, rounded to whole cycles per image."""
    cycles = np.fft.fftfreq(size, 1 / size)
    return np.asarray(np.round(np.hypot(cycles, cycles[:, None])), int)


def _ring_sums(amplitude: Array) -> Array:
    rings = _rings(len(amplitude)).ravel()
    return np.stack([np.bincount(rings, own) for own in amplitude.reshape(len(rings), -1).T], -1)
