"""Subspaces spanned by images that are rendered from each face's recovered shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.threads import each_without_blas_threads
from facesim.models.lighting.stereo.photometric import Factors
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.lighting.subspace import Subspaces, span
from facesim.models.numerics.linear import numbered, pixels


@dataclass(frozen=True, eq=False)
class RenderedSubspaces(Subspaces):
    factors: list[Factors]  # per face: its field, lights and thresholds
    shapes: list[Shape]
    render: Callable[[Shape], Array]  # gives the (k, H, W) images that span a face's subspace

    @classmethod
    def of(cls, factors: list[Factors], render: Callable[[Shape], Array]) -> "RenderedSubspaces":
        mask, shapes = factors[0].mask, each_without_blas_threads(Shape.of, factors)
        rank = len(render(shapes[0]))
        bases = np.empty((len(shapes), rank, np.count_nonzero(mask)), np.float32)

        def fill(face: int) -> None:
            bases[face] = span(pixels(render(shapes[face]), mask), rank)

        each_without_blas_threads(fill, range(len(shapes)))
        return cls(mask, bases, factors, shapes, render)

    def shape(self, face: int) -> Shape:
        return self.shapes[face]

    def learnt(self, face: int) -> dict[str, Array]:
        return self.shapes[face].maps() | numbered("image", self.render(self.shapes[face]))
