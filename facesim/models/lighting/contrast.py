"""Comparing a relit face with a photograph by fine local contrast.

A squared distance is ruled by the brightest pixels. Under a grazing light those are gloss and the
edges of shadows, which a recovered surface predicts worst, while the room's fill light shows the
face's marks faintly everywhere else. Local contrast gives every part of the face the same say.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, root, splat, store, total
from facesim.models.lighting.masked_blur import (
    MaskedBlur,
    blur,
    blurred_rows,
    frames_for,
    masked_blur,
    rows_for,
)
from facesim.models.numerics.linear import pixels
from facesim.models.numerics.order import quantile

PITCH = 2.0  # mm across a pixel; finer images gain nothing, as a sitter moves

_LOCAL = 1.8  # mm: SD of the blur that gives the local mean
_HALF_EDGE = 1 / 12  # a contrast beyond this counts little more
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

    frames: Array  # (n, area) their local contrast, in a `MaskedBlur`'s frame
    gains: Array  # (n, 9) what gives each shift length 1, less its cost
    fill: Array  # (n,) see `Contrast.fill`


@dataclass(frozen=True, eq=False)
class Contrast:
    """Local contrast in one frame, at the P pixels of its mask."""

    mask: Array  # (S, S) bool
    pitch: float  # mm across a pixel
    plan: MaskedBlur
    uncover: Array  # one of `rows_for`: 1 over the blurred mask

    @classmethod
    def of(cls, mask: Array, pitch: float) -> Self:
        taps = imaging.gaussian_taps(float(np.clip(_LOCAL / pitch, 0.6, 8)))
        plan, size = masked_blur(mask, taps, "reflect"), np.count_nonzero(mask)
        [uncover] = rows_for(plan, 1)
        uncover[:size] = 1 / blurred_rows(plan, np.ones((1, size), np.float32))[0]
        return cls(mask, pitch, plan, uncover)

    def of_images(self, images: Array) -> Array:
        """(n, S, S), 0 outside the mask → (n, P) rows of length 1 or 0."""
        return self.of_rows(self._rows(images))

    def of_rows(self, rows: Array) -> Array:
        """As `of_images`, from their (n, P) float32 pixels."""
        return _contrasts(self.plan, self.uncover, rows)

    def of_probes(self, images: Array) -> Array:
        """(n, 9, P): as `of_images`, in each shift of up to a pixel, and shortened by its cost."""
        return self.shifted(*self._framed(self._rows(images)))

    def shifted(self, frames: Array, gains: Array) -> Array:
        """As `of_probes`, from those parts of `Seen`."""
        moved = frames.take(self.plan.places + (_SHIFTS @ [self.plan.stride, 1])[:, None], 1)
        return np.asarray(np.multiply(moved, gains[..., None], out=moved))

    def fill(self, images: Array) -> Array:
        """(n,) from 0, if a tenth of the image is black, towards 1 as its shadows are lit."""
        return self._fill(self._rows(images))

    def seen(self, rows: Array) -> Seen:
        """Of (n, P) float32 probes."""
        return Seen(*self._framed(rows), self._fill(rows))

    def _rows(self, images: Array) -> Array:
        return pixels(images, self.mask).astype(np.float32, copy=False)

    def _framed(self, rows: Array) -> tuple[Array, Array]:
        frames, lengths = _into_frames(self.plan, self.of_rows(rows))
        kept = np.maximum(1 - _SLIP_COST * self.pitch * np.hypot(*_SHIFTS.T), 0)
        return frames, (kept / np.maximum(lengths, 1e-20)).astype(np.float32)

    def _fill(self, rows: Array) -> Array:
        local = blurred_rows(self.plan, rows) * self.uncover[: rows.shape[1]]
        rms = np.sqrt(np.vecdot(local, local) / rows.shape[1])
        darkest = np.maximum(quantile(local, 0.1), 0)
        return np.asarray(darkest / (darkest + _HALF_FILLED * rms + 1e-30))


@kernel
def contrast_of(plan: MaskedBlur, uncover: Array, row: Array, frames: Array, out: Array) -> Scalar:
    """Writes a row's local contrast to `out`, and returns what would give that length 1."""
    blur(plan, row, frames, out)
    size, summed, energy = len(plan.places), splat(0), splat(0)
    for at in range(0, size, WIDTH):
        summed += store(out, at, load(out, at) * load(uncover, at))
    dark = _DARK * abs(total(summed)) / size
    for at in range(0, size, WIDTH):
        excess, edge = load(row, at) - load(out, at), (load(out, at) + dark) * _HALF_EDGE
        contrast = store(out, at, excess / root(excess * excess + edge * edge + 1e-30))
        energy += contrast * contrast
    return F(1 / max(np.sqrt(total(energy)), 1e-20))


@kernel
def shifted_products(plan: MaskedBlur, row: Array, frame: Array) -> tuple[Scalar, ...]:
    """A row's products with a frame in each of the nine shifts."""
    above = level = below = splat(0), splat(0), splat(0)
    for chunk in range(U(len(plan.in_row))):
        own = load(row, plan.in_row[chunk]) * load(plan.inside, chunk * U(WIDTH))
        at = plan.in_frame[chunk]
        above = _add_across(above, own, frame, at - plan.stride)
        level = _add_across(level, own, frame, at)
        below = _add_across(below, own, frame, at + plan.stride)
    return _totals(above) + _totals(level) + _totals(below)


@kernel
def _add_across(sums: _Three, own: Lanes, frame: Array, at: int) -> _Three:
    left, middle, right = load(frame, at - 1), load(frame, at), load(frame, at + 1)
    return sums[0] + own * left, sums[1] + own * middle, sums[2] + own * right


@kernel
def _totals(sums: _Three) -> tuple[Scalar, Scalar, Scalar]:
    return total(sums[0]), total(sums[1]), total(sums[2])


@kernel
def _contrasts(plan: MaskedBlur, uncover: Array, images: Array) -> Array:
    rows, frames, result = rows_for(plan, 2), frames_for(plan, 2), np.empty_like(images)
    for image in range(len(images)):
        for p in range(U(images.shape[1])):
            rows[0, p] = images[image, p]
        gain = contrast_of(plan, uncover, rows[0], frames, rows[1])
        for p in range(U(images.shape[1])):
            result[image, p] = gain * rows[1, p]
    return result


@kernel
def _into_frames(plan: MaskedBlur, images: Array) -> tuple[Array, Array]:
    """(n, P) rows as frames, and the (n, 9) lengths that each shift leaves within the mask."""
    frames, lengths = frames_for(plan, len(images)), np.empty((len(images), len(_SHIFTS)))
    ones, squares = rows_for(plan, 1)[0], frames_for(plan, 1)[0]
    ones[:] = 1
    for image in range(len(images)):
        for p in range(U(images.shape[1])):
            frames[image, U(plan.places[p])] = images[image, p]
            squares[U(plan.places[p])] = images[image, p] ** 2
        for shift, energy in enumerate(shifted_products(plan, ones, squares)):
            lengths[image, shift] = np.sqrt(energy)
    return frames, lengths
