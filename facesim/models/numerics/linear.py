"""Linear algebra that the models share."""

from collections.abc import Callable

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
from facesim.compute.lanes import WIDTH, aligned, load, prefetch, store
from facesim.models.numerics.eigen import leading_vectors


def pixels(images: Array, mask: Array) -> Array:
    """(n, H, W) → (n, P) float32: the pixels inside the mask."""
    return np.take(images.reshape(len(images), -1), np.flatnonzero(mask), 1)


def pictures(rows: Array, mask: Array) -> Array:
    """(..., P) → (..., H, W) float32: the inverse of `pixels`."""
    frames = np.zeros((*rows.shape[:-1], *mask.shape), np.float32)
    frames[..., mask] = rows
    return frames


def unit_rows(rows: Array) -> Array:
    """Rows scaled to length 1; a row of zeros stays so."""
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.asarray(rows / np.maximum(lengths, 1e-20))


def unit_pixels(images: Array, mask: Array, centre: bool = False) -> Array:
    """(n, H, W) → (n, P) float32 rows of length 1, of mean 0 too if `centre`; or rows of zeros."""
    flat = np.ascontiguousarray(images, np.float32).reshape(len(images), mask.size).view()
    flat.flags.writeable = False  # one compiled signature, whatever the caller's array is
    runs = np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False)).reshape(-1, 2)
    rows = aligned(len(images), int(mask.sum()))
    threads.each(
        lambda at: _gather_unit(flat[at], runs, centre, rows[at]), threads.spans(len(rows))
    )
    return rows


def standardized(images: Array, mask: Array) -> Array:
    """(n, P) rows of mean 0 and length 1, so that brightness and contrast do not count."""
    return unit_pixels(images, mask, centre=True)


@kernel
def _gather_unit(flat: Array, runs: Array, centre: bool, rows: Array) -> None:
    for n in range(len(rows)):
        row, filled = rows[n], 0
        # Summing differences from one pixel makes a uniform image exactly zero.
        origin = flat[n, runs[0, 0]] if centre else np.float32(0)
        for run in range(len(runs)):
            start, count = n * flat.shape[1] + runs[run, 0], runs[run, 1] - runs[run, 0]
            if count < WIDTH:
                for i in range(count):
                    row[filled + i] = flat[n, runs[run, 0] + i] - origin
            else:
                for step in range(0, count, WIDTH):
                    at = min(step, count - WIDTH)  # the last lanes overlap the ones before
                    prefetch(flat, start + at + flat.shape[1])  # the next image
                    store(row, filled + at, load(flat, start + at) - origin)
            filled += count
        total = energy = 0.0
        for i in range(len(row)):
            total += np.float64(row[i])
            energy += np.float64(row[i]) * np.float64(row[i])
        mean = total / len(row) if centre else 0.0
        scale = np.float32(1 / max(np.sqrt(max(energy - mean * total, 0.0)), 1e-20))
        shift = np.float32(mean)
        for i in range(len(row)):
            row[i] = (row[i] - shift) * scale


def blocks(count: int, width: int) -> list[slice]:
    """Equal shares of `count` rows for the threads, to be multiplied by `width` others.

    A narrow product is limited by memory, so its blocks are small enough to stay in the cache.
    """
    rounds = -(-count // (min(max(2 * width, 48), 512) * threads.count()))
    return threads.spans(count, rounds)


def in_blocks(work: Callable[[Array], Array], images: Array, width: int) -> Array:
    """`work(images)`, in `blocks` on all threads."""
    parts = [images[block] for block in blocks(len(images), width)]
    return np.concatenate(threads.each_without_blas_threads(work, parts))


def first_copies(rows: Array) -> Array:
    """(n,) for each float32 row, the index of the first row that equals it.

    BLAS rounds a row's products by its place in the matrix. Reading the first copy's result
    makes identical faces tie exactly.
    """
    checksums = rows.view(np.uint32).sum(1, dtype=np.uint32)
    _, first, group = np.unique(checksums, return_index=True, return_inverse=True)
    copies = first[group]
    for row in np.flatnonzero(copies != np.arange(len(rows))):
        earlier = np.flatnonzero(group[: row + 1] == group[row])
        copies[row] = next(k for k in earlier if np.array_equal(rows[k], rows[row], True))
    return copies


def principal_axes(rows: Array, count: int, rough: bool = False) -> Array:
    """(k, P) float32 leading right singular vectors; k is less than `count` if the rank is.

    Each is signed so that its sum of cubes is positive, whatever the order of the rows.
    """
    energy, vectors = leading_vectors(rows, count, rough)
    axes = ((vectors / np.sqrt(energy)).T.astype(rows.dtype) @ rows).astype(np.float32)
    return np.asarray(axes * np.copysign(1, np.vecdot(axes * axes, axes))[:, None])


def numbered(name: str, images: Array) -> dict[str, Array]:
    return {f"{name} {index}": image for index, image in enumerate(images, 1)}
