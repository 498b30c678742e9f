"""Distance to the span of a face rendered under nine lights (Lee, Ho & Kriegman 2005)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.lights.geometry import unit_vectors
from facesim.models.base import Training
from facesim.models.lighting.stereo.photometric import Photometric
from facesim.models.lighting.stereo.rendered_subspace import RenderedSubspaces
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.memory import Load, Memory

# The paper's universal configuration, as our (azimuth, elevation).
NINE_LIGHTS = np.array(
    [(0, 0), (68, 0), (-73, -17), (-77, 37), (83, 48), (83, -47), (-81, -56), (39, 84), (-49, 18)]
)


@documented
@dataclass(frozen=True)
class NinePoints(Photometric):
    """Distance to the span of each face under nine points of light (Lee, Ho & Kriegman 2005).

    The nine images are rendered from the surface that photometric stereo recovers.
    """

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        shapes = super().memory_bytes(load)
        return replace(shapes, held=shapes.held + self.fits(load) * 9 * 4 * load.pixels)

    def fit_pose(self, training: Training) -> RenderedSubspaces:
        return RenderedSubspaces.of(self.factorize(training), nine_images)


def nine_images(shape: Shape) -> Array:
    """(9, H, W), with cast shadows."""
    return shape.lit(unit_vectors(NINE_LIGHTS))
