"""The illumination cone with cast shadows (Georghiades, Belhumeur & Kriegman 2001)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Recognizer, Training
from facesim.models.lighting.cast_rays import CastRays, Surfaces
from facesim.models.lighting.cone import Cones, Rays
from facesim.models.lighting.contrast import PITCH
from facesim.models.lighting.contrast_cones import ContrastCones
from facesim.models.lighting.pairs import every_pair
from facesim.models.lighting.stereo.photometric import Factors, Photometric
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.memory import Load, Memory
from facesim.models.numerics.eigen import gram_of
from facesim.models.numerics.linear import unit_pixels
from facesim.models.numerics.nnls import nearest_in_cone
from facesim.models.sharing import shared

_CAP = 140.0  # degrees from the camera within which lights are sampled


@documented
@dataclass(frozen=True)
class ConeCast(Photometric):
    """The illumination cone with cast shadows (Georghiades, Belhumeur & Kriegman 2001).

    Each face's recovered surface is rendered under 128 lights within 140° of the camera, with the
    native renderer's shadows blurred by 1.5 mm. With `compare=distance`, a face is scored by the
    distance to that cone, as in the paper.

    Under a grazing light, a distance is ruled by gloss and by the edges of shadows, which a
    recovered surface predicts worst. The room's fill light meanwhile shows the face's marks
    everywhere else. So by default the model departs from the paper. It relights each face with the
    sum of rays that is nearest to the probe in 21 × 21 blocks. So that few are used, a ray costs
    0.3 times its weight, times the fourth power of the probe's cosine with a uniform image. Then
    the model lets the probe shift by a pixel, and adds three terms, at about 2 mm a pixel:

    - the correlation of the probe's fine local contrast with that of the relit face;
    - its correlation with the face lit from the front, as far as the probe's shadows are filled;
    - as far as they are not, −0.07 times the log of its squared distance to the relit face, in
      blocks.

    `turn=true` turns each surface to the probe's pose. A matte point is as bright from every side,
    so the probe is read where each visible point would appear, and is compared with the nearest
    image of the same cone, with no blocks, costs or fill. Georghiades et al. try a grid of poses.
    Here `inverse_graphics` estimates the pose, and its head fixes the surface's relief and tilt, so
    `knows` gains `face_class`.
    """

    rays: Rays = 128
    compare: Annotated[
        Literal["contrast", "distance"],
        Meta(description="distance is the published score; contrast adds fine local contrast"),
    ] = "contrast"
    turn: Annotated[
        bool, Meta(description="turn each surface to the probe's pose, estimated from its pixels")
    ] = False

    feature_bytes = 64_000  # a probe's contrast in its shifts

    @property
    def knows(self) -> tuple[str, ...]:
        return (*super().knows, "face_class") if self.turn else super().knows

    def memory_bytes(self, load: Load) -> Memory:
        shapes, pitch = super().memory_bytes(load), load.camera.width / load.camera.size
        coarse = load.pixels * min(pitch / PITCH, 1) ** 2
        if self.turn:
            rays = (self.rays + 100) * coarse + 200e3
        elif self.compare == "contrast":
            rays = 4 * (self.rays + 1) * (coarse + 500)  # with the blocks, and gaps in the lanes
        else:
            rays = self.rays * load.pixels
        held = shapes.held + self.fits(load) * (8 * self.rays**2 + rays)
        # A face's images under every light, in the whole frame, as shadows and as rays.
        return Memory(held, 0, max(shapes.each_thread, 12 * self.rays * load.pixels) + 30e6)

    def fit_pose(self, training: Training) -> Recognizer:
        if self.turn:
            from facesim.models.lighting.turned_cones import (
                TurnedCones,  # which imports this module
            )

            return TurnedCones.of(self, training)
        if self.compare == "contrast":
            return ContrastCones.of(self.factorize(training), self._caster(training))
        return self.cones(training)

    def cones(self, training: Training) -> "CastCones":
        """The cones in the pose that was studied."""
        return CastCones.of(self.factorize(training), self._caster(training))

    def _caster(self, training: Training) -> CastRays:
        directions = spiral(self.rays, _CAP).astype(np.float32, "C")
        return CastRays.of(training.mask, training.pixel_size, directions)


@dataclass(frozen=True, eq=False)
class CastCones(Surfaces, Cones):
    visibility: list[Array]  # per face; see `CastRays`
    grams: list[Array]

    @classmethod
    def of(cls, factors: list[Factors], caster: CastRays) -> Self:
        def learn(own: Factors) -> tuple[Shape, Array, Array]:
            shape = Shape.of(own)
            visibility = caster.visibility(shape)
            return shape, visibility, gram_of(caster.rays(shape, visibility))

        shapes, visibility, grams = map(
            list, zip(*each_without_blas_threads(learn, factors), strict=True)
        )
        return cls(caster.mask, len(shapes), factors, shapes, caster, visibility, grams)

    def rays(self, face: int) -> Array:
        return self.caster.rays(self.shapes[face], self.visibility[face])

    def _gram(self, face: int) -> Array:
        return self.grams[face]

    def _explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        energy = np.empty(len(faces))

        def fill(face: int) -> None:
            # A face's probes stay in one product, as BLAS rounds by place and equal faces must tie.
            pairs = slice(*np.searchsorted(faces, [face, face + 1]))
            own = (
                rows if np.array_equal(probes[pairs], np.arange(len(rows))) else rows[probes[pairs]]
            )
            energy[pairs] = nearest_in_cone(self.grams[face], own @ self.rays(face).T)[0]

        each_without_blas_threads(fill, np.unique(faces))
        return energy

    def score(self, probes: Array) -> Array:
        rows = shared(unit_pixels, probes, self.mask)
        return every_pair(partial(self._exact, rows), len(rows), self.count, max(len(rows), 1))
