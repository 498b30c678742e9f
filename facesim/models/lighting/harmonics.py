"""Distance to the span of a face's nine harmonic images (Basri & Jacobs 2003)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.models.base import Training
from facesim.models.lighting.stereo.photometric import Photometric
from facesim.models.lighting.stereo.rendered_subspace import RenderedSubspaces
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.memory import Load, Memory


@documented
@dataclass(frozen=True)
class Harmonics(Photometric):
    """Distance to the span of each face's nine spherical-harmonic images (Basri & Jacobs 2003).

    The nine images are made from the albedo and normals that photometric stereo recovers.
    """

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        shapes = super().memory_bytes(load)
        return replace(shapes, held=shapes.held + self.fits(load) * 9 * 4 * load.pixels)

    def fit_pose(self, training: Training) -> RenderedSubspaces:
        return RenderedSubspaces.of(self.factorize(training), harmonic_images)


def harmonic_images(shape: Shape) -> Array:
    """(9, H, W): albedo × the spherical harmonics of the normal up to order 2, not normalised."""
    x, y, z = np.moveaxis(shape.normals, -1, 0)
    terms = np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1
    return np.asarray(shape.albedo * np.stack(terms))
