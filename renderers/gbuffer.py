"""What the camera sees of a mesh at each sample, before any light falls on it."""

from dataclasses import dataclass

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, U, Vector, dot, kernel, larger, minus, row, smaller
from facesim.renderers.scene import Camera, Mesh
from facesim.renderers.surface import arrays, planes_and_normals, roughness_of

_BLOCK = 264  # triangles set up together; no power of two, whose rows would share cache sets
_NOTHING = np.uint32(0xFFFFFFFF)
# Triangles are widened by this share. That closes cracks, and keeps every camera ray clear of
# the edges in front of its hit, which the shadow count relies on.
_OVERLAP = F(1e-4)
_CLEARANCE = F(5e-5)  # of shadow rays above the surface, as a share of the frame's width
_NO_UV, _NO_TEXTURE = np.zeros((0, 3, 2), F), np.zeros((0, 0, 3), F)


@dataclass(frozen=True, eq=False)
class GBuffer:
    """N samples, pixel row by pixel row. A row runs from its first to its last pixel that shows
    the mesh, once for each sample of a pixel. Samples that miss the mesh are 0 throughout.
    """

    camera: Camera
    spans: Array  # (size, 3) uint64 per pixel row: first sample, first column, columns
    origin: Array  # (3, N) mm: the hit, moved up the camera ray onto the smooth surface
    lift: Array  # (N,) mm: how much that added to z
    normal: Array  # (3, N)
    albedo: Array  # (3, N)
    planes: Array  # (4, T), from `planes_and_normals`
    roughness: Array  # (N,), or empty unless it was asked for

    @property
    def hit(self) -> Array:
        """(N,) bool."""
        return np.asarray(self.lift > 0)

    @property
    def pixel(self) -> Array:
        """(N,) each sample's row × size + column."""
        first, left, columns = self.spans.T.astype(int)
        y = np.repeat(np.arange(len(first)), columns * self.camera.samples**2)
        return np.asarray(y * len(first) + left[y] + (np.arange(len(y)) - first[y]) % columns[y])


def rasterize(mesh: Mesh, camera: Camera, glossy: bool = False) -> GBuffer:
    vertices, triangles = arrays(mesh)
    size, samples = camera.size, camera.samples
    optics = F(camera.width), F(camera.inverse_distance)
    screen = _project(vertices, size * samples, *optics)
    owner = np.empty((size * samples, size * samples), np.uint32)
    spans = np.empty((size, 3), np.uint64)
    hidden = np.zeros((size, size * samples), np.uint32)  # _NOTHING outside the aperture
    if camera.aperture is not None:
        hidden |= np.repeat(~camera.aperture * _NOTHING, samples, 1)
    threads.each(
        lambda rows: _nearest(screen, triangles, hidden, rows.start, rows.stop, owner, spans),
        threads.spans(size),
    )
    lengths = spans[:, 2] * samples**2
    spans[:, 0] = np.cumsum(lengths) - lengths
    planes, normals = planes_and_normals(vertices, triangles)
    textured = mesh.uv is not None and mesh.texture is not None
    paint = mesh.albedo, *((mesh.uv, mesh.texture) if textured else (_NO_UV, _NO_TEXTURE))
    albedo, uv, texture = (np.require(part, F, ["C", "W"]) for part in paint)
    roughness = roughness_of(mesh) if glossy else np.zeros(0, F)
    surface = vertices, triangles, normals, albedo, uv, texture, roughness
    fields = np.empty((11 if glossy else 10, int(lengths.sum())), F)
    threads.each(
        lambda rows: _interpolate(
            *surface, screen, owner, spans, *optics, rows.start, rows.stop, fields
        ),
        threads.spans(size, per_thread=2 if threads.count() > 1 else 1),
    )
    shading = fields[4:7], fields[7:10], planes, fields[10:].reshape(-1)
    return GBuffer(camera, spans, fields[:3], fields[3], *shading)


@kernel
def _project(vertices: Array, side: int, width: Scalar, inverse_distance: Scalar) -> Array:
    """(V, 4): column and row in samples, a depth that is linear on the screen, and 1/w."""
    screen = np.empty((len(vertices), 4), F)
    zoom, centre = F(side) / width, F((side - 1) / 2)
    for v in range(len(vertices)):
        scale = F(1) / (F(1) - vertices[v, 2] * inverse_distance)
        screen[v, 0] = centre + vertices[v, 0] * scale * zoom
        screen[v, 1] = centre - vertices[v, 1] * scale * zoom
        screen[v, 2], screen[v, 3] = vertices[v, 2] * scale, scale
    return screen


@kernel
def _set_up(
    corners: Array, length: int, top: int, bottom: int, side: int, box: Array, terms: Array
) -> None:
    """For a block of triangles, the `box` of samples (first, columns, count) and the `terms`
    that give two barycentric coordinates and the depth from the box's corner.
    """
    for k in range(length):
        ax, ay, bx, by = corners[0, k], corners[1, k], corners[3, k], corners[4, k]
        cx, cy = corners[6, k], corners[7, k]
        x0, x1 = _covered(ax, bx, cx, F(0), F(side))
        y0, y1 = _covered(ay, by, cy, F(top), F(bottom))
        box[0, k] = (np.int32(y0) - top) * side + np.int32(x0)
        box[1, k], box[2, k] = np.int32(x1 - x0), np.int32(x1 - x0) * np.int32(y1 - y0)
        terms[0, k], terms[3, k] = x0 - ax, y0 - ay
    for k in range(length):
        bx, by = corners[3, k] - corners[0, k], corners[4, k] - corners[1, k]
        cx, cy = corners[6, k] - corners[0, k], corners[7, k] - corners[1, k]
        x, y, scale = (
            terms[0, k],
            terms[3, k],
            F(1) / (bx * cy - by * cx),
        )  # infinite: covers nothing
        terms[0, k], terms[1, k], terms[2, k] = (cy * x - cx * y) * scale, cy * scale, -cx * scale
        terms[3, k], terms[4, k], terms[5, k] = (bx * y - by * x) * scale, -by * scale, bx * scale
    for k in range(length):
        terms[6, k], terms[7, k] = corners[5, k] - corners[2, k], corners[8, k] - corners[2, k]


@kernel
def _covered(a: Scalar, b: Scalar, c: Scalar, start: Scalar, stop: Scalar) -> tuple[Scalar, Scalar]:
    """The whole numbers from the least to the greatest of a, b and c, as a range within a range."""
    first = np.ceil(smaller(smaller(a, b), c) - F(1e-3))
    first = smaller(larger(first, start), stop)
    return first, larger(smaller(np.floor(larger(larger(a, b), c) + F(1.001)), stop), first)


@kernel
def _nearest(
    screen: Array,
    triangles: Array,
    hidden: Array,
    first: int,
    last: int,
    owner: Array,
    spans: Array,
) -> None:
    """Finds the nearest triangle at each sample in these pixel rows, and the rows' spans."""
    side, samples = len(owner), len(owner) // len(hidden)
    top, bottom = first * samples, last * samples
    depth = np.full((bottom - top, side), -np.inf, F)
    owner[top:bottom] = _NOTHING
    corners, terms = np.empty((9, _BLOCK), F), np.empty((8, _BLOCK), F)
    box, visible = np.empty((3, _BLOCK), np.int32), np.empty(_BLOCK + 1, np.uint32)
    owners, depths = owner[top:bottom].reshape(-1), depth.reshape(-1)
    bits = depths.view(np.uint32)
    for start in range(0, len(triangles), _BLOCK):
        length = min(_BLOCK, len(triangles) - start)
        for k in range(length):
            for corner in range(3):
                for axis in range(3):
                    corners[3 * corner + axis, k] = screen[triangles[U(start + k), corner], axis]
        _set_up(corners, length, top, bottom, side, box, terms)
        count = U(0)
        for k in range(length):
            visible[count] = k
            count += U(box[2, k] > 0)
        for k in visible[:count]:
            at, columns, t = U(box[0, k]), box[1, k], np.uint32(start + k)
            b0, b_dx, b_dy, c0 = terms[0, k], terms[1, k], terms[2, k], terms[3, k]
            c_dx, c_dy, az = terms[4, k], terms[5, k], corners[2, k]
            z_db, z_dc = terms[6, k], terms[7, k]
            # One flat loop over the box: most are a few samples, and a loop's end is mispredicted.
            x = y = np.int32(0)
            for _ in range(box[2, k]):
                b, c = b0 + b_dx * F(x) + b_dy * F(y), c0 + c_dx * F(x) + c_dy * F(y)
                z, j = az + b * z_db + c * z_dc, at + U(y * side + x)
                inside = (b >= -_OVERLAP) & (c >= -_OVERLAP) & (b + c <= F(1) + _OVERLAP)
                nearer = np.uint32(-np.int32(inside & (z > depths[j])))  # a mask, not a branch
                bits[j] ^= (bits[j] ^ F(z).view(np.uint32)) & nearer
                owners[j] ^= (owners[j] ^ t) & nearer
                wraps = x + 1 == columns
                x, y = np.int32((x + 1) * (not wraps)), np.int32(y + wraps)
    for pixel_row in range(first, last):
        left, right = side, -1
        for i in range(pixel_row * samples, (pixel_row + 1) * samples):
            line, mask = owner[i], hidden[pixel_row]
            for j in range(side):
                line[j] |= mask[j]
                left = min(left, j if line[j] != _NOTHING else side)
                right = max(right, j if line[j] != _NOTHING else -1)
        spans[pixel_row, 1] = left // samples
        spans[pixel_row, 2] = max(right // samples + 1 - left // samples, 0)


@kernel
def _blend(values: Array, corners: Vector, weights: Vector) -> Vector:
    a, b, c = row(values, corners[0]), row(values, corners[1]), row(values, corners[2])
    return (
        dot(weights, (a[0], b[0], c[0])),
        dot(weights, (a[1], b[1], c[1])),
        dot(weights, (a[2], b[2], c[2])),
    )


@kernel
def _texel(texture: Array, u: Scalar, v: Scalar) -> Vector:
    """Bilinear and repeating."""
    height, width = texture.shape[0], texture.shape[1]
    x = (u - np.floor(u)) * F(width) - F(0.5)
    y = (np.ceil(v) - v) * F(height) - F(0.5)
    if not x + y > -2:  # a NaN must not become an index
        x = y = F(0)
    left, top = int(np.floor(x)), int(np.floor(y))
    x, y = x - F(left), y - F(top)
    j0, j1 = (
        np.uint32(left if left >= 0 else width - 1),
        np.uint32(left + 1 if left + 1 < width else 0),
    )
    i0, i1 = (
        np.uint32(top if top >= 0 else height - 1),
        np.uint32(top + 1 if top + 1 < height else 0),
    )
    a, b, c, d = (F(1) - x) * (F(1) - y), x * (F(1) - y), (F(1) - x) * y, x * y
    t = texture
    return (
        a * t[i0, j0, 0] + b * t[i0, j1, 0] + c * t[i1, j0, 0] + d * t[i1, j1, 0],
        a * t[i0, j0, 1] + b * t[i0, j1, 1] + c * t[i1, j0, 1] + d * t[i1, j1, 1],
        a * t[i0, j0, 2] + b * t[i0, j1, 2] + c * t[i1, j0, 2] + d * t[i1, j1, 2],
    )


@kernel
def _interpolate(
    vertices: Array,
    triangles: Array,
    normals: Array,
    albedo: Array,
    uv: Array,
    texture: Array,
    roughness: Array,
    screen: Array,
    owner: Array,
    spans: Array,
    width: Scalar,
    inverse_distance: Scalar,
    first: int,
    last: int,
    fields: Array,
) -> None:
    """Fills the (10 or 11, N) fields of the samples in these pixel rows."""
    samples = len(owner) // len(spans)
    step, centre = width / F(len(owner)), F((len(owner) - 1) / 2)
    for run in range(first * samples**2, last * samples**2):
        pixel_row, part = divmod(run, samples**2)
        start, left, columns = spans[pixel_row, 0], spans[pixel_row, 1], spans[pixel_row, 2]
        i = U(pixel_row * samples + part // samples)
        for k in range(columns):
            n = start + U(part) * columns + k
            j = (left + k) * U(samples) + U(part % samples)
            t = owner[i, j]
            if t == _NOTHING:
                for field in range(len(fields)):
                    fields[field, n] = 0
                continue
            corners = ia, ib, ic = row(triangles, t)
            x, y = F(np.int32(j)), F(np.int32(i))
            ax, ay = screen[ia, 0] - x, screen[ia, 1] - y
            bx, by = screen[ib, 0] - x, screen[ib, 1] - y
            cx, cy = screen[ic, 0] - x, screen[ic, 1] - y
            wa = (bx * cy - by * cx) * screen[ia, 3]
            wb = (cx * ay - cy * ax) * screen[ib, 3]
            wc = (ax * by - ay * bx) * screen[ic, 3]
            side = F(-1) if wa + wb + wc > 0 else F(1)  # rows run downwards, so a front is negative
            tiny = F(1e-20)
            wa, wb, wc = max(-side * wa, tiny), max(-side * wb, tiny), max(-side * wc, tiny)
            total = F(1) / (wa + wb + wc)
            weights = wa * total, wb * total, wc * total
            position = _blend(vertices, corners, weights)
            normal = _blend(normals, corners, weights)
            unit = side / max(np.sqrt(dot(normal, normal)), tiny)
            # Height of the smooth surface above the facet (Hanika 2021). Rays from the facet
            # itself would draw its outline along the terminator.
            height, reach = _CLEARANCE * width, F(0)
            for corner in range(3):
                offset = minus(row(vertices, corners[corner]), position)
                above = side * dot(offset, row(normals, corners[corner]))
                height += weights[corner] * max(above, F(0))
                reach = max(reach, dot(offset, offset))
            px, py = (x - centre) * step, (centre - y) * step
            view = -px * inverse_distance, -py * inverse_distance, F(1)
            lift = height / max(unit * dot(normal, view), F(0.02))
            lift = min(lift, np.sqrt(reach) + _CLEARANCE * width)
            z = position[2] + lift
            nearness = F(1) - z * inverse_distance
            fields[0, n], fields[1, n], fields[2, n] = px * nearness, py * nearness, z
            fields[3, n] = lift
            color = _blend(albedo, corners, weights)
            if len(uv):
                u = dot(weights, (uv[t, 0, 0], uv[t, 1, 0], uv[t, 2, 0]))
                v = dot(weights, (uv[t, 0, 1], uv[t, 1, 1], uv[t, 2, 1]))
                red, green, blue = _texel(texture, u, v)
                color = color[0] * red, color[1] * green, color[2] * blue
            for axis in range(3):
                fields[4 + axis, n], fields[7 + axis, n] = normal[axis] * unit, color[axis]
            if len(roughness):
                fields[10, n] = dot(weights, (roughness[ia], roughness[ib], roughness[ic]))
