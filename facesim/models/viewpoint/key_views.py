"""The few views of a face that a view-based model keeps, and the frame in which it works."""

from dataclasses import dataclass

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.models.base import Training
from facesim.views.camera import CameraSettings
from facesim.views.poses import camera_from_head

_ONE_VIEW = 12.0  # degrees: poses this near one another are stored once
_SIDES = (8, 320)  # the fewest and most pixels along a working frame


@dataclass(frozen=True, eq=False)
class KeyView:
    members: Array  # the face's training images in this pose, under whatever lights
    rotation: Array  # (3, 3) camera from head
    images: Array  # (N, H, W) all the training images

    @property
    def image(self) -> Array:
        """(H, W) the members' mean, which is the face under all those lights at once."""
        return np.asarray(self.images[self.members].mean(0))


def key_views(training: Training) -> list[list[KeyView]]:
    """For each face, the middle pose of each group of near poses, most frontal first."""
    poses, faces = training.given["training_poses"], []
    for own in training.by_face():
        keys = []
        for group in pose_groups(poses[own]):
            near = np.unique(poses[own[group]], axis=0)
            middle = near[np.linalg.norm(near - near.mean(0), axis=1).argmin()]
            members = own[(poses[own] == middle).all(1)]
            keys.append(KeyView(members, camera_from_head(middle), training.images))
        faces.append(keys)
    return faces


def pose_groups(poses: Array) -> list[Array]:
    """Indices into (N, 3) poses: the most frontal and those near it, then likewise the rest."""
    left, groups = np.lexsort((*poses.T, np.linalg.norm(poses, axis=1))), []
    while len(left):
        near = np.linalg.norm(poses[left] - poses[left[0]], axis=1) <= _ONE_VIEW
        groups.append(left[near])
        left = left[~near]
    return groups


def resampled(image: Array, camera: CameraSettings, pixel: float) -> Array:
    """An (H, W) image with pixels of about this many mm; upright if the model knows which way."""
    side = int(np.clip(round(camera.width / pixel), *_SIDES))
    return imaging.resized(camera.turned(image), (side, side), "cubic")


def in_mm(places: Array, camera: CameraSettings) -> Array:
    """(..., 2) columns and rows of an image → mm right of and above the upright image's centre."""
    signs = np.array([1, 1 if camera.inverted else -1])
    return np.asarray((places - (camera.size - 1) / 2) * signs * camera.width / camera.size)
