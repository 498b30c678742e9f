"""Cones with cast shadows, whose nearest image is compared with the probe in local contrast."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from facesim.compute import imaging, lanes
from facesim.compute.arrays import Array
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import spiral
from facesim.models.base import Estimates, FirstPass
from facesim.models.lighting.cast_rays import CastRays, Reduction, Surfaces
from facesim.models.lighting.cone import sketched_cones
from facesim.models.lighting.contrast import PITCH, Contrast, Seen, frontal
from facesim.models.lighting.held_rays import (
    TOGETHER,
    HeldRays,
    compared,
    held_rays,
    hold,
    in_quads,
)
from facesim.models.lighting.pairs import every_pair, on_all_threads
from facesim.models.lighting.stereo.photometric import Factors
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import in_blocks, pictures, unit_pixels, unit_rows
from facesim.models.numerics.order import median

_BY_DISTANCE = 0.07  # the weight of the log of the squared distance, beside a correlation's
_NEAREST = 1e-3  # added to a squared distance: the rays are too few to come much nearer
_CLEAR = 0.5  # SDs beyond chance; set on built-in heads of seed 0 under the Yale lights
_TEMPLATES, _TEMPLATE_CAP = 16, 110.0  # lights for estimates, and degrees from the camera


def nearness(explained: Array) -> Array:
    """What the share of a probe's energy that a cone explains adds to a correlation of contrast."""
    return np.asarray(-_BY_DISTANCE * np.log(np.maximum(1 - explained, 0) + _NEAREST))


def _no_leader(estimates: Array) -> Array:
    """(n,) whether a probe's best of (n, F) estimates stands out no more than chance allows.

    That is so of a probe that is nearly all shadow, whose estimates then say little.
    """
    by_chance = np.sqrt(2 * np.log(estimates.shape[1])) + _CLEAR
    return np.asarray(estimates.max(1) - median(estimates) <= by_chance * estimates.std(1))


def coarser(training_mask: Array, pitch: float) -> tuple[Array, float]:
    """The mask, and the mm across a pixel, of a frame whose pixels are no finer than `PITCH`."""
    size = int(np.clip(len(training_mask) * pitch / PITCH, 32, None))
    size = min(size - size % 8, len(training_mask))
    cover = imaging.resized(training_mask, (size, size))
    return cover > 0.999 * cover.max(), pitch * len(training_mask) / size


@dataclass(frozen=True, eq=False)
class ContrastCones(Surfaces):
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

        return in_blocks(scores, probes, TOGETHER // 2)

    def first_pass(self) -> FirstPass:
        """Estimates with the span of the rays' leading components in place of the cone, and with
        the ray of the light that is most like the probe's in place of the nearest image.
        """
        held, faces, size = self.held, len(self.shapes), len(self.contrast.plan.places)
        sketch = sketched_cones(
            lambda k: (held.rays[k], held.grams[k, :, : held.rays.shape[1]]), faces
        )
        directions = self.caster.directions[in_quads(self.caster.directions)]
        lights = np.unique((spiral(_TEMPLATES, _TEMPLATE_CAP) @ directions.T).argmax(1))
        typical = unit_rows(np.stack([held.rays[:, ray].mean(0) for ray in lights]))
        templates = each_without_blas_threads(
            lambda ray: self.contrast.of_rows(held.rays[:, ray, :size].copy()), lights
        )

        def estimates(probes: Array) -> Estimates:
            rows, seen = self._prepared(probes)
            scores, light = nearness(sketch(rows) + 1), (rows @ typical.T).argmax(1)

            def add_contrast(own: Array) -> None:
                shifted = self.contrast.shifted(seen.frames[own], seen.gains[own]).reshape(-1, size)
                alike = shifted @ templates[light[own[0]]].T
                alike += shifted @ held.filled[:, :size].T * seen.fill[own].repeat(9)[:, None]
                scores[own] += alike.reshape(len(own), 9, faces).max(1)

            each_without_blas_threads(
                add_contrast, [np.flatnonzero(light == k) for k in np.unique(light)]
            )
            if (unsure := _no_leader(scores)).any():
                scores[unsure] = self.score(probes[unsure])
            return Estimates(scores, partial(on_all_threads, partial(self._exact, rows, seen)))

        return estimates

    def _prepared(self, probes: Array) -> tuple[Array, Seen]:
        rows = unit_rows(self.reduce(unit_pixels(probes, self.caster.mask)))
        wide = lanes.zeros(len(rows), self.held.rays.shape[2], np.float32)
        wide[:, : rows.shape[1]] = rows
        return wide, self.contrast.seen(rows)

    def _exact(self, rows: Array, seen: Seen, probes: Array, faces: Array) -> Array:
        contrast = self.contrast
        found = compared(self.held, contrast.plan, contrast.uncover, rows, seen, probes, faces)
        return np.asarray(nearness(found[0]) + found[1])
