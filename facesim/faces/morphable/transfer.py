"""Landmarks for a model that lacks them, by fitting the built-in model to its average head."""

from pathlib import Path

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.align import align_eyes
from facesim.faces.builtin import builtin_model
from facesim.faces.landmarks import EYE_CENTRES, POINTS_68, named
from facesim.renderers.scene import Mesh
from facesim.renderers.surface import vertex_normals
from facesim.views.camera import EYES

_ROUNDS = 15
_STIFFNESS = 2.0  # the weight of the model's prior against squared distances in mm


def transferred_landmarks(skin: Mesh, file: Path) -> Array:
    """(68,) vertices of an upright head, which has rough `eye_right` and `eye_left` landmarks."""
    from scipy.spatial import KDTree
    from scipy.spatial.transform import Rotation

    skin = align_eyes(skin)
    on_skin = np.unique(skin.triangles)
    points = skin.vertices[on_skin] - EYES.mean(0)
    _, below, ahead = points[np.argmax(points[:, 2] * (abs(points[:, 1]) < 120))]  # the nose
    if below > -5 or not 5 < ahead < 80:
        raise InputError(f"The average shape in {file} is not an upright head that faces +z.")
    surface, normals = KDTree(skin.vertices[on_skin]), vertex_normals(skin)[on_skin]
    start, basis = _face_model()

    def fit(pitch: float) -> tuple[float, Array]:
        """Iterated closest planes. Gives the mean distance left, and the fitted points."""
        turn = Rotation.from_euler("x", pitch, degrees=True).as_matrix()
        face = rest = (start - EYES.mean(0)) @ turn + EYES.mean(0)
        for reach in np.geomspace(10, 1.5, _ROUNDS):
            distance, nearest = surface.query(face)
            normal = normals[nearest] / (1 + (distance[:, None] / reach) ** 2)
            rows = np.einsum("kvc,vc->vk", basis, normal)
            gaps = ((surface.data[nearest] - rest) * normal).sum(1)
            prior = _STIFFNESS * reach * np.eye(len(basis))
            face = rest + np.tensordot(
                np.linalg.solve(rows.T @ rows + prior, rows.T @ gaps), basis, 1
            )
        return float(np.minimum(distance, 20).mean()), face

    # From a wrong pitch the lips settle on the wrong folds. One thread keeps the sums the same.
    with threads.limited(1):
        _, face = min(map(fit, (-9, 0, 9)), key=lambda result: result[0])
    return np.asarray(on_skin[surface.query(face[: len(POINTS_68)])[1]])


def _face_model() -> tuple[Array, Array]:
    """Points of the aligned built-in face, landmarks first, and their modes."""
    model = builtin_model()
    template = model.template
    marks = named(template.vertices[template.landmarks])
    origin = np.mean([marks[name] for name in EYE_CENTRES], 0) - EYES.mean(0)
    x, y, z = (template.vertices - origin).T
    outward = vertex_normals(template.mesh(template.vertices, 1))[:, 2] > 0.1
    front = outward & (z > -55) & (y > -85) & (y < 75) & (abs(x) < 75)
    front[np.concatenate(template.eyeballs)] = False
    chosen = np.concatenate([template.landmarks, np.flatnonzero(front)[::3]])
    start = template.vertices[chosen] - origin
    spreads = np.diag(model.spreads())
    modes = [model.vertices(weights)[chosen] - origin - start for weights in spreads]
    # Shifts of about 5 mm, and a tilt and stretches of about 5%, are as likely as one SD of shape.
    modes += [np.broadcast_to(5 * axis, start.shape) for axis in np.eye(3)]
    modes += [0.05 * np.cross([1, 0, 0], start), *(0.05 * start * axis for axis in np.eye(3))]
    return start, np.array(modes)
