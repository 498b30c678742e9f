"""Illumination as a smooth surface that may break at high contrast (Gross & Brajovic 2003).

It minimises Σ (L − I)² + Σ w (L − L′)² over neighbours, where w falls with their Weber contrast.
That is one sparse system, solved by conjugate gradients with a relaxed incomplete Cholesky
preconditioner.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame
from facesim.normalizers.lattice import Lattice
from facesim.normalizers.retinex import Quotient

# The system's inverse is a weighted mean, so a residual within this share of each pixel leaves
# the illumination within the same share of the exact one; in practice, a tenth of that.
_TOLERANCE = 1e-2
_MOST_STEPS = 5000
_RELAXATION = 0.01  # of the factorisation; at 0 it would keep the row sums


@documented
@dataclass(frozen=True)
class GrossBrajovic(Quotient):
    """Retinex whose smoothing weakens across high Weber contrast (GROBRA; Gross & Brajovic 2003).

    The illumination stays near the image and is smooth, except across such contrast.
    """

    reach: Annotated[
        float, Meta(ge=0.5, le=50, description="how far smoothing reaches over flat skin, mm")
    ] = 6.0
    contrast: Annotated[
        float, Meta(ge=1e-3, le=100, description="Weber contrast per mm that halves the smoothing")
    ] = 0.02

    def illuminations(self, frame: Frame) -> list[Transform]:
        strength, contrast = frame.pixels(self.reach) ** 2, self.contrast * frame.pixel_size

        lattice = Lattice.of(frame.mask, slant=1)

        def smooth(images: Array) -> Array:
            packed = lattice.pack(images)
            for image in packed:
                _solve(image, lattice.right, lattice.down, strength, contrast)
            return lattice.unpack(packed)

        return [smooth]


@kernel
def _solve(image: Array, near: int, far: int, strength: float, contrast: float) -> None:
    """Replaces a packed image with its illumination. Its neighbours are `near` and `far` away."""
    right, down = _links(image, near, strength, contrast), _links(image, far, strength, contrast)
    scale = _inverse_pivots(right, down, near, far)
    allowed, residual = image * np.float32(_TOLERANCE), np.zeros_like(image)
    eased, direction = np.zeros_like(image), np.zeros_like(image)
    # Starting from the image itself leaves a flat one exactly as it is.
    _apply(image, right, down, near, far, eased)
    for k in range(len(image)):
        residual[k] = image[k] - eased[k]
    previous = 1.0
    for _ in range(_MOST_STEPS):
        agreement = _precondition(residual, right, down, scale, near, far, eased)
        if agreement <= 0:
            break
        keep = np.float32(agreement / previous)
        for k in range(len(image)):
            direction[k] = eased[k] + keep * direction[k]
        curvature = _apply(direction, right, down, near, far, eased)
        step, unsettled = np.float32(agreement / curvature), False
        for k in range(len(image)):
            image[k] += step * direction[k]
            residual[k] -= step * eased[k]
            unsettled |= abs(residual[k]) > allowed[k]
        if not unsettled:
            break
        previous = agreement


@kernel
def _links(image: Array, step: int, strength: float, contrast: float) -> Array:
    """The weight that joins each pixel to the one `step` later; 0 if either is 0."""
    links, later = np.zeros_like(image), image[step:]
    most, half = np.float32(strength), np.float32(contrast)
    for k in range(len(later)):
        small = half * min(image[k], later[k])
        links[k] = most * small / (small + abs(image[k] - later[k]) + np.float32(1e-30))
    return links


@kernel
def _inverse_pivots(right: Array, down: Array, near: int, far: int) -> Array:
    """The incomplete factorisation, written so that nothing cancels."""
    scale, to_right, to_down = np.ones_like(right), np.zeros_like(right), np.zeros_like(right)
    one, relaxation = np.float32(1), np.float32(_RELAXATION)
    for k in range(far, len(right)):
        own = one + to_right[k - near] + to_down[k - far]
        scale[k] = one / (own + right[k] + down[k])
        to_right[k] = right[k] * scale[k] * (own + relaxation * down[k])
        to_down[k] = down[k] * scale[k] * (own + relaxation * right[k])
    return scale


@kernel
def _precondition(
    residual: Array, right: Array, down: Array, scale: Array, near: int, far: int, out: Array
) -> float:
    """Solves by the factorisation, a line at a time, and returns `residual · out`."""
    end, a, b = len(out) - far, np.uint64(near), np.uint64(far)  # numba tests signed indices
    line = np.empty(near, np.float32)  # apart from `out`, or the compiler dares not use vectors
    for start in range(far, end, near):
        first, count = np.uint64(start), np.uint64(min(near, end - start))
        for x in range(count):
            k = first + x
            inflow = right[k - a] * out[k - a] + down[k - b] * out[k - b]
            line[x] = (residual[k] + inflow) * scale[k]
        for x in range(count):
            out[first + x] = line[x]
    total = np.float32(0)
    for stop in range(end, far, -near):
        first, count = np.uint64(max(stop - near, far)), np.uint64(min(near, stop - far))
        for x in range(count):
            k = first + x
            line[x] = out[k] + (right[k] * out[k + a] + down[k] * out[k + b]) * scale[k]
        for x in range(count):
            out[first + x] = line[x]
            total += line[x] * residual[first + x]
    return float(total)


@kernel
def _apply(values: Array, right: Array, down: Array, near: int, far: int, out: Array) -> float:
    """Puts the system's matrix times `values` in `out`, and returns `values · out`."""
    a, b, total = np.uint64(near), np.uint64(far), np.float32(0)
    for k in range(b, np.uint64(len(out) - far)):
        own = values[k]
        across = right[k - a] * (own - values[k - a]) + right[k] * (own - values[k + a])
        along = down[k - b] * (own - values[k - b]) + down[k] * (own - values[k + b])
        out[k] = own + across + along
        total += own * (own + across + along)
    return float(total)
