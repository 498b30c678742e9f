"""Where the rays max(0, source · basis) of one face are lit.

The pixels are sorted so that those which a ray lights lie in long runs. They are cut into stretches
of equal length, and those into steps: up to four pixels, which the same rays light.
"""

from typing import NamedTuple

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel, lowest_bit

STRETCH = 256  # pixels, after which sums restart: they stay precise, and within the cache
STEP = 4
_BITS = 64


class LitRuns(NamedTuple):
    basis: Array  # (P, 3) sorted
    steps: Array  # (J, STEP + 1) the pixels from a place in that order, P for none; then the place
    runs: Array  # (K, 3) a ray, and the steps of a stretch at which it starts and stops being lit
    bounds: Array  # (stretches + 1, 2) each stretch's first step and first run


def lit_runs(sources: Array, basis: Array) -> LitRuns:
    """For (R, 3) lights and a (P, 3) basis of at least STEP pixels, both float32."""
    codes = _pattern_codes(sources, np.ascontiguousarray(basis.T))
    order: Array = np.argsort(codes[0]).astype(np.uint16 if len(basis) < 2**16 else np.uint32)
    codes = codes.take(order, 1)
    return LitRuns(basis.take(order, 0), *_steps_and_runs(codes ^ codes >> U(1), order))


@kernel
def _pattern_codes(sources: Array, planes: Array) -> Array:
    """(W, P) the place in the Gray code of each pixel's pattern of lit rays.

    Bit k of a pattern's word w is ray k × W + w, so that the first word samples all the rays.
    """
    words = -(-len(sources) // _BITS)
    codes = np.zeros((words, planes.shape[1]), np.uint64)
    for ray in range(len(sources) - 1, -1, -1):
        (x, y, z), own = sources[ray], codes[ray % words]
        for p in range(U(len(own))):
            lit = x * planes[0, p] + y * planes[1, p] + z * planes[2, p] > 0
            own[p] = own[p] << U(1) | (own[p] & U(1)) ^ U(lit)
    return codes


@kernel
def _steps_and_runs(patterns: Array, order: Array) -> tuple[Array, Array, Array]:
    words, size = patterns.shape
    bounds = np.zeros((-(-size // STRETCH) + 1, 2), np.int64)
    steps = np.full((size, STEP + 1), size, order.dtype)
    runs = np.empty((words * _BITS * (size // 2 + len(bounds)), 3), np.uint16)
    lit, since = np.zeros(words, np.uint64), np.zeros(words * _BITS, np.uint16)
    step = run = 0  # how many there are so far
    for stretch in range(len(bounds) - 1):
        end, first = min((stretch + 1) * STRETCH, size), -STEP
        for p in range(stretch * STRETCH, end + 1):
            here, changed = step - bounds[stretch, 0], False
            for word in range(words):
                pattern = patterns[word, p] if p < end else U(0)
                turned, lit[word] = pattern ^ lit[word], pattern
                while turned:
                    bit, turned, changed = lowest_bit(turned), turned & (turned - U(1)), True
                    ray = bit * U(words) + U(word)
                    if pattern >> bit & U(1):
                        since[ray] = here
                    else:
                        runs[run, 0], runs[run, 1], runs[run, 2] = ray, since[ray], here
                        run += 1
            if p < end:
                if changed or p >= first + STEP:
                    first = steps[step, STEP] = min(p, size - STEP)  # so it ends within the basis
                    step += 1
                steps[step - 1, p - first] = order[p]
        bounds[stretch + 1, 0], bounds[stretch + 1, 1] = step, run
    return steps[:step].copy(), runs[:run].copy(), bounds


@kernel
def gram_of_runs(sources: Array, basis: Array, steps: Array, runs: Array, bounds: Array) -> Array:
    """(R, R) float64 products of the rays, from running sums of each ray × the basis."""
    rays, lights = len(sources), sources.T.astype(np.float64).copy()
    gram, sums = np.zeros((rays, rays)), np.zeros((STRETCH + 1, 3, rays))
    for stretch in range(len(bounds) - 1):
        for k, step in enumerate(steps[bounds[stretch, 0] : bounds[stretch + 1, 0]]):
            x = y = z = xx = xy = xz = yy = yz = zz = 0.0
            for i in range(STEP):
                used, p = np.float64(step[i] < len(basis)), np.int64(step[STEP]) + i
                a, b, c = used * basis[p, 0], used * basis[p, 1], used * basis[p, 2]
                x, y, z, xx, yy, zz = x + a, y + b, z + c, xx + a * a, yy + b * b, zz + c * c
                xy, xz, yz = xy + a * b, xz + a * c, yz + b * c
            before, after = sums[k], sums[k + 1]
            for ray in range(U(rays)):
                a, b, c = lights[0, ray], lights[1, ray], lights[2, ray]
                lit = np.float64(a * x + b * y + c * z > 0)
                after[0, ray] = before[0, ray] + lit * (a * xx + b * xy + c * xz)
                after[1, ray] = before[1, ray] + lit * (a * xy + b * yy + c * yz)
                after[2, ray] = before[2, ray] + lit * (a * xz + b * yz + c * zz)
        for ray, start, stop in runs[bounds[stretch, 1] : bounds[stretch + 1, 1]]:
            for axis in range(3):
                light, products = lights[axis, ray], gram[ray]
                for other in range(U(rays)):
                    products[other] += light * (sums[stop, axis, other] - sums[start, axis, other])
    return (gram + gram.T) / 2
