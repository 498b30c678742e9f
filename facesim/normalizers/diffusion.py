"""Illumination as the image after a diffusion that stops at edges.

Each step is Weickert's additive operator splitting: the mean of implicit diffusions along single
directions. It is stable at any step size and stays within the image's range, so the number of
steps need not grow with the resolution.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import gaussian, slope_at
from facesim.normalizers.frame import Frame
from facesim.normalizers.lattice import Lattice
from facesim.normalizers.retinex import Quotient, Sigma


@documented
@dataclass(frozen=True)
class IsotropicDiffusion(Quotient):
    """Retinex with a diffusion that weakens at steep slopes (NLISODIF; Perona & Malik 1990).

    Both diffusions take five implicit steps (additive operator splitting), which approximate the
    continuous flow. Raise `steps` to come closer.
    """

    sigma: Sigma = 6.0
    contrast: Annotated[
        float,
        Meta(ge=1e-3, le=100, description="slope that halves the flow, in image means per mm"),
    ] = 0.1
    steps: Annotated[int, Meta(ge=1, le=200, description="steps that share the time")] = 5

    def illuminations(self, frame: Frame) -> list[Transform]:
        (time, edge), lattice = self._in_pixels(frame), Lattice.of(frame.mask, slant=1)

        def diffuse(images: Array) -> Array:
            packed = lattice.pack(images)
            for image in packed:
                _perona_malik(image, lattice.right, lattice.down, time, edge, self.steps)
            return lattice.unpack(packed)

        return [diffuse]

    def _in_pixels(self, frame: Frame) -> tuple[float, float]:
        """The duration of a step, and the slope that halves the flow."""
        return frame.pixels(self.sigma) ** 2 / 2 / self.steps, self.contrast * frame.pixel_size


@documented
@dataclass(frozen=True)
class AnisotropicDiffusion(IsotropicDiffusion):
    """A tensor slows the flow across an edge, and not along it (NLANISODIF; Weickert 1998)."""

    edge_sigma: Annotated[
        float, Meta(ge=0, le=20, description="SD of the blur before edges are measured, mm")
    ] = 1.0

    def illuminations(self, frame: Frame) -> list[Transform]:
        (time, edge), blur = self._in_pixels(frame), gaussian(frame, self.edge_sigma)

        lattice = Lattice.of(frame.mask, slant=2)

        def diffuse(images: Array) -> Array:
            packed = lattice.pack(images)
            scratch = np.zeros((7, lattice.length), np.float32)
            for _ in range(self.steps):
                for image, smooth in zip(packed, lattice.pack(blur(images)), strict=True):
                    _tensor_step(image, smooth, lattice.right, lattice.down, time, edge, scratch)
                images = lattice.unpack(packed)
            return images

        return [diffuse]


@kernel
def _perona_malik(
    image: Array, right: int, down: int, time: float, edge: float, steps: int
) -> None:
    """In place, on a packed image that is 0 only outside the mask."""
    links, solved, total = np.zeros_like(image), np.zeros_like(image), np.zeros_like(image)
    most, knee, zero = np.float32(2 * time * edge**2), np.float32(edge**2), np.float32(0)
    for _ in range(steps):
        for step in (right, down):
            later = image[step:]
            for k in range(len(later)):
                link = most / (knee + (later[k] - image[k]) * (later[k] - image[k]))
                links[k] = link if min(image[k], later[k]) > zero else zero
            _add_diffused(image, links, step, solved, total)
        _take(total, 0.5, image)


@kernel
def _tensor_step(
    image: Array, smooth: Array, right: int, down: int, time: float, edge: float, scratch: Array
) -> None:
    """In place, with the tensor D = 1 − ggᵀ / (edge² + |g|²) for the gradient g of `smooth`.

    D is split into flows along the two axes and the two diagonals, none of them negative.
    """
    links, solved, total = scratch[4], scratch[5], scratch[6]
    zero, one, knee = np.float32(0), np.float32(1), np.float32(edge**2)
    a, b = np.uint64(right), np.uint64(down)  # numba tests signed indices
    for k in range(b, np.uint64(len(image) - down)):
        links[k] = _slope(smooth[k - a], smooth[k], smooth[k + a])
        solved[k] = _slope(smooth[k - b], smooth[k], smooth[k + b])
    across, along, falling, rising = scratch[0], scratch[1], scratch[2], scratch[3]
    for k in range(b, np.uint64(len(image) - down)):
        gx, gy = links[k], solved[k]
        scale = one / (knee + gx * gx + gy * gy)
        shear = -gx * gy * scale
        across[k] = max(one - gx * gx * scale - abs(shear), zero)
        along[k] = max(one - gy * gy * scale - abs(shear), zero)
        falling[k], rising[k] = max(shear, zero), max(-shear, zero)
    duration = np.float32(4 * time / 2)  # for one of four directions, at two pixels' mean flow
    for direction, step in enumerate((right, down, down + right, down - right)):
        flow, later_flow, later = scratch[direction], scratch[direction, step:], image[step:]
        for k in range(len(later)):
            link = duration * (flow[k] + later_flow[k])
            links[k] = link if min(image[k], later[k]) > zero else zero
        _add_diffused(image, links, step, solved, total)
    _take(total, 0.25, image)


@kernel
def _slope(before: Any, own: Any, after: Any) -> Any:
    return slope_at(before, own, after, np.float32(before > 0), np.float32(after > 0))


@kernel
def _add_diffused(values: Array, links: Array, step: int, solved: Array, total: Array) -> None:
    """Adds to `total` one implicit step, where `links[k]` joins `values[k]` and `values[k + step]`.

    This is Thomas's tridiagonal algorithm on `step` lines side by side, in a form that subtracts
    nothing. It overwrites `links`.
    """
    one, count = np.float32(1), len(values)
    links[count - step :] = 0
    spare, carried = np.zeros(step, np.float32), np.zeros(step, np.float32)
    for start in range(0, count, step):
        first = np.uint64(start)
        for x in range(np.uint64(min(step, count - start))):
            k, mass = first + x, one + spare[x]
            link, scale = links[k], one / (mass + links[k])
            own = (values[k] + carried[x]) * scale
            solved[k], links[k] = own, link * scale
            spare[x], carried[x] = mass * link * scale, link * own
    for start in range((count - 1) // step * step, -1, -step):
        first = np.uint64(start)
        for x in range(np.uint64(min(step, count - start))):
            own = solved[first + x] + links[first + x] * carried[x]
            carried[x] = own
            total[first + x] += own


@kernel
def _take(total: Array, share: float, image: Array) -> None:
    factor = np.float32(share)
    for k in range(len(image)):
        image[k], total[k] = factor * total[k], 0
