"""Rays with attached shadows, which are multiplied with a probe without ever being made.

A ray is max(0, source · basis), so its product with a probe is source · Σ basis × probe over the
pixels that it lights. Three running sums over a face's `lit_runs` serve all the rays, and each run
costs one difference.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facesim.compute import lanes, threads
from facesim.compute.arrays import Array
from facesim.compute.jit import U, exact_kernel, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, prefetch, store
from facesim.errors import CannotTrain
from facesim.models.lighting.lit_runs import STEP, STRETCH, gram_of_runs, lit_runs
from facesim.models.lighting.pairs import into_lanes
from facesim.models.numerics import nnls
from facesim.models.numerics.pair_products import group_end

_AHEAD = 1024  # numbers of a basis that are fetched from memory before their turn


class _Tables(NamedTuple):
    sources: Array  # (R, 3) lights in the frame of a basis
    bases: Array  # (F, P, 3) these four are the faces' `LitRuns`, with steps and runs end to end
    steps: Array
    runs: Array
    bounds: Array  # (F, stretches + 1, 2)
    scales: Array  # (F, R) see `nnls.unit_scale`
    grams: Array  # (F, R, padded R) see `nnls.unit_gram`


@dataclass(frozen=True, eq=False)
class AttachedRays:
    """R rays of each of F faces, over P pixels."""

    tables: _Tables

    @classmethod
    def of(cls, sources: Array, bases: Array) -> Self:
        """`bases` (F, P, 3) are taken over, and sorted in place."""
        (faces, size, _), rays, width = bases.shape, len(sources), nnls.padded(len(sources))
        if size < STEP:
            raise CannotTrain(f"needs {STEP} pixels within the aperture, and has {size}")
        scales = np.empty((faces, rays), np.float32)
        grams = lanes.zeros(faces * rays, width, np.float32).reshape(faces, rays, width)

        def prepare(face: int) -> tuple[Array, ...]:
            own = lit_runs(sources, bases[face])
            bases[face], gram = own.basis, gram_of_runs(sources, *own)
            scales[face], grams[face] = nnls.unit_scale(gram), nnls.unit_gram(gram)
            return own[1:]

        found = threads.each_without_blas_threads(prepare, range(faces))
        steps, runs, bounds = map(np.concatenate, zip(*found, strict=True))
        bounds = bounds.reshape(faces, -1, 2)
        bounds[1:] += np.cumsum(bounds[:-1, -1], 0)[:, None]
        return cls(_Tables(sources, bases, steps, runs, bounds, scales, grams))

    def basis(self, face: int) -> Array:
        """(3, P)."""
        _, bases, steps, _, bounds, *_ = self.tables
        order = steps[bounds[face, 0, 0] : bounds[face, -1, 0], :STEP]
        places = np.empty(bases.shape[1], np.intp)
        places[order[order < len(places)]] = np.arange(len(places))
        return np.asarray(bases[face].take(places, 0).T)

    def rays(self, face: int) -> Array:
        """(R, P)."""
        shading = self.tables.sources @ self.basis(face)
        return np.asarray(np.maximum(shading, 0, out=shading))

    def gram(self, face: int) -> Array:
        """(R, R) float64."""
        sources, bases, steps, runs, bounds, *_ = self.tables
        return gram_of_runs(sources, bases[face], steps, runs, bounds[face])

    def products(self, face: int, rows: Array) -> Array:
        """(n, R) of (n, P) float64 rows with a face's rays, as precise as those."""
        sources, bases, steps, runs, bounds, *_ = self.tables
        block, sums = np.zeros((rows.shape[1] + 1, WIDTH)), np.zeros((STRETCH + 1, 3 * WIDTH))
        found = np.empty((lanes.padded(len(rows)) // WIDTH, len(sources), WIDTH))
        for start, own in zip(range(0, len(rows), WIDTH), found, strict=True):
            some = rows[start : start + WIDTH]
            block[:-1, : len(some)] = some.T
            _multiply(sources, bases[face], steps, runs, bounds[face], block, sums, own)
        return np.hstack(list(found)).T[: len(rows)]

    def explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        """(K,) the energy within each face's cone of each probe, one of (n, P) unit rows.

        Up to `WIDTH` neighbouring pairs of one face are done at once.
        """
        return _explained(*self.tables, rows, probes, faces)


@kernel
def _explained(
    sources: Array,
    bases: Array,
    steps: Array,
    runs: Array,
    bounds: Array,
    scales: Array,
    grams: Array,
    rows: Array,
    probes: Array,
    faces: Array,
) -> Array:
    energy, work = np.empty(len(faces)), nnls.workspace(grams[0])
    block, held = (
        lanes.zeros(rows.shape[1] + 1, WIDTH, np.float32),
        np.full(WIDTH, len(rows), np.uint32),
    )
    sums = lanes.zeros(STRETCH + 1, 3 * WIDTH, np.float32)
    products = lanes.zeros(len(sources), WIDTH, np.float32)
    target, stop = lanes.zeros(1, grams.shape[2], np.float32)[0], 0
    while stop < len(faces):
        start, face = stop, faces[stop]
        stop = group_end(faces, start, WIDTH)
        into_lanes(rows, probes[start:stop], block, held)
        for at in range(0, grams[face].size, WIDTH):
            prefetch(grams[face], at)
        _multiply(sources, bases[face], steps, runs, bounds[face], block, sums, products)
        for lane in range(stop - start):
            for ray in range(U(len(sources))):
                target[ray] = products[ray, lane] * scales[face, ray]
            energy[start + lane] = nnls.solve(grams[face], target, work)[0]
    return energy


@exact_kernel  # or each step's sums are folded into the running ones, and wait for them
def _multiply(
    sources: Array,
    basis: Array,
    steps: Array,
    runs: Array,
    bounds: Array,
    block: Array,
    sums: Array,
    products: Array,
) -> None:
    """`products` (R, WIDTH) of a face's rays with a `block` (P + 1, WIDTH) of probes, then 0."""
    flat = basis.reshape(-1)
    for at in range(0, products.size, WIDTH):
        store(products, at, 0)
    for stretch in range(len(bounds) - 1):
        x = y = z = load(sums, 0)  # zeros, as precise as the probes
        at = 0
        for step in range(U(bounds[stretch, 0]), U(bounds[stretch + 1, 0])):
            dx, dy, dz = _step_sums(flat, steps[step], block)
            at += 3 * WIDTH
            x = store(sums, at, x + dx)
            y = store(sums, at + WIDTH, y + dy)
            z = store(sums, at + 2 * WIDTH, z + dz)
        _add_runs(sources, runs[bounds[stretch, 1] : bounds[stretch + 1, 1]], sums, products)


@kernel
def _step_sums(flat: Array, step: Array, block: Array) -> tuple[Lanes, Lanes, Lanes]:
    x = y = z = load(block, block.size - WIDTH)  # zeros
    first = U(3) * step[STEP]
    prefetch(flat, first + U(_AHEAD))
    for k in range(STEP):  # always as many, since the lengths cannot be predicted
        values, at = load(block, np.int64(step[k]) * WIDTH), first + U(3 * k)
        x, y, z = x + values * flat[at], y + values * flat[at + U(1)], z + values * flat[at + U(2)]
    return x, y, z


@kernel
def _add_runs(sources: Array, runs: Array, sums: Array, products: Array) -> None:
    for run in range(U(len(runs))):
        ray, start, stop = runs[run, 0], runs[run, 1] * 3 * WIDTH, runs[run, 2] * 3 * WIDTH
        x = load(sums, stop) - load(sums, start)
        y = load(sums, stop + WIDTH) - load(sums, start + WIDTH)
        z = load(sums, stop + 2 * WIDTH) - load(sums, start + 2 * WIDTH)
        lit = x * sources[ray, 0] + y * sources[ray, 1] + z * sources[ray, 2]
        store(products, ray * WIDTH, load(products, ray * WIDTH) + lit)
