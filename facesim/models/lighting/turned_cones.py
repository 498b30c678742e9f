"""The cast-shadow cone across pose, after Georghiades, Belhumeur & Kriegman (2001).

A matte point is as bright from every side, so one cone holds all poses of a surface: the probe is
read where each point would appear. The paper tries a grid of poses. Here `inverse_graphics`
estimates the pose, and its head fixes the depth and tilt that photometric stereo leaves open.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.compute.threads import each_without_blas_threads
from facesim.errors import CannotTrain
from facesim.models.base import Training
from facesim.models.inverse.fitting import TO_CAMERA
from facesim.models.inverse.head import FittedHead
from facesim.models.inverse.inverse_graphics import FittedHeads, InverseGraphics
from facesim.models.inverse.prior import relevance
from facesim.models.inverse.search import Placing
from facesim.models.inverse.shading import exposed, sampled, turned
from facesim.models.lighting.cone_cast import CastCones, ConeCast
from facesim.models.lighting.contrast import Contrast
from facesim.models.lighting.contrast_cones import coarser, nearness
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import pictures, pixels, unit_rows
from facesim.models.numerics.nnls import nearest_in_cone

_SLIPS = np.arange(-2, 3) * 1.5  # mm by which the estimated place may be out, each way
_GRAZING = 0.25  # the least z of a normal that is compared
_FEWEST_PIXELS = 30


@dataclass(frozen=True, eq=False)
class _Face:
    cones: CastCones  # of this face alone, over the P pixels that show it
    surface: Array  # (P, 6) places in mm and normals, in the head's frame
    width: float  # mm across the frame, on the scale of this head
    contrast: Contrast

    @classmethod
    def of(cls, model: ConeCast, training: Training, head: FittedHead) -> Self:
        placing, size = head.placing, len(training.mask)
        depth, pitch = replace(head, size=size).depth(), placing.width / size
        row, column = (np.indices((size, size)) + 0.5) / size - 0.5
        x, y = (
            (column - placing.centre[0]) * placing.width,
            (-row - placing.centre[1]) * placing.width,
        )
        down, across = np.gradient(depth, pitch)
        normals = np.stack([-across, down, np.ones_like(depth)], -1)
        region = relevance(np.stack([x, y, depth], -1) @ placing.rotation) > 0.9
        region &= training.mask & (np.linalg.norm(normals, axis=-1) < 1 / _GRAZING)
        if region.sum() < _FEWEST_PIXELS:
            raise CannotTrain("found no face to turn in the training images")
        cones = model.cones(replace(training, images=training.images * region, mask=region))
        own = cones.shape(0).depth[region]
        known, z = ~np.isnan(own), depth[region]
        # The bas-relief transform, and the offset, that bring it nearest to the fitted head.
        terms = np.stack([own, x[region], y[region], np.ones(len(own))], 1)[known]
        z[known] = terms @ np.linalg.lstsq(terms, z[known])[0]
        surface = np.c_[x[region], y[region], z, normals[region]].astype(np.float32)
        in_head = turned(surface, placing.rotation.T.astype(np.float32, "C"))
        return cls(cones, in_head, placing.width, Contrast.of(region, pitch))

    def score(self, planes: Array, placing: Placing, by_contrast: bool) -> float:
        """`planes` (S, S, 3) are the probe, its local contrast and its mask."""
        surface = turned(self.surface, placing.rotation.astype(np.float32))
        slips = np.stack(np.meshgrid(_SLIPS, _SLIPS), -1).reshape(-1, 2) / self.width
        seen = np.stack([sampled(planes, surface, placing.centre + x, self.width) for x in slips])
        shown = exposed(surface, TO_CAMERA, max(self.contrast.pitch, 2.0))
        weight = np.sqrt(shown * np.maximum(surface[:, 5] - _GRAZING, 0))
        weight *= seen[:, :, 2].min(0) > 0.99
        rays = self.cones.rays(0)
        weighted = rays * weight
        gram, targets = (weighted @ weighted.T).astype(float), unit_rows(seen[:, :, 0] * weight)
        explained, lights = nearest_in_cone(gram, targets @ weighted.T)
        if not by_contrast:
            return float(explained.max() - 1)
        relit = self.contrast.of_images(
            pictures(lights[[explained.argmax()]] @ rays, self.cones.mask)
        )
        alike = unit_rows(seen[:, :, 1] * weight) @ unit_rows(relit * weight)[0]
        return float((alike + nearness(explained)).max())


@dataclass(frozen=True, eq=False)
class TurnedCones:
    heads: FittedHeads
    faces: list[_Face]
    contrast: Contrast  # of the whole frame
    by_contrast: bool

    @classmethod
    def of(cls, model: ConeCast, training: Training) -> Self:
        training.require(2 if model.mirror else 3)
        heads, (mask, pitch) = (
            InverseGraphics().fit(training),
            coarser(training.mask, training.pixel_size),
        )
        camera, by_face = replace(training.camera, size=len(mask)), training.by_face()

        def face(index: int) -> _Face:
            own = by_face[index]
            images = imaging.resized(training.images[own], mask.shape)
            given = {name: x[own] for name, x in training.given.items() if x is not None}
            alone = Training(images, np.zeros(len(own), int), mask, camera, training.seed, given)
            return _Face.of(model, alone, heads.head(index))

        faces = each_without_blas_threads(face, range(training.faces))
        return cls(heads, faces, Contrast.of(mask, pitch), model.compare == "contrast")

    def score(self, probes: Array) -> Array:
        mask = self.contrast.mask

        def scores(probe: Array) -> list[float]:
            image = imaging.resized(probe, mask.shape)[None] * mask
            rows = np.concatenate([pixels(image, mask), self.contrast.of_images(image)])
            planes = np.dstack([*pictures(rows, mask), mask])
            placing = self.heads.analyse(probe).placing
            return [face.score(planes, placing, self.by_contrast) for face in self.faces]

        return np.reshape(each_without_blas_threads(scores, probes), (-1, len(self.faces)))

    def shape(self, face: int) -> Shape:
        """The surface as it was studied, in a frame of pixels no finer than 2 mm."""
        return self.faces[face].cones.shape(0)

    def learnt(self, face: int) -> dict[str, Array]:
        size = self.heads.frame.mask.shape
        return {
            name: imaging.resized(x, size) for name, x in self.faces[face].cones.learnt(0).items()
        }
