"""What the back ends that hand the scene to another library share."""

from collections.abc import Callable

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import LUMINANCE, Camera, Lighting


def develop(
    camera: Camera, lighting: Lighting, lit_by: Callable[[Array], Array], base: Array | float = 0.0
) -> Array:
    """The images of a lighting, from one RGB picture for each lamp.

    `lit_by(direction)` is the picture under a white lamp of intensity 1, at any whole multiple
    of the camera's size. Every image starts from `base`.
    """
    size = camera.size
    images = np.empty((len(lighting), size, size, 3)[: 4 if camera.color else 3], np.float32)
    for index, image in enumerate(images):
        lamps = np.flatnonzero(lighting.image == index)
        fine = base + sum(lighting.colors[k] * lit_by(lighting.directions[k]) for k in lamps)
        fine = np.asarray(fine)
        rgb = fine.reshape(size, len(fine) // size, size, -1, 3).mean((1, 3))
        image[...] = rgb if camera.color else rgb @ LUMINANCE
    if camera.aperture is not None:
        images[:, ~camera.aperture] = 0
    return images
