"""Linear Lambertian floats from pyrender's context, buffers and shader programs.

pyrender's own passes give 8 bits, a gamma and a highlight that cannot be turned off, so the
shadow pass and the shading pass here are ours.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyrender
from OpenGL import GL
from pyrender.shader_program import ShaderProgramCache

from facesim.compute.arrays import Array
from facesim.renderers.external import develop
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.renderers.surface import vertex_normals


class Passes:
    def __init__(self) -> None:
        self._context = pyrender.OffscreenRenderer(1, 1)
        programs = ShaderProgramCache(str(Path(__file__).parent / "data"))
        self._depth = programs.get_program("surface.vert", "depth.frag")
        self._shade = programs.get_program("surface.vert", "lambert.frag")
        self._depth._add_to_context()
        self._shade._add_to_context()

    def draw(self, mesh: Mesh, camera: Camera, lighting: Lighting, texels: int) -> Array:
        """`texels` is the side of the shadow map, or 0 for no cast shadows."""
        self._context._platform.make_current()
        side, corners = camera.size * camera.samples, 3 * len(mesh.triangles)
        centre, radius = _seen_ball(mesh, camera)
        with ExitStack() as stack:
            surface = _primitive(mesh)
            surface._add_to_context()
            stack.callback(surface.delete)
            paint = np.ones((1, 1, 3)) if mesh.texture is None else mesh.texture[::-1]
            stack.enter_context(_texture(0, GL.GL_RGB32F, GL.GL_RGB, len(paint), paint))
            shadow_pass = stack.enter_context(_framebuffer(1, texels or 1, color=False))
            shading_pass = stack.enter_context(_framebuffer(2, side, color=True))
            surface._bind()
            GL.glEnable(GL.GL_DEPTH_TEST)

            def run(target: int, size: int, program: Any, **uniforms: Any) -> None:
                GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, target)
                GL.glViewport(0, 0, size, size)
                GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
                program._bind()
                for name, value in uniforms.items():
                    program.set_uniform(name, value)
                GL.glDrawArrays(GL.GL_TRIANGLES, 0, corners)

            def picture(direction: Array, ambient: float = 0.0) -> Array:
                lamp_view = _lamp_view(direction, centre, radius, mesh.vertices)
                if texels and not ambient:
                    run(shadow_pass, texels, self._depth, clip_from_world=lamp_view)
                run(
                    shading_pass,
                    side,
                    self._shade,
                    clip_from_world=_camera_view(camera, mesh.vertices[:, 2]),
                    lamp_from_world=lamp_view,
                    lamp=np.append(direction, lighting.inverse_distance),
                    ambient=float(ambient),
                    texel=2 * radius / texels if texels else 0.0,
                    paint=0,
                    shadow_map=1,
                )
                pixels = GL.glReadPixels(0, 0, side, side, GL.GL_RGBA, GL.GL_FLOAT)
                return np.reshape(pixels, (side, side, 4))[::-1, :, :3]

            base = picture(np.eye(3)[2], lighting.ambient) if lighting.ambient else 0.0
            return develop(camera, lighting, picture, base)


def _primitive(mesh: Mesh) -> pyrender.Primitive:
    """Unshared corners, as each has its own uv. Alpha holds the smooth surface's height in mm."""
    points, normals = mesh.vertices[mesh.triangles], vertex_normals(mesh)[mesh.triangles]
    bulge = ((points - points.mean(1, keepdims=True)) * normals).sum(2).clip(0).mean(1)
    uv = np.zeros_like(points[..., :2]) if mesh.uv is None else mesh.uv
    color = np.column_stack([mesh.albedo[mesh.triangles.ravel()], np.repeat(bulge, 3)])
    flat = points.reshape(-1, 3), normals.reshape(-1, 3)
    return pyrender.Primitive(*flat, texcoord_0=uv.reshape(-1, 2), color_0=color)


def _camera_view(camera: Camera, depths: Array) -> Array:
    """World to clip space, with the mesh's depths (mm) well inside its range."""
    far, near = (z / (1 - z * camera.inverse_distance) for z in (depths.min(), depths.max()))
    w = np.array([0, 0, -camera.inverse_distance, 1])
    z = (w * (near + far) / 2 - np.eye(4)[2]) / (near - far + 1e-3 * camera.width)
    return np.array([*(np.eye(4)[:2] * 2 / camera.width), z, w], np.float32)


def _seen_ball(mesh: Mesh, camera: Camera) -> tuple[Array, float]:
    """Centre and radius of a ball round what is in the frame, so shoulders take no texels."""
    places = (camera.project(mesh.vertices) + 0.5)[mesh.triangles]
    framed = ((places.max(1) >= 0) & (places.min(1) <= camera.size)).all(1)
    points = mesh.vertices[mesh.triangles[framed].ravel()] if framed.any() else mesh.vertices
    half = camera.width / 2 * (1 - points[:, 2].min() * camera.inverse_distance)
    limit = np.array([half, half, np.inf])
    low, high = points.min(0).clip(-limit, limit), points.max(0).clip(-limit, limit)
    centre = (low + high) / 2
    radius = min(np.linalg.norm(high - centre), np.linalg.norm(points - centre, axis=1).max())
    return centre, 1.01 * float(radius) + 1e-6


def _lamp_view(direction: Array, centre: Array, radius: float, vertices: Array) -> Array:
    """World to the clip space of a distant lamp that sees a ball, and all that may shade it."""
    across = np.cross(np.eye(3)[np.abs(direction).argmin()], direction)
    across /= np.linalg.norm(across)
    view = np.eye(4, dtype=np.float32)
    view[:3, :3] = np.array([across, np.cross(direction, across), -direction]) / radius
    view[2] *= radius / max(radius, 1.01 * ((vertices - centre) @ direction).max())
    view[:3, 3] = -view[:3, :3] @ centre
    return view


@contextmanager
def _texture(
    unit: int, storage: int, layout: int, height: int, pixels: Array | None = None
) -> Iterator[int]:
    """A float texture, bound to a unit. It is square if no pixels are given."""
    name = GL.glGenTextures(1)
    GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
    GL.glBindTexture(GL.GL_TEXTURE_2D, name)
    width = height if pixels is None else pixels.shape[1]
    data = None if pixels is None else np.ascontiguousarray(pixels, np.float32)
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, storage, width, height, 0, layout, GL.GL_FLOAT, data)
    for which in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
        GL.glTexParameteri(GL.GL_TEXTURE_2D, which, GL.GL_NEAREST if data is None else GL.GL_LINEAR)
    try:
        yield name
    finally:
        GL.glDeleteTextures([name])


@contextmanager
def _framebuffer(unit: int, side: int, color: bool) -> Iterator[int]:
    """A target whose depth is on texture `unit`, and whose colour, if any, is on the next."""
    name = GL.glGenFramebuffers(1)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, name)
    planes = [(GL.GL_DEPTH_ATTACHMENT, GL.GL_DEPTH_COMPONENT32F, GL.GL_DEPTH_COMPONENT)]
    if color:
        planes.append((GL.GL_COLOR_ATTACHMENT0, GL.GL_RGBA32F, GL.GL_RGBA))
    else:
        GL.glDrawBuffer(GL.GL_NONE)
        GL.glReadBuffer(GL.GL_NONE)
    with ExitStack() as stack:
        stack.callback(GL.glDeleteFramebuffers, 1, [name])
        for offset, (attachment, storage, layout) in enumerate(planes):
            plane = stack.enter_context(_texture(unit + offset, storage, layout, side))
            GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, attachment, GL.GL_TEXTURE_2D, plane, 0)
        yield name
