"""The illumination cone with attached shadows (Belhumeur & Kriegman 1998)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array, evenly_spaced
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Estimates, FirstPass, Training
from facesim.models.lighting.attached_rays import AttachedRays
from facesim.models.lighting.pairs import every_pair, on_all_threads
from facesim.models.lighting.stereo.photometric import Factors, Photometric
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.lighting.subspace import span
from facesim.models.memory import Load, Memory
from facesim.models.numerics import nnls
from facesim.models.numerics.face_rows import sketched_subspaces
from facesim.models.numerics.linear import numbered, pictures, unit_pixels, unit_rows
from facesim.models.sharing import shared

Rays = Annotated[int, Meta(ge=4, le=1000, description="extreme rays: lights sampled")]

_CAP = 120.0  # degrees from the mean image's light within which rays are sampled
# For estimates, all set on built-in heads of seed 0. With fewer than these 8 components, the best
# face is lost under some grazing lights. The stronger ones have more say in the shared axes.
_EMPHASIS = np.array([2, 2, 2, 1, 1, 1, 0.5, 0.5], np.float32)
_TYPICAL_FACES, _RESTORED = 256, 0.25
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

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        face = (15 + self.rays / 40) * load.pixels + 4 * self.rays * nnls.padded(self.rays) + 16_000
        return Memory(self.fits(load) * face, each_thread=(500 + 12 * self.rays) * load.pixels)

    def fit_pose(self, training: Training) -> "AttachedCones":
        bases = np.empty((training.faces, np.count_nonzero(training.mask), 3), np.float32)

        def in_its_basis(face: int, factors: Factors) -> Factors:
            bases[face] = span(factors.field, 3).T
            return replace(factors, field=factors.field.astype(float) @ bases[face])

        brief_factors = self.for_each_face(training, in_its_basis)
        sources = (spiral(self.rays, _CAP)[:, ::-1] * [_FRONTAL_GAIN, 1, 1]).astype(np.float32, "C")
        attached = AttachedRays.of(sources, bases)
        return AttachedCones(training.mask, training.faces, attached, brief_factors)


@dataclass(frozen=True, eq=False)
class Cones(ABC):
    """Scores a face by minus the share of the probe's energy outside its cone."""

    mask: Array
    count: int  # of faces

    @abstractmethod
    def rays(self, face: int) -> Array:
        """(R, P) float32 extreme rays. They are large, so they are made when needed."""

    @abstractmethod
    def _gram(self, face: int) -> Array:
        """(R, R) float64 products of the rays."""

    @abstractmethod
    def _explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        """(K,) the energy of these of (n, P) unit rows within these faces' cones, by float32."""

    def _products(self, face: int, rows: Array) -> Array:
        """(n, R) float64 products of (n, P) float64 rows with the rays."""
        return np.asarray(rows @ self.rays(face).astype(float).T)

    def ray_images(self, face: int) -> Array:
        """(R, H, W): the cone is every sum of these with weights ≥ 0."""
        return pictures(self.rays(face), self.mask)

    def first_pass(self) -> FirstPass:
        sketch = sketched_cones(lambda face: (self.rays(face), self._gram(face)), self.count)

        def estimates(probes: Array) -> Estimates:
            rows = shared(unit_pixels, probes, self.mask)
            return Estimates(sketch(rows), partial(self._exact, rows))

        return estimates

    def _exact(self, rows: Array, probes: Array, faces: Array) -> Array:
        scores = self._explained(rows, probes, faces) - 1
        near = np.flatnonzero(scores > -_NEAR)

        def measure_again(face: int) -> None:
            pairs = near[faces[near] == face]
            targets = self._products(face, unit_rows(rows[probes[pairs]].astype(float)))
            scores[pairs] = np.minimum(nnls.nearest_in_cone(self._gram(face), targets)[0] - 1, 0)

        each_without_blas_threads(measure_again, np.unique(faces[near]))
        return scores


def sketched_cones(
    rays_and_gram: Callable[[int], tuple[Array, Array]], faces: int
) -> Callable[[Array], Array]:
    """Estimates scores, (n, P) unit rows → (n, F), by the span of each cone's principal axes."""

    def leading(face: int) -> Array:
        rays, gram = rays_and_gram(face)
        energy, vectors = np.linalg.eigh(gram)
        kept = np.flatnonzero(energy > 1e-5 * energy[-1])[::-1][: len(_EMPHASIS)]
        mixtures = np.zeros((len(_EMPHASIS), len(rays)), np.float32)
        mixtures[: len(kept)] = (vectors[:, kept] / np.sqrt(energy[kept])).T
        return np.asarray(mixtures @ rays)

    sample = evenly_spaced(np.arange(faces), _TYPICAL_FACES).tolist()
    typical = each_without_blas_threads(lambda face: leading(face) * _EMPHASIS[:, None], sample)
    return sketched_subspaces(leading, faces, np.concatenate(typical), _RESTORED)


@dataclass(frozen=True, eq=False)
class AttachedCones(Cones):
    attached: AttachedRays  # whose bases are orthonormal, and span each field
    brief_factors: list[Factors]  # each field is (3, 3), in the coordinates of its basis

    @cached_property
    def factors(self) -> list[Factors]:
        """Per face: its field, lights and thresholds."""
        return [self._factors(face) for face in range(self.count)]

    def _factors(self, face: int) -> Factors:
        brief = self.brief_factors[face]
        return replace(brief, field=(brief.field @ self.attached.basis(face)).astype(np.float32))

    def rays(self, face: int) -> Array:
        return self.attached.rays(face)

    def _gram(self, face: int) -> Array:
        return self.attached.gram(face)

    def _products(self, face: int, rows: Array) -> Array:
        return self.attached.products(face, rows)

    def _explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        return on_all_threads(partial(self.attached.explained, rows), probes, faces)

    def score(self, probes: Array) -> Array:
        rows = shared(unit_pixels, probes, self.mask)
        return every_pair(partial(self._exact, rows), len(rows), self.count)

    def basis_images(self, face: int) -> Array:
        """(3, H, W), orthonormal."""
        return pictures(self.attached.basis(face), self.mask)

    def shape(self, face: int) -> Shape:
        """The surface that the basis implies. The scores do not use it."""
        return Shape.of(self._factors(face))

    def learnt(self, face: int) -> dict[str, Array]:
        return numbered("basis", self.basis_images(face)) | self.shape(face).relit("attached")
