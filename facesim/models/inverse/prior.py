"""What heads are like: a Gaussian over shape and albedo, learnt from the built-in model.

Fitting works on a chart, which is the head unrolled about an upright axis. A node of the chart is
the same point of every head, and the chart's mirror image is the head's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.faces.builtin import Builtin, mean_head
from facesim.faces.meshes.remembering import remembered
from facesim.faces.morphable.model_cache import Arrays
from facesim.io.digest import package_digest
from facesim.renderers.scene import LUMINANCE, Camera, Mesh
from facesim.renderers.surface import vertex_normals
from facesim.renderers.truth import surface_maps

SEED = -1  # users' seeds are never negative
SIDE, SPACING = 96, 2.5  # nodes along a side of the finest chart, and mm between them on the face
SHAPE_MODES, ALBEDO_MODES = 80, 16

_SHAPES, _ALBEDOS = 200, 64  # heads that are sampled
_AXIS = -65.0  # z of the axis, mm
_RADIUS, _SQUEEZE = 80.0, 1.75  # mm a radian in front; radians at which nodes are half as dense
# Real heads differ in ways that the built-in ones do not, so smooth symmetric bulges are added
# to their variation. Each pair is a bulge's reach and its SD, in mm.
_BULGES = ((35.0, 2.0), (13.0, 0.9))


@dataclass(frozen=True, eq=False)
class FaceGrid:
    """The prior at the M nodes of a square grid that lie on the face, ears or temples."""

    used: Array  # (side, side) bool, true at M nodes
    spacing: float  # mm
    surface: Array  # (M, 6) the mean head's position in mm, and its normal
    shape_modes: Array  # (M, 6, K) how those change with each standard normal weight
    albedo: Array  # (M,) mean log albedo
    albedo_modes: Array  # (M, A)
    area: Array  # (M,) mm², lessened where heads are least like the model
    rim: Array  # (M,) bool: the chart ends here, and the head does not

    def surface_of(self, shape: Array) -> Array:
        """(M, 6) for (K,) weights."""
        change = self.shape_modes.reshape(-1, len(shape)) @ shape.astype(np.float32)
        return np.asarray(self.surface + change.reshape(-1, 6))

    def albedo_of(self, weights: Array) -> Array:
        """(M,) for (A,) weights."""
        return np.asarray(np.exp(self.albedo + self.albedo_modes @ weights.astype(np.float32)))

    def spread(self, values: Array) -> Array:
        """(…, M) → (…, side, side), with 0 at the other nodes."""
        grid = np.zeros(values.shape[:-1] + self.used.shape, np.float32)
        grid[..., self.used] = values
        return grid


@dataclass(frozen=True, eq=False)
class Prior:
    head: Mesh  # the mean, with its eyes aligned
    vertex_modes: Array  # (K, V, 3) mm
    coarse: FaceGrid
    fine: FaceGrid

    def mesh(self, shape: Array, albedo: Array) -> Mesh:
        """The whole head with these (K,) weights, and this (SIDE, SIDE) albedo on the chart."""
        from scipy.ndimage import map_coordinates

        head = self.head
        vertices = head.vertices + np.tensordot(shape.astype(np.float32), self.vertex_modes, 1)
        places = Camera(SIDE, SIDE * SPACING).project(_unrolled(head.vertices))
        grey = map_coordinates(albedo, places.T[::-1], order=1, mode="nearest")
        moves = vertices - head.vertices
        landmarks = {
            name: point + moves[((head.vertices - point) ** 2).sum(1).argmin()]
            for name, point in head.landmarks.items()
        }
        colours = np.repeat(grey[:, None], 3, 1).astype(np.float32)
        return Mesh(vertices, head.triangles, colours, landmarks=landmarks)


def kept_on_disk(name: str, learn: Callable[[], Arrays]) -> Arrays:
    """`learn()`, done again only if the heads, their rendering or this model change."""
    return remembered(name, learn, package_digest("facesim.compute", "facesim.models.inverse"))


@cache
def prior() -> Prior:
    maps = kept_on_disk("head-prior", _learn)
    return Prior(mean_head().painted(1), maps["vertex_modes"], _chart(maps, 2), _chart(maps, 1))


def relevance(points: Array) -> Array:
    """(…,) from 0 to 1 at points of the mean head: the neck and scalp say little of a face."""
    _, y, z = np.moveaxis(points, -1, 0)
    above_jaw = np.clip((y + 98 + 0.55 * z) / 10, 0, 1)
    below_hair = np.clip((98 + 0.25 * z - y) / 20, 0, 1)
    return np.asarray(
        above_jaw * below_hair * np.interp(z, [-115, -105, -70, -45], [0, 0.3, 0.3, 1])
    )


def _unrolled(vertices: Array) -> Array:
    """(V, 3): across and up the chart in mm, and the distance from the axis."""
    x, y, z = (vertices - [0, 0, _AXIS]).T
    across = _RADIUS * _SQUEEZE * np.arctan(np.arctan2(x, z) / _SQUEEZE)
    return np.stack([across, y, np.hypot(x, z)], 1).astype(np.float32)


def _learn() -> Arrays:
    """The modes at the mesh's vertices, and maps over the finest chart."""
    head = mean_head().painted(1)
    flat = _unrolled(head.vertices)
    in_front = (np.abs(flat[head.triangles, 0]) < 0.53 * SIDE * SPACING).all(1)

    def charted(mesh: Mesh) -> Array:
        """(SIDE, SIDE, 3) the mesh's albedo, which can stand for any vector at its vertices."""
        uv = None if mesh.uv is None else mesh.uv[in_front]
        unrolled = replace(mesh, vertices=flat, triangles=head.triangles[in_front], uv=uv)
        fine = surface_maps(unrolled, Camera(2 * SIDE, SIDE * SPACING)).albedo
        return np.asarray(fine.reshape(SIDE, 2, SIDE, 2, 3).mean((1, 3)))

    def surface(vertices: Array) -> Array:
        parts = vertices, vertex_normals(replace(head, vertices=vertices))
        return np.concatenate([charted(replace(head, albedo=part)) for part in parts], -1)

    mean, modes = surface(head.vertices), _shape_modes(head)
    painted = Builtin(count=_ALBEDOS).heads(SEED)
    albedos = np.stack([charted(painted.mesh(k)) @ LUMINANCE for k in range(_ALBEDOS)])
    weight = relevance(mean[..., :3]) * (charted(head)[..., 0] > 0.99)
    return {
        "vertex_modes": modes,
        "surface": mean,
        "shape_modes": np.stack([2 * (surface(head.vertices + m / 2) - mean) for m in modes], -1),
        "weight": weight,
        **_albedo_model(np.log(np.maximum(albedos, 1e-3)), weight),
    }


def _shape_modes(head: Mesh) -> Array:
    """(K, V, 3) principal components over the face, each of one standard deviation."""
    heads, points = Builtin(count=_SHAPES, albedo=1.0).heads(SEED), head.vertices
    sampled = np.stack([heads.mesh(k).vertices - points for k in range(_SHAPES)]) / _SHAPES**0.5
    changes = np.concatenate([sampled, *(_bulges(points, *size) for size in _BULGES)])
    even = _spaced(points, 4.0)
    rows = (changes[:, even] * relevance(points[even])[:, None]).reshape(len(changes), -1)
    mixtures = np.linalg.eigh(rows @ rows.T)[1][:, : -SHAPE_MODES - 1 : -1]
    return np.tensordot(mixtures.T.astype(np.float32), changes, 1)


def _spaced(points: Array, spacing: float) -> Array:
    """The indices of one relevant point in each cube of this side."""
    relevant = np.flatnonzero(relevance(points) > 0)
    return relevant[np.unique(points[relevant] // spacing, axis=0, return_index=True)[1]]


def _bulges(points: Array, reach: float, deviation: float) -> Array:
    """(n, V, 3) moves along each axis, whose random sum has about this SD everywhere."""
    from scipy.spatial.distance import cdist

    centres = points[_spaced(points, 1.2 * reach)]
    centres = centres[centres[:, 0] > 0]
    left, right = (
        np.exp(-cdist(centres * [side, 1, 1], points, "sqeuclidean") / reach**2).astype(np.float32)
        for side in (1, -1)
    )
    gain = deviation / np.sqrt(((left + right) ** 2).sum(0) + 0.1)
    moves = np.zeros((3, len(centres), len(points), 3), np.float32)
    for axis, amount in enumerate((left - right, left + right, left + right)):
        moves[axis, ..., axis] = gain * amount
    return moves.reshape(-1, len(points), 3)


def _albedo_model(logs: Array, weight: Array) -> Arrays:
    """The mean and modes of (n, SIDE, SIDE) log albedos, apart from their overall level.

    The first mode fades the mean's pattern, and at a weight of 2 leaves a head of one colour.
    """
    logs = logs - np.median(logs[:, weight > 0.9], 1)[:, None, None]
    logs = (logs + logs[..., ::-1]) / 2
    mean = logs.mean(0)
    rows = ((logs - mean) * weight).reshape(len(logs), -1)
    mixtures = np.linalg.eigh(rows @ rows.T)[1][:, :-ALBEDO_MODES:-1]
    modes = np.tensordot(logs - mean, mixtures, (0, 0)) / len(logs) ** 0.5
    return {"albedo": mean, "albedo_modes": np.concatenate([-mean[..., None] / 2, modes], -1)}


def _chart(maps: Arrays, step: int) -> FaceGrid:
    """The chart with a node for each square of so many of the finest nodes."""
    from scipy.ndimage import binary_erosion

    def reduced(name: str) -> Array:
        planes = np.moveaxis(maps[name], (0, 1), (-2, -1))
        planes = imaging.resized(imaging.blurred(planes, 0.45 * step), (SIDE // step,) * 2)
        return np.moveaxis(planes, (-2, -1), (0, 1))

    weight, surface = reduced("weight"), reduced("surface")
    used = weight > 0.1
    down, across = np.gradient(surface[..., :3], axis=(0, 1))
    area = np.minimum(np.linalg.norm(np.cross(down, across), axis=-1), 2 * (step * SPACING) ** 2)
    names = "shape_modes", "albedo", "albedo_modes"
    shapes, albedo, albedos = (np.ascontiguousarray(reduced(name)[used]) for name in names)
    area, rim = (area * weight)[used], ~binary_erosion(used)[used]
    surface = np.ascontiguousarray(surface[used])
    return FaceGrid(used, step * SPACING, surface, shapes, albedo, albedos, area, rim)
