"""The illumination cone with cast shadows (Georghiades, Belhumeur & Kriegman 2001)."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Recognizer, Training
from facesim.models.lighting.cone import Cones, Rays
from facesim.models.lighting.contrast import PITCH, Contrast, frontal
from facesim.models.lighting.pairs import every_pair
from facesim.models.lighting.stereo.photometric import Factors, Photometric
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import numbered, pictures, pixels, unit_pixels
from facesim.models.numerics.nnls import gram_of, nearest_in_cone

_CAP = 140.0  # degrees from the camera within which lights are sampled
_PENUMBRA = 1.5  # mm: the SD of a blur on shadows, whose edges are only as sure as the surface
_BY_DISTANCE = 0.07  # the weight of the log of the squared distance, beside a correlation's
_NEAREST = 1e-3  # added to a squared distance: the rays are too few to come much nearer
_BLOCK = 64  # probes that are compared together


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
        if not self.turn:
            return self.cones(training)
        from facesim.models.lighting.turned_cones import TurnedCones  # which imports this module

        return TurnedCones.of(self, training)

    def cones(self, training: Training) -> "CastCones":
        """The cones in the pose that was studied."""
        from scipy.ndimage import gaussian_filter

        factors, mask = self.factorize(training), training.mask
        shapes = each_without_blas_threads(Shape.of, factors)
        directions = spiral(self.rays, _CAP).astype(np.float32)

        def visibility(shape: Shape) -> Array:
            sharp = shape.visibility(directions) * np.float32(255)
            soft = gaussian_filter(sharp, _PENUMBRA / shape.pitch, truncate=2.5, axes=(1, 2))
            return np.rint(pixels(soft, mask)).astype(np.uint8)

        kind = ContrastCones if self.compare == "contrast" else CastCones
        lit = each_without_blas_threads(visibility, shapes)
        return kind(mask, len(shapes), factors, shapes, directions, lit)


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
class CastCones(Cones):
    factors: list[Factors]  # per face: its field, lights and thresholds
    shapes: list[Shape]
    directions: Array  # (R, 3) towards each ray's light
    visibility: list[Array]  # per face, (R, P) uint8: 0 in shadow, 255 in the light

    def rays(self, face: int) -> Array:
        shading = self.directions @ pixels(self.shapes[face].field, self.mask) / 255
        np.maximum(shading, 0, out=shading)
        return np.asarray(np.multiply(shading, self.visibility[face], out=shading))

    @cached_property
    def _grams(self) -> list[Array]:
        return each_without_blas_threads(lambda face: gram_of(self.rays(face)), range(self.count))

    def _gram(self, face: int) -> Array:
        return self._grams[face]

    def _explained(self, rows: Array, probes: Array, faces: Array) -> Array:
        energy = np.empty(len(faces))
        for face in np.unique(faces):
            own = probes[faces == face]
            some = rows if np.array_equal(own, np.arange(len(rows))) else rows[own]
            energy[faces == face] = nearest_in_cone(self._gram(face), some @ self.rays(face).T)[0]
        return energy

    def score(self, probes: Array) -> Array:
        rows = unit_pixels(probes, self.mask)
        return every_pair(partial(self._exact, rows), len(rows), self.count, max(len(rows), 1))

    def basis_images(self, face: int) -> Array:
        """(3, H, W): albedo × the normal's x, y and z."""
        return self.shapes[face].field

    def shape(self, face: int) -> Shape:
        return self.shapes[face]

    def learnt(self, face: int) -> dict[str, Array]:
        shape = self.shapes[face]
        return shape.maps() | numbered("basis", shape.field) | shape.relit("cast")


@dataclass(frozen=True, eq=False)
class _SmallCone:
    rays: Array  # (R, Q) in the coarser frame
    gram: Array  # (R, R)
    filled: Array  # (Q,) the contrast under frontal light


@dataclass(frozen=True, eq=False)
class ContrastCones(CastCones):
    """Scores a face by the sum of three terms: the `nearness` of its cone to the probe, the
    correlation in local contrast of the cone's nearest image, and, as far as the probe has fill
    light, that of the face lit from the front.
    """

    @cached_property
    def _contrast(self) -> Contrast:
        return Contrast.of(*coarser(self.mask, self.factors[0].pitch))

    @cached_property
    def _small(self) -> list[_SmallCone]:
        def small(face: int) -> _SmallCone:
            images = self._reduced(self.ray_images(face))
            images /= images.max() + np.float32(1e-30)
            rays = pixels(images, self._contrast.mask)
            [filled] = self._contrast.of_images(images[frontal(self.directions)].mean(0)[None])
            return _SmallCone(rays, rays.astype(float) @ rays.T, filled)

        return each_without_blas_threads(small, range(len(self.shapes)))

    def first_pass(self) -> None:  # type: ignore[override]
        return None

    def _reduced(self, images: Array) -> Array:
        return np.asarray(imaging.resized(images, self._contrast.mask.shape) * self._contrast.mask)

    def score(self, probes: Array) -> Array:
        contrast, cones = self._contrast, self._small

        def scores(block: Array) -> Array:
            rows = unit_pixels(self._reduced(block), contrast.mask)
            images = pictures(rows, contrast.mask)
            seen, fill = contrast.of_probes(images), contrast.fill(images)
            found = np.empty((len(block), len(cones)))
            for face, cone in enumerate(cones):
                explained, weights = nearest_in_cone(cone.gram, rows @ cone.rays.T)
                relit = contrast.of_images(pictures(weights @ cone.rays, contrast.mask))
                relit += fill[:, None] * cone.filled
                found[:, face] = nearness(explained) + np.vecdot(seen, relit[:, None]).max(1)
            return found

        blocks = np.array_split(probes, max(1, -(-len(probes) // _BLOCK)))
        return np.concatenate(each_without_blas_threads(scores, blocks))
