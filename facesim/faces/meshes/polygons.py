"""Cutting polygons and strips into triangles."""

import numpy as np
from mapbox_earcut import triangulate_float64

from facesim.compute.arrays import Array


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
        outline = points[corners[hubs[k] : hubs[k] + sides[k]]].astype(float)
        flat = np.delete(outline, np.abs(normals[k]).argmax(), 1)
        ears = triangulate_float64(flat, np.array([sides[k]], np.uint32)).reshape(-1, 3)
        own = fans[firsts[k] : firsts[k] + sides[k] - 2]
        own[:] = hubs[k]  # corners in a row give fewer ears, and the rest have no area
        own[: len(ears)] += ears
        turned = np.cross(*np.diff(points[corners[own.T]], axis=0)) @ normals[k] < 0
        own[turned] = own[turned, ::-1]
    return fans


def stripped(strips: Array) -> Array:
    """(T, 3) the triangles of strips of vertices that lie end to end, with −1 between them."""
    place = np.arange(len(strips))
    along = place - np.maximum.accumulate(np.where(strips < 0, place + 1, 0))
    triangles = np.column_stack([strips[:-2], strips[1:-1], strips[2:]])
    odd = along[:-2] % 2 == 1
    triangles[odd] = triangles[odd, ::-1]
    distinct = (triangles != np.roll(triangles, 1, 1)).all(1)  # a repeated vertex joins two strips
    return np.asarray(triangles[distinct & (triangles >= 0).all(1)])
