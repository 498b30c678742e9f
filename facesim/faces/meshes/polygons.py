"""Cutting polygons into triangles."""

import numpy as np

from facesim.compute.arrays import Array

_MOST_SIDES = 1000  # of a concave polygon, as clipping ears takes time as their square or more


def triangulated(points: Array, corners: Array, sides: Array) -> Array:
    """(T, 3) places in `corners`, which lists the polygons' vertices one polygon after another.

    `sides` (P,) are at least 3 each. Triangles come in the polygons' order, `sides - 2` for each.
    """
    if (sides == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    polygon = np.repeat(np.arange(len(sides)), sides - 2)
    hubs, firsts = np.cumsum(sides) - sides, np.cumsum(sides - 2) - (sides - 2)
    second = np.arange(len(polygon)) + 2 * polygon + 1
    fans = np.column_stack([hubs[polygon], second, second + 1])
    if corners.min() < 0 or corners.max() >= len(points):
        raise ValueError("a face names a vertex that does not exist")
    a, b, c = points[corners[fans.T]]
    areas = np.cross(b - a, c - a)
    normals = np.add.reduceat(areas, firsts)
    # A fan that folds over itself would cover what lies outside its polygon.
    for k in np.unique(polygon[(areas * normals[polygon]).sum(1) < 0]):
        if sides[k] > _MOST_SIDES:
            raise ValueError(f"a concave face has over {_MOST_SIDES:,} sides: triangulate it")
        outline = points[corners[hubs[k] : hubs[k] + sides[k]]].astype(float)
        fans[firsts[k] : firsts[k] + sides[k] - 2] = hubs[k] + _ears(outline, normals[k])
    return fans


def _ears(outline: Array, normal: Array) -> Array:
    """(N − 2, 3): clips convex corners with no other corner in them, one at a time."""
    axis = int(np.abs(normal).argmax())
    flat = outline[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * outline[:, (axis + 2) % 3]
    left, triangles = list(range(len(flat))), []
    at = misses = 0
    while len(left) > 2:
        at %= len(left)
        ear = [left[at - 1], left[at], left[(at + 1) % len(left)]]
        a, b, c = own = flat[ear]
        others = flat[left][(flat[left] != own[:, None]).all(0)]
        edges = np.array([b - a, c - b, a - c])[:, None].conj()
        covered = ((edges * (others - own[:, None])).imag >= 0).all(0).any()
        # An outline that crosses itself may have no ear, and then any corner will do.
        if (((b - a).conjugate() * (c - b)).imag > 0 and not covered) or misses > len(left):
            triangles.append(ear)
            del left[at]
            misses = 0
        else:
            at, misses = at + 1, misses + 1
    return np.array(triangles)
