"""An oval that lies on the face, so that it turns with the head and hides the profile."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import Camera

_HALF_WIDTH, _TOP, _BOTTOM = 54.0, 66.0, -73.0  # mm, on an aligned head
_WIDEST = 18.0  # the height at which it is widest, a little below the eyes
_DEPTHS = -16.0, 2.0  # of its rim at the sides, and at the top and bottom
_NOSE = [[0, 5, 32], [0, -10, 36], [0, -45, 28]]  # so that a profile keeps its nose and lips
_POINTS = 360


def rim() -> Array:
    """(N, 3) mm: points whose outline is the oval. They are the same for all heads."""
    turn = np.linspace(0, 2 * np.pi, _POINTS, endpoint=False)
    across, up = np.cos(turn), np.sin(turn)
    y = _WIDEST + up * np.where(up > 0, _TOP - _WIDEST, _WIDEST - _BOTTOM)
    edge = np.stack([_HALF_WIDTH * across, y, np.interp(up**2, [0, 1], _DEPTHS)], 1)
    return np.concatenate([edge, _NOSE])


def covered(points: Array, camera: Camera) -> Array:
    """(H, W) float32: the share of each pixel within the convex outline of these (N, 3) points."""
    from scipy.spatial import ConvexHull

    places = np.arange(camera.size, dtype=np.float32)
    outside = np.full((camera.size, camera.size), -np.inf, np.float32)  # pixels from the outline
    for across, down, offset in ConvexHull(camera.project(points)).equations.astype(np.float32):
        np.maximum(outside, across * places + (down * places + offset)[:, None], out=outside)
    return np.asarray(np.clip(0.5 - outside, 0, 1))
