"""Finding the face on a mesh, by fitting its depth map to those of the built-in heads.

Only the inner face is compared, so hair, shoulders and a missing back of the head do not matter.
The fit allows for the ways in which eye-aligned faces differ, so it is the eyes that it aligns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import cross, dot, kernel, row
from facesim.faces.builtin import ASSET, Builtin
from facesim.faces.morphable.model_cache import Arrays, parsed_once
from facesim.renderers.scene import Camera, Mesh
from facesim.renderers.truth import SurfaceMaps, surface_maps
from facesim.views.camera import CameraSettings

_STEP, _SIZE = 3.0, 44  # mm per pixel, and pixels across the typical face's frame
_HEADS, _MODES = 64, 24  # that the typical face and its variations are learnt from, and kept
_STIFFNESS = 8.0  # mm² of summed squared error that a mode's standard deviation costs
_TRIES = 3  # of the best matches of the search, fitted before giving up
_FACE, _SURE = 0.55, 0.68  # of `likeness`: enough to accept, and to look no further


@dataclass(frozen=True, eq=False)
class Similarity:
    """x → linear @ x + shift, where `linear` is a rotation times one scale."""

    linear: Array
    shift: Array

    @property
    def scale(self) -> float:
        return float(np.cbrt(np.linalg.det(self.linear)))

    def then(self, other: "Similarity") -> "Similarity":
        return Similarity(other.linear @ self.linear, other.linear @ self.shift + other.shift)

    def apply(self, mesh: Mesh) -> Mesh:
        return mesh.transformed(self.linear, self.shift)


def register(mesh: Mesh, rotations: Sequence[Array], scale: float) -> Similarity | None:
    """The move that aligns the mesh's face; None if no face is found.

    The face may be anywhere, within about 20° of one of the rotations and 20% of the scale.
    """
    bare = Mesh(mesh.vertices, mesh.triangles, mesh.albedo)
    best, found = _FACE, None
    usual = [r for r in rotations if r[0, 0] == 1 and (r[2, 2] == 1 or r[1, 2] == 1)]  # Y- or Z-up
    searches = [(usual, 1.0, 1), *((rotations, zoom, _TRIES) for zoom in (1.0, 1.15, 0.87))]
    for candidates, zoom, tries in searches:
        for _, move in sorted(_search(bare, candidates, scale * zoom), key=lambda m: -m[0])[:tries]:
            for _ in range(3):  # each round sees the surface afresh, from nearer the right pose
                move = move.then(_fit(_view(move.apply(bare), _SIZE + 10)))
            if 0.6 < move.scale / scale < 1.6 and (like := likeness(move.apply(bare))) > best:
                best, found = like, move
            if best > _SURE:
                return found
    return found


def likeness(mesh: Mesh) -> float:
    """How like a face an aligned mesh is: the correlation of its relief with the typical one."""
    own, relief = _relief(_view(mesh).normals), _relief(_typical()["normals"])
    return float((own * relief).sum() / max(np.linalg.norm(own) * np.linalg.norm(relief), 1e-9))


def bulk(mesh: Mesh) -> tuple[Array, Array]:
    """The corners of the mesh's box, without the stray scraps that scanners leave far from it."""
    points = mesh.vertices[:: len(mesh.vertices) // 4096 + 1]
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    near = points[np.abs(points - (low + high) / 2).max(1) <= (high - low).max()]
    return near.min(0), near.max(0)


def _view(mesh: Mesh, size: int = _SIZE) -> SurfaceMaps:
    return surface_maps(mesh, Camera(size, size * _STEP))


@cache
def _typical() -> Arrays:
    """Maps of the mean built-in face, and its `modes` (H, W, K): shifts along the normal."""

    def learn() -> Arrays:
        heads = Builtin(count=_HEADS, albedo=1.0).heads(seed=-7)  # a seed of no experiment
        views = [_view(heads.mesh(index)) for index in range(_HEADS)]
        inside = CameraSettings(_SIZE, _SIZE * _STEP).mask & np.all([v.mask for v in views], 0)
        depths = np.nan_to_num([view.depth for view in views]).astype(float)
        normals = np.mean([view.normals for view in views], 0)
        normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-9)
        apart = ((depths - depths.mean(0)) * normals[..., 2] * inside).reshape(_HEADS, -1)
        _, spread, axes = np.linalg.svd(apart / np.sqrt(_HEADS), full_matrices=False)
        modes = np.round(spread[:_MODES] * axes[:_MODES].T, 3).reshape(_SIZE, _SIZE, -1)
        return {"inside": inside, "depth": depths.mean(0), "normals": normals, "modes": modes}

    return parsed_once("typical-face", [ASSET, Path(__file__)], learn)


def _relief(normals: Array) -> Array:
    """(H, W, 2): the normals' x and y less their linear trend, which any egg shape has."""
    inside = _typical()["inside"]
    trend = np.column_stack([np.argwhere(inside), np.ones(inside.sum())])
    slopes, relief = normals[inside, :2], np.zeros((*inside.shape, 2))
    relief[inside] = slopes - trend @ np.linalg.solve(trend.T @ trend, trend.T @ slopes)
    return relief


def _search(
    mesh: Mesh, rotations: Sequence[Array], scale: float
) -> Iterator[tuple[float, Similarity]]:
    """For each rotation, how well the typical face matches at best, and the move to there."""
    typical = _typical()
    low, high = bulk(mesh)
    size = 16 * int(np.clip((high - low).max() * scale / _STEP // 16 + 2, 3, 32))
    pattern = np.fft.rfft2(np.moveaxis(_relief(typical["normals"]), 2, 0), (size, size)).conj()
    views: dict[tuple[float, ...], tuple[Array, SurfaceMaps]] = {}
    for rotation in rotations:
        move = Similarity(rotation * scale, -rotation @ (low + high) / 2 * scale)
        if (facing := tuple(rotation[2])) not in views:
            views[facing] = rotation, _view(move.apply(mesh), size)
        # Rotations that show the same side differ by quarter turns of one picture.
        drawn, maps = views[facing]
        turn = (rotation @ drawn.T)[:2, :2]
        quarters = round(np.arctan2(turn[1, 0], turn[0, 0]) / (np.pi / 2))
        slopes = np.moveaxis(np.rot90(maps.normals[..., :2], quarters) @ turn.T, 2, 0)
        match = np.fft.irfft2((np.fft.rfft2(slopes) * pattern).sum(0), (size, size))
        corner = np.array(np.unravel_index(match.argmax(), match.shape))
        depth = np.roll(np.rot90(maps.depth, quarters), -corner, (0, 1))[:_SIZE, :_SIZE]
        gaps = (typical["depth"] - depth)[typical["inside"] & ~np.isnan(depth)]
        down, right = ((corner + _SIZE / 2) % size - size / 2) * _STEP
        if len(gaps):
            shift = np.array([-right, down, np.median(gaps)])
            yield float(match.max()), move.then(Similarity(np.eye(3), shift))


def _fit(seen: SurfaceMaps) -> Similarity:
    """Robust point-to-plane ICP of the seen points onto the typical face and its variations."""
    maps = np.dstack([_typical()[name] for name in ("inside", "depth", "normals", "modes")])
    down, right = (np.argwhere(seen.mask) - (len(seen.mask) - 1) / 2).T * _STEP
    start = np.column_stack([right, -down, seen.depth[seen.mask]])
    move, shape = Similarity(np.eye(3), np.zeros(3)), np.zeros(_MODES)
    prior = np.diag([1e-3] * 7 + [_STIFFNESS] * _MODES)
    for _ in range(4):
        system = _normal_equations(start @ move.linear.T + move.shift, maps, shape)
        step, shape = np.split(-np.linalg.solve(system[:-1, :-1] + prior, system[-1, :-1]), [7])
        x, y, z = step[:3] / 100
        spin = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])  # Cayley makes this a rotation
        rotation = np.linalg.solve(np.eye(3) - spin, np.eye(3) + spin)
        move = move.then(Similarity(rotation * np.exp(np.clip(step[3] / 50, -0.1, 0.1)), step[4:]))
    return move


@kernel
def _normal_equations(points: Array, maps: Array, shape: Array) -> Array:
    """JᵀWJ, whose columns are turn, growth, shift, the modes, and last the error itself."""
    terms = np.empty(8 + _MODES)
    system = np.zeros((len(terms), len(terms)))
    for k in range(len(points)):
        point = row(points, k)
        right, down = point[0] / _STEP + (_SIZE - 1) / 2, (_SIZE - 1) / 2 - point[1] / _STEP
        if not (0 < right < _SIZE - 1 and 0 < down < _SIZE - 1):
            continue
        x, y = round(right), round(down)
        if not maps[y, x, 0]:
            continue
        normal = maps[y, x, 2], maps[y, x, 3], maps[y, x, 4]
        error = dot(((right - x) * _STEP, (y - down) * _STEP, point[2] - maps[y, x, 1]), normal)
        turn, rest = cross(point, normal), error
        for axis in range(3):
            terms[axis], terms[4 + axis] = turn[axis] / 50, normal[axis]
        terms[3], terms[-1] = dot(point, normal) / 50, error
        for mode in range(_MODES):
            terms[7 + mode] = -maps[y, x, 5 + mode]
            rest += terms[7 + mode] * shape[mode]
        weight = normal[2] / (1 + (rest / 3) ** 2)  # past 3 mm counts less
        for i in range(len(terms)):
            weighted = weight * terms[i]
            for j in range(len(terms)):
                system[i, j] += weighted * terms[j]
    return system
