"""Rays that are held in memory, and the kernels that compare a probe with their cone."""

from typing import Any, NamedTuple, cast

import numpy as np
from numba import config
from numba.core.codegen import get_host_cpu_features

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import FOUR, four_zeros, load_four, plus, store_four
from facesim.compute.jit import Scalar, U, kernel
from facesim.compute.lanes import WIDTH, load, store, total
from facesim.models.lighting.contrast import Seen, contrast_of, shifted_products
from facesim.models.lighting.masked_blur import MaskedBlur, frames_for, rows_for
from facesim.models.lighting.pairs import group_end
from facesim.models.numerics import nnls

QUAD = 4  # rays, and probes, that are multiplied at once
TOGETHER = 64  # probes that meet a face's rays while those are in the cache
# Whether 16 running sums fit in the registers. If not, probes go one by one, to the same result.
_ROOM_FOR_16 = "+avx512f" in (cast(Any, config).CPU_FEATURES or get_host_cpu_features())
_STRIP = 48  # lanes of a quad of rays, which stay in the fastest cache for all those probes


class HeldRays(NamedTuple):
    """R rays of each of F faces. R is padded to whole quads, and the pixels to W, with zeros."""

    rays: Array  # (F, R, W) of length 1 or 0
    grams: Array  # (F, R, padded R) see `nnls.unit_gram`
    lit: Array  # (F, R / QUAD, W / WIDTH) the lanes in which a quad is not all 0, then the rest
    lit_counts: Array  # (F, R / QUAD)
    filled: Array  # (F, W) the contrast under frontal light


def held_rays(faces: int, rays: int, pixels: int) -> HeldRays:
    """Empty, until `hold` has been given each face."""
    quads, width = -(-rays // QUAD), row_width(pixels)
    rows = faces * quads * QUAD
    return HeldRays(
        lanes.zeros(rows, width, np.float32).reshape(faces, quads * QUAD, -1),
        lanes.zeros(rows, nnls.padded(rays), np.float32).reshape(faces, quads * QUAD, -1),
        np.zeros((faces, quads, width // WIDTH), np.uint32),
        np.zeros((faces, quads), np.int64),
        lanes.zeros(faces, width, np.float32),
    )


def row_width(pixels: int) -> int:
    """W: whole fours, and an odd number of lanes, so that rows fall in different cache sets."""
    return -(-pixels // FOUR) * FOUR + WIDTH


def hold(held: HeldRays, face: int, rays: Array, filled: Array) -> None:
    """Takes a face's (R, P) rays, in the order of `in_quads`, and its (P,) contrast."""
    (count, pixels), gram = rays.shape, nnls.gram_of(rays)
    scale = nnls.unit_scale(gram).astype(np.float32)
    np.multiply(rays, scale[:, None], out=held.rays[face, :count, :pixels])
    held.grams[face, :count], held.filled[face, :pixels] = nnls.unit_gram(gram), filled
    _list_lit(held.rays[face], held.lit[face], held.lit_counts[face])


def in_quads(directions: Array) -> Array:
    """An order of (R, 3) lights in which each quad are neighbours, and so share their shadows."""
    left, order = np.argsort(directions[:, 2]), []
    while len(left):
        left_by_nearness = left[np.argsort(-directions[left] @ directions[left[0]])]
        order.append(left_by_nearness[:QUAD])
        left = left[~np.isin(left, order[-1])]
    return np.concatenate(order)


@kernel
def _list_lit(rays: Array, lit: Array, counts: Array) -> None:
    for quad in range(len(lit)):
        for lane in range(lit.shape[1]):
            a, b, c, d = load_four(rays, quad * QUAD * rays.shape[1] + lane * WIDTH, rays.shape[1])
            lit[quad, counts[quad]] = lane * WIDTH
            counts[quad] += total(a + b + c + d) > 0


@kernel
def compared(
    held: HeldRays,
    plan: MaskedBlur,
    uncover: Array,
    rows: Array,
    seen: Seen,
    probes: Array,
    faces: Array,
) -> Array:
    """(2, K) for each pair, the energy that the cone explains and the correlation of contrast.

    `rows` (n, W) are the probes at length 1. Neighbouring pairs of one face are done together.
    """
    found, work = np.empty((2, len(faces))), nnls.workspace(held.grams[0])
    targets = lanes.zeros(TOGETHER, held.grams.shape[2], np.float32)
    sums = lanes.zeros(TOGETHER, QUAD * WIDTH, np.float32)
    relit, frames = lanes.zeros(1, rows.shape[1], np.float32)[0], frames_for(plan, 2)
    contrast, stop = rows_for(plan, 1)[0], 0
    while stop < len(faces):
        start, face = stop, faces[stop]
        stop = group_end(faces, start, TOGETHER)
        rays, gram, filled = held.rays[face], held.grams[face], held.filled[face]
        for quad in range(held.lit.shape[1]):
            lit = held.lit[face, quad, : held.lit_counts[face, quad]]
            _multiply(rays, quad * QUAD, lit, rows, probes[start:stop], sums, targets)
        for pair in range(start, stop):
            probe = probes[pair]
            found[0, pair], active, weights = nnls.solve(gram, targets[pair - start], work)
            _mix(rays, active, weights, relit)
            gain = contrast_of(plan, uncover, relit, frames, contrast)
            for at in range(0, len(plan.places), WIDTH):
                store(contrast, at, gain * load(contrast, at) + seen.fill[probe] * load(filled, at))
            best = -np.inf
            for shift, product in enumerate(shifted_products(plan, contrast, seen.frames[probe])):
                best = max(best, product * seen.gains[probe, shift])
            found[1, pair] = best
    return found


@kernel
def _multiply(
    rays: Array, first: int, lit: Array, rows: Array, probes: Array, sums: Array, targets: Array
) -> None:
    """Writes the products of a quad of rays with these probes to their `targets`."""
    width, grouped = rows.shape[1], len(probes) // QUAD * QUAD if _ROOM_FOR_16 else 0
    for row in range(len(probes)):
        store_four(sums, row * FOUR, WIDTH, four_zeros())
    for start in range(0, len(lit), _STRIP):
        strip = range(U(start), U(min(start + _STRIP, len(lit))))
        for row in range(0, grouped, QUAD):
            p, q, own = probes[row] * width, probes[row + 1] * width, row * FOUR
            r, s = probes[row + 2] * width, probes[row + 3] * width
            a, b = load_four(sums, own, WIDTH), load_four(sums, own + FOUR, WIDTH)
            c, d = load_four(sums, own + 2 * FOUR, WIDTH), load_four(sums, own + 3 * FOUR, WIDTH)
            for k in strip:
                at: Scalar = np.int64(lit[k])
                quad = load_four(rays, first * width + at, width)
                a, b = plus(a, load(rows, p + at), quad), plus(b, load(rows, q + at), quad)
                c, d = plus(c, load(rows, r + at), quad), plus(d, load(rows, s + at), quad)
            for offset, four in enumerate((a, b, c, d)):
                store_four(sums, own + offset * FOUR, WIDTH, four)
        for row in range(grouped, len(probes)):
            p, a = probes[row] * width, load_four(sums, row * FOUR, WIDTH)
            for k in strip:
                at = np.int64(lit[k])
                a = plus(a, load(rows, p + at), load_four(rays, first * width + at, width))
            store_four(sums, row * FOUR, WIDTH, a)
    for row in range(len(probes)):
        for ray in range(QUAD):
            targets[row, first + ray] = total(load(sums, row * FOUR + ray * WIDTH))


@kernel
def _mix(rays: Array, active: Array, weights: Array, image: Array) -> None:
    width = rays.shape[1]
    for at in range(0, width - WIDTH, FOUR):
        four = four_zeros()
        for k in range(U(len(active))):
            ray: Scalar = np.int64(active[k])
            four = plus(four, weights[k], load_four(rays, ray * width + at, WIDTH))
        store_four(image, at, WIDTH, four)
