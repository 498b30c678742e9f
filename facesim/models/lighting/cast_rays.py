"""A recovered surface's images under many lights, with soft cast shadows, and smaller copies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, kernel, larger, row
from facesim.models.lighting.masked_blur import MaskedBlur, blur, frames_for, masked_blur, rows_for
from facesim.models.lighting.stereo.photometric import Factors
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import numbered, pixels

_PENUMBRA = 1.5  # mm: the SD of a blur on shadows, whose edges are only as sure as the surface
_CUT = 2.5  # SDs at which that blur ends


@dataclass(frozen=True, eq=False)
class CastRays:
    """Makes R rays over the P pixels of a mask."""

    mask: Array
    directions: Array  # (R, 3) float32, towards each ray's light
    penumbra: MaskedBlur

    @classmethod
    def of(cls, mask: Array, pitch: float, directions: Array) -> Self:
        taps = imaging.gaussian_taps(_PENUMBRA / pitch, int(_CUT * _PENUMBRA / pitch + 0.5))
        return cls(mask, directions, masked_blur(mask, taps, "symmetric"))

    def visibility(self, shape: Shape) -> Array:
        """(R, P) uint8: 0 in shadow, 255 in the light."""
        return _softened(self.penumbra, pixels(shape.visibility(self.directions), self.mask))

    def rays(self, shape: Shape, visibility: Array) -> Array:
        """(R, P) float32."""
        return _shaded(self.directions, pixels(shape.field, self.mask), visibility)


@kernel
def _softened(penumbra: MaskedBlur, lit: Array) -> Array:
    """It is the shadows that are blurred, as there are none outside the mask."""
    rows, frames = rows_for(penumbra, 2), frames_for(penumbra, 2)
    visibility = np.empty(lit.shape, np.uint8)
    for ray in range(len(lit)):
        for p in range(U(lit.shape[1])):
            rows[0, p] = F(0) if lit[ray, p] else F(255)
        blur(penumbra, rows[0], frames, rows[1])
        for p in range(U(lit.shape[1])):
            visibility[ray, p] = np.int32(F(255.5) - rows[1, p])
    return visibility


@kernel
def _shaded(directions: Array, field: Array, visibility: Array) -> Array:
    rays = np.empty(visibility.shape, np.float32)
    for ray in range(len(rays)):
        x, y, z = row(directions, ray)
        for p in range(U(visibility.shape[1])):
            shading = x * field[0, p] + y * field[1, p] + z * field[2, p]
            rays[ray, p] = larger(shading, F(0)) * F(visibility[ray, p]) / F(255)
    return rays


@dataclass(frozen=True, eq=False)
class Reduction:
    """`imaging.resized`, from the P pixels of a mask to the Q of a coarser one."""

    sources: Array  # (K, Q) the pixels under each new one
    shares: Array  # (K, Q) and their weights

    @classmethod
    def of(cls, mask: Array, coarse: Array) -> Self:
        along = imaging.pixel_shares(len(mask), len(coarse))
        lines = np.argsort(-along, 1, kind="stable")[:, : np.count_nonzero(along, 1).max()].T
        weights = np.take_along_axis(along.T, lines, 0)
        row, column = np.nonzero(coarse)
        under = lines[:, None, row], lines[:, column]
        shares = weights[:, None, row] * weights[:, column] * mask[under]
        sources = np.maximum(np.cumsum(mask) - 1, 0).reshape(mask.shape)[under]
        return cls(*(x.reshape(-1, len(row)).copy() for x in (sources.astype(np.uint32), shares)))

    def __call__(self, rows: Array) -> Array:
        """(n, P) float32 → (n, Q)."""
        return _reduced(self.sources, self.shares, rows)


@kernel
def _reduced(sources: Array, shares: Array, rows: Array) -> Array:
    result = np.zeros((len(rows), sources.shape[1]), np.float32)
    for image in range(len(rows)):
        for k in range(len(sources)):
            for q in range(U(sources.shape[1])):
                result[image, q] += shares[k, q] * rows[image, sources[k, q]]
    return result


@dataclass(frozen=True, eq=False)
class Surfaces:
    """What `cone_cast` shows of each face, however it compares them."""

    factors: list[Factors]  # per face: its field, lights and thresholds
    shapes: list[Shape]
    caster: CastRays

    def basis_images(self, face: int) -> Array:
        """(3, H, W): albedo × the normal's x, y and z."""
        return self.shapes[face].field

    def shape(self, face: int) -> Shape:
        return self.shapes[face]

    def learnt(self, face: int) -> dict[str, Array]:
        shape = self.shapes[face]
        return shape.maps() | numbered("basis", shape.field) | shape.relit("cast")
