"""Comparing a relit face with a photograph by fine local contrast.

A squared distance is ruled by the brightest pixels. Under a grazing light those are gloss and the
edges of shadows, which a recovered surface predicts worst, while the room's fill light shows the
face's marks faintly everywhere else. Local contrast gives every part of the face the same say.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facesim.compute import imaging, lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import FOUR
from facesim.compute.jit import F, Scalar, U, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, splat, total
from facesim.models.lighting.masked_blur import MaskedBlur, blurred_rows, masked_blur
from facesim.models.numerics.linear import pixels, unit_rows
from facesim.models.numerics.order import quantile

PITCH = 2.0  # mm across a pixel; finer images gain nothing, as a sitter moves

_LOCAL = 1.8  # mm: SD of the blur that gives the local mean
_DARK = 0.1  # of the image's mean: added to the local mean, so that black has no contrast
_SLIP_COST = 0.015  # share of a correlation that each mm of a probe's shift costs
_HALF_FILLED = 0.1  # of its RMS: an image whose darkest tenth ends here is half filled
_FRONTAL = 0.93  # the least z of a lamp that stands for fill light
_SHIFTS = np.array(list(np.ndindex(3, 3))) - 1  # pixels down and across

_Three = tuple[Lanes, Lanes, Lanes]


def frontal(directions: Array) -> Array:
    """The indices of those of (n, 3) lamps that are nearest to the camera."""
    return np.flatnonzero(directions[:, 2] >= min(_FRONTAL, directions[:, 2].max()))


class Seen(NamedTuple):
    """n probes, ready to be compared in any of the nine shifts."""

    strips: Array  # (n, 3, W) their local contrast in the line above, the same line and the next
    gains: Array  # (n, 9) what gives each shift length 1, less its cost
    fill: Array  # (n,) from 0, if a tenth of the image is black, towards 1 as its shadows are lit

    def shifted(self, probes: Array) -> Array:
        """(n, 9, W) these probes' strips in each shift, times its gain."""
        moved = np.stack([np.roll(self.strips[probes], by, 2) for by in (1, 0, -1)], 2)
        moved = moved.reshape(len(probes), len(_SHIFTS), -1)
        return np.asarray(np.multiply(moved, self.gains[probes, :, None], out=moved))


@dataclass(frozen=True, eq=False)
class Contrast:
    """Local contrast in one frame, at the P pixels of its mask.

    A strip holds those pixels in W places, with a gap at both ends of each line, so that a shift
    along the strip is a shift across the image. Its first and last lanes are empty, and whole fours
    lie between them.
    """

    mask: Array  # (S, S) bool
    pitch: float  # mm across a pixel
    half_edge: float  # a contrast beyond this counts little more
    plan: MaskedBlur
    uncover: Array  # (P,) 1 over the blurred mask
    sources: Array  # (3, W) the pixel above each place of a strip, at it and below it; P for none

    @classmethod
    def of(cls, mask: Array, pitch: float, half_edge: float = 1 / 12) -> Self:
        taps = imaging.gaussian_taps(float(np.clip(_LOCAL / pitch, 0.6, 8)))
        plan, size = masked_blur(mask, taps, "reflect"), np.count_nonzero(mask)
        uncover = 1 / blurred_rows(plan, np.ones((1, size), np.float32))[0]
        inside = np.pad(mask, 1)
        numbers = np.where(inside, np.cumsum(inside).reshape(inside.shape) - 1, size)
        row, column = np.nonzero(inside | np.roll(inside, 1, 1) | np.roll(inside, -1, 1))
        ends = (0, 0), (WIDTH, -len(row) % FOUR + WIDTH)
        lines = np.stack([numbers[row + down, column] for down in (-1, 0, 1)])
        sources = np.pad(lines, ends, constant_values=size)
        return cls(mask, pitch, half_edge, plan, uncover, sources.astype(np.uint32))

    def of_images(self, images: Array) -> Array:
        """(n, S, S), 0 outside the mask → (n, P) rows of length 1 or 0."""
        return self.of_rows(pixels(images, self.mask).astype(np.float32, copy=False))

    def of_rows(self, rows: Array) -> Array:
        """As `of_images`, from their (n, P) float32 pixels."""
        return unit_contrast(*self.parts(rows))

    def parts(self, rows: Array) -> Array:
        """(2, n, P) of (n, P) float32 pixels: their excess over the local mean, and the excess that
        makes an edge there. Unlike the contrast that they give, these add up as lights do.
        """
        return _parts(rows, self._local(rows), self.half_edge)

    def strips(self, rows: Array) -> Array:
        """(n, P) float32 → (n, W)."""
        return _placed(rows, self.sources[1])

    def seen(self, rows: Array) -> Seen:
        """Of (n, P) float32 probes."""
        local = self._local(rows)
        rms = np.sqrt(np.vecdot(local, local) / rows.shape[1])
        darkest = np.maximum(quantile(local, 0.1), 0)
        contrast = unit_contrast(*_parts(rows, local, self.half_edge))
        strips = _placed(contrast, self.sources.ravel()).reshape(len(rows), *self.sources.shape)
        lengths = _shifted_lengths(self.strips(np.ones((1, rows.shape[1]), np.float32))[0], strips)
        kept = np.maximum(1 - _SLIP_COST * self.pitch * np.hypot(*_SHIFTS.T), 0)
        gains = (kept / np.maximum(lengths, 1e-20)).astype(np.float32)
        return Seen(strips, gains, darkest / (darkest + _HALF_FILLED * rms + 1e-30))

    def _local(self, rows: Array) -> Array:
        return np.asarray(blurred_rows(self.plan, rows) * self.uncover)


def unit_contrast(excess: Array, edge: Array) -> Array:
    """Rows of length 1 or 0, from their `Contrast.parts`."""
    return unit_rows(excess / np.sqrt(excess * excess + edge * edge + 1e-30))


@kernel
def best_correlation(strip: Array, seen: Seen, probe: int) -> Scalar:
    """A strip's product with a probe, in the best of the nine shifts."""
    best = F(-np.inf)
    for shift, product in enumerate(_shifted_products(strip, seen.strips[probe])):
        best = max(best, product * seen.gains[probe, shift])
    return best


@kernel
def _shifted_products(strip: Array, lines: Array) -> tuple[Scalar, ...]:
    """A strip's products with one probe's (3, W) `Seen.strips`, in each of the nine shifts."""
    above = level = below = splat(0), splat(0), splat(0)
    width = len(strip)
    for at in range(WIDTH, width - WIDTH, WIDTH):
        own = load(strip, at + 1), load(strip, at), load(strip, at - 1)
        above = _plus(above, load(lines, at), own)
        level = _plus(level, load(lines, width + at), own)
        below = _plus(below, load(lines, 2 * width + at), own)
    return _totals(above) + _totals(level) + _totals(below)


@kernel
def _plus(a: _Three, factor: Lanes, b: _Three) -> _Three:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def _totals(sums: _Three) -> tuple[Scalar, Scalar, Scalar]:
    return total(sums[0]), total(sums[1]), total(sums[2])


@kernel
def _shifted_lengths(inside: Array, strips: Array) -> Array:
    """(n, 9) what each shift leaves within the mask."""
    lengths = np.empty((len(strips), len(_SHIFTS)))
    for image in range(len(strips)):
        for shift, energy in enumerate(_shifted_products(inside, strips[image] * strips[image])):
            lengths[image, shift] = np.sqrt(energy)
    return lengths


@kernel
def _parts(images: Array, local: Array, half_edge: float) -> Array:
    parts = np.empty((2, *images.shape), np.float32)
    for image in range(len(images)):
        dark = F(_DARK * abs(local[image].mean()))
        for p in range(U(images.shape[1])):
            parts[0, image, p] = images[image, p] - local[image, p]
            parts[1, image, p] = (local[image, p] + dark) * F(half_edge)
    return parts


@kernel
def _placed(rows: Array, sources: Array) -> Array:
    """`rows[:, sources]`, on whole cache lines, with 0 for the source P."""
    placed, row = lanes.zeros(len(rows), len(sources), F), np.zeros(rows.shape[1] + 1, F)
    for image in range(len(rows)):
        for p in range(U(rows.shape[1])):
            row[p] = rows[image, p]
        for place in range(U(len(sources))):
            placed[image, place] = row[sources[place]]
    return placed
