"""Heads of another depth: flattened, deepened, or turned inside out as the hollow face."""

from dataclasses import replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.renderers.scene import Camera, Mesh

_CAST_DEPTH = 0.4  # of the head from nose to nape, which a mask takes in: to about the ears
_CAST_POINTS = (256, 1024)  # along a side of the mask's grid, at least and at most


def with_depth(head: Mesh, scale: float, pixel: float) -> Mesh:
    """Multiplies every z by `scale`, for a camera whose pixels are `pixel` mm wide.

    At 0 or below, the back of the head and the eyeballs would come to the front, so a mask of what
    is seen from the front stands in for the head.
    """
    surface = head if scale > 0 else _mask_of(head, pixel)
    return surface.transformed(np.diag([1.0, 1.0, scale]), np.zeros(3))


def _mask_of(head: Mesh, pixel: float) -> Mesh:
    from scipy.ndimage import binary_dilation, maximum_filter

    from facesim.renderers.truth import surface_maps  # which loads numba

    low, high = head.vertices.min(0), head.vertices.max(0)
    width = 2.02 * float(np.abs([low[:2], high[:2]]).max())
    side = int(np.clip(width / pixel, *_CAST_POINTS))
    maps = surface_maps(head, Camera(side, width, color=True))
    back = high[2] - _CAST_DEPTH * (high[2] - low[2])
    # One more ring of points lies in the plane of the cut: a ragged rim casts a saw-tooth shadow.
    kept = binary_dilation(maps.depth > back, np.ones((3, 3), bool))
    depth = np.fmax(maps.depth, back)
    albedo = np.where(maps.mask[..., None], maps.albedo, maximum_filter(maps.albedo, (3, 3, 1)))
    triangles = _grid_triangles(kept)
    if not len(triangles):
        raise InputError("camera.depth: this mesh has no front that a mask could be made of.")
    rows, columns = np.nonzero(kept)
    across, down = (np.stack([columns, rows]) - (side - 1) / 2) * width / side
    mask = Mesh.grey(np.stack([across, -down, depth[kept]], -1), triangles)
    return replace(mask, albedo=albedo[kept], landmarks=head.landmarks)


def _grid_triangles(kept: Array) -> Array:
    """(T, 3) anticlockwise triangles between the kept points, numbered in reading order."""
    number = np.where(kept, np.cumsum(kept).reshape(kept.shape) - 1, -1)
    top_left, top_right = number[:-1, :-1], number[:-1, 1:]
    low_left, low_right = number[1:, :-1], number[1:, 1:]
    halves = (top_left, low_left, top_right), (top_right, low_left, low_right)
    triangles = np.concatenate([np.stack(half, -1).reshape(-1, 3) for half in halves])
    return np.asarray(triangles[(triangles >= 0).all(1)])
