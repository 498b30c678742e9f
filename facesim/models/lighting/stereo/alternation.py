"""Alternating least squares for values ≈ lights · field, where some values only bound the fit."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar, kernel
from facesim.compute.lanes import (
    WIDTH,
    Lanes,
    absolute,
    greatest,
    load,
    most,
    padded,
    store,
    total,
    where_greater,
)

MEASURED = 0  # a state; otherwise it is the sign of the residuals that count
_SHADOWED, _SATURATED = -1, 1
_ALTERNATIONS = 12
_MISSING_WEIGHT = 0.03  # not 0, which would leave a pixel lit in under three images undetermined


def states(values: Array, share: float, ceiling: float) -> Array:
    """Shadow is judged against the same pixel in the other images, so dark skin is not shadow."""
    found = (values <= share * values.max(0)) * np.int8(_SHADOWED)
    found[values >= ceiling] = _SATURATED
    return np.asarray(found)


def alternated(values: Array, state: Array, lights: Array, free: bool) -> tuple[Array, Array]:
    """The (3, P) field of (n, P) values and states, and their (n, 3) lights, refined if `free`."""
    count, size = values.shape
    by_image = _in_lanes(values), _in_lanes(state)
    field, found = np.zeros((3, padded(size))), _in_lanes(lights.T)
    _regress(*by_image, found, field, _ALTERNATIONS)
    if free and size:  # black images leave no pixel to judge the lights by
        by_pixel = _in_lanes(values.T), _in_lanes(state.T)
        _alternate(*by_image, *by_pixel, found, field)
    return field[:, :size], found.T[:count].copy()


def held_out_error(
    values: Array, state: Array, lights: Array, field: Array, judged: Array
) -> float:
    """The summed absolute error of predicting each judged value from the pixel's others."""
    return _held_out_error(*map(_in_lanes, (values, state, lights.T, field, judged)))


def _in_lanes(rows: Array) -> Array:
    """As float64, lengthened with zeros to whole lanes."""
    wide = np.zeros((len(rows), padded(rows.shape[1])))
    wide[:, : rows.shape[1]] = rows
    return wide


@kernel  # as a whole, since threads would queue for the GIL after each short step
def _alternate(
    values: Array, state: Array, by_pixel: Array, pixel_state: Array, lights: Array, field: Array
) -> None:
    once: Scalar = np.int64(1)  # a plain 1 would compile `_regress` again
    for _ in range(_ALTERNATIONS):
        _regress(by_pixel, pixel_state, field, lights, once)
        _regress(values, state, lights, field, once)


@kernel
def _regress(values: Array, state: Array, design: Array, solution: Array, steps: int) -> None:
    """Improves each column of `solution` (3, m) as a fit of `design` (3, n) to `values` (n, m)."""
    width = values.shape[1]
    for at in range(0, width, WIDTH):
        a, b, c, d, e, f = _inverse_moments(design, state, at)
        x, y, z = load(solution, at), load(solution, width + at), load(solution, 2 * width + at)
        for _ in range(steps):
            u = v = w = missing = x * 0
            for i in range(len(values)):
                p, q, r, own = design[0, i], design[1, i], design[2, i], load(state, i * width + at)
                residual = load(values, i * width + at) - (p * x + q * y + r * z)
                bound = _MISSING_WEIGHT * own * most(own * residual, 0)
                pull = where_greater(absolute(own), 0, bound, residual)
                u, v, w, missing = u + pull * p, v + pull * q, w + pull * r, missing + absolute(own)
            x += a * u + b * v + c * w
            y += b * u + d * v + e * w
            z += c * u + e * v + f * w
            if not greatest(missing):
                break
        store(solution, at, x)
        store(solution, width + at, y)
        store(solution, 2 * width + at, z)


@kernel
def _inverse_moments(design: Array, state: Array, at: int) -> tuple[Lanes, ...]:
    """The upper triangle of the inverse of Σ weight · column · columnᵀ, with a trace of ridge."""
    a = b = c = d = e = f = load(state, at) * 0
    for i in range(len(state)):
        weight = where_greater(
            absolute(load(state, i * state.shape[1] + at)), 0, _MISSING_WEIGHT, 1
        )
        x, y, z = design[0, i], design[1, i], design[2, i]
        a, b, c = a + weight * (x * x), b + weight * (x * y), c + weight * (x * z)
        d, e, f = d + weight * (y * y), e + weight * (y * z), f + weight * (z * z)
    ridge = 1e-7 * (a + d + f) + 1e-60
    a, d, f = a + ridge, d + ridge, f + ridge
    xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
    k = 1 / (a * xx + b * xy + c * xz)
    return k * xx, k * xy, k * xz, k * (a * f - c * c), k * (b * c - a * e), k * (a * d - b * b)


@kernel
def _held_out_error(
    values: Array, state: Array, lights: Array, field: Array, judged: Array
) -> float:
    error, width = 0.0, values.shape[1]
    for at in range(0, width, WIDTH):
        a, b, c, d, e, f = _inverse_moments(lights, state, at)
        u, v, w = load(field, at), load(field, width + at), load(field, 2 * width + at)
        for i in range(len(values)):
            x, y, z = lights[0, i], lights[1, i], lights[2, i]
            residual = load(values, i * width + at) - (x * u + y * v + z * w)
            reach = a * x * x + d * y * y + f * z * z + 2 * (b * x * y + c * x * z + e * y * z)
            error += total(
                load(judged, i * width + at) * absolute(residual) / most(1 - reach, 1e-3)
            )
    return error
