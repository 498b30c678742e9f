"""Recognition by aligning a 3D model with the probe (after Ullman 1989).

A face's model is the true surface that its training views show, painted from those images.
"""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.base import Recognizer, Training
from facesim.models.viewpoint.key_views import key_views
from facesim.models.viewpoint.projection_search import Cloud, Clouds

# Small turns about the three axes, a change of size, and two changes that are not allowed.
_CHANGES = np.array([*np.cross(np.eye(3)[:, None], np.eye(3)), np.eye(3), *np.zeros((2, 3, 3))])


@dataclass(frozen=True)
class Alignment:
    """Each face's true 3D surface, turned to match the probe."""

    knows = ("true_shape", "training_poses", "orientation")

    def fit(self, training: Training) -> Recognizer:
        surfaces, camera = training.given["true_shape"], training.camera
        clouds = [
            Cloud.of(keys, [surfaces[key.members[0]]() for key in keys], camera, Rigid())
            for keys in key_views(training)
        ]
        return Clouds(camera, clouds)


class Rigid:
    """Any turn, at any size."""

    def nearest(self, linear: Array) -> Array:
        left, sizes, right = np.linalg.svd(linear, full_matrices=False)
        return np.asarray(left @ right * sizes.mean(-1)[..., None, None])

    def directions(self, linear: Array) -> Array:
        sizes = np.linalg.norm(linear, axis=(1, 2), keepdims=True)
        return np.asarray((linear / sizes)[:, None] @ _CHANGES)
