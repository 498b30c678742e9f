"""The illumination cone with cast shadows (Georghiades, Belhumeur & Kriegman 2001)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta

from facesim.compute import imaging, lanes
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Recognizer, Training
from facesim.models.lighting.cast_rays import CastRays, Reduction
from facesim.models.lighting.cone import Cones, Rays
from facesim.models.lighting.contrast import PITCH, Contrast, Seen, frontal
from facesim.models.lighting.held_rays import HeldRays, compared, held_rays, hold, in_quads
from facesim.models.lighting.pairs import every_pair
from facesim.models.lighting.stereo.photometric import Factors, Photometric
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import in_blocks, numbered, pictures, unit_pixels, unit_rows
from facesim.models.numerics.nnls import gram_of, nearest_in_cone

_CAP = 140.0  # degrees from the camera within which lights are sampled
_BY_DISTANCE = 0.07  # the weight of the log of the squared distance, beside a correlation's
_NEAREST = 1e-3  # added to a squared distance: the rays are too few to come much nearer
_BLOCK = 256  # probes that meet every face before the next do


@documented
@dataclass(frozen=True)
class ConeCast(Photometric):
    """The illumination cone with cast shadows (Georghiades, Belhumeur & Kriegman 2001).

    Each face's recovered surface is rendered under 128 lights within 140° of the camera, with the
    native renderer's shadows blurred by 1.5 mm. With `compare=distance`, a face is scored by the
    distance to that cone, as in the paper.

    Under a grazing light, a distance is ruled by gloss and by the edges of shadows, which a
    recovered surface predicts worst. The room's fill light meanwhile shows the face's marks
    everywhere else. So by default the model departs from the paper. It lets the probe shift by a
    pixel, and adds three terms, at about 2 mm a pixel:

    - −0.07 times the log of the probe's squared distance to the cone;
    - the correlation of the probe's fine local contrast with that of the cone's nearest image;
    - its correlation with the face lit from the front, as far as the probe's shadows are filled.

    `turn=true` turns each surface to the probe's pose. A matte point is as bright from every side,
    so the probe is read where each visible point would appear, and is compared with the same cone.
    Georghiades et al. try a grid of poses. Here `inverse_graphics` estimates the pose, and its head
    fixes the surface's relief and tilt, so `knows` gains `face_class`.
    """

    rays: Rays = 128
    compare: Annotated[
        Literal["contrast", "distance"],
        Meta(description="distance is the published score; contrast adds fine local contrast"),
    ] = "contrast"
    turn: Annotated[
        bool, Meta(description="turn each surface to the probe's pose, estimated from its pixels")
    ] = False

    @property
    def knows(self) -> tuple[str, ...]:
        return (*super().knows, "face_class") if self.turn else super().knows

    def fit_pose(self, training: Training) -> Recognizer:
        if self.turn:
            from facesim.models.lighting.turned_cones import (
                TurnedCones,  # which imports this module
            )

            return TurnedCones.of(self, training)
        if self.compare == "contrast":
            return ContrastCones.of(*self._surfaces(training))
        return self.cones(training)

    def cones(self, training: Training) -> "CastCones":
        """The cones in the pose that was studied."""
        return CastCones.of(*self._surfaces(training))

    def _surfaces(self, training: Training) -> tuple[list[Factors], list[Shape], CastRays]:
        factors = self.factorize(training)
        directions = spiral(self.rays, _CAP).astype(np.float32, "C")
        caster = CastRays.of(training.mask, training.pixel_size, directions)
        return factors, each_without_blas_threads(Shape.of, factors), caster


def nearness(explained: Array) -> Array:
    """What the share of a probe's energy that a cone explains adds to a correlation of contrast."""
    return np.asarray(-_BY_DISTANCE * np.log(np.maximum(1 - explained, 0) + _NEAREST))


def coarser(training_mask: Array, pitch: float) -> tuple[Array, float]:
    """The mask, and the mm across a pixel, of a frame whose pixels are no finer than `PITCH`."""
    size = int(np.clip(len(training_mask) * pitch / PITCH, 32, None))
    size = min(size - size % 8, len(training_mask))
    cover = imaging.resized(training_mask, (size, size))
    return cover > 0.999 * cover.max(), pitch * len(training_mask) / size


@dataclass(frozen=True, eq=False)
class _Surfaces:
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


@dataclass(frozen=True, eq=False)
class CastCones(_Surfaces, Cones):
    visibility: list[Array]  # per face; see `CastRays`
    grams: list[Array]

    @classmethod
    def of(cls, factors: list[Factors], shapes: list[Shape], caster: CastRays) -> Self:
        visibility = each_without_blas_threads(caster.visibility, shapes)
        grams = each_without_blas_threads(
            lambda face: gram_of(caster.rays(shapes[face], visibility[face])), range(len(shapes))
        )
        return cls(caster.mask, len(shapes), factors, shapes, caster, visibility, grams)

    def rays(self, face: int) -> Array:
        return self.caster.rays(self.shapes[face], self.visibility[face])

    def _gram(self, face: int) -> Array:
        return self.grams[face]

    def _explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        energy = np.empty(len(faces))
        for pairs in np.split(np.arange(len(faces)), np.flatnonzero(np.diff(faces)) + 1):
            if len(pairs):
                face, whole = faces[pairs[0]], np.array_equal(probes[pairs], np.arange(len(rows)))
                targets = (rows if whole else rows[probes[pairs]]) @ self.rays(face).T
                energy[pairs] = nearest_in_cone(self.grams[face], targets)[0]
        return energy

    def score(self, probes: Array) -> Array:
        rows = unit_pixels(probes, self.mask)
        return every_pair(partial(self._exact, rows), len(rows), self.count, max(len(rows), 1))


@dataclass(frozen=True, eq=False)
class ContrastCones(_Surfaces):
    """Scores a face by the sum of three terms: the `nearness` of its cone to the probe, the
    correlation in local contrast of the cone's nearest image, and, as far as the probe has fill
    light, that of the face lit from the front.
    """

    contrast: Contrast  # of the coarser frame, in which all this is done
    reduce: Reduction
    held: HeldRays

    @classmethod
    def of(cls, factors: list[Factors], shapes: list[Shape], caster: CastRays) -> Self:
        contrast = Contrast.of(*coarser(caster.mask, factors[0].pitch))
        reduce, order = Reduction.of(caster.mask, contrast.mask), in_quads(caster.directions)
        held = held_rays(len(shapes), len(order), len(contrast.plan.places))

        def prepare(face: int) -> None:
            rays = reduce(caster.rays(shapes[face], caster.visibility(shapes[face])))
            rays /= rays.max() + np.float32(1e-30)
            [filled] = contrast.of_rows(rays[frontal(caster.directions)].mean(0)[None])
            hold(held, face, rays[order], filled)

        each_without_blas_threads(prepare, range(len(shapes)))
        return cls(factors, shapes, caster, contrast, reduce, held)

    def ray_images(self, face: int) -> Array:
        """(R, H, W): the cone is every sum of these with weights ≥ 0."""
        caster, shape = self.caster, self.shapes[face]
        return pictures(caster.rays(shape, caster.visibility(shape)), caster.mask)

    def score(self, probes: Array) -> Array:
        def scores(some: Array) -> Array:
            exact = partial(self._exact, *self._prepared(some))
            return every_pair(exact, len(some), len(self.shapes), max(len(some), 1))

        return in_blocks(scores, probes, _BLOCK // 2)

    def _prepared(self, probes: Array) -> tuple[Array, Seen]:
        rows = unit_rows(self.reduce(unit_pixels(probes, self.caster.mask)))
        wide = lanes.zeros(len(rows), self.held.rays.shape[2], np.float32)
        wide[:, : rows.shape[1]] = rows
        return wide, self.contrast.seen(rows)

    def _exact(self, rows: Array, seen: Seen, probes: Array, faces: Array) -> Array:
        contrast = self.contrast
        found = compared(self.held, contrast.plan, contrast.uncover, rows, seen, probes, faces)
        return np.asarray(nearness(found[0]) + found[1])
