"""The illumination cone with cast shadows (Georghiades, Belhumeur & Kriegman 2001)."""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Training
from facesim.models.lighting.cone import Cones, Rays
from facesim.models.lighting.stereo.photometric import Photometric
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import numbered, pixels

_CAP = 140.0  # degrees from the camera within which lights are sampled
_PENUMBRA = 1.5  # mm: the SD of a blur on shadows, whose edges are only as sure as the surface


@dataclass(frozen=True)
class ConeCast(Photometric):
    rays: Rays = 128

    def fit_pose(self, training: Training) -> "CastCones":
        from scipy.ndimage import gaussian_filter

        factors, mask = self.factorize(training), training.mask
        shapes = each_without_blas_threads(Shape.of, factors)
        directions = spiral(self.rays, _CAP).astype(np.float32)

        def visibility(shape: Shape) -> Array:
            sharp = shape.visibility(directions) * np.float32(255)
            soft = gaussian_filter(sharp, _PENUMBRA / shape.pitch, truncate=2.5, axes=(1, 2))
            return np.rint(pixels(soft, mask)).astype(np.uint8)

        return CastCones(
            mask, factors, shapes, directions, each_without_blas_threads(visibility, shapes)
        )


@dataclass(frozen=True, eq=False)
class CastCones(Cones):
    shapes: list[Shape]
    directions: Array  # (R, 3) towards each ray's light
    visibility: list[Array]  # per face, (R, P) uint8: 0 in shadow, 255 in the light

    def rays(self, face: int) -> Array:
        shading = self.directions @ pixels(self.shapes[face].field, self.mask) / 255
        np.maximum(shading, 0, out=shading)
        return np.asarray(np.multiply(shading, self.visibility[face], out=shading))

    def basis_images(self, face: int) -> Array:
        """(3, H, W): albedo × the normal's x, y and z."""
        return self.shapes[face].field

    def shape(self, face: int) -> Shape:
        return self.shapes[face]

    def learnt(self, face: int) -> dict[str, Array]:
        shape = self.shapes[face]
        return shape.maps() | numbered("basis", shape.field) | shape.relit("cast")
