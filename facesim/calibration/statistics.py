"""Statistics that are measured in the same way on photographs and on renders.

Each takes a `Sample` and gives numbers on a scale where 0.1 is a difference of about a tenth.
Medians over people keep a blink or a flash that failed from counting.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_erosion

from facesim.compute.arrays import Array
from facesim.compute.imaging import blurred, filtered, resized, sobel

FRONTAL = 7  # lights, among which a face is nearly free of shadows and so of rank 3
_CELLS = 16  # along a side of the frame, for shading
_DARK = 0.03  # of the frontal image: added before a logarithm


@dataclass(frozen=True, eq=False)
class Sample:
    images: Array  # (F, L, H, W) linear grey, most frontal light first; NaN if missing
    mask: Array  # (H, W) bool
    directions: Array  # (L, 3) as stated
    pitch: float  # mm across a pixel

    @cached_property
    def frontal(self) -> Array:
        """(F, H, W): each face's mean over the most frontal lights."""
        return np.asarray(np.nanmean(self.images[:, :FRONTAL], 1))

    @cached_property
    def levels(self) -> Array:
        """(F,) the mean of each."""
        return np.asarray(self.frontal[:, self.mask].mean(1))

    @cached_property
    def inner(self) -> Array:
        """The mask without the rim that a filter mixes with the surround."""
        return np.asarray(binary_erosion(self.mask, iterations=max(2, round(5 / self.pitch))))

    @cached_property
    def shading(self) -> Array:
        """(F, L, C): the log of each cell's brightness over the frontal image's. Albedo cancels."""
        shape = _CELLS, _CELLS
        whole = resized(self.mask.astype(np.float32), shape) > 0.99
        cells = resized(self.images, shape)[..., whole]
        frontal = resized(self.frontal, shape)[:, None, whole]
        return np.asarray(np.log(np.maximum(cells, 0) / np.maximum(frontal, 1e-6) + _DARK))


def shading(sample: Sample) -> Array:
    """Where each light falls on the typical face, and how dark the rest is."""
    middle = np.nanmedian(sample.shading, 0)
    typical = np.nanmean(np.clip(sample.shading, middle - 0.7, middle + 0.7), 0)
    # A lamp's own strength moves all its cells together, so their mean counts for less.
    return np.ravel((typical - 0.5 * typical.mean(1, keepdims=True)) * 30 / typical.size**0.5)


def facing(sample: Sample) -> Array:
    """How much faces differ in the side from which they catch most light."""
    brightness = np.log(np.exp(sample.shading).mean(2))
    own = np.nan_to_num(brightness - np.nanmedian(brightness, 0)).clip(-0.5, 0.5)
    terms = np.column_stack([sample.directions, np.ones(len(sample.directions))])
    leanings = np.linalg.lstsq(terms, own.T)[0][:2]
    return np.asarray(np.log(leanings.std(1, ddof=1) + 0.005))


def lamp_faults(sample: Sample) -> Array:
    """How far the strengths and directions are from a smooth function of the stated lights."""
    typical = np.exp(np.nanmedian(sample.shading, 0))
    strength = typical.mean(1, keepdims=True)
    x, y = sample.directions[:, :2].T
    terms = np.stack([x, y, np.ones_like(x), x * x, x * y, y * y], 1)
    measured = np.hstack([np.log(strength), typical / strength])
    smooth = np.linalg.lstsq(terms, measured)[0]
    left = measured - terms @ smooth
    slips = np.linalg.lstsq(smooth[:2, 1:].T, left[:, 1:].T)[0]
    return np.log([_rms(left[:, 0]) + 0.002, _rms(slips) + 0.002])


def drifting(sample: Sample) -> Array:
    """How far the fine detail of other images lies from that of the frontal ones, in mm."""
    shifts = []
    for images, frontal, level in zip(sample.images, sample.frontal, sample.levels, strict=True):
        face = _Face(frontal / level, sample.inner, 1 / sample.pitch)
        shifts.append([face.shift(image / level) for image in images[FRONTAL:]])
    # Shading moves edges too, but alike in every face.
    own = np.linalg.norm(shifts - np.nanmedian(shifts, 0), axis=-1)
    return np.log([np.nanmedian(own) + 1e-3])


def dark_noise(sample: Sample) -> float:
    """The SD from pixel to pixel in the darkest twentieth of all that is shown."""
    images = sample.images[:, -FRONTAL:]
    local, fine = blurred(images, 2)[..., sample.inner], _finest(images)[..., sample.inner]
    return _typical(fine[local <= np.nanquantile(local, 0.05)])


def detail(sample: Sample) -> Array:
    """The statistics that DETAILS names."""
    each = []
    for images, frontal, level in zip(sample.images, sample.frontal, sample.levels, strict=True):
        face = _Face(frontal / level, sample.inner, 1 / sample.pitch)
        exists = ~np.isnan(images[:, sample.inner]).any(1)
        near, far = (images[part][exists[part]] / level for part in np.s_[:FRONTAL, FRONTAL:])
        each.append([*face.beyond_lambert(near), *face.under_oblique_lights(far), face.sharpness()])
    return np.asarray(np.log(np.append(np.nanmedian(each, 0), dark_noise(sample)) + 1e-5))


DETAILS = (
    "noise in the light",
    "rigid movement (mm)",
    "other movement (mm)",
    "steepness of shadows' edges",
    "grain under oblique lights",
    "fine over coarse detail",
    "noise in the dark",
)


@dataclass(frozen=True, eq=False)
class _Face:
    frontal: Array  # (H, W), of mean 1
    inner: Array  # (H, W) bool
    millimetre: float  # in pixels

    def band(self, images: Array, fine: float, coarse: float) -> Array:
        """(…, inner pixels): what lies between two blurs, whose SDs are in mm."""
        sharper, softer = (blurred(images, size * self.millimetre) for size in (fine, coarse))
        return np.asarray((sharper - softer)[..., self.inner])

    def sharpness(self) -> float:
        logs = np.log(np.maximum(self.frontal, 0) + 0.1)
        return _typical(self.band(logs, 0.3, 0.7)) / _typical(self.band(logs, 0.7, 1.5))

    def shift(self, image: Array) -> Array:
        """(2,) mm from the frontal image, where this one is well lit; NaN if that is nowhere."""
        ratio = blurred(image / (np.maximum(self.frontal, 0) + _DARK), 2 * self.millimetre)
        if (lit := ratio[self.inner] > 0.5).mean() < 0.1:
            return np.full(2, np.nan)
        logs, own = (np.log(np.maximum(x, 0) + _DARK) for x in (self.frontal, image))
        terms = self.band(np.stack([*sobel(logs), logs]), 0.7, 1.5).T[lit]
        weights = 1 / np.hypot(np.linalg.norm(terms, axis=1), _rms(terms) + 1e-9)
        fitted = np.linalg.lstsq(terms * weights[:, None], self.band(own, 0.7, 1.5)[lit] * weights)[
            0
        ]
        return np.asarray(8 * fitted[:2] / self.millimetre)

    def under_oblique_lights(self, images: Array) -> list[float]:
        """How steep the edges of shadows are, and how grainy the lit skin is."""
        ratios = images / (np.maximum(self.frontal, 0) + _DARK)
        if not (lit := ratios[:, self.inner] > 0.3).any():
            return [np.nan] * 2
        steepest = [
            np.quantile(np.hypot(*sobel(blurred(ratios, size)))[:, self.inner], 0.99, 1)
            for size in (0.3 * self.millimetre, 2.5 * self.millimetre)
        ]
        # A sitter who has moved leaves a trace of the frontal image's slopes, which is not grain.
        logs = np.log(np.maximum(self.frontal, 0) + _DARK)
        traces = self.band(np.stack([logs, *sobel(logs)]), 1, 2).T
        grain = []
        for fine, ratio, shown in zip(self.band(ratios, 1, 2), ratios, lit, strict=True):
            own, weights = fine[shown] / ratio[self.inner][shown], traces[shown]
            grain.append(np.abs(own - weights @ np.linalg.lstsq(weights, own)[0]))
        smoothest = np.quantile(np.concatenate(grain), 0.25)  # the skin, not the features
        return [float(np.median(steepest[0] / (steepest[1] + 1e-6))), float(smoothest)]

    def beyond_lambert(self, images: Array) -> list[float]:
        """Noise, and rigid and other movement: what rank 3 leaves of frontal images."""
        if len(images) < 5:
            return [np.nan] * 3
        rows = images[:, self.inner].astype(float)
        beyond = np.linalg.eigh(rows @ rows.T)[1][:, :-3]
        left = np.einsum("lk,kyx->lyx", beyond @ beyond.T, images)
        # A small movement changes an image by its slopes times the displacement.
        right, down = np.stack(sobel(self.frontal)) * self.millimetre / 8
        y, x = (
            (place - place[self.inner].mean()) / np.hypot(*np.std(np.nonzero(self.inner), 1))
            for place in np.mgrid[: len(self.inner), : len(self.inner)]
        )
        rigid = np.stack([right, down, x * right + y * down, y * right - x * down])
        modes, changes = self.band(rigid, 0.7, 2).T, self.band(left, 0.7, 2).T
        slope = np.linalg.norm(modes[:, :2], axis=1, keepdims=True)
        weights = 1 / np.hypot(slope, _rms(slope) + 1e-9)  # or the eyes alone would decide
        modes, changes = modes * weights, changes * weights
        amounts = np.linalg.lstsq(modes, changes)[0]
        changes = changes - modes @ amounts
        thirds = [3 * (at - at.min()) // (np.ptp(at) + 1) for at in np.nonzero(self.inner)]
        ninths = [3 * thirds[0] + thirds[1] == part for part in range(9)]
        local = [np.linalg.lstsq(modes[part, :2], changes[part])[0] for part in ninths]
        return [
            _typical(_finest(left)[:, self.inner]),
            float(np.median(np.linalg.norm(amounts, axis=0))),
            float(np.median(np.linalg.norm(local, axis=1))),
        ]


def _finest(images: Array) -> Array:
    """A filter that smooth shading does not pass, and that keeps white noise's SD."""
    taps = np.array([1, -2, 1]) / 6**0.5
    return filtered(images, taps, taps, mirrored=True)


def _typical(values: Array) -> float:
    """An SD about 0 that the largest tenth of the values do not sway."""
    sizes = np.abs(values)
    return float(1.34 * np.minimum(sizes, np.quantile(sizes, 0.9)).mean())


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
