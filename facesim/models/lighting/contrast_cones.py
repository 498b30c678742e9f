"""Cones with cast shadows, which relight each face to compare it with a probe in local contrast."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.halves import first_half, second_half
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Estimates, FirstPass
from facesim.models.lighting.cast_rays import CastRays, Reduction, Surfaces
from facesim.models.lighting.cone import sketched_cones
from facesim.models.lighting.contrast import PITCH, Contrast, Seen, frontal, unit_contrast
from facesim.models.lighting.held_rays import HeldRays, compared, held_rays, hold
from facesim.models.lighting.pairs import every_pair, on_all_threads
from facesim.models.lighting.stereo.photometric import Factors
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import in_blocks, pictures, unit_pixels, unit_rows
from facesim.models.search import no_leader

_BY_DISTANCE = 0.07  # the weight of the log of the squared distance, beside a correlation's
_NEAREST = 1e-3  # added to a squared distance: the rays are too few to come much nearer
# These three were set on built-in heads of seed 0. The cost halves the rays that are used.
_BLOCKS_ACROSS, _RAY_COST, _HALF_EDGE = 21, 0.3, 1 / 20
_TOGETHER = 256  # probes that meet a face's rays while those are in the cache
_TEMPLATES, _TEMPLATE_CAP = 16, 110.0  # lights for estimates, and degrees from the camera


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
class ContrastCones(Surfaces):
    """Relights a face with a few of its rays, and correlates its local contrast with the probe's.

    As far as the probe has fill light, that of the face lit from the front is added. As far as it
    has none, the relit face's `nearness` is.
    """

    contrast: Contrast  # of the coarser frame, in which all this is done
    reduce: Reduction  # to that frame
    to_blocks: Reduction  # and from it to the blocks in which the light is fitted
    held: HeldRays

    @classmethod
    def of(cls, factors: list[Factors], caster: CastRays) -> Self:
        mask, pitch = coarser(caster.mask, factors[0].pitch)
        contrast = Contrast.of(mask, pitch, _HALF_EDGE)
        coarse = CastRays.of(mask, pitch, caster.directions)
        across = min(len(mask), _BLOCKS_ACROSS)
        blocks = imaging.resized(mask, (across, across)) > 0
        to_blocks, front = Reduction.of(mask, blocks), frontal(caster.directions)
        held = held_rays(len(factors), len(caster.directions), blocks.sum(), contrast)

        def learn(face: int) -> Shape:
            shape = Shape.of(factors[face])
            small = shape.resized(len(mask))
            rays = coarse.rays(small, coarse.visibility(small))
            rays /= rays.max() + np.float32(1e-30)
            hold(held, face, contrast, rays, to_blocks(rays), front)
            return shape

        shapes = each_without_blas_threads(learn, range(len(factors)))
        reduce = Reduction.of(caster.mask, mask)
        return cls(factors, shapes, caster, contrast, reduce, to_blocks, held)

    def ray_images(self, face: int) -> Array:
        """(R, H, W): the cone is every sum of these with weights ≥ 0."""
        caster, shape = self.caster, self.shapes[face]
        return pictures(caster.rays(shape, caster.visibility(shape)), caster.mask)

    def score(self, probes: Array) -> Array:
        def scores(some: Array) -> Array:
            exact = partial(self._exact, *self._prepared(some))
            return every_pair(exact, len(some), len(self.shapes), max(len(some), 1))

        return in_blocks(scores, probes, _TOGETHER // 2)

    def first_pass(self) -> FirstPass:
        """Estimates with the span of the rays' leading components in place of the cone, and with
        the ray of the light that is most like the probe's in place of the relit face.
        """
        held, faces, directions = self.held, len(self.shapes), self.caster.directions
        rays = held.blocks[..., : len(directions)].mT
        sketch = sketched_cones(lambda k: (rays[k], held.grams[k, :, : len(directions)]), faces)
        lights = np.unique((spiral(_TEMPLATES, _TEMPLATE_CAP) @ directions.T).argmax(1))
        typical = unit_rows(rays[:, lights].mean(0))

        def template(ray: int) -> Array:
            parts = held.parts[:, ray]
            return unit_contrast(first_half(parts), second_half(parts))

        templates = each_without_blas_threads(template, lights)

        def estimates(probes: Array) -> Estimates:
            blocks, seen = self._prepared(probes)
            scores = nearness(sketch(blocks) + 1) * (1 - seen.fill[:, None])
            light = (blocks @ typical.T).argmax(1)

            def add_contrast(own: Array) -> None:
                shifted = seen.shifted(own).reshape(9 * len(own), -1)
                alike = shifted @ templates[light[own[0]]].T
                alike += shifted @ held.filled.T * seen.fill[own].repeat(9)[:, None]
                scores[own] += alike.reshape(len(own), 9, faces).max(1)

            each_without_blas_threads(
                add_contrast, [np.flatnonzero(light == k) for k in np.unique(light)]
            )
            if (unsure := no_leader(scores)).any():
                scores[unsure] = self.score(probes[unsure])
            return Estimates(scores, partial(on_all_threads, partial(self._exact, blocks, seen)))

        return estimates

    def _prepared(self, probes: Array) -> tuple[Array, Seen]:
        rows = unit_rows(self.reduce(unit_pixels(probes, self.caster.mask)))
        return unit_rows(self.to_blocks(rows)), self.contrast.seen(rows)

    def _exact(self, blocks: Array, seen: Seen, probes: Array, faces: Array) -> Array:
        # A probe that is mostly dark needs all its rays, as it shows little but edges of shadows.
        evenness = blocks.sum(1) ** 2 / blocks.shape[1]
        costs = _RAY_COST * evenness**2
        explained, alike = compared(self.held, blocks, costs, seen, probes, faces)
        return np.asarray(nearness(explained) * (1 - seen.fill[probes]) + alike)
