"""Lambertian shading of a G-buffer, and summing its samples into pixels."""

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
from facesim.compute.lanes import WIDTH, greatest, least, load, most, root, splat, store
from facesim.compute.picking import leading, load_where, store_where


@kernel
def irradiance(lamp: Array, origin: Array, normal: Array, light: Array) -> None:
    """Writes to `light` (N,) what an unhidden lamp (direction, 1 / distance) gives each sample."""
    lx, ly, lz, nearness, n = lamp[0], lamp[1], lamp[2], lamp[3], len(light)
    for at in range(0, n, WIDTH):
        nx, ny, nz = load(normal, at), load(normal, n + at), load(normal, 2 * n + at)
        if nearness:
            x, y = lx - load(origin, at) * nearness, ly - load(origin, n + at) * nearness
            z = lz - load(origin, 2 * n + at) * nearness
            squared = x * x + y * y + z * z
            value = (nx * x + ny * y + nz * z) / (squared * root(squared))
        else:
            value = nx * lx + ny * ly + nz * lz
        store(light, at, most(value, 0))


@kernel
def expose(
    light: Array, albedo: Array, gains: Array, spans: Array, parts: int, adds: bool, image: Array
) -> None:
    """Writes, or `adds`, gains (C,) × albedo (C, N) × light (N,) to an image (C or 1, H, W).

    `parts` is the number of samples in a pixel.
    """
    size, n, written = len(spans), len(light), 0
    for channel in range(len(albedo)):
        plane, gain = min(channel, len(image) - 1), gains[channel]
        fresh = not adds and plane == channel
        for y in range(size):
            start, columns = spans[y, 0], spans[y, 2]
            left = (plane * size + y) * size + spans[y, 1]
            if fresh and columns:
                # Row by row, as clearing a large image first would fetch it from memory twice.
                _clear(image, written, left)
                written = left + columns
            for x in range(0, columns, WIDTH):
                total = load(albedo, channel * n + start + x) * load(light, start + x)
                for part in range(1, parts):
                    at = start + part * columns + x
                    total += load(albedo, channel * n + at) * load(light, at)
                if columns - x >= WIDTH:
                    before = splat(0) if fresh else load(image, left + x)
                    store(image, left + x, before + gain * total)
                else:
                    kept = leading(columns - x)
                    before = splat(0) if fresh else load_where(image, left + x, kept)
                    store_where(image, left + x, before + gain * total, kept)
        if fresh:
            _clear(image, written, (plane + 1) * size * size)
            written = (plane + 1) * size * size


@kernel
def _clear(image: Array, start: int, stop: int) -> None:
    while stop - start > WIDTH:
        store(image, start, splat(0))
        start += WIDTH
    store_where(image, start, splat(0), leading(stop - start))


@kernel
def bounds(points: Array, box: Array) -> None:
    """Writes to `box` (2, 3) the lowest and highest corner of (3, N) points and the origin."""
    n = points.shape[1]
    for axis in range(3):
        low = high = splat(0)
        for at in range(axis * n, axis * n + n, WIDTH):
            low, high = least(load(points, at), low), most(load(points, at), high)
        box[0, axis], box[1, axis] = -greatest(0 - low), greatest(high)
