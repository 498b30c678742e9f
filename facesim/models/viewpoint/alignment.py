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
    """Each face's true 3D surface, turned to match the probe (after Ullman 1989).

    It runs on any rendered mesh, objects too. It stores the same views as `feature_matching`, and
    keeps up to 1,600 points of the true surface that they show, each with the fine detail that a
    training image has there. A new view is a rotation, a scale and a shift.

    The search tries 308 poses (yaw within ±79°, pitch within ±49°) and the trained ones, refines
    the best four by Gauss–Newton steps, and scores the correlation with the probe. A point counts
    by how squarely it faces the camera, in training and now.

    The search assumes a distant camera. It leaves out points that face away, but not those that the
    nose, brow or chin hides, and it does not relight. So the model worsens at large angles, as the
    ideal account would not.
    """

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
