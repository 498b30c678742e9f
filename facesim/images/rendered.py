"""Images of heads, rendered when they are asked for."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from facesim.capture.room import real_lamps
from facesim.capture.sensor import Sensor
from facesim.capture.settings import IDEAL, Capture
from facesim.capture.shoot import Shoot, joined
from facesim.capture.sitter import Movement, postured
from facesim.capture.skin import with_relief, with_roughness
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.base import Heads
from facesim.faces.refine import refined
from facesim.images.base import ImageSet
from facesim.images.cache import RenderCache
from facesim.io.digest import code_digest, digest, package_digest
from facesim.renderers.dome import basis_bytes
from facesim.renderers.native import Native
from facesim.renderers.scene import Lighting, Mesh, Renderer
from facesim.seeds import stream
from facesim.views import cutout
from facesim.views.camera import CameraSettings
from facesim.views.depth import with_depth
from facesim.views.five_points import on_template
from facesim.views.poses import camera_from_head
from facesim.views.table import Views

_ENTRY_BYTES = 32 * 2**20  # of consecutive views that are rendered and cached together
_LEVELS = 1024  # of a blurred or moved coverage, so that whole pixels are exactly 0 or 1
_SAMPLE_BYTES = 60  # what a renderer keeps of each sub-pixel sample


@dataclass(frozen=True, eq=False)
class Rendered(ImageSet):
    heads: Heads
    lighting: Lighting  # the lamps as they are, which the capture may put off their stated places
    renderer: Renderer
    capture: Capture = IDEAL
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
        capture: Capture = IDEAL,
    ) -> Self:
        if views.lights.lighting is None:
            raise InputError("These lights have no lamps to render with.")
        if camera.cutout and not heads.aligned:
            raise InputError("camera.cutout needs heads that are aligned by their eyes.")
        capture.effects.require(renderer)
        lamps = real_lamps(views.lights.lighting, views.lights.labels, capture, seed)
        present = np.broadcast_to(True, (len(heads.labels), len(views)))
        shared = heads.labels, heads.attributes, views, present, camera, camera.mask, seed
        return cls(*shared, heads, lamps, renderer, capture)

    @cached_property
    def _shoot(self) -> Shoot:
        return Shoot(self.camera, self.capture)

    @property
    def sensor(self) -> Sensor:
        return Sensor.of(self.camera, self.capture)

    @property
    def moves(self) -> bool:
        return self._shoot.moves

    @property
    def same_people(self) -> bool:
        if self.heads.sampled is None:
            return not all(re.fullmatch(r"f\d+", face) for face in self.faces)
        return not self.heads.sampled

    @property
    def working_bytes(self) -> int:
        optics = self._shoot.optics
        samples = (optics.size * optics.samples) ** 2
        return _SAMPLE_BYTES * samples + basis_bytes(self.lighting, optics)

    def source_digest(self) -> str | None:
        return self.heads.digest() if self.heads.digest else None

    def cached(self, renderer_keys: Mapping[str, Any]) -> Self:
        """This set, kept on disk as it is rendered, unless it would overflow the cache."""
        store = RenderCache.default()
        if len(self.faces) * len(self.views) * self.image_bytes > store.limit:
            return self
        camera = self.camera.optics, self.camera.pivot, self.camera.jitter, self.camera.depth
        draws = (self.seed, self.lights.labels, self.lights.subset) if self._draws_by_face else None
        # The sensor comes after the cache, so a sweep of its keys renders once.
        capture = replace(self.capture, shot_noise=0, read_noise=0, bits=None)
        code = code_digest(
            type(self.renderer), Rendered, *map(type, self.views.dimensions.values())
        )
        # The first head in each state stands for the data and the code that make the states.
        states = [
            (label, digest(own.applied(self.heads.mesh(0), 0, index)))
            for own in self.views.states.values()
            for index, label in enumerate(own.labels)
        ]
        packages = package_digest("facesim.capture", "facesim.faces", "facesim.views")
        kind = self.heads.aligned, self.heads.curved, self.camera.align
        scene = camera, self.camera.cutout, self.lighting, self.poses.angles, kind, draws, states
        stage = digest(renderer_keys, code, packages, capture, *scene)
        return replace(self, cache=store, stage=stage)

    @property
    def _draws_by_face(self) -> bool:
        return self.moves or bool(self.capture.posture or self.capture.relief)

    def posed(self, head: Mesh, face: int, view: int) -> Mesh:
        """A face's head as the camera sees it in one of the views."""
        places = self.views.places(view)
        for name, state in self.views.states.items():
            head = state.applied(head, face, places[name])
        if self.capture.relief:
            random = stream(self.seed, "relief", self.faces[face])
            head = with_relief(head, self.capture.relief, random)
        if self.heads.curved:
            head = refined(head, self.camera.pixel)
        if self.camera.depth != 1:
            head = with_depth(head, self.camera.depth, self.camera.pixel)
        if self.capture.posture:
            random = stream(self.seed, "posture", self.faces[face])
            head = postured(head, self.capture.posture, random)
        pose = places["pose"]
        if self.poses.angles[pose].any():
            head = head.transformed(*self._turn(pose))
        return head if self.camera.align == "eyes" else on_template(head, self.camera.optics)

    def _turn(self, pose: int) -> tuple[Array, Array]:
        """The arguments of `Mesh.transformed` for a pose."""
        rotation = camera_from_head(self.poses.angles[pose])
        pivot = np.array([0, 0, -self.camera.pivot if self.heads.aligned else 0.0])
        return rotation, pivot - rotation @ pivot

    @cached_property
    def _windows(self) -> list[Array] | None:
        """For each pose, the (H, W) share of each pixel that a smooth edge lets through."""
        if self.camera.cutout:
            turns = map(self._turn, range(len(self.poses)))
            upright = cutout.rim() * [1, 1, self.camera.depth]
            rims = [upright @ rotation.T + shift for rotation, shift in turns]
            return [cutout.covered(rim, self.camera.optics) for rim in rims]
        smooth = self.camera.smooth_oval
        return None if smooth is None else [smooth] * len(self.poses)

    def _windowed(self, images: Array, view: int) -> Array:
        if self._windows is None:
            return images
        window = self._windows[self.views.places(view)["pose"]]
        return np.asarray(images * (window[..., None] if images.ndim == 4 else window))

    def scenes(self, face: int, views: Array) -> list[tuple[Mesh, Lighting]]:
        """The true scenes of these ascending views of a face: one for each image if it moves."""
        scenes = []
        for mesh, lighting, own in self._sittings(self.heads.mesh(face), face, views):
            if not self.moves:
                scenes.append((mesh, lighting))
            for k, movement in enumerate(self._movements(face, own)):
                moved = movement.of_mesh(mesh, self.camera.optics)
                scenes.append((moved, lighting.take(np.array([k]))))
        return scenes

    def _sittings(
        self, head: Mesh, face: int, views: Array
    ) -> Iterator[tuple[Mesh, Lighting, Array]]:
        """Each placing of the head among these views, with its lighting and its views."""
        numbers, lights = self.views.scenes(views), self.views.places(views)["light"]
        for number in np.unique(numbers):
            here = numbers == number
            mesh = self.posed(head, face, views[here][0])
            yield mesh, self.lighting.take(lights[here]), views[here]

    def _movements(self, face: int, views: Array) -> list[Movement]:
        """One for each view of one sitting, or none if the head keeps still."""
        if not self.moves:
            return []
        sizes = self._shoot.rigid_error, self.capture.warp
        own = [Movement.draw(*sizes, self.random("jitter", face, view)) for view in views]
        if not self.capture.drift:
            return own
        # A rig fires neighbouring lights in quick succession, so a head moves more between subsets.
        subsets = list(map(str, self.views.column("subset", views)))
        sitting = self.views.identity(views[0])[:-1]  # all but the light
        randoms = {
            k: stream(self.seed, "drift", self.faces[face], *sitting, k) for k in set(subsets)
        }
        drifts = {k: Movement.draw(self.capture.drift, 0, random) for k, random in randoms.items()}
        return [movement.after(drifts[k]) for movement, k in zip(own, subsets, strict=True)]

    def coverages(self, face: int, views: Array) -> list[Array]:
        camera = replace(self._shoot.optics, color=False)
        # A white head in ambient light alone shows its coverage, sooner than truth.py's maps do.
        glow = Lighting(np.array([[0.0, 0, 1]]), np.zeros((1, 3)), np.zeros(1, int), ambient=1.0)
        found: list[Array] = []
        for mesh, _, own in self._sittings(self.heads.mesh(face), face, views):
            shown = Native("attached").render(mesh.painted(1), camera, glow)
            shown = np.round(shown * camera.samples**2) / camera.samples**2
            if camera.size > self.camera.size:
                shown = self._shoot.framed(shown.repeat(len(own), 0), self._movements(face, own))
                shown = np.round(np.minimum(shown, 1) * _LEVELS) / _LEVELS
            shown = self._windowed(shown, own[0]) * self.camera.turned(self.mask)
            found += list(np.broadcast_to(shown, (len(own), *shown.shape[1:])))
        return found

    def noiseless(self, face: int, views: Array) -> Array:
        images = self._in_aperture(face, views)
        if self.mask is not self.camera.mask:
            images[:, ~self.camera.turned(self.mask)] = 0
        return images

    @cached_property
    def _keys(self) -> dict[int, str]:
        """By face. Making a head and its digest again would take longer than reading its images."""
        return {}

    def _in_aperture(self, face: int, views: Array) -> Array:
        head = cache(partial(self.heads.mesh, face))
        if self.cache is None:
            return self._render(head, face, views)
        label = self.faces[face] if self._draws_by_face else None
        fresh_key = cache(lambda: digest(self.stage, head(), label))
        step = max(1, _ENTRY_BYTES // self.image_bytes)
        parts = []
        for start in np.unique(views // step) * step:
            block = np.arange(start, min(start + step, len(self.views)))
            rows = views[views // step == start // step] - start
            key = self._keys.get(face)
            found = self.cache.read(f"{key}-{start}", rows, self.image_shape) if key else None
            if found is None:  # stored only under the head that is rendered: its file may change
                key = self._keys[face] = fresh_key()
                render = partial(self._render, head, face, block)
                found = self.cache.get(f"{key}-{start}", rows, self.image_shape, render)
            parts.append(found)
        return joined(parts)

    def _render(self, head: Callable[[], Mesh], face: int, views: Array) -> Array:
        parts = []
        for mesh, lighting, own in self._sittings(head(), face, views):
            mesh = with_roughness(mesh, self.capture) if self.capture.gloss else mesh
            images = self._shoot.exposed(self.renderer, mesh, lighting)
            images = self._shoot.framed(images, self._movements(face, own))
            parts.append(np.ascontiguousarray(self._windowed(images, own[0])))
        return joined(parts)
