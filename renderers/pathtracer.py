"""The Mitsuba 3 back end: the physical reference, and the way to mutual illumination.

renderer=mitsuba renderer.bounces=2 renderer.paths=256
"""

from contextlib import ExitStack
from dataclasses import dataclass
from threading import Lock
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.renderers.external import develop
from facesim.renderers.scene import MATTE, Camera, Effects, Lighting, Mesh, SceneError

_ALL = np.ones(3)
_MISSING = 'renderer=mitsuba needs an extra: pip install ".[mitsuba]"'
_ONE_AT_A_TIME = Lock()  # Mitsuba's variant is global, and it has threads of its own


@documented
@dataclass(frozen=True)
class Mitsuba:
    """Path tracing, with mutual illumination (the mitsuba extra).

    Its shadows are exact on the facets, so it shades a coarse mesh's facets along the terminator,
    where the other two renderers follow the smooth surface. `capture.bounces` and
    `renderer.bounces` both trace the light between surfaces. It refuses `shadows=attached`,
    `lights.ambient` and `capture.scatter`.
    """

    shadows: Annotated[
        Literal["cast", "attached"], Meta(description="a path tracer always casts shadows")
    ] = "cast"
    bounces: Annotated[int, Meta(ge=0, le=64, description="reflections between surfaces")] = 0
    paths: Annotated[
        int, Meta(ge=1, le=65536, description="paths through each pixel, when there are bounces")
    ] = 64

    def __post_init__(self) -> None:
        if self.shadows != "cast":
            raise SceneError("renderer=mitsuba always casts shadows: drop renderer.shadows.")

    effects: ClassVar[tuple[str, ...]] = ("gloss", "bounces")

    def render(
        self, mesh: Mesh, camera: Camera, lighting: Lighting, effects: Effects = MATTE
    ) -> Array:
        from facesim.renderers.surface import refuse_inside

        effects.require(self)
        if lighting.ambient:
            raise SceneError("renderer=mitsuba has no unshadowed light: drop lights.ambient.")
        refuse_inside(mesh, camera, lighting)
        with _ONE_AT_A_TIME, ExitStack() as stack:
            try:  # under the lock: it replaces itself in sys.modules while it is being imported
                import mitsuba as mi
            except ImportError:
                raise SceneError(_MISSING) from None
            stack.callback(mi.set_variant, mi.variant() or "scalar_rgb")
            mi.set_variant("scalar_rgb")
            mi.set_log_level(mi.LogLevel.Error)  # it warns of normals that we then replace
            bounces = max(self.bounces, effects.bounces)
            layers = [(shape, bounces, channels) for shape, channels in _shapes(mi, mesh)]
            if effects.gloss:
                layers.append((_coat(mi, mesh, effects), 0, _ALL))
            scenes = [
                (mi.load_dict(self._scene(mi, shape, mesh, camera, lighting, depth)), channels)
                for shape, depth, channels in layers
            ]

            def picture(direction: Array) -> Array:
                for scene, _ in scenes:
                    _aim(mi, scene.emitters()[0], direction, lighting.distance)
                return np.asarray(sum(np.array(mi.render(s)) * channels for s, channels in scenes))

            return develop(camera, lighting, picture)

    def _scene(
        self, mi: Any, shape: Any, mesh: Mesh, camera: Camera, lighting: Lighting, bounces: int
    ) -> dict[str, Any]:
        # A diffuse surface sends albedo / π of its irradiance to the camera.
        if lighting.distance:
            lamp = {"type": "point", "intensity": _rgb(np.pi * lighting.distance**2)}
        else:
            lamp = {"type": "directional", "irradiance": _rgb(np.pi)}
        if bounces:
            sampler = {"type": "independent", "sample_count": self.paths}
        else:  # the same regular grid of samples as the other back ends
            sampler = {"type": "stratified", "sample_count": camera.samples**2, "jitter": False}
        film = {"type": "hdrfilm", "width": camera.size, "height": camera.size}
        sensor = {"film": film | {"rfilter": {"type": "box"}}, "sampler": sampler}
        return {
            "type": "scene",
            # With a fixed block size, the noise does not depend on the number of threads.
            "integrator": {"type": "path", "max_depth": 2 + bounces, "block_size": 16},
            "sensor": sensor | _lens(mi, camera, float(np.abs(mesh.vertices).max())),
            "lamp": lamp,
            "head": shape,
        }


def _rgb(value: Any) -> dict[str, Any]:
    return {"type": "rgb", "value": np.broadcast_to(value, 3).tolist()}


def _lens(mi: Any, camera: Camera, reach: float) -> dict[str, Any]:
    distance, half = camera.distance or 2 * reach + camera.width, camera.width / 2
    place = mi.ScalarTransform4f().look_at([0, 0, distance], [0, 0, 0], [0, 1, 0])
    clip = {"near_clip": distance / 200, "far_clip": 2 * (distance + reach)}
    if camera.distance:
        fov = 2 * np.degrees(np.arctan(half / distance))
        return {"type": "perspective", "to_world": place, "fov": float(fov), **clip}
    return {"type": "orthographic", "to_world": place.scale([half, half, 1]), **clip}


def _aim(mi: Any, emitter: Any, direction: Array, distance: float | None) -> None:
    lamp = mi.traverse(emitter)
    if distance:
        lamp["position"] = (distance * direction).tolist()
    else:
        up = np.eye(3)[np.abs(direction).argmin()].tolist()
        lamp["to_world"] = mi.Transform4f().look_at([0, 0, 0], (-direction).tolist(), up)
    lamp.update()


def _shapes(mi: Any, mesh: Mesh) -> list[tuple[Any, Array]]:
    """The head, with the (3,) channels that it is right for.

    Mitsuba multiplies a texture only by a grey weight, so a textured head whose vertices differ
    in colour is rendered once for each channel.
    """
    vertex = {"type": "mesh_attribute", "name": "vertex_values"}
    if mesh.texture is None:
        return [(_shape(mi, mesh, {"type": "diffuse", "reflectance": vertex}, mesh.albedo), _ALL)]

    def textured(tint: Array) -> dict[str, Any]:
        pixels = mi.Bitmap(np.ascontiguousarray(mesh.texture * tint, np.float32))
        bitmap = {"type": "bitmap", "bitmap": pixels, "raw": True}
        return {"type": "diffuse", "reflectance": bitmap}

    if (mesh.albedo == mesh.albedo[0]).all():
        return [(_shape(mi, mesh, textured(mesh.albedo[0]), mesh.albedo), _ALL)]
    black = {"type": "diffuse", "reflectance": _rgb(0.0)}
    product = {"type": "blendbsdf", "weight": vertex, "off": black, "on": textured(_ALL)}
    return [(_shape(mi, mesh, product, mesh.albedo[:, [k]]), np.eye(3)[k]) for k in range(3)]


def _coat(mi: Any, mesh: Mesh, effects: Effects) -> Any:
    """The gloss alone: a rough dielectric that lets no light through."""
    from facesim.renderers.surface import roughness_of

    bsdf = {
        "type": "roughdielectric",
        "distribution": "ggx",
        "alpha": {"type": "mesh_attribute", "name": "vertex_values"},
        "int_ior": effects.refractive_index,
        "ext_ior": 1.0,
        "specular_transmittance": _rgb(0.0),
    }
    return _shape(mi, mesh, bsdf, roughness_of(mesh)[:, None] ** 2, matte=False)


def _shape(mi: Any, mesh: Mesh, bsdf: dict[str, Any], values: Array, matte: bool = True) -> Any:
    """Unshared corners, as each has its own uv. `values` (V, C) are the BSDF's `vertex_values`."""
    from facesim.renderers.surface import vertex_normals

    corners = mesh.triangles.ravel()
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict({"type": "twosided", "inner": bsdf} if matte else bsdf)
    shape = mi.Mesh(
        "head", len(corners), len(mesh.triangles), properties, True, mesh.uv is not None
    )
    shape.add_attribute("vertex_values", values.shape[1], values[corners].ravel())
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = mesh.vertices[corners].ravel()
    buffers["faces"] = np.arange(len(corners), dtype=np.uint32)
    if mesh.uv is not None:  # Mitsuba's v runs down the picture
        buffers["vertex_texcoords"] = (mesh.uv * [1, -1] + [0, 1]).astype(np.float32).ravel()
    buffers.update()  # this computes normals of its own, so ours go in afterwards
    buffers["vertex_normals"] = vertex_normals(mesh)[corners].ravel()
    buffers.update()
    return shape
