"""Putting every head in the same place."""

from collections.abc import Mapping

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import Mesh
from facesim.views.camera import EYES


def align_eyes(mesh: Mesh) -> Mesh:
    """Turns, scales and shifts an upright head so that its eye landmarks land on `EYES`.

    `eye_right` and `eye_left` are the person's own, so the right eye is on the image's left.
    """
    return mesh.transformed(*alignment(mesh.landmarks))


def alignment(landmarks: Mapping[str, Array]) -> tuple[Array, Array]:
    """The arguments of `Mesh.transformed` that align a head with these landmarks."""
    right, left = (np.asarray(landmarks[name], float) for name in ("eye_right", "eye_left"))
    span = np.linalg.norm(left - right)
    across = (left - right) / span
    forward = np.cross(across, [0, 1, 0])
    forward /= np.linalg.norm(forward)
    linear: Array = np.stack([across, np.cross(forward, across), forward])
    linear *= (EYES[1, 0] - EYES[0, 0]) / span
    return linear, EYES[0] - linear @ right


def finish(mesh: Mesh, align: str, albedo: float | None) -> Mesh:
    """Applies `faces.align` and `faces.albedo`."""
    mesh = align_eyes(mesh) if align == "eyes" else mesh
    return mesh if albedo is None else mesh.painted(albedo)
