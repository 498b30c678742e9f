"""Images of heads, rendered when they are asked for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.base import Heads
from facesim.images.base import ImageSet
from facesim.images.cache import RenderCache
from facesim.io.digest import code_digest, digest
from facesim.renderers.native import Native
from facesim.renderers.scene import Lighting, Mesh, Renderer
from facesim.views.camera import EYES, CameraSettings
from facesim.views.poses import camera_from_head
from facesim.views.table import Views

_ENTRY_BYTES = 32 * 2**20  # of consecutive views that are rendered and cached together
_SAMPLE_BYTES = 60  # what a renderer keeps of each sub-pixel sample


@dataclass(frozen=True, eq=False)
class Rendered(ImageSet):
    heads: Heads
    lighting: Lighting
    renderer: Renderer
    cache: RenderCache | None = None
    stage: str = ""  # the digest of all that the images depend on, but for the head

    @classmethod
    def of(
        cls,
        heads: Heads,
        views: Views,
        camera: CameraSettings,
        renderer: Renderer,
        seed: int,
    ) -> Self:
        if views.lights.lighting is None:
            raise InputError("These lights have no lamps to render with.")
        present = np.broadcast_to(True, (len(heads.labels), len(views)))
        shared = heads.labels, heads.attributes, views, present, camera, camera.mask, seed
        return cls(*shared, heads, views.lights.lighting, renderer)

    @property
    def same_people(self) -> bool:
        if self.heads.sampled is None:
            return not all(re.fullmatch(r"f\d+", face) for face in self.faces)
        return not self.heads.sampled

    @property
    def working_bytes(self) -> int:
        return _SAMPLE_BYTES * (self.camera.size * self.camera.samples) ** 2

    def source_digest(self) -> str | None:
        return self.heads.digest() if self.heads.digest else None

    def cached(self, renderer_keys: Mapping[str, Any]) -> Self:
        """This set, kept on disk as it is rendered, unless it would overflow the cache."""
        cache = RenderCache.default()
        if len(self.faces) * len(self.views) * self.image_bytes > cache.limit:
            return self
        camera = self.camera.optics, self.camera.pivot, self.camera.jitter
        draws = (self.seed, self.lights.labels) if self.camera.jitter else None
        code = code_digest(
            type(self.renderer), Rendered, *map(type, self.views.dimensions.values())
        )
        states = [(own.labels, own.coordinates) for own in self.views.states.values()]
        scene = camera, self.lighting, self.poses.angles, self.heads.aligned, draws, states
        return replace(self, cache=cache, stage=digest(renderer_keys, code, *scene))

    def posed(self, head: Mesh, face: int, view: int) -> Mesh:
        """A face's head as the camera sees it in one of the views."""
        places = self.views.places(view)
        for name, state in self.views.states.items():
            head = state.applied(head, face, places[name])
        pose = places["pose"]
        if not self.poses.angles[pose].any():
            return head
        rotation = camera_from_head(self.poses.angles[pose])
        pivot = np.array([0, 0, -self.camera.pivot if self.heads.aligned else 0.0])
        return head.transformed(rotation, pivot - rotation @ pivot)

    def scenes(self, face: int, views: Array) -> list[tuple[Mesh, Lighting]]:
        """The scenes whose images, joined in order, are these ascending views of a face."""
        return self._scenes(self.heads.mesh(face), face, views)

    def _scenes(self, head: Mesh, face: int, views: Array) -> list[tuple[Mesh, Lighting]]:
        numbers, lights = self.views.scenes(views), self.views.places(views)["light"]
        scenes = []
        for number in np.unique(numbers):
            here = numbers == number
            mesh = self.posed(head, face, views[here][0])
            if not self.camera.jitter:
                scenes.append((mesh, self.lighting.take(lights[here])))
                continue
            for view, light in zip(views[here], lights[here], strict=True):
                slipped = _misaligned(mesh, self.camera.jitter, self.random("jitter", face, view))
                scenes.append((slipped, self.lighting.take(np.array([light]))))
        return scenes

    def coverages(self, face: int, views: Array) -> list[Array]:
        camera = replace(self.camera.optics, color=False)
        # A white head in ambient light alone shows its coverage, sooner than truth.py's maps do.
        glow = Lighting(np.array([[0.0, 0, 1]]), np.zeros((1, 3)), np.zeros(1, int), ambient=1.0)
        found: list[Array] = []
        for mesh, lighting in self.scenes(face, views):
            [shown] = Native("attached").render(mesh.painted(1), camera, glow)
            found += [np.round(shown * camera.samples**2) / camera.samples**2] * len(lighting)
        return found

    def noiseless(self, face: int, views: Array) -> Array:
        head = self.heads.mesh(face)
        if self.cache is None:
            return self._render(head, face, views)
        key = digest(self.stage, head, self.faces[face] if self.camera.jitter else None)
        step = max(1, _ENTRY_BYTES // self.image_bytes)
        parts = []
        for start in np.unique(views // step) * step:
            block = np.arange(start, min(start + step, len(self.views)))
            rows = views[views // step == start // step] - start
            render = partial(self._render, head, face, block)
            parts.append(self.cache.get(f"{key}-{start}", rows, self.image_shape, render))
        return _joined(parts)

    def _render(self, head: Mesh, face: int, views: Array) -> Array:
        camera, scenes = self.camera.optics, self._scenes(head, face, views)
        return _joined([self.renderer.render(mesh, camera, lit) for mesh, lit in scenes])


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _misaligned(mesh: Mesh, error: float, random: np.random.Generator) -> Mesh:
    """Shifts, turns and scales a head as if each eye had been located with this SD in mm."""
    true = EYES[:, 0] + 1j * EYES[:, 1]
    found = true + random.normal(0, error, (2, 2)) @ [1, 1j]
    gain = (found[1] - found[0]) / (true[1] - true[0])
    shift = found[0] - gain * true[0]
    linear = np.array([[gain.real, -gain.imag, 0], [gain.imag, gain.real, 0], [0, 0, abs(gain)]])
    return mesh.transformed(linear, np.array([shift.real, shift.imag, 0]))
