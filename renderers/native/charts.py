"""Coordinates in which a shadow test is two comparisons.

The camera C, a lamp L and a surface point p span a triangle. All such triangles lie in planes
through the line CL. A chart gives every point (u, s, v), where u says which of those planes it is
in, s grows as it moves towards L, and v as it moves towards C. So a point is inside p's triangle
exactly when it has p's u and a larger s and v. C and L are homogeneous points, which makes
near and distant lamps, and pinhole and orthographic cameras, one case.
"""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array

# Moves each lamp by a millionth, off the symmetric places where a test could go either way.
_NUDGE = np.array([0.83, 0.57, 0.0, 0.0]) * 1e-6
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_QUARTER_TURNS = np.array(
    [[[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]]
)


@dataclass(frozen=True, eq=False)
class Charts:
    """For each of N lamps, one chart; four if the line CL passes close to the samples; or none."""

    # (N, 4, 4, 4) by lamp and chart. Times (x, y, z, 1) it gives (u, 1, s, v) × a positive scale.
    # The samples have u in 0–1, and mostly s too.
    matrices: Array
    count: Array  # (N,)
    camera_may_be_shaded: Array  # (N,) bool: the segment CL enters the mesh's bounding sphere


def charts_for(lamps: Array, camera: Array, box: Array, radius: float) -> Charts:
    """Lamps (N, 4) and camera (4,) are (direction, 1 / distance).

    `box` is the samples' lowest and highest corner (2, 3); `radius` bounds the mesh, in mm.
    """
    scale = np.array([1, 1, 1, radius])  # to a unit ball, so that the four axes are comparable
    eye, lamps = _unit(camera * scale), _unit(lamps * scale + _NUDGE)
    cosine = (lamps @ eye)[:, None]
    s, v = _unit(lamps - cosine * eye), _unit(eye - cosine * lamps)
    # Two more planes, both through CL: `far` as distant from the origin as can be, and `across`.
    free = np.eye(4) - np.outer(eye, eye) - s[:, :, None] * s[:, None]
    far = _unit(free @ [1e-4, 2e-4, 0, 1])
    free -= far[:, :, None] * far[:, None]
    across = _unit(free[np.arange(len(s)), np.diagonal(free, 0, 1, 2).argmax(1)])
    basis = np.stack([across, far, s, v], 1)
    basis[:, 0] *= np.sign(np.linalg.det(basis))[:, None]  # one handedness, for the edges' signs
    basis *= scale

    corners = np.column_stack([box[_CORNERS, [0, 1, 2]], np.ones(8)]).T
    depth = basis[:, 1] @ corners
    whole = depth.min(1) > 0.1 * depth.max(1)
    matrices = np.repeat(basis[:, None], 4, 1)
    matrices[:, :, :2] = _QUARTER_TURNS @ basis[:, None, :2]
    seen = matrices @ corners  # (N, 4, 4, 8)
    depth = seen[:, :, 1:2]
    floor = 0.1 * np.abs(seen[:, :, :2]).max((2, 3), keepdims=True)
    places = seen[:, :, ::2] / np.where(
        whole[:, None, None, None], np.abs(depth), depth.clip(floor)
    )
    low, high = places.min(3), places.max(3)  # (N, 4, 2) of u and s
    low[~whole, :, 0], high[~whole, :, 0] = -1, 1
    margin = 1e-3 * (high - low) + 1e-6  # so that neighbouring charts overlap
    low, extent = (low - margin)[..., None], (high - low + 2 * margin)[..., None]
    matrices[:, :, ::2] = (matrices[:, :, ::2] - low * matrices[:, :, 1:2]) / extent

    ball = np.array([1, 1, 1, -1])
    at_eye, at_lamp, mixed = eye @ (ball * eye), (lamps**2) @ ball, lamps @ (ball * eye)
    enters = (at_eye <= 0) | (at_lamp <= 0) | (mixed < -np.sqrt(np.abs(at_eye * at_lamp)))
    # A lamp at the camera hides all its shadows, and there a test could only find rounding errors.
    apart = np.abs(lamps - eye).max(1) > 1e-4
    return Charts(matrices, np.where(whole, 1, 4) * apart, enters)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
