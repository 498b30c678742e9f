"""Non-negative least squares on the normal equations, by an active set.

For the R columns of A, the rays, and a b of length 1 or 0, it finds the x ≥ 0 that minimises
|Ax − b|. As in Lawson and Hanson's method, the ray of steepest gradient joins the active ones.
The inverse of their Gram matrix is kept up to date, so that every step is a few passes over lanes.
"""

from typing import Any

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import FOUR, load_four, plus
from facesim.compute.jit import Scalar, U, kernel, lowest_bit
from facesim.compute.lanes import (
    WIDTH,
    greatest,
    load,
    most,
    store,
    total,
    where_greater,
)
from facesim.compute.picking import greater

Workspace = tuple[Array, Array, Array, Array]

_WEIGHTS, _TRADE, _OVERLAP = range(3)  # rows of a workspace's vectors


def nearest_in_cone(gram: Array, targets: Array) -> tuple[Array, Array]:
    """Each |Ax|², (n,), and each x, (n, R) float32, from AᵀA (R, R) and each Aᵀb (n, R).

    They are as precise as the targets' type.
    """
    scale = unit_scale(gram)
    scaled = np.zeros((len(targets), padded(len(gram))), targets.dtype)
    scaled[:, : len(gram)] = targets * scale
    energy, weights = _solve_each(unit_gram(gram, targets.dtype), scaled)
    return energy, (weights * scale).astype(np.float32)


def unit_scale(gram: Array) -> Array:
    """(R,) what gives each ray length 1. Rays that are next to nothing are left out, with 0."""
    lengths = np.sqrt(np.diagonal(gram))
    return np.where(lengths > 1e-6 * lengths.max(), 1 / np.maximum(lengths, 1e-30), 0)


def unit_gram(gram: Array, dtype: Any = np.float32) -> Array:
    """(R, padded(R)): the Gram matrix of the rays at length 1, as `solve` takes it."""
    scale, scaled = unit_scale(gram), lanes.zeros(len(gram), padded(len(gram)), dtype)
    scaled[:, : len(gram)] = gram * scale * scale[:, None]
    return scaled


def padded(rays: int) -> int:
    """The length of a row of a `unit_gram`, and of a target."""
    return -(-rays // FOUR) * FOUR


@kernel
def workspace(gram: Array) -> Workspace:
    """What `solve` works in, for any `unit_gram` of this shape and type."""
    width = gram.shape[1]
    numbers = lanes.zeros(1, width, gram.dtype)[0]
    for ray in range(width):
        numbers[ray] = ray
    inverse = lanes.zeros(len(gram), width + WIDTH, np.float64)  # rows that miss each other's cache
    return np.zeros(width, np.uint64), lanes.zeros(3, width, np.float64), inverse, numbers


@kernel
def solve(gram: Array, target: Array, work: Workspace) -> tuple[float, Array, Array]:
    """|Ax|², the active rays and their weights, for rays of length 1.

    The two arrays are part of the workspace, and last until it is used again.
    """
    active, vectors, inverse, numbers = work
    weights, trade, overlap = vectors[_WEIGHTS], vectors[_TRADE], vectors[_OVERLAP]
    tolerance = 1e-6 if gram.itemsize == 4 else 1e-10  # above the gradient's rounding
    count: Scalar = np.int64(0)  # a plain 0 would compile each helper once more
    stride = inverse.shape[1]
    for at in range(0, vectors.size, WIDTH):
        store(vectors, at, 0)
    for _ in range(3 * len(gram)):
        ray, slope = _steepest(gram, target, active, weights, count, numbers)
        if not slope > tolerance or count == len(gram):
            break
        # `trade` is the mixture of active rays that is nearest to the new one, and `pivot` the
        # squared distance between the two. The new ray's weight grows as that mixture gives way.
        for k in range(U(count)):
            overlap[k] = gram[ray, active[k]]
        pivot, gained = np.float64(gram[ray, ray]), 0.0
        for at in range(0, count, WIDTH):
            mixture = load(inverse, at) * overlap[0]
            for k in range(1, count):
                mixture += load(inverse, k * stride + at) * overlap[U(k)]
            pivot -= total(store(trade, at, mixture) * load(overlap, at))
        while True:
            step, leaving = _step(weights, trade, count, slope / max(pivot, 1e-12))
            for at in range(0, count, WIDTH):
                store(weights, at, most(load(weights, at) - step * load(trade, at), 0))
            gained, slope = gained + step, slope - step * pivot
            if leaving < 0:
                break
            share = trade[leaving] / inverse[leaving, leaving]
            pivot += share * trade[leaving]
            for at in range(0, count, WIDTH):
                row = store(overlap, at, load(inverse, leaving * stride + at))
                store(trade, at, load(trade, at) - share * row)
            _add_outer(inverse, overlap, count, -1 / overlap[leaving])
            count -= 1
            _move_last(active, vectors, inverse, count, leaving)
        active[count], weights[count], trade[count] = ray, gained, -1
        count += 1
        _add_outer(inverse, trade, count, 1 / max(pivot, 1e-12))
    energy = 0.0
    for k in range(count):
        energy += weights[k] * target[active[k]]
        for at in range(0, count, WIDTH):
            store(inverse, k * stride + at, 0)
    return energy, active[:count], weights[:count]


@kernel
def _steepest(
    gram: Array, target: Array, active: Array, weights: Array, count: int, numbers: Array
) -> tuple[Scalar, float]:
    """The ray along which the distance falls fastest, and that slope."""
    width, best, which = gram.shape[1], load(numbers, 0) * 0, load(numbers, 0)
    for at in range(0, width, FOUR):
        slopes = load_four(target, at, WIDTH)
        for k in range(U(count)):
            ray: Scalar = np.int64(active[k])
            slopes = plus(slopes, -weights[k], load_four(gram, ray * width + at, WIDTH))
        a, b, c, d = slopes
        ab, cd, first = most(a, b), most(c, d), load(numbers, at)
        in_ab = where_greater(a, b, first, first + WIDTH)
        in_cd = where_greater(c, d, first + 2 * WIDTH, first + 3 * WIDTH)
        which = where_greater(most(ab, cd), best, where_greater(ab, cd, in_ab, in_cd), which)
        best = most(most(ab, cd), best)
    slope = greatest(best)
    return U(np.int64(greatest(where_greater(slope, best, 0, which)))), np.float64(slope)


@kernel
def _step(weights: Array, trade: Array, count: int, wanted: float) -> tuple[float, Scalar]:
    """As much of the wanted step as keeps the weights ≥ 0, and the place that stops it, or −1."""
    step, leaving = wanted, np.int64(-1)
    for at in range(0, count, WIDTH):
        short = U(greater(wanted * load(trade, at), load(weights, at)))
        while short:
            k, short = U(at) + lowest_bit(short), short & (short - U(1))
            if weights[k] < step * trade[k]:
                step, leaving = weights[k] / trade[k], np.int64(k)
    return step, leaving


@kernel
def _add_outer(inverse: Array, vector: Array, count: int, gain: float) -> None:
    for at in range(0, count, WIDTH):
        scaled = load(vector, at) * gain
        for k in range(count):
            place = k * inverse.shape[1] + at
            store(inverse, place, load(inverse, place) + scaled * vector[U(k)])


@kernel
def _move_last(active: Array, vectors: Array, inverse: Array, last: int, place: int) -> None:
    """The last active ray takes this place. Everything beyond the active rays stays 0."""
    for at in range(0, last + 1, WIDTH):
        store(inverse, place * inverse.shape[1] + at, load(inverse, last * inverse.shape[1] + at))
        store(inverse, last * inverse.shape[1] + at, 0)
    for k in range(U(last)):
        inverse[k, U(place)], inverse[k, U(last)] = inverse[k, U(last)], 0
    for k in range(U(3)):
        vectors[k, U(place)], vectors[k, U(last)] = vectors[k, U(last)], 0
    active[place] = active[last]


@kernel
def _solve_each(gram: Array, targets: Array) -> tuple[Array, Array]:
    energy, solutions = np.zeros(len(targets)), np.zeros((len(targets), len(gram)))
    work = workspace(gram)
    for probe in range(len(targets)):
        energy[probe], active, weights = solve(gram, targets[probe], work)
        for k in range(len(active)):
            solutions[probe, active[k]] += weights[k]
    return energy, solutions
