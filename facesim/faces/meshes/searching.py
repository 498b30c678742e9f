"""Where on a mesh a face may be, at any size and any way round.

The mesh is drawn from several sides and at many sizes. Around each bump that could be a nose, its
relief is correlated with that of the average face, turned and tilted in steps.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facesim.compute.arrays import Array
from facesim.faces.meshes.looking import Similarity
from facesim.faces.meshes.remembering import learnt_once
from facesim.faces.meshes.typical import average_head
from facesim.faces.morphable.model_cache import Arrays
from facesim.renderers.scene import Camera, Mesh
from facesim.renderers.truth import surface_maps

_STEP = 6.0  # mm of a face per pixel
_RADIUS = 10  # pixels about the nose that are compared
_DISC = np.hypot(*np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]) <= _RADIUS + 0.5
_BUMP = 0.1  # the least divergence of the normals at a nose, per pixel; the average one has 0.3
_HOLE = 40  # mm across the widest hole that is filled in
_ROLLS = 24
_TILTS = (0, 1), (17, 6), (33, 10)  # degrees from the front, and in how many directions
# The pixels drawn across a mesh, and the sizes that they are reduced to, each 18% above the last.
_HEAD = 160, np.geomspace(19, 100, 11).round().astype(int)
_BODY = 512, np.geomspace(118, 440, 9).round().astype(int)
SIZES = _STEP * _HEAD[1][0], _STEP * _BODY[1][-1]  # mm across a mesh, as they are searched
_AXES: list[tuple[int, ...]] = [(0, 0, 1), (0, -1, 0), (0, 0, -1), (0, 1, 0), (1, 0, 0), (-1, 0, 0)]
_CLEAR = 0.75  # a correlation that little but a face reaches
_KEPT = 60  # guesses from each picture


def guesses(mesh: Mesh) -> Iterator[Iterator[Similarity]]:
    """Moves that may roughly align a face: in batches, the likeliest first, made as needed."""
    points, bare = bulk(mesh), Mesh(mesh.vertices, mesh.triangles, mesh.albedo)

    def batch(sides: list[tuple[int, ...]], body: bool) -> Iterator[Similarity]:
        found = []
        for side in sides:  # a very good match need not wait for the other sides
            own = list(_seen_from(bare, points, _facing(side), *(_BODY if body else _HEAD)))
            is_clear = bool(own) and own[0][0] > _CLEAR
            if is_clear:
                yield own[0][1]
            found += own[1:] if is_clear else own
        yield from (move for _, move in sorted(found, key=lambda guess: -guess[0]))

    slanting = [side for side in product((0, 1, -1), repeat=3) if np.count_nonzero(side) > 1]
    for sides, body in product((_AXES, slanting), (False, True)):
        yield batch(sides, body)


def bulk(mesh: Mesh) -> Array:
    """(N, 3) some vertices, without the stray scraps that scanners leave far from the rest."""
    points = mesh.vertices[:: len(mesh.vertices) // 4096 + 1].astype(float)
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    return np.asarray(points[np.abs(points - (low + high) / 2).max(1) <= (high - low).max()])


def _facing(direction: tuple[int, ...]) -> Array:
    """A rotation that turns this direction towards the camera."""
    forward = np.array(direction) / np.linalg.norm(direction)
    across = np.cross([0, 1, 0] if abs(forward[1]) < 0.9 else [0, 0, 1], forward)
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(forward, across), forward])


def _seen_from(
    mesh: Mesh, points: Array, rotation: Array, pixels: int, sizes: Array
) -> Iterator[tuple[float, Similarity]]:
    turned = points @ rotation.T
    low, high = turned.min(0), turned.max(0)
    if not (width := 1.05 * (high - low)[:2].max()):
        return
    framed = Similarity(rotation * pixels / width, -(low + high) / 2 * pixels / width)
    seen = surface_maps(framed.apply(mesh), Camera(pixels, pixels))
    depth = np.nan_to_num(seen.depth, nan=-pixels)
    slopes = _patched(seen.normals, depth, round(_HOLE / _STEP * pixels / np.median(sizes)))
    places, reliefs = zip(*(_bumps(slopes, size) for size in sizes), strict=True)
    zooms = np.repeat(sizes * _STEP / pixels, [len(own) for own in places])
    place, patterns = np.concatenate(places), _patterns()
    relief = np.concatenate(reliefs)
    energy = (relief**2).reshape(len(relief), 2, _DISC.sum()).sum(1) @ patterns["weights"].T
    scores = relief @ patterns["reliefs"].T / np.sqrt(energy + 1e-9)
    for bump in np.argsort(-scores.max(1), kind="stable")[:_KEPT]:
        best = scores[bump].argmax()
        # The nose's depth is the nearest within 12 mm, as its tip may be missing.
        right, down = place[bump, :2] * [1, -1] / zooms[bump] + pixels / 2
        reach = 12 / zooms[bump]
        rows, columns = (slice(max(int(k - reach), 0), int(k + reach) + 1) for k in (down, right))
        nose = place[bump] + [0, 0, depth[rows, columns].max() * zooms[bump]]
        centred = Similarity(np.eye(3) * zooms[bump], -nose)
        upright = Similarity(patterns["rotations"][best], patterns["shifts"][best])
        yield float(scores[bump, best]), framed.then(centred).then(upright)


def _patched(normals: Array, depth: Array, hole: int) -> Array:
    """(2, H, H) the normals' x and y, smoothly filled in across holes up to so many pixels wide."""
    from scipy.ndimage import grey_closing, uniform_filter

    whole = (grey_closing(depth, hole) - depth < hole).astype(np.float32)
    slopes = np.moveaxis(normals[..., :2], 2, 0) * whole
    around = uniform_filter(np.stack([*slopes, whole]), hole, axes=(1, 2))
    return np.asarray(slopes + (1 - whole) * around[:2] / np.maximum(around[2], 1e-3))


def _bumps(slopes: Array, size: int) -> tuple[Array, Array]:
    """With the (2, H, H) slopes reduced to this size: (B, 3) each bump's place in mm from the
    centre, and (B, D) the relief about it.
    """
    from scipy.ndimage import gaussian_filter, maximum_filter

    planes = map(Image.fromarray, slopes)
    slopes = np.stack(
        [np.asarray(p.resize((size, size), Image.Resampling.BILINEAR)) for p in planes]
    )
    bulge = np.gradient(slopes[0], axis=1) - np.gradient(slopes[1], axis=0)
    bulge = gaussian_filter(bulge, 1.0, truncate=2)
    rows, columns = np.nonzero((bulge > _BUMP) & (bulge == maximum_filter(bulge, 3)))
    padded = np.pad(slopes, ((0, 0), (_RADIUS, _RADIUS), (_RADIUS, _RADIUS)))
    around = sliding_window_view(padded, _DISC.shape, (1, 2))[:, rows, columns][..., _DISC]
    relief = np.hstack(around - around @ _trend() @ _trend().T)
    middle = (size - 1) / 2
    places = np.column_stack([columns - middle, middle - rows, 0 * rows]) * _STEP
    return places, relief


@cache
def _trend() -> Array:
    """Orthonormal planes over the disc. The normals of any egg shape lie in them."""
    planes = np.column_stack([np.argwhere(_DISC), np.ones(_DISC.sum())])
    return np.linalg.qr(planes)[0].astype(np.float32)


def _patterns() -> Arrays:
    """For each pose of the average face: its relief times the weights, and the move back."""
    from scipy.spatial.transform import Rotation

    def draw() -> Arrays:
        head, size = average_head(), 2 * _RADIUS + 5
        face = head.triangles[head.vertices[head.triangles, 2].max(1) > -90]
        head, nose = Mesh(head.vertices, face, head.albedo), head.landmarks["nose_tip"]
        found = []
        for tilt, count in _TILTS:
            for towards, roll in product(np.arange(count) / count, np.arange(_ROLLS) / _ROLLS):
                angles = 360 * (roll + towards), tilt, -360 * towards
                turn = Rotation.from_euler("ZXZ", angles, degrees=True).as_matrix()
                posed = head.transformed(turn, -turn @ nose)
                normals = surface_maps(posed, Camera(2 * size, size * _STEP)).normals
                places, reliefs = _bumps(np.moveaxis(normals[..., :2], 2, 0), size)
                tip = np.linalg.norm(places, axis=1).argmin()
                # A beard may hide the lower face, which therefore counts less.
                height = (np.argwhere(_DISC) - _RADIUS) @ [-turn[1, 1], turn[0, 1]]
                weights = np.where(height > -2, 1, 0.25).astype(np.float32)
                relief = reliefs[tip] * np.tile(weights, 2)
                relief /= np.sqrt(relief @ reliefs[tip])
                found.append((relief, weights, turn.T, turn.T @ places[tip] + nose))
        names = "reliefs", "weights", "rotations", "shifts"
        return dict(zip(names, map(np.array, zip(*found, strict=True)), strict=True))

    return learnt_once("face-patterns", draw)
