"""Properties of a mesh that no camera or light changes."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar, U, Vector, cross, dot, kernel, minus, row
from facesim.compute.lanes import aligned, padded
from facesim.compute.picking import Whole
from facesim.renderers.scene import Camera, Lighting, Mesh, SceneError


def vertex_normals(mesh: Mesh) -> Array:
    """(V, 3) float32 unit normals, weighted by area; 0 where no triangle has any."""
    return planes_and_normals(*arrays(mesh))[1]


def roughness_of(mesh: Mesh) -> Array:
    """(V,) float32, for a glossy image."""
    if mesh.roughness is None or mesh.roughness.shape != (len(mesh.vertices),):
        raise SceneError("Gloss needs a roughness for each of the mesh's vertices.")
    return np.require(mesh.roughness, np.float32, ["C", "W"])


def arrays(mesh: Mesh) -> tuple[Array, Array]:
    """Vertices and triangles in the one type that the kernels are compiled for.

    Unsigned indices spare them the test for a negative one. They check no bounds, so this does.
    """
    triangles = np.require(mesh.triangles, np.int32, ["C", "W"]).view(np.uint32)
    if not len(triangles) or triangles.max() >= len(mesh.vertices):
        raise SceneError("The mesh has no triangles, or one names a vertex that does not exist.")
    if not np.isfinite(mesh.vertices).all():
        raise SceneError("The mesh has a vertex that is NaN or infinite.")
    return np.require(mesh.vertices, np.float32, ["C", "W"]), triangles


def refuse_inside(mesh: Mesh, camera: Camera, lighting: Lighting) -> None:
    """Raises SceneError if the mesh reaches the camera or encloses a lamp."""
    if camera.distance and mesh.vertices[:, 2].max() >= 0.99 * camera.distance:
        raise SceneError(f"camera.distance={camera.distance:g} puts the camera inside the head.")
    if lighting.distance:
        for lamp in lighting.distance * lighting.directions[_within_box(mesh, lighting)]:
            if abs(_winding_number(*arrays(mesh), lamp)) > 0.5:
                raise SceneError(
                    f"lights.distance={lighting.distance:g} puts a light inside the head."
                )


def _within_box(mesh: Mesh, lighting: Lighting) -> Array:
    reach = max(mesh.vertices.max(), -mesh.vertices.min()) * lighting.inverse_distance
    return np.asarray(np.abs(lighting.directions).max(1) <= reach)


@kernel
def _winding_number(vertices: Array, triangles: Array, point: Array) -> float:
    """The share of the sphere that the mesh covers as seen from a point: 1 inside, 0 outside."""
    total = 0.0
    centre: Vector = (point[0], point[1], point[2])
    for t in range(len(triangles)):
        a = minus(row(vertices, triangles[t, 0]), centre)
        b = minus(row(vertices, triangles[t, 1]), centre)
        c = minus(row(vertices, triangles[t, 2]), centre)
        la, lb, lc = np.sqrt(dot(a, a)), np.sqrt(dot(b, b)), np.sqrt(dot(c, c))
        below = la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb
        total += np.arctan2(dot(a, cross(b, c)), below)
    return total / (2 * np.pi)


def planes_and_normals(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """The triangles' planes (4, T in whole lanes), positive outside, and vertex normals (V, 3)."""
    planes = aligned(4, padded(len(triangles)))
    planes[:, len(triangles) :] = 0
    normals = np.zeros((len(vertices), 3), np.float32)
    _planes_and_normals(vertices, triangles, planes, normals)
    return planes, normals


@kernel
def _planes_and_normals(vertices: Array, triangles: Array, planes: Array, normals: Array) -> None:
    for t in range(len(triangles)):
        a = row(vertices, triangles[t, 0])
        b, c = row(vertices, triangles[t, 1]), row(vertices, triangles[t, 2])
        x, y, z = cross(minus(b, a), minus(c, a))
        planes[0, t], planes[1, t], planes[2, t], planes[3, t] = x, y, z, -dot((x, y, z), a)
        for corner in range(3):
            v = triangles[t, corner]
            normals[v, 0] += x
            normals[v, 1] += y
            normals[v, 2] += z
    for v in range(len(normals)):
        length = max(np.sqrt(dot(row(normals, v), row(normals, v))), np.float32(1e-30))
        for axis in range(3):
            normals[v, axis] /= length


def edges_of(triangles: Array, vertex_count: int) -> Array:
    """(E, 4) uint32: start, end, the triangle that runs that way, and the one that runs back.

    An edge with no such partner (a rim, or a fault in the mesh) names its one triangle twice.
    """
    edges = np.empty((3 * len(triangles), 4), np.uint32)
    waiting, following = np.zeros(vertex_count, np.uint32), np.empty(len(edges), np.uint32)
    return edges[: _pair_edges(triangles, waiting, following, edges)]


@kernel
def _pair_edges(triangles: Array, waiting: Array, following: Array, edges: Array) -> Scalar:
    # Edges still without a partner, chained by their start vertex. Links are indices plus one.
    count, one = U(0), U(1)
    for t in range(len(triangles)):
        a, b, c = row(triangles, t)
        for start, end in ((a, b), (b, c), (c, a)):
            link, previous, tries = waiting[end], np.uint32(0), 0
            # Giving up at a vertex of huge valence only leaves two rims, which cancel.
            while link and edges[link - one, 1] != start and tries < 64:
                link, previous, tries = following[link - one], link, tries + 1
            if link and tries < 64 and edges[link - one, 2] != t:
                edges[link - one, 3] = t
                if previous:
                    following[previous - one] = following[link - one]
                else:
                    waiting[end] = following[link - one]
            else:
                edges[count, 0], edges[count, 1] = start, end
                edges[count, 2] = edges[count, 3] = t
                following[count], waiting[start] = waiting[start], count + one
                count += one
    return Whole(count)
