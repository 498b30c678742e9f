"""Rays with attached shadows, which are multiplied with a probe without ever being made.

A ray is max(0, source · basis), so its product with a probe is source · Σ basis × probe over the
pixels that it lights. Each face's pixels are sorted so that those lie in long runs. Three running
sums then serve all the rays, and each run costs one difference.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facesim.compute import lanes, threads
from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel
from facesim.compute.lanes import WIDTH, load, splat, store
from facesim.models.lighting.pairs import group_end, into_lanes
from facesim.models.numerics import nnls

_STRETCH = 192  # pixels, after which the sums restart: they stay precise, and within the cache


class _Tables(NamedTuple):
    sources: Array  # (R, 3) lights in the frame of a basis
    order: Array  # (F, P) each face's sorted pixels
    bases: Array  # (F, P, 3) in that order
    runs: Array  # (K, 3) a ray, and where in a stretch it starts and stops being lit
    bounds: Array  # (F, stretches + 1) each stretch's first run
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
        order = np.empty((faces, size), np.uint16 if size <= 2**16 else np.uint32)
        scales = np.empty((faces, rays), np.float32)
        grams = lanes.zeros(faces * rays, width, np.float32).reshape(faces, rays, width)
        bounds = np.zeros((faces, -(-size // _STRETCH) + 1), np.int64)

        def prepare(face: int) -> Array:
            order[face] = np.argsort(_pattern_codes(sources @ bases[face].T))
            bases[face] = bases[face].take(order[face], 0)
            shading = _shading(sources, bases[face].T)
            gram = nnls.gram_of(shading)
            scales[face], grams[face] = nnls.unit_scale(gram), nnls.unit_gram(gram)
            return _lit_runs(shading, bounds[face])

        runs = threads.each_without_blas_threads(prepare, range(faces))
        bounds[1:] += np.cumsum(bounds[:-1, -1])[:, None]
        return cls(_Tables(sources, order, bases, np.concatenate(runs), bounds, scales, grams))

    def basis(self, face: int) -> Array:
        """(3, P)."""
        places = np.empty(self.tables.order.shape[1], np.intp)
        places[self.tables.order[face]] = np.arange(len(places))
        return np.asarray(self.tables.bases[face].take(places, 0).T)

    def rays(self, face: int) -> Array:
        """(R, P)."""
        return _shading(self.tables.sources, self.basis(face))

    def gram(self, face: int) -> Array:
        """(R, R), to the precision of float32."""
        scale = self.tables.scales[face].astype(float)
        lengths = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        return np.asarray(self.tables.grams[face, :, : len(scale)] * lengths * lengths[:, None])

    def explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        """(K,) the energy within each face's cone of each probe, one of (n, P) unit rows.

        Up to `WIDTH` neighbouring pairs of one face are done at once.
        """
        return _explained(*self.tables, rows, probes, faces)


def _shading(sources: Array, basis: Array) -> Array:
    shading = sources @ basis
    return np.asarray(np.maximum(shading, 0, out=shading))


@kernel
def _pattern_codes(shading: Array) -> Array:
    """(P,) each pixel's place in the Gray code of which of up to 64 rays light it."""
    codes, bits = np.zeros(shading.shape[1], np.uint64), min(len(shading), 64)
    for bit in range(bits):
        ray = shading[(bits - 1 - bit) * len(shading) // bits]
        for p in range(U(len(codes))):
            codes[p] = codes[p] << U(1) | (codes[p] & U(1)) ^ U(ray[p] > 0)
    return codes


@kernel
def _lit_runs(shading: Array, bounds: Array) -> Array:
    """One face's runs. Fills in its bounds."""
    runs, count = np.empty((len(shading) * len(bounds) * _STRETCH // 2, 3), np.uint16), 0
    for stretch in range(len(bounds) - 1):
        for ray in range(len(shading)):
            values, stop = shading[ray, stretch * _STRETCH : (stretch + 1) * _STRETCH], U(0)
            while stop < len(values):
                start = stop
                while stop < len(values) and values[stop] > 0:
                    stop += U(1)
                if stop > start:
                    runs[count, 0], runs[count, 1], runs[count, 2] = ray, start, stop
                    count += 1
                stop += U(1)
        bounds[stretch + 1] = count
    return runs[:count].copy()


@kernel
def _explained(
    sources: Array,
    order: Array,
    bases: Array,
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
        lanes.zeros(rows.shape[1], WIDTH, np.float32),
        np.full(WIDTH, len(rows), np.uint32),
    )
    sums = lanes.zeros(_STRETCH + 1, 3 * WIDTH, np.float32)
    products = lanes.zeros(len(sources), WIDTH, np.float32)
    target, stop = lanes.zeros(1, grams.shape[2], np.float32)[0], 0
    while stop < len(faces):
        start, face = stop, faces[stop]
        stop = group_end(faces, start, WIDTH)
        into_lanes(rows, probes[start:stop], block, held)
        _multiply(sources, order[face], bases[face], runs, bounds[face], block, sums, products)
        for lane in range(stop - start):
            for ray in range(U(len(sources))):
                target[ray] = products[ray, lane] * scales[face, ray]
            energy[start + lane] = nnls.solve(grams[face], target, work)[0]
    return energy


@kernel
def _multiply(
    sources: Array,
    order: Array,
    basis: Array,
    runs: Array,
    bounds: Array,
    block: Array,
    sums: Array,
    products: Array,
) -> None:
    """`products` (R, WIDTH) of one face's rays with a `block` (P, WIDTH) of probes."""
    for at in range(0, products.size, WIDTH):
        store(products, at, 0)
    for stretch in range(len(bounds) - 1):
        x = y = z = splat(0)
        at = 0
        for p in range(U(stretch * _STRETCH), U(min((stretch + 1) * _STRETCH, len(order)))):
            values, at = load(block, np.int64(order[p]) * WIDTH), at + 3 * WIDTH
            x = store(sums, at, x + values * basis[p, 0])
            y = store(sums, at + WIDTH, y + values * basis[p, 1])
            z = store(sums, at + 2 * WIDTH, z + values * basis[p, 2])
        for run in range(U(bounds[stretch]), U(bounds[stretch + 1])):
            ray, start, stop = runs[run, 0], runs[run, 1] * 3 * WIDTH, runs[run, 2] * 3 * WIDTH
            x = load(sums, stop) - load(sums, start)
            y = load(sums, stop + WIDTH) - load(sums, start + WIDTH)
            z = load(sums, stop + 2 * WIDTH) - load(sums, start + 2 * WIDTH)
            lit = x * sources[ray, 0] + y * sources[ray, 1] + z * sources[ray, 2]
            store(products, ray * WIDTH, load(products, ray * WIDTH) + lit)
