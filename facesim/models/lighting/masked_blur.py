"""A separable blur of images that are held as rows of the P pixels in a mask, for kernels."""

from typing import Literal, NamedTuple

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel
from facesim.compute.lanes import WIDTH, load, store

Edge = Literal["reflect", "symmetric"]  # what lies beyond the image, as in `np.pad`


class MaskedBlur(NamedTuple):
    """The image is 0 outside the mask, and is blurred in a flat frame that has margins.

    A chunk is up to WIDTH neighbouring pixels of one line of the mask.
    """

    taps: Array  # (reach + 1,) from the centre outwards
    stride: int  # of the frame's lines
    area: int  # of the frame
    places: Array  # (P,) each pixel's place in the frame
    in_row: Array  # (C,) where each chunk starts in a row
    in_frame: Array  # (C,) and in the frame
    inside: Array  # (C, WIDTH) 1 for the pixels that it has
    mirrored: Array  # (M, 2) places in the margins, and the pixels that they repeat
    nearby: Array  # where the lanes start that cover the mask and its reach to either side


def masked_blur(mask: Array, taps: Array, edge: Edge) -> MaskedBlur:
    """For an odd number of symmetric taps."""
    reach = len(taps) // 2
    margin = reach + 1
    spare = -(mask.shape[1] + 2 * margin) % WIDTH
    numbers = np.where(mask, np.cumsum(mask).reshape(mask.shape), 0)
    room = (1, 2), (1, 1 + spare)
    shown, own = (np.pad(np.pad(numbers, reach, mode), room) for mode in (edge, "constant"))
    places, margins = np.flatnonzero(own), np.flatnonzero(shown != own)
    starts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    along = np.arange(len(places)) - starts.repeat(np.diff(starts, append=len(places)))
    in_row = np.flatnonzero(along % WIDTH == 0)
    inside = lanes.zeros(len(in_row), WIDTH, np.float32)
    inside[:] = np.arange(WIDTH) < np.diff(in_row, append=len(places))[:, None]
    nearby = np.unique((places[:, None] + np.arange(-reach, reach + 1)) // WIDTH) * WIDTH
    mirrored = np.column_stack([margins, shown.ravel()[margins] - 1])
    half = taps[reach:].astype(np.float32)
    return MaskedBlur(
        half, own.shape[1], own.size, places, in_row, places[in_row], inside, mirrored, nearby
    )


@kernel
def rows_for(plan: MaskedBlur, count: int) -> Array:
    """Rows of zeros for images. Each has spare lanes after its P pixels, which stay 0."""
    return lanes.zeros(count, lanes.padded(len(plan.places)) + WIDTH, np.float32)


@kernel
def frames_for(plan: MaskedBlur, count: int) -> Array:
    return lanes.zeros(count, plan.area, np.float32)


@kernel
def into_frame(plan: MaskedBlur, row: Array, frame: Array) -> None:
    for chunk in range(U(len(plan.in_row))):
        own = load(row, plan.in_row[chunk]) * load(plan.inside, chunk * U(WIDTH))
        store(frame, plan.in_frame[chunk], own)


@kernel
def blur(plan: MaskedBlur, row: Array, frames: Array, blurred: Array) -> None:
    """From one of `rows_for` to another, by way of two `frames_for`."""
    taps, sharp, halfway = plan.taps, frames[0], frames[1]
    into_frame(plan, row, sharp)
    for k in range(U(len(plan.mirrored))):
        sharp[U(plan.mirrored[k, 0])] = row[U(plan.mirrored[k, 1])]
    for k in range(U(len(plan.nearby))):
        store(halfway, plan.nearby[k], _filtered(sharp, plan.nearby[k], plan.stride, taps))
    for chunk in range(U(len(plan.in_row))):
        value = _filtered(halfway, plan.in_frame[chunk], 1, taps)
        store(blurred, plan.in_row[chunk], value * load(plan.inside, chunk * U(WIDTH)))


@kernel
def _filtered(frame: Array, at: int, step: int, taps: Array) -> lanes.Lanes:
    value = load(frame, at) * taps[0]
    for k in range(1, len(taps)):
        value += (load(frame, at - k * step) + load(frame, at + k * step)) * taps[U(k)]
    return value


@kernel
def blurred_rows(plan: MaskedBlur, images: Array) -> Array:
    """(n, P) float32 → (n, P)."""
    rows, frames, result = rows_for(plan, 2), frames_for(plan, 2), np.empty_like(images)
    for image in range(len(images)):
        for p in range(U(images.shape[1])):
            rows[0, p] = images[image, p]
        blur(plan, rows[0], frames, rows[1])
        for p in range(U(images.shape[1])):
            result[image, p] = rows[1, p]
    return result
