"""Rays with attached shadows, which are multiplied with a probe without ever being made.

A ray is max(0, source · basis), so its product with a probe is source · Σ basis × probe over the
pixels that it lights. Each face's pixels are sorted so that those lie in long runs. Three running
sums then serve all the rays, and each run costs one difference. The sums advance in steps of up to
four pixels, which the same rays light.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facesim.compute import lanes, threads
from facesim.compute.arrays import Array
from facesim.compute.jit import U, exact_kernel, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, prefetch, splat, store
from facesim.errors import CannotTrain
from facesim.models.lighting.pairs import group_end, into_lanes
from facesim.models.numerics import nnls

_STRETCH = 256  # pixels, after which the sums restart: they stay precise, and within the cache
_STEP = 4  # pixels at most
_AHEAD = 1024  # numbers of a basis that are fetched from memory before their turn


class _Tables(NamedTuple):
    sources: Array  # (R, 3) lights in the frame of a basis
    bases: Array  # (F, P, 3) each face's pixels, sorted
    steps: Array  # (J, _STEP + 1) pixels in the sorted order, or P for none; then the first's place
    runs: Array  # (K, 3) a ray, and the steps of a stretch at which it starts and stops being lit
    bounds: Array  # (F, stretches + 1, 2) each stretch's first step and first run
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
        if size < _STEP:
            raise CannotTrain(f"needs {_STEP} pixels within the aperture, and has {size}")
        index = np.uint16 if size < 2**16 else np.uint32
        scales = np.empty((faces, rays), np.float32)
        grams = lanes.zeros(faces * rays, width, np.float32).reshape(faces, rays, width)
        bounds = np.zeros((faces, -(-size // _STRETCH) + 1, 2), np.int64)

        def prepare(face: int) -> tuple[Array, Array]:
            order = np.argsort(_pattern_codes(sources @ bases[face].T)).astype(index)
            bases[face] = bases[face].take(order, 0)
            shading = _shading(sources, bases[face].T)
            gram = nnls.gram_of(shading)
            scales[face], grams[face] = nnls.unit_scale(gram), nnls.unit_gram(gram)
            return _steps_and_runs(shading, order, bounds[face])

        found = threads.each_without_blas_threads(prepare, range(faces))
        steps, runs = map(np.concatenate, zip(*found, strict=True))
        bounds[1:] += np.cumsum(bounds[:-1, -1], 0)[:, None]
        return cls(_Tables(sources, bases, steps, runs, bounds, scales, grams))

    def basis(self, face: int) -> Array:
        """(3, P)."""
        sorted_basis, (first, end) = self.tables.bases[face], self.tables.bounds[face, [0, -1], 0]
        order, basis = (
            self.tables.steps[first:end, :_STEP],
            np.empty_like(sorted_basis.T, order="C"),
        )
        basis[:, order[order < len(sorted_basis)]] = sorted_basis.T
        return np.asarray(basis)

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
def _steps_and_runs(shading: Array, order: Array, bounds: Array) -> tuple[Array, Array]:
    """Of one face. Fills in its bounds."""
    rays, size = shading.shape
    changes = np.zeros(size + 1, np.bool_)  # whether other rays light a pixel than the one before
    for ray in range(rays):
        for p in range(U(size - 1)):
            changes[p + U(1)] |= (shading[ray, p] > 0) != (shading[ray, p + U(1)] > 0)
    steps = np.full((size, _STEP + 1), size, order.dtype)
    runs = np.empty((rays * (size // 2 + len(bounds)), 3), np.uint16)
    since, step, run = np.full(rays, -1), 0, 0  # the step from which a ray has been lit, or −1
    for stretch in range(len(bounds) - 1):
        p, end = stretch * _STRETCH, min((stretch + 1) * _STRETCH, size)
        while True:
            here = step - bounds[stretch, 0]
            if p == end or here == 0 or changes[p]:
                for ray in range(rays):
                    lit = p < end and shading[ray, p] > 0
                    if lit and since[ray] < 0:
                        since[ray] = here
                    elif not lit and since[ray] >= 0:
                        runs[run, 0], runs[run, 1], runs[run, 2] = ray, since[ray], here
                        since[ray], run = -1, run + 1
            if p == end:
                break
            first = steps[step, _STEP] = min(p, size - _STEP)  # so that it ends within the basis
            steps[step, p - first], p = order[p], p + 1
            while p < min(first + _STEP, end) and not changes[p]:
                steps[step, p - first], p = order[p], p + 1
            step += 1
        bounds[stretch + 1, 0], bounds[stretch + 1, 1] = step, run
    return steps[:step].copy(), runs[:run].copy()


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
    sums = lanes.zeros(_STRETCH + 1, 3 * WIDTH, np.float32)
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
        x = y = z = splat(0)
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
    x = y = z = splat(0)
    first = U(3) * step[_STEP]
    prefetch(flat, first + U(_AHEAD))
    for k in range(_STEP):  # always as many, since the lengths cannot be predicted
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
