"""Photographs, read when they are asked for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.base import Photographs
from facesim.faces.left_out import LeftOut
from facesim.images.base import ImageSet
from facesim.views.table import Views


@dataclass(frozen=True, eq=False)
class Photographed(ImageSet):
    source: Photographs

    @classmethod
    def of(cls, source: Photographs, seed: int) -> Self:
        present = source.present.reshape(len(source.labels), -1)
        views = Views.of(source.poses, source.lights, **source.states)
        labelled = source.labels, source.attributes, views
        mask = source.camera.turned(source.mask).copy()
        return cls(*labelled, present, source.camera, mask, seed, source)

    @property
    def keeps_linear(self) -> bool:
        return self.source.linear and self.camera.keeps_linear

    @property
    def left_out(self) -> LeftOut:
        return self.source.left_out

    def source_digest(self) -> str | None:
        return self.source.digest() if self.source.digest else None

    def noiseless(self, face: int, views: Array) -> Array:
        images = np.full((len(views), *self.image_shape), np.nan, np.float32)
        for image, view in zip(images, views, strict=True):
            if self.present[face, view]:
                image[...] = self.source.read(face, *map(int, self.views.places(view).values()))
                image[~self.source.mask] = 0
        return images
