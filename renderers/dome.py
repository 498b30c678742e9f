"""Light from all round, as weights on one dome of lamps that every image shares.

Light adds up, so a head is rendered once under each of the dome's lamps, and each image is then a
weighted sum of those. This stands on `Renderer.render` alone, and so serves every back end.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import LUMINANCE, Camera, Effects, Lighting, Mesh, Renderer

_KEPT_BYTES = 320 * 2**20  # of one head's basis; what does not fit is rendered again when needed
_PART_BYTES = 48 * 2**20  # of the dome's images that are rendered together

_Part = tuple[Array, Array]  # some lamps' images, as `mixing.packed` returns them


@dataclass(frozen=True, eq=False, kw_only=True)
class DomeLighting(Lighting):
    """Each image has distant lamps of its own, and also the dome's lamps in its own colours.

    A back end knows nothing of the dome: give this to `Relighter.render`, or use `as_lamps`.
    """

    dome: Array  # (D, 3) unit vectors
    weights: Array  # (images, D, 3) float32, linear RGB

    def take(self, images: Array) -> Self:
        return replace(super().take(images), weights=self.weights[images])

    def then(self, other: Lighting) -> Self:
        unlit = np.zeros((len(other), *self.weights.shape[1:]), np.float32)
        return replace(super().then(other), weights=np.concatenate([self.weights, unlit]))

    def as_lamps(self) -> Lighting:
        """The same images, with every lamp that shines listed for each."""
        image, lamp = np.nonzero(self.weights.any(-1))
        images = np.concatenate([self.image, image])
        order = np.argsort(images, kind="stable")
        directions = np.concatenate([self.directions, self.dome[lamp]])
        colors = np.concatenate([self.colors, self.weights[image, lamp]])
        return Lighting(directions[order], colors[order], images[order])


def basis_bytes(lighting: Lighting, camera: Camera) -> int:
    """The most memory that a thread's `Relighter` takes, beside the images."""
    if not isinstance(lighting, DomeLighting):
        return 0
    whole = len(lighting.dome) * _color_bytes(camera)
    return min(whole, _KEPT_BYTES) + 3 * min(whole, max(_PART_BYTES, _color_bytes(camera)))


def _color_bytes(camera: Camera) -> int:
    return 12 * camera.size**2


class Relighter(threading.local):
    """Renders any lighting. Each thread keeps the basis of the last head that it lit by a dome."""

    def __init__(self) -> None:
        self._scene: list[Any] = []
        self._kept: list[_Part] = []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Relighter, ()  # a copy sent to another machine carries no images

    def render(
        self, renderer: Renderer, mesh: Mesh, camera: Camera, lighting: Lighting, effects: Effects
    ) -> Array:
        """As `Renderer.render`."""
        if not isinstance(lighting, DomeLighting):
            return renderer.render(mesh, camera, lighting, effects)
        from facesim.renderers.mixing import add_mixed  # late, as it loads numba

        own = Lighting(lighting.directions, lighting.colors, lighting.image)
        images = np.ascontiguousarray(renderer.render(mesh, camera, own, effects))
        if not lighting.weights.any():
            return images
        weights = lighting.weights if camera.color else lighting.weights * LUMINANCE
        pixels = images.reshape(len(images), camera.size**2, -1)
        basis = self._basis(renderer, mesh, replace(camera, color=True), lighting.dome, effects)
        for lamps, part in basis:
            add_mixed(*part, np.ascontiguousarray(weights[:, lamps]), pixels)
        return images

    def _basis(
        self, renderer: Renderer, mesh: Mesh, camera: Camera, dome: Array, effects: Effects
    ) -> Iterator[tuple[slice, _Part]]:
        """The head under each lamp of the dome, a few lamps at a time."""
        from facesim.renderers.mixing import packed

        surface = [value for name, value in vars(mesh).items() if name != "landmarks"]
        scene: list[Any] = [renderer, effects, dome, *vars(camera).values(), *surface]
        if not self._scene or not all(map(np.array_equal, scene, self._scene)):
            self._scene, self._kept = scene, []
        step = max(1, _PART_BYTES // _color_bytes(camera))
        for index, first in enumerate(range(0, len(dome), step)):
            lamps = slice(first, first + step)
            if index < len(self._kept):
                yield lamps, self._kept[index]
                continue
            images = renderer.render(mesh, camera, Lighting.white(dome[lamps]), effects)
            part = packed(np.ascontiguousarray(images).reshape(len(images), -1, 3))
            size = sum(runs.nbytes for _, runs in [*self._kept, part])
            if index == len(self._kept) and size <= _KEPT_BYTES:
                self._kept.append(part)
            yield lamps, part
