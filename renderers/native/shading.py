"""Lambertian shading of a G-buffer, and summing its samples into pixels."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, kernel


@kernel
def irradiance(lamp: Array, origin: Array, normal: Array, light: Array) -> None:
    """Writes to `light` (N,) what an unhidden lamp (direction, 1 / distance) gives each sample."""
    lx, ly, lz, nearness = lamp[0], lamp[1], lamp[2], lamp[3]
    for k in range(len(light)):
        x, y, z, falloff = lx, ly, lz, F(1)
        if nearness:  # the compiler hoists this test out of the loop
            x, y = lx - origin[0, k] * nearness, ly - origin[1, k] * nearness
            z = lz - origin[2, k] * nearness
            squared = x * x + y * y + z * z
            falloff = F(1) / (squared * np.sqrt(squared))
        value = (normal[0, k] * x + normal[1, k] * y + normal[2, k] * z) * falloff
        light[k] = value if value > 0 else F(0)


@kernel
def expose(
    light: Array, albedo: Array, gains: Array, spans: Array, parts: int, image: Array
) -> None:
    """Adds gains (C,) × albedo (C, N) × light (N,) to an image (C or 1, H, W).

    `parts` is the number of samples in a pixel.
    """
    for channel in range(len(albedo)):
        plane, gain = min(channel, len(image) - 1), gains[channel]
        for y in range(len(spans)):
            start, left, columns = spans[y, 0], spans[y, 1], spans[y, 2]
            for part in range(U(parts)):
                first = start + part * columns
                for k in range(columns):
                    image[plane, y, left + k] += (
                        gain * albedo[channel, first + k] * light[first + k]
                    )


@kernel
def bounds(points: Array) -> Array:
    """(2, 3): a box around (3, N) points and the origin."""
    box = np.zeros((2, 3))
    # Floats of one sign are ordered as their bits, and integer maxima vectorise.
    for axis in range(3):
        signed, unsigned = points[axis].view(np.int32), points[axis].view(np.uint32)
        highest, lowest = np.int32(0), np.uint32(0x80000000)
        for k in range(len(signed)):
            highest, lowest = max(highest, signed[k]), max(lowest, unsigned[k])
        box[0, axis], box[1, axis] = np.uint32(lowest).view(F), np.int32(highest).view(F)
    return box
