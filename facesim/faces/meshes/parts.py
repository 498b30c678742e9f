"""Joining a file's parts, each with its own material, into one smooth mesh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.meshes.textures import reduced
from facesim.renderers.scene import Mesh

_MOST_TEXELS = 2**26
_COARSEST = 256  # pixels along a texture that is halved no further to fit
_MIX = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


@dataclass(frozen=True, eq=False)
class Part:
    vertices: Array  # (V, 3)
    triangles: Array  # (T, 3)
    paint: Array  # (H, W, 3) linear: a texture, or a single texel for a plain colour
    uv: Array | None = None  # (T, 3, 2)
    colors: Array | None = None  # (V, 3) linear; they multiply the paint
    roughness: Array | float | None = None  # (V,) or one for all, if the file states it


def plain(color: Array | Sequence[float] | float) -> Array:
    """The paint of a part with no texture."""
    return np.full((1, 1, 3), color, np.float32)


def faceted(vertices: Array, triangles: Array, colors: Array) -> Part:
    """A part with (T, 3) colours: each triangle lies on the centre of a texel of its own."""
    side = int(np.ceil(np.sqrt(len(colors))))
    rows, columns = np.divmod(np.arange(len(colors)), side)
    uv = np.column_stack([columns + 0.5, side - rows - 0.5]) / side
    paint = np.resize(colors.astype(np.float32), (side, side, 3))
    return Part(vertices, triangles, paint, np.repeat(uv[:, None], 3, 1))


def is_blank(colors: Array) -> bool:
    """Whether all vertices have one colour, as MeshLab gives them when only the faces have any."""
    return bool((colors == colors[0]).all())


def join(parts: Sequence[Part]) -> Mesh:
    """Raises ValueError, with the reason, if the parts do not make a surface."""
    parts = [part for part in parts if len(part.triangles)]
    if not parts:
        raise ValueError("it has no triangles (it is empty, transparent, or points only)")
    points: list[Array] = []
    colors, triangles, roughness = [], [], []
    for part in parts:
        if part.triangles.min() < 0 or part.triangles.max() >= len(part.vertices):
            raise ValueError("a face names a vertex that does not exist")
        used = np.zeros(len(part.vertices), bool)
        used[part.triangles] = True
        triangles.append((np.cumsum(used) - 1 + sum(len(own) for own in points))[part.triangles])
        points.append(part.vertices[used])
        colors.append(np.ones((used.sum(), 3)) if part.colors is None else part.colors[used])
        own = np.nan if part.roughness is None else np.clip(part.roughness, 0, 1)
        roughness.append(np.broadcast_to(own, len(used))[used])
    vertices, albedo = (
        np.concatenate(points, dtype=np.float32),
        np.concatenate(colors, dtype=np.float32),
    )
    uv, texture = _atlas(parts)
    if not all(np.isfinite(values).all() for values in (vertices, albedo, 0 if uv is None else uv)):
        raise ValueError("it has a vertex that is NaN or infinite")
    if (vertices == vertices[0]).all():
        raise ValueError("all its vertices are in one place")

    # Files repeat a vertex at a UV seam or between parts, which would crease the normals there.
    bits = (vertices + np.float32(0)).view(np.uint32)  # adding 0 turns −0 into 0
    _, kept, welded = np.unique(_keys(bits), return_index=True, return_inverse=True)
    order = np.argsort(kept)  # the file's order keeps neighbours near each other in memory
    corners = np.argsort(order).astype(np.int32)[welded][np.concatenate(triangles)]
    flipped = np.zeros(len(corners), bool)
    if not _wound_alike(corners):
        # A sheet that is stored once for each side would have normals that cancel.
        single = np.sort(np.unique(_keys(np.sort(corners)), return_index=True)[1])
        corners, uv = corners[single], None if uv is None else uv[single]
        flipped = _wound_against_the_rest(corners)
    corners[flipped] = corners[flipped, ::-1]
    kept = kept[order]
    mesh = Mesh(vertices[kept], corners, albedo[kept])
    if any(part.roughness is not None for part in parts):
        mesh = replace(mesh, roughness=np.concatenate(roughness, dtype=np.float32)[kept])
    if uv is None:
        return replace(mesh, albedo=mesh.albedo * texture[0, 0])
    uv[flipped] = uv[flipped, ::-1]
    return replace(mesh, uv=uv, texture=texture)


def pieces(links: Array, count: int) -> Array:
    """(count,) a number for each set of nodes that the (2, N) links join, by its first node."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], bool), links), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _keys(rows: Array) -> Array:
    """A 64-bit hash of each (N, 3) row of integers, which sorts far faster than the rows."""
    wide = rows.astype(np.uint64)
    return np.asarray((wide ^ wide << 29) @ _MIX)


def _atlas(parts: Sequence[Part]) -> tuple[Array | None, Array]:
    """One texture with all the parts' paints below each other; no uv if they are one colour."""
    paints = list({id(part.paint): part.paint for part in parts}.values())
    if all(paint.size == 3 and (paint == paints[0]).all() for paint in paints):
        return None, paints[0]
    uvs = [np.full((len(p.triangles), 3, 2), 0.5) if p.uv is None else p.uv for p in parts]
    if len(paints) == 1 or not all(np.isfinite(uv).all() for uv in uvs):
        return np.concatenate(uvs, dtype=np.float32), paints[0]
    places: list[Array] = []
    extents: dict[int, Array] = {}
    for part, uv in zip(parts, uvs, strict=True):
        size = np.array(part.paint.shape[1::-1])
        downwards = uv * [1, -1]
        # In texels of a tile with a border, which repeats as far as any one triangle reaches.
        places.append((downwards - np.floor(downwards.min(1, keepdims=True))) * size + 1)
        reach = np.maximum(np.ceil(places[-1].max((0, 1))) + 1, size + 2)
        extents[id(part.paint)] = np.maximum(extents.get(id(part.paint), 0), reach)
    widths, heights = np.array(list(extents.values())).T
    if widths.max() * heights.sum() > _MOST_TEXELS:
        longest = max(max(paint.shape[:2]) for paint in paints)
        if longest <= _COARSEST:
            raise ValueError(f"its textures come to more than {_MOST_TEXELS:,} pixels")
        smaller = {id(paint): reduced(paint, longest // 2) for paint in paints}
        return _atlas([replace(part, paint=smaller[id(part.paint)]) for part in parts])
    atlas = np.zeros((int(heights.sum()), int(widths.max()), 3), np.float32)
    tops = dict(zip(extents, np.cumsum(heights) - heights, strict=True))
    for paint, width, height in zip(paints, widths.astype(int), heights.astype(int), strict=True):
        border = (1, height - 1 - paint.shape[0]), (1, width - 1 - paint.shape[1]), (0, 0)
        atlas[int(tops[id(paint)]) :][:height, :width] = np.pad(paint, border, "wrap")
    texels = np.concatenate(
        [at + np.array([0, tops[id(part.paint)]]) for part, at in zip(parts, places, strict=True)]
    )
    return (texels / [atlas.shape[1], -atlas.shape[0]] + [0, 1]).astype(np.float32), atlas


def _wound_alike(triangles: Array) -> bool:
    """Whether no two triangles run the same way along an edge."""
    start, end = triangles.ravel().astype(np.int64), triangles[:, [1, 2, 0]].ravel()
    return bool(np.diff(np.sort((start << 32 | end)[start != end])).all())


def _wound_against_the_rest(triangles: Array) -> Array:
    """(T,) bool: the triangles to reverse so that neighbours agree.

    Which way a whole surface is wound does not matter, as both of its sides are shaded.
    """
    start, end = triangles.ravel().astype(np.int64), triangles[:, [1, 2, 0]].ravel()
    edge = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(edge)
    _, firsts, sharers = np.unique(edge[order], return_index=True, return_counts=True)
    one, other = order[firsts[sharers == 2]], order[firsts[sharers == 2] + 1]
    # Two nodes for each triangle, as it is and reversed, linked to the neighbours that then agree.
    links = [
        (one // 3 * 2 + k, other // 3 * 2 + (k ^ (start[one] == start[other]))) for k in (0, 1)
    ]
    piece = pieces(np.hstack(links), 2 * len(triangles)).reshape(-1, 2)
    return np.asarray(piece[:, 0] > piece[:, 1])
