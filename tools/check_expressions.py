"""Counts the heads on which an eyeball shows through a lid, or a tooth or gum through the skin.

python -m tools.check_expressions [HEADS [ICT_FOLDER]]
"""

import sys
from dataclasses import replace

import numpy as np
from numba import njit
from scipy import ndimage

from facesim.faces.builtin import Builtin
from facesim.faces.morphable.ict import Ict
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.renderers.truth import surface_maps
from facesim.views.expressions import BASIC, Listed

_GLOW = Lighting(np.array([[0.0, 0, 1]]), np.zeros((1, 3)), np.zeros(1, int), ambient=1.0)
_EYE = Camera(160, 40.0)  # pixels of 0.25 mm
_MOUTH = Camera(400, 100.0)
_MARGIN = 2.5  # mm by which an eye's opening may pass its six landmarks


def eyeball_outside_lids(head: Mesh, eyeballs: tuple[np.ndarray, ...]) -> int:
    """The pixels of eyeball, from the front, that are apart from the opening or far from it."""
    stray = 0
    for side, ball in zip(("right", "left"), eyeballs, strict=True):
        centre = head.landmarks[f"eye_{side}"]
        near = (abs(head.vertices - centre) < 40).all(1)[head.triangles[:, 0]]
        marked = Mesh.grey(head.vertices - centre, head.triangles[near], 0)
        marked.albedo[ball] = 1
        seen = Native("attached").render(marked, _EYE, _GLOW)[0] > 0.5
        lids = [
            at - centre for name, at in head.landmarks.items() if name.startswith(f"eye_{side}_")
        ]
        low, high = np.sort(_EYE.project(np.array(lids)), axis=0)[[0, -1]]
        places, margin = np.argwhere(seen)[:, ::-1], _MARGIN * _EYE.size / _EYE.width
        far = ((places < low - margin) | (places > high + margin)).any(1)
        patches = ndimage.label(ndimage.binary_dilation(seen), np.ones((3, 3)))[0][seen]
        stray += int((far | (patches != np.bincount(patches, minlength=1).argmax())).sum())
    return stray


def crossings(head: Mesh, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, 3): where edges of the triangles in one mask pass through a triangle in the other."""
    ends = np.unique(np.sort(head.triangles[first][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    edges, faces = head.vertices[ends], head.vertices[head.triangles[second]]
    pairs = np.array(_overlapping(edges.min(1), edges.max(1), faces.min(1), faces.max(1)), int)
    pairs = pairs.reshape(-1, 2)
    edge, face = edges[pairs[:, 0]].astype(float), faces[pairs[:, 1]].astype(float)
    # Cramer's rule for start + t × along = corner + u × one + v × other.
    along, offset = edge[:, 1] - edge[:, 0], edge[:, 0] - face[:, 0]
    one, other = face[:, 1] - face[:, 0], face[:, 2] - face[:, 0]
    p, q = np.cross(along, other), np.cross(offset, one)
    with np.errstate(all="ignore"):
        u, v, t = np.sum([offset * p, along * q, other * q], 2) / (one * p).sum(1)
        through = (u > 0) & (v > 0) & (u + v < 1) & (t > 0) & (t < 1)
    return edge[through, 0] + t[through, None] * along[through]


def in_sight(head: Mesh, points: np.ndarray) -> int:
    """How many of these points of the mouth can be seen from the front."""
    if not len(points):
        return 0
    centre = head.landmarks["mouth_inner_top"]
    depth = surface_maps(head.transformed(np.eye(3), -centre), _MOUTH).depth
    columns, rows = _MOUTH.project(points - centre).round().astype(int).clip(0, _MOUTH.size - 1).T
    return int((depth[rows, columns] - (points - centre)[:, 2] < 0.3).sum())


@njit
def _overlapping(low, high, other_low, other_high):
    """The pairs of boxes, one from each list, that share some space."""
    least, most = (
        np.array([low[:, c].min() for c in range(3)]),
        np.array([high[:, c].max() for c in range(3)]),
    )
    return [
        (i, j)
        for j in range(len(other_low))
        if (other_low[j] <= most).all() and (other_high[j] >= least).all()
        for i in range(len(low))
        if low[i, 0] <= other_high[j, 0] and high[i, 0] >= other_low[j, 0]
        if low[i, 1] <= other_high[j, 1] and high[i, 1] >= other_low[j, 1]
        if low[i, 2] <= other_high[j, 2] and high[i, 2] >= other_low[j, 2]
    ]


def faults(source: Builtin | Ict, listed: Listed, seed: int = 0) -> np.ndarray:
    """(faces, expressions, 3): stray pixels of eyeball, the jaws' cuts, and the cuts in sight."""
    heads, rig = replace(source, albedo=1.0).heads(seed), source.rig()
    expressions = listed.states(heads.rig)["expression"]
    counts = np.zeros((source.count, len(expressions.labels), 3), int)
    for face, index in np.ndindex(counts.shape[:2]):
        head = expressions.applied(heads.mesh(face), face, index)
        through_lids = eyeball_outside_lids(head, rig.template.eyeballs)
        cuts = crossings(head, rig.jaws, ~rig.jaws & ~rig.lining)
        counts[face, index] = through_lids, len(cuts), in_sight(head, cuts)
    return counts


def main(count: int = 200, path: str | None = None) -> None:
    source = Ict(count=count, path=path) if path else Builtin(count=count)
    counts = faults(source, Listed(tuple(BASIC)))
    print(f"| Of {count} heads | Eyeball through lid | Jaws through skin | In sight |")
    for name, found in zip(BASIC, (counts > 0).sum(0), strict=True):
        print(f"| {name} | {' | '.join(map(str, found))} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
