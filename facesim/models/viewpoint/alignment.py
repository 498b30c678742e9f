"""Recognition by aligning a 3D model with the probe (after Ullman 1989).

A face's model is the true surface that its training views show, painted from those images.
"""

from dataclasses import dataclass

from facesim.models.base import Recognizer, Training
from facesim.models.viewpoint.freedom import RIGID
from facesim.models.viewpoint.key_views import key_views
from facesim.models.viewpoint.projection_search import Cloud, Clouds, ProjectionMemory


@dataclass(frozen=True)
class Alignment(ProjectionMemory):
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
            Cloud.of(keys, [surfaces[key.members[0]]() for key in keys], camera, RIGID)
            for keys in key_views(training)
        ]
        return Clouds(camera, clouds)
