"""More triangles for a smooth head, so that a large image does not show its facets."""

from dataclasses import replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import Mesh
from facesim.views.camera import FINE_PIXEL

# Pixels smaller than each of these, in mm, cut every triangle into four once more.
_PIXELS = (FINE_PIXEL, FINE_PIXEL / 2)


def refined(mesh: Mesh, pixel: float) -> Mesh:
    """The head as fine as pixels of this size in mm need. Its landmarks stay where they are."""
    for _ in range(sum(pixel < size for size in _PIXELS)):
        mesh = subdivided(mesh)
    return mesh


def subdivided(mesh: Mesh) -> Mesh:
    """One step of Loop's subdivision. Vertices keep their numbers, and open edges their places."""
    from scipy.sparse import coo_array

    points, corners, count = mesh.vertices, mesh.triangles.astype(np.int64), len(mesh.vertices)
    following, opposite = np.roll(corners, -1, 1), np.roll(corners, -2, 1)
    keys = np.minimum(corners, following) * count + np.maximum(corners, following)
    keys, edge, uses = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
    ends, inner = np.stack(np.divmod(keys, count)), uses == 2

    across = coo_array(
        (np.ones(edge.size, np.float32), (edge, opposite.ravel())), (len(keys), count)
    )
    middles = points[ends].mean(0)
    middles[inner] = 0.75 * middles[inner] + 0.125 * (across @ points)[inner]
    linked = coo_array(
        (np.ones(ends.size, np.float32), (ends.ravel(), ends[::-1].ravel())), (count,) * 2
    )
    valence = np.maximum(linked.sum(1), 1)[:, None]
    pull = 5 / 8 - (3 / 8 + np.cos(2 * np.pi / valence) / 4) ** 2
    pull[ends[:, ~inner]] = 0
    moved = points + pull * (linked @ points / valence - points)

    def halved(values: Array) -> Array:
        return np.concatenate([values, values[ends].mean(0)])

    uv = mesh.uv
    return replace(
        mesh,
        vertices=np.concatenate([moved, middles], dtype=np.float32),
        triangles=_quartered(corners, count + edge.reshape(-1, 3)).astype(np.int32),
        albedo=halved(mesh.albedo),
        uv=None if uv is None else _quartered(uv, (uv + np.roll(uv, -1, 1)) / 2),
        roughness=None if mesh.roughness is None else halved(mesh.roughness),
    )


def _quartered(corners: Array, middles: Array) -> Array:
    """(4T, 3, …) from (T, 3, …) values at each corner and midway from it to the next."""
    both = np.concatenate([corners, middles], 1)
    return both[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, *corners.shape[1:])
