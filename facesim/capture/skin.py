"""The skin's small bumps, and how rough its gloss is from place to place."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from facesim.capture.settings import Capture
from facesim.compute.arrays import Array
from facesim.renderers.scene import Mesh

# The oily and the moist parts: the landmarks at their middle, their radius in distances between
# the eyes, and their roughness as a share of the cheeks'.
_SMOOTHER = (
    (("brow_right_1", "brow_left_1"), 0.6, 0.9),
    (("nose_bridge_lower", "nose_tip"), 0.35, 0.8),
    (("lip_bottom", "mouth_inner_bottom"), 0.25, 0.8),
)
_BUMP, _LATTICE = 1.5, 29  # mm between independent bumps, and how many before they repeat
_WIDEST = 6.0  # mm
_EYE_PARTS = ("inner", "outer", "top_inner", "top_outer", "bottom_inner", "bottom_outer")


def with_roughness(head: Mesh, capture: Capture) -> Mesh:
    """The head with a roughness at every vertex: its own if it has one, else by its landmarks."""
    marks, points = head.landmarks, np.ascontiguousarray(head.vertices.T)
    roughness = np.full(len(head.vertices), capture.roughness, np.float32)
    if {"eye_right", "eye_left"} <= marks.keys():
        span = np.linalg.norm(marks["eye_left"] - marks["eye_right"])
        for names, radius, share in _SMOOTHER:
            if set(names) <= marks.keys():
                middle = np.mean([marks[name] for name in names], 0)
                reach = _squared(points, middle, np.eye(3) / (radius * span))
                roughness *= 1 - (1 - share) * np.exp(-reach)
    roughness += _wet(points, marks) * (capture.eye_roughness - roughness)
    if head.roughness is not None:
        roughness = np.where(np.isnan(head.roughness), roughness, head.roughness)
    return replace(head, roughness=roughness)


def with_relief(head: Mesh, slope: float, random: np.random.Generator) -> Mesh:
    """The head with bumps of about this slope, but not on its eyes."""
    from facesim.capture.resampling import shortest_edges, solid_noise  # late, as these load numba
    from facesim.renderers.surface import arrays, vertex_normals

    lattice = random.standard_normal((_LATTICE,) * 3, np.float32)
    # Where the mesh is too coarse for small bumps it gets wider ones, as steep.
    widths = np.clip(shortest_edges(*arrays(head)), _BUMP, _WIDEST)
    bumps = slope * widths * solid_noise(lattice, (head.vertices / _BUMP).astype(np.float32))
    bumps *= 1 - _wet(np.ascontiguousarray(head.vertices.T), head.landmarks)
    return replace(head, vertices=head.vertices + bumps[:, None] * vertex_normals(head))


def _wet(points: Array, marks: Mapping[str, Array]) -> Array:
    """(V,) 1 for those of (3, V) points that are in an eye's opening, fading to 0 on the lids."""
    wet = np.zeros(points.shape[1], np.float32)
    for middle, axes in _eye_openings(marks):
        wet = np.maximum(wet, np.minimum(3 - 2 * _squared(points, middle, axes), 1))
    return wet


def _eye_openings(marks: Mapping[str, Array]) -> Iterator[tuple[Array, Array]]:
    """For each open eye, the middle and the (3, 3) map of an ellipsoid onto the unit ball."""
    for side in ("right", "left"):
        names = [f"eye_{side}_{part}" for part in _EYE_PARTS]
        if set(names) <= marks.keys():
            inner, outer, *lids = (marks[name] for name in names)
            across, up = (outer - inner) / 2, (lids[0] + lids[1] - lids[2] - lids[3]) / 4
            out = np.cross(across, up)
            if np.linalg.norm(out) > 1e-3 * (across @ across):
                out *= np.linalg.norm(across) / np.linalg.norm(out)
                yield np.mean(lids, 0), np.linalg.inv(np.stack([across, up, out], 1))


def _squared(points: Array, middle: Array, axes: Array) -> Array:
    """(V,) squared lengths of (3, V) points' offsets from a middle, along these axes."""
    offsets = np.einsum(
        "ac,cv->av", axes.astype(np.float32), points - middle.astype(np.float32)[:, None]
    )
    return np.asarray(np.einsum("av,av->v", offsets, offsets))
