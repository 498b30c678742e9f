"""The insides of the nostrils and mouth, which are dark, and which the chart cannot tell apart."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo.masks import step
from facesim.renderers.scene import Mesh
from facesim.renderers.surface import vertex_normals


def cavities(head: Mesh) -> Array:
    """(V,): 0 on open skin, rising to 1 deep inside."""
    marks, points, normals = head.landmarks, head.vertices, vertex_normals(head)
    depth = np.zeros(len(points))
    for side in ("right", "left"):
        centre = (marks[f"nostril_{side}_1"] + marks[f"nostril_{side}_2"]) / 2 + [0, 5, 0]
        near = np.flatnonzero(np.linalg.norm(points - centre, axis=1) < 14)
        depth[near] = np.maximum(depth[near], step(_enclosure(head, normals, near) - 0.55, 0.24))

    # Behind the line where the lips meet. The cheeks fall back as far, but only beyond its ends.
    seam = np.array(
        [marks[f"mouth_inner_{k}"] for k in ("right", "top_right", "top", "top_left", "left")]
    )
    x, y, z = points.T
    behind = np.interp(x, seam[:, 0], seam[:, 2]) - z
    inside = (x > seam[0, 0]) & (x < seam[-1, 0]) & (abs(y - seam[2, 1]) < 16)
    return np.where(inside & (behind > 3) & (behind < 115), 1, depth)


def _enclosure(head: Mesh, normals: Array, near: Array) -> Array:
    """For each of these vertices, the share of its sky that the triangles among them fill."""
    corners = head.vertices[head.triangles[np.isin(head.triangles, near).all(1)]]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    towards = corners.mean(1) - head.vertices[near, None]
    squared = np.square(towards).sum(2) + 0.05
    seen = np.maximum(np.einsum("vtc,vc->vt", towards, normals[near]), 0)
    facing = np.maximum(-np.einsum("vtc,tc->vt", towards, areas), 0)
    return np.asarray((seen * facing / (np.pi * squared**2)).sum(1))
