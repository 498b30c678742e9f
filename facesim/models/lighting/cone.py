"""The illumination cone with attached shadows (Belhumeur & Kriegman 1998)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Training
from facesim.models.lighting.stereo.photometric import Factors, Photometric
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.lighting.subspace import span
from facesim.models.numerics.linear import numbered, pictures, unit_pixels, unit_rows
from facesim.models.numerics.nnls import explained_energy

Rays = Annotated[int, Meta(ge=4, le=1000, description="extreme rays: lights sampled")]

_CAP = 120.0  # degrees from the mean image's light within which rays are sampled
_NEAR = 1e-4  # a squared distance under this is measured again, in float64
_FRONTAL_GAIN = 2.0  # in a face, the frontal image is about twice as long as the other two


@documented
@dataclass(frozen=True)
class Cone(Photometric):
    """Distance to each face's illumination cone, with attached shadows (Belhumeur & Kriegman 1998).

    The field from photometric stereo is lit from 64 directions, and negative values are set to 0.
    The field is known only up to a 3 × 3 transform, which does not change the cone. The distance to
    the cone is found by non-negative least squares on the rays' Gram matrix, and equals
    `scipy.optimize.nnls` on the pixels within 1e-4.

    It does not always beat `subspace`. Where cast shadows dominate the probes, as for grey ICT
    heads under the most oblique Harvard lights, it can be worse, even when it is built from the
    true normals. Use `cone_cast` there.
    """

    rays: Rays = 64

    def fit_pose(self, training: Training) -> "AttachedCones":
        factors = self.factorize(training)
        bases = np.stack(each_without_blas_threads(lambda own: span(own.field, 3), factors))
        sources = (spiral(self.rays, _CAP)[:, ::-1] * [_FRONTAL_GAIN, 1, 1]).astype(np.float32)
        return AttachedCones(training.mask, factors, bases, sources)


@dataclass(frozen=True, eq=False)
class Cones(ABC):
    """Scores a face by minus the share of the probe's energy outside its cone."""

    mask: Array
    factors: list[Factors]  # per face: its field, lights and thresholds

    @abstractmethod
    def rays(self, face: int) -> Array:
        """(R, P) float32 extreme rays. They are large, so they are made when needed."""

    def ray_images(self, face: int) -> Array:
        """(R, H, W): the cone is every sum of these with weights ≥ 0."""
        return pictures(self.rays(face), self.mask)

    @cached_property
    def _grams(self) -> list[Array]:
        def gram(face: int) -> Array:
            rays = self.rays(face).astype(float)
            return np.asarray(rays @ rays.T)

        return each_without_blas_threads(gram, range(len(self.factors)))

    def score(self, probes: Array) -> Array:
        rows, grams = unit_pixels(probes, self.mask), self._grams

        def explained(face: int) -> Array:
            rays = self.rays(face)
            energy = explained_energy(grams[face], rows @ rays.T)
            if (near := energy > 1 - _NEAR).any():
                targets = unit_rows(rows[near].astype(float)) @ rays.T
                energy[near] = np.minimum(explained_energy(grams[face], targets), 1)
            return energy

        return np.asarray(np.stack(each_without_blas_threads(explained, range(len(grams))), 1) - 1)


@dataclass(frozen=True, eq=False)
class AttachedCones(Cones):
    bases: Array  # (F, 3, P) orthonormal, spanning each field
    sources: Array  # (R, 3) lights in the frame of a basis

    def rays(self, face: int) -> Array:
        shading = self.sources @ self.bases[face]
        return np.asarray(np.maximum(shading, 0, out=shading))

    def basis_images(self, face: int) -> Array:
        """(3, H, W), orthonormal."""
        return pictures(self.bases[face], self.mask)

    def shape(self, face: int) -> Shape:
        """The surface that the basis implies. The scores do not use it."""
        return Shape.of(self.factors[face])

    def learnt(self, face: int) -> dict[str, Array]:
        return numbered("basis", self.basis_images(face)) | self.shape(face).relit("attached")
