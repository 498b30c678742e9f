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
from facesim.compute.jit import Scalar, cross, dot, kernel

Four = tuple[Scalar, Scalar, Scalar, Scalar]  # a homogeneous point, or a plane

# Moves each lamp by a millionth, off the symmetric places where a test could go either way.
_NUDGE = np.array([0.83, 0.57, 0.0, 0.0]) * 1e-6
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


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
    corners = np.full((8, 4), radius)
    corners[:, :3] = box[_CORNERS, [0, 1, 2]]
    matrices = np.zeros((len(lamps), 4, 4, 4))
    count, enters = np.empty(len(lamps), np.int64), np.empty(len(lamps), bool)
    _find(lamps * scale + _NUDGE, tuple(camera * scale), corners, matrices, count, enters)
    return Charts((matrices * scale).astype(np.float32), count, enters)


@kernel
def _find(
    lamps: Array, camera: Four, corners: Array, matrices: Array, count: Array, enters: Array
) -> None:
    """Fills in the fields of `Charts`, in coordinates where the mesh lies within a unit ball."""
    eye = _unit(camera)
    for n in range(len(lamps)):
        lamp = _unit(_row(lamps, n))
        s, v = _unit(_without(lamp, eye)), _unit(_without(eye, lamp))
        # Two more planes through CL: `far`, as distant from the origin as can be, and `across`.
        far = _unit(_without(_without((1e-4, 2e-4, 0.0, 1.0), eye), s))
        across = _unit(_perpendicular(far, s, v))
        nearest, farthest, reach = np.inf, -np.inf, 0.0
        for k in range(len(corners)):
            side, depth = _dot(across, _row(corners, k)), _dot(far, _row(corners, k))
            nearest, farthest = min(nearest, depth), max(farthest, depth)
            reach = max(reach, abs(side), abs(depth))
        whole = nearest > 0.1 * farthest
        count[n] = 1 if whole else 4
        for chart in range(count[n]):
            u_range = _range(across, far, corners, 0.0) if whole else (-1.0, 1.0)
            s_range = _range(s, far, corners, 0.0 if whole else 0.1 * reach)
            planes = _fitted(across, far, u_range), far, _fitted(s, far, s_range), v
            for k in range(16):
                matrices[n, chart, k // 4, k % 4] = planes[k // 4][k % 4]
            across, far = far, _times(across, -1.0)  # a quarter turn about CL
        # A lamp at the camera hides all its shadows, and a test would find only rounding errors.
        gap = _sum(lamp, -1.0, eye)
        if max(abs(gap[0]), abs(gap[1]), abs(gap[2]), abs(gap[3])) <= 1e-4:
            count[n] = 0
        at_eye, at_lamp = 1 - 2 * eye[3] * eye[3], 1 - 2 * lamp[3] * lamp[3]  # < 0 inside the ball
        mixed = _dot(lamp, eye) - 2 * lamp[3] * eye[3]
        enters[n] = min(at_eye, at_lamp) <= 0 or mixed < -np.sqrt(at_eye * at_lamp)


@kernel
def _range(plane: Four, depth: Four, corners: Array, least_depth: float) -> tuple[float, float]:
    """Of plane / depth at the corners."""
    low, high = np.inf, -np.inf
    for k in range(len(corners)):
        place = _dot(plane, _row(corners, k)) / max(_dot(depth, _row(corners, k)), least_depth)
        low, high = min(low, place), max(high, place)
    return low, high


@kernel
def _fitted(plane: Four, depth: Four, limits: tuple[float, float]) -> Four:
    """The plane whose ratio to `depth` runs from 0 to 1 between these limits of this one's."""
    low, high = limits
    margin = 1e-3 * (high - low) + 1e-6  # so that neighbouring charts overlap
    return _times(_sum(plane, margin - low, depth), 1 / (high - low + 2 * margin))


@kernel
def _perpendicular(a: Four, b: Four, c: Four) -> Four:
    """To all three, and always of one handedness with them, which the edges' signs rely on."""
    bc, ca, ab = cross(b[:3], c[:3]), cross(c[:3], a[:3]), cross(a[:3], b[:3])
    weights = a[3], b[3], c[3]
    return (
        dot(weights, (bc[0], ca[0], ab[0])),
        dot(weights, (bc[1], ca[1], ab[1])),
        dot(weights, (bc[2], ca[2], ab[2])),
        -dot(a[:3], bc),
    )


@kernel
def _row(points: Array, k: int) -> Four:
    return points[k, 0], points[k, 1], points[k, 2], points[k, 3]


@kernel
def _dot(a: Four, b: Four) -> Scalar:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def _times(a: Four, factor: float) -> Four:
    return a[0] * factor, a[1] * factor, a[2] * factor, a[3] * factor


@kernel
def _sum(a: Four, share: float, b: Four) -> Four:
    return a[0] + share * b[0], a[1] + share * b[1], a[2] + share * b[2], a[3] + share * b[3]


@kernel
def _unit(a: Four) -> Four:
    return _times(a, 1 / np.sqrt(_dot(a, a)))


@kernel
def _without(a: Four, unit: Four) -> Four:
    return _sum(a, -_dot(a, unit), unit)
