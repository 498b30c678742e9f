"""Recognition by a linear combination of stored views (after Ullman & Basri 1991).

Under parallel projection, a point's x in any view is a weighted sum of its coordinates in the
stored views, with the same weights for all points; and so is its y. Those coordinates span three
dimensions at most, so three are kept.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.models.base import Recognizer, Training
from facesim.models.geometry_given import Surface
from facesim.models.memory import Load, Memory
from facesim.models.viewpoint.freedom import Freedom
from facesim.models.viewpoint.key_views import KeyView, in_mm, key_views
from facesim.models.viewpoint.landmark_mesh import LANDMARK_BYTES, LandmarkMesh
from facesim.models.viewpoint.projection_search import POINTS, Cloud, Clouds, ProjectionMemory
from facesim.views.camera import CameraSettings


@documented
@dataclass(frozen=True)
class LinearCombination(ProjectionMemory):
    """Linear combinations of stored views, matched by landmarks (after Ullman & Basri 1991).

    It needs at least ten of the 68 facial landmarks, the same on every face. Its points lie between
    the landmarks of the stored views. In a new view, x is a weighted sum of the stored x's, and y
    of the y's, plus a shift. The stored views, the search and its limits are those of `alignment`.

    Stored views that differ in yaw span other yaws and no pitch, which is the form that predicts
    failure in ortho views. `mix_axes=true` lets x and y each draw on all the stored coordinates,
    and two views then span every rotation.
    """

    mix_axes: Annotated[
        bool, Meta(description="let x draw on the stored views' y too, and y on their x")
    ] = False

    knows = ("training_landmarks", "training_poses", "orientation")

    def memory_bytes(self, load: Load) -> Memory:
        return replace(super().memory_bytes(load), fitting=LANDMARK_BYTES * load.images)

    def fit(self, training: Training) -> Recognizer:
        marks = in_mm(training.given["training_landmarks"], training.camera)
        cloud = partial(self._cloud, marks=marks, camera=training.camera)
        clouds = threads.each_without_blas_threads(cloud, key_views(training))
        return Clouds(training.camera, clouds)

    def _cloud(self, keys: list[KeyView], marks: Array, camera: CameraSettings) -> Cloud:
        shapes = [marks[key.members].mean(0) for key in keys]
        axes = np.array([key.rotation[:2] for key in keys])  # (views, x or y, 3)
        both = axes.reshape(-1, 3)
        reduced = np.hstack(shapes) @ np.linalg.pinv(both, rtol=1e-6).T
        mesh = LandmarkMesh.over(shapes[0], POINTS)
        a, b, c = reduced[mesh.corners.T]
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
        surfaces = [Surface(mesh.weights @ reduced, normals, mesh.weights @ s) for s in shapes]
        spans = (both, both) if self.mix_axes else (axes[:, 0], axes[:, 1])
        projectors = np.array([np.linalg.pinv(span, rtol=1e-6) @ span for span in spans])
        return Cloud.of(keys, surfaces, camera, Freedom(False, projectors))
