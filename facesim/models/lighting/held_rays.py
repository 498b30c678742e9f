"""Rays that are held in memory, and the kernels that compare a probe with their cone."""

from typing import NamedTuple

import numpy as np

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.fours import FOUR, four_zeros, load_four, plus, store_four
from facesim.compute.halves import first_halves, paired, second_halves
from facesim.compute.jit import F, Scalar, U, kernel
from facesim.compute.lanes import WIDTH, load, root, splat, store, total
from facesim.models.lighting.contrast import Contrast, Seen, best_correlation
from facesim.models.numerics import nnls
from facesim.models.numerics.eigen import gram_of
from facesim.models.numerics.pair_products import group_end

_TOGETHER = 4  # probes that are multiplied at once


class HeldRays(NamedTuple):
    """R rays of each of F faces, in B blocks and in a `Contrast`'s strips."""

    blocks: Array  # (F, B, padded R) each ray has length 1 or 0 here
    grams: Array  # (F, R, padded R) of those; see `nnls.unit_gram`
    parts: Array  # (F, R, W) `Contrast.parts` of the same rays, `paired`
    filled: Array  # (F, W) the contrast under frontal light


def held_rays(faces: int, rays: int, blocks: int, contrast: Contrast) -> HeldRays:
    """Empty, until `hold` has been given each face."""
    width, room = contrast.sources.shape[1], nnls.padded(rays)
    shapes = (blocks, room), (rays, room), (rays, width), (width,)
    return HeldRays(*(lanes.aligned(faces, *shape) for shape in shapes))


def hold(
    held: HeldRays, face: int, contrast: Contrast, rays: Array, blocks: Array, front: Array
) -> None:
    """Takes a face's rays at (R, P) pixels and in (R, B) blocks, and which of them are frontal."""
    gram = gram_of(blocks)
    scale = nnls.unit_scale(gram).astype(np.float32)[:, None]
    held.blocks[face] = np.pad((blocks * scale).T, ((0, 0), (0, -len(rays) % FOUR)))
    held.grams[face] = nnls.unit_gram(gram)
    held.parts[face] = contrast.strips(paired(*contrast.parts(rays * scale)))
    held.filled[face] = contrast.strips(contrast.of_rows(rays[front].mean(0)[None]))


@kernel
def compared(
    held: HeldRays, blocks: Array, costs: Array, seen: Seen, probes: Array, faces: Array
) -> Array:
    """(2, K) for each pair, the share of the probe's energy in blocks that lies along the relit
    face, and their correlation of contrast.

    `blocks` (n, B) are the probes at length 1. Their light minimises half the squared distance plus
    `costs` (n,) times the sum of the weights. Neighbouring pairs of one face are done together.
    """
    found, work = np.empty((2, len(faces))), nnls.workspace(held.grams[0])
    targets = lanes.zeros(_TOGETHER, held.grams.shape[2], np.float32)
    contrast, stop = lanes.zeros(1, held.parts.shape[2], np.float32)[0], 0
    while stop < len(faces):
        start, face = stop, faces[stop]
        stop = group_end(faces, start, _TOGETHER)
        gram, parts, filled = held.grams[face], held.parts[face], held.filled[face]
        _multiply(held.blocks[face], blocks, probes[start:stop], targets)
        for pair in range(start, stop):
            probe = probes[pair]
            target = targets[pair - start]
            for at in range(0, len(target), WIDTH):
                store(target, at, load(target, at) - costs[probe])
            energy, active, weights = nnls.solve(gram, target, work)
            product = energy + costs[probe] * weights.sum()  # of the relit face with the probe
            found[0, pair] = product * product / max(energy, 1e-30)
            gain, fill = _mixed_contrast(parts, active, weights, contrast), seen.fill[probe]
            if fill > 0:
                for at in range(0, len(contrast), WIDTH):
                    store(contrast, at, gain * load(contrast, at) + fill * load(filled, at))
                gain = F(1)
            found[1, pair] = gain * best_correlation(contrast, seen, probe)
    return found


@kernel
def _multiply(rays: Array, blocks: Array, probes: Array, targets: Array) -> None:
    """Writes the products of (B, padded R) rays with up to four probes."""
    last, width = len(probes) - 1, rays.shape[1]
    p, q = blocks[probes[0]], blocks[probes[min(1, last)]]
    r, s = blocks[probes[min(2, last)]], blocks[probes[last]]
    for at in range(0, width, FOUR):
        a = b = c = d = four_zeros()
        for k in range(len(rays)):
            four = load_four(rays, k * width + at, WIDTH)
            a, b = plus(a, p[U(k)], four), plus(b, q[U(k)], four)
            c, d = plus(c, r[U(k)], four), plus(d, s[U(k)], four)
        for row, sums in enumerate((a, b, c, d)):
            store_four(targets, row * width + at, WIDTH, sums)


@kernel
def _mixed_contrast(parts: Array, active: Array, weights: Array, out: Array) -> Scalar:
    """`unit_contrast` of a sum of rays: writes it to `out`, and returns what gives it length 1."""
    width, energy = parts.shape[1], splat(0)
    for at in range(WIDTH, width - WIDTH, FOUR):
        excess = edge = four_zeros()
        for k in range(U(len(active))):
            ray: Scalar = np.int64(active[k])
            own, weight = load_four(parts, ray * width + at, WIDTH), F(weights[k])
            excess = plus(excess, weight, first_halves(own))
            edge = plus(edge, weight, second_halves(own))
        for k in range(4):
            squared = excess[k] * excess[k] + edge[k] * edge[k]
            contrast = store(out, at + k * WIDTH, excess[k] / root(squared + 1e-30))
            energy += contrast * contrast
    return F(1 / max(np.sqrt(total(energy)), 1e-20))
