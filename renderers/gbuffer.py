"""What the camera sees of a mesh at each sample, before any light falls on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, Vector, dot, kernel, lowest_bit, minus
from facesim.compute.lanes import (
    WIDTH,
    Lanes,
    aligned,
    floor,
    least,
    load,
    most,
    padded,
    root,
    splat,
    store,
)
from facesim.compute.picking import (
    Whole,
    gather,
    gather_four,
    greater,
    leading,
    places,
    store_indices,
    where,
)
from facesim.renderers.scene import Camera, Mesh
from facesim.renderers.surface import arrays, planes_and_normals, roughness_of

_NOTHING = np.uint32(0x7FFFFFFF)
# Triangles are widened by this share. That closes cracks, and keeps every camera ray clear of
# the edges in front of its hit, which the shadow count relies on.
_OVERLAP = F(1e-4)
_CLEARANCE = F(5e-5)  # of shadow rays above the surface, as a share of the frame's width
_NO_UV, _NO_TEXTURE = np.zeros((0, 3, 2), F), np.zeros((0, 0, 3), F)


@dataclass(frozen=True, eq=False)
class GBuffer:
    """N samples, pixel row by pixel row. A row runs from its first to its last pixel that shows
    the mesh, once for each sample of a pixel, and is then filled up to whole `lanes`. Samples that
    miss the mesh, or only fill up, are 0 throughout.
    """

    camera: Camera
    spans: Array  # (size, 3) int64 per pixel row: first sample, first column, columns
    origin: Array  # (3, N) mm: the hit, moved up the camera ray onto the smooth surface
    lift: Array  # (N,) mm: how much that added to z
    normal: Array  # (3, N)
    albedo: Array  # (3, N)
    planes: Array  # from `planes_and_normals`
    roughness: Array  # (N,), or empty unless it was asked for

    @property
    def hit(self) -> Array:
        """(N,) bool."""
        return np.asarray(self.lift > 0)

    @property
    def pixel(self) -> Array:
        """(N,) each sample's row × size + column."""
        first, left, columns = self.spans.T
        y = np.repeat(np.arange(len(first)), np.diff(first, append=len(self.lift)))
        return np.asarray(y * len(first) + left[y] + (np.arange(len(y)) - first[y]) % columns[y])


def rasterize(mesh: Mesh, camera: Camera, glossy: bool = False) -> GBuffer:
    vertices, triangles = arrays(mesh)
    size, samples = camera.size, camera.samples
    side, optics = size * samples, (F(camera.width), F(camera.inverse_distance))
    screen = aligned(len(vertices), 4)
    _project(vertices, side, *optics, screen)
    # Rows are a little longer than they need be, or those of a power of two would share cache sets.
    owner = aligned(side, padded(side) + WIDTH).view(np.uint32)
    spans = np.empty((size, 3), np.int64)
    hidden = np.zeros((size, side), np.uint32)  # _NOTHING outside the aperture
    if camera.aperture is not None:
        hidden |= np.repeat(~camera.aperture * _NOTHING, samples, 1)

    def scan(rows: slice) -> None:
        own = owner[rows.start * samples : rows.stop * samples]
        depth = aligned(*own.shape)
        own[...], depth[...] = _NOTHING, -np.inf
        _nearest(screen, triangles, rows.start * samples, side, depth, own.view(F))
        _find_spans(own, hidden[rows], spans[rows])

    threads.each(scan, threads.spans(size))
    lengths = padded(spans[:, 2] * (samples**2 - 1) + padded(spans[:, 2]))
    spans[:, 0] = np.cumsum(lengths) - lengths
    planes, normals = planes_and_normals(vertices, triangles)
    textured = mesh.uv is not None and mesh.texture is not None
    paint = mesh.albedo, *((mesh.uv, mesh.texture) if textured else (_NO_UV, _NO_TEXTURE))
    albedo, uv, texture = (np.require(part, F, ["C", "W"]) for part in paint)
    table = aligned(len(vertices), 12)
    _tabulate(vertices, normals, albedo, roughness_of(mesh) if glossy else np.zeros(0, F), table)
    fields = aligned(11 if glossy else 10, int(lengths.sum()))
    surface = screen, table, triangles, uv, texture
    threads.each(
        lambda rows: _interpolate(*surface, owner, spans, *optics, rows.start, rows.stop, fields),
        threads.spans(size, per_thread=2 if threads.count() > 1 else 1),
    )
    shading = fields[4:7], fields[7:10], planes, fields[10:].reshape(-1)
    return GBuffer(camera, spans, fields[:3], fields[3], *shading)


@kernel
def _project(
    vertices: Array, side: int, width: Scalar, inverse_distance: Scalar, screen: Array
) -> None:
    """Fills (V, 4): column and row in samples, a depth that is linear on the screen, and 1/w."""
    zoom, centre = F(side) / width, F((side - 1) / 2)
    for v in range(len(vertices)):
        scale = F(1) / (F(1) - vertices[v, 2] * inverse_distance)
        screen[v, 0] = centre + vertices[v, 0] * scale * zoom
        screen[v, 1] = centre - vertices[v, 1] * scale * zoom
        screen[v, 2], screen[v, 3] = vertices[v, 2] * scale, scale


@kernel
def _covered(a: Lanes, b: Lanes, c: Lanes, start: int, stop: int) -> tuple[Lanes, Lanes]:
    """The whole numbers from the least to the greatest of a, b and c, as a range within a range."""
    first = least(most(0 - floor(1e-3 - least(least(a, b), c)), start), stop)
    return first, least(floor(most(most(a, b), c) + 1.001), stop)


@kernel
def _nearest(
    screen: Array, triangles: Array, top: int, side: int, depth: Array, owner: Array
) -> None:
    """Finds the nearest triangle at each sample, in some rows from `top` on.

    `owner` gets the bits of its number, but is viewed as float32, as lanes are.
    """
    corners, terms = np.empty((3, WIDTH), np.uint32), np.empty((13, WIDTH), F)
    for start in range(0, len(triangles), WIDTH):
        for k in range(WIDTH):
            t = U(min(start + k, len(triangles) - 1))
            for corner in range(3):
                corners[corner, k] = triangles[t, corner]
        ax, ay, az, _ = gather_four(screen, 0, 4, corners, 0)
        bx, by, bz, _ = gather_four(screen, 0, 4, corners, WIDTH)
        cx, cy, cz, _ = gather_four(screen, 0, 4, corners, 2 * WIDTH)
        x0, x1 = _covered(ax, bx, cx, Whole(0), side)
        y0, y1 = _covered(ay, by, cy, top, top + len(depth))
        visible = U(greater(x1, x0) & greater(y1, y0) & leading(len(triangles) - start))
        # Two barycentric coordinates and the depth, from the corner of the triangle's box.
        bx, by, cx, cy, x, y = bx - ax, by - ay, cx - ax, cy - ay, x0 - ax, y0 - ay
        scale = 1 / (bx * cy - by * cx)  # infinite: covers nothing
        b_terms = (cy * x - cx * y) * scale, cy * scale, (0 - cx) * scale
        c_terms = (bx * y - by * x) * scale, (0 - by) * scale, bx * scale
        box = x0, x1, y0 - top, y1 - top
        for index, term in enumerate((*b_terms, *c_terms, az, bz - az, cz - az, *box)):
            store(terms, index * WIDTH, term)
        while visible:
            k = lowest_bit(visible)
            visible &= visible - U(1)
            _draw(terms, k, np.uint32(start + Whole(k)).view(F), depth, owner)


@kernel
def _draw(terms: Array, k: int, number: Scalar, depth: Array, owner: Array) -> None:
    """Draws the triangle of one column of `_nearest`'s terms, in strips as wide as the lanes."""
    b0, b_dx, b_dy = terms[0, k], terms[1, k], terms[2, k]
    c0, c_dx, c_dy = terms[3, k], terms[4, k], terms[5, k]
    z0, z_db, z_dc = terms[6, k], terms[7, k], terms[8, k]
    left, right, top, bottom = terms[9, k], terms[10, k], terms[11, k], terms[12, k]
    strip, pitch = Whole(left) & -WIDTH, depth.shape[1]
    while strip < Whole(right):
        x, y, at = places() + (F(strip) - left), F(0), Whole(top) * pitch + strip
        boxed = greater(x, -1) & greater(right - left, x)
        while y < bottom - top:
            b, c = b0 + b_dx * x + b_dy * y, c0 + c_dx * x + c_dy * y
            z, before = z0 + b * z_db + c * z_dc, load(depth, at)
            inside = greater(least(b, c), -_OVERLAP) & greater(F(1) + _OVERLAP, b + c)
            nearer = boxed & inside & greater(z, before)
            store(depth, at, where(nearer, z, before))
            store(owner, at, where(nearer, number, load(owner, at)))
            y, at = y + F(1), at + pitch
        strip += WIDTH


@kernel
def _find_spans(owner: Array, hidden: Array, spans: Array) -> None:
    """Applies the aperture to some rows of pixels, and finds their first column and columns."""
    side, samples = np.int32(hidden.shape[1]), len(owner) // len(hidden)
    for pixel_row in range(len(spans)):
        left, right = side, np.int32(-1)
        for i in range(U(pixel_row * samples), U((pixel_row + 1) * samples)):
            for j in range(side):
                owner[i, j] |= hidden[pixel_row, j]
                left = min(left, np.int32(j) if owner[i, j] != _NOTHING else side)
                right = max(right, np.int32(j if owner[i, j] != _NOTHING else -1))
        spans[pixel_row, 1] = left // samples
        spans[pixel_row, 2] = max(right // samples + 1 - left // samples, 0)


@kernel
def _tabulate(
    vertices: Array, normals: Array, albedo: Array, roughness: Array, table: Array
) -> None:
    """Fills (V, 12), in fours: place and roughness, normal and nothing, albedo and nothing."""
    for v in range(len(table)):
        for axis in range(3):
            table[v, axis], table[v, 4 + axis] = vertices[v, axis], normals[v, axis]
            table[v, 8 + axis] = albedo[v, axis]
        table[v, 3] = roughness[v] if len(roughness) else F(0)


@kernel
def _corners(table: Array, first: int, corners: Array, at: int) -> tuple[Any, Any, Any]:
    """Four columns of a table of vertices, for each of the (3, n) corners from `at` on."""
    step, n = table.shape[1], corners.shape[1]
    return (
        gather_four(table, first, step, corners, at),
        gather_four(table, first, step, corners, n + at),
        gather_four(table, first, step, corners, 2 * n + at),
    )


@kernel
def _blend(corners: tuple[Any, Any, Any], weights: Vector) -> Vector:
    a, b, c = corners
    return (
        dot(weights, (a[0], b[0], c[0])),
        dot(weights, (a[1], b[1], c[1])),
        dot(weights, (a[2], b[2], c[2])),
    )


@kernel
def _neighbours(place: Lanes, side: int) -> tuple[Lanes, Lanes, Lanes]:
    """The texels before and after a place in 0–1, wrapping round, and the second's share."""
    place = least(most(place * side, 0), side) - 0.5  # a NaN must not become an index
    before = floor(place)
    after = where(greater(side - 1, before), before + 1, 0)
    return where(greater(0, before), side - 1, before), after, place - before


@kernel
def _texels(texture: Array, u: Lanes, v: Lanes, room: Array) -> Vector:
    """Bilinear and repeating. `room` is (8, WIDTH) uint32."""
    height, width = texture.shape[0], texture.shape[1]
    left, right, x = _neighbours(u - floor(u), width)
    top, bottom, y = _neighbours(0 - floor(0 - v) - v, height)
    for k, line in enumerate((top, bottom, left, right)):
        store_indices(room, (4 + k) * WIDTH, line)
    shares = (1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y
    red, green, blue = splat(0), splat(0), splat(0)
    for corner in range(4):
        for k in range(WIDTH):  # in integers, as float32 cannot count a large texture's texels
            room[corner, k] = 3 * (room[4 + corner // 2, k] * width + room[6 + corner % 2, k])
    for corner in range(4):
        red += shares[corner] * gather(texture, 0, room, corner * WIDTH)
        green += shares[corner] * gather(texture, 1, room, corner * WIDTH)
        blue += shares[corner] * gather(texture, 2, room, corner * WIDTH)
    return red, green, blue


@kernel
def _list_samples(
    triangles: Array, owner: Array, spans: Array, pixel_row: int, ids: Array, grid: Array
) -> Scalar:
    """Lists a pixel row's samples, and counts them.

    `ids` (4, n) gets the triangle's corners and number, and `grid` (2, n) the sample's column and
    row. One that shows nothing has column −1.
    """
    samples, n = len(owner) // len(spans), U(0)
    left, columns = spans[pixel_row, 1], spans[pixel_row, 2]
    for i in range(pixel_row * samples, (pixel_row + 1) * samples):
        for first in range(left * samples, (left + 1) * samples):
            for k in range(columns):
                j = first + k * samples
                shown = owner[U(i), U(j)] != _NOTHING
                t = owner[U(i), U(j)] if shown else np.uint32(0)
                for corner in range(3):
                    ids[corner, n] = triangles[t, corner]
                ids[3, n], grid[0, n], grid[1, n] = t, j if shown else -1, i
                n += U(1)
    return Whole(n)


@kernel
def _interpolate(
    screen: Array,
    table: Array,
    triangles: Array,
    uv: Array,
    texture: Array,
    owner: Array,
    spans: Array,
    width: Scalar,
    inverse_distance: Scalar,
    first: int,
    last: int,
    fields: Array,
) -> None:
    """Fills the (10 or 11, N) fields of the samples in these pixel rows."""
    step, centre, tiny = width / F(len(owner)), F((len(owner) - 1) / 2), F(1e-20)
    total, room = fields.shape[1], len(owner) ** 2 // len(spans) + 2 * WIDTH
    ids, grid = np.zeros((4, room), np.uint32), np.zeros((2, room), F)
    texels = np.empty((8, WIDTH), np.uint32)
    for pixel_row in range(first, last):
        start = spans[pixel_row, 0]
        stop = spans[pixel_row + 1, 0] if pixel_row + 1 < len(spans) else total
        count = _list_samples(triangles, owner, spans, pixel_row, ids, grid)
        for at in range(0, stop - start, WIDTH):
            x, y = load(grid, at), load(grid, room + at)
            shown = greater(x, -1) & leading(count - at)
            a, b, c = _corners(screen, Whole(0), ids, at)
            ax, ay, bx, by, cx, cy = a[0] - x, a[1] - y, b[0] - x, b[1] - y, c[0] - x, c[1] - y
            wa, wb = (bx * cy - by * cx) * a[3], (cx * ay - cy * ax) * b[3]
            wc = (ax * by - ay * bx) * c[3]
            side = where(greater(wa + wb + wc, 0), -1, 1)  # rows run down, so a front is negative
            wa, wb, wc = (
                most(0 - side * wa, tiny),
                most(0 - side * wb, tiny),
                most(0 - side * wc, tiny),
            )
            share = 1 / (wa + wb + wc)
            weights = wa * share, wb * share, wc * share
            points = _corners(table, Whole(0), ids, at)
            normals = _corners(table, Whole(4), ids, at)
            position, normal = _blend(points, weights), _blend(normals, weights)
            unit = side / most(root(dot(normal, normal)), tiny)
            # Height of the smooth surface above the facet (Hanika 2021). Rays from the facet
            # itself would draw its outline along the terminator.
            height, reach = splat(_CLEARANCE * width), splat(0)
            for corner in range(3):
                offset = minus(points[corner][:3], position)
                height += weights[corner] * most(side * dot(offset, normals[corner][:3]), 0)
                reach = most(dot(offset, offset), reach)
            px, py = (x - centre) * step, (centre - y) * step
            towards_camera = normal[2] - (px * normal[0] + py * normal[1]) * inverse_distance
            lift = height / most(unit * towards_camera, 0.02)
            lift = least(lift, root(reach) + _CLEARANCE * width)
            z = position[2] + lift
            nearness = 1 - z * inverse_distance
            origin = px * nearness, py * nearness, z
            normal = normal[0] * unit, normal[1] * unit, normal[2] * unit
            color = _blend(_corners(table, Whole(8), ids, at), weights)
            if len(uv):
                ua, va, ub, vb = gather_four(uv, 0, 6, ids, 3 * room + at)
                _, _, uc, vc = gather_four(uv, 2, 6, ids, 3 * room + at)
                u, v = dot(weights, (ua, ub, uc)), dot(weights, (va, vb, vc))
                red, green, blue = _texels(texture, u, v, texels)
                color = color[0] * red, color[1] * green, color[2] * blue
            roughness = dot(weights, (points[0][3], points[1][3], points[2][3]))
            for field, value in enumerate((*origin, lift, *normal, *color, roughness)):
                if field < len(fields):
                    store(fields, field * total + start + at, where(shown, value, 0))
