"""From a posed head to the light that reaches the sensor: room, exposure, lens and movement."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil, hypot

import numpy as np

from facesim.capture import sitter
from facesim.capture.room import fill_lamps
from facesim.capture.settings import Capture
from facesim.compute.arrays import Array
from facesim.renderers.dome import Relighter
from facesim.renderers.scene import LUMINANCE, Camera, Lighting, Mesh, Renderer
from facesim.views.camera import CameraSettings

_FRONTAL = Lighting.white(np.array([0, 0, 1]))
_DARKEST = 1e-6  # a face that reflects less is not metered


@dataclass(frozen=True, eq=False)
class Shoot:
    """A camera and a capture. Images are (n, H, W[, 3]) float32."""

    camera: CameraSettings
    capture: Capture

    @property
    def rigid_error(self) -> float:
        """The SD in mm of each eye's place, from the keys of both groups."""
        return hypot(self.camera.jitter, self.capture.sway)

    @property
    def moves(self) -> bool:
        """Whether each image has a movement of its own."""
        return bool(self.rigid_error or self.capture.drift or self.capture.warp)

    @cached_property
    def optics(self) -> Camera:
        """What is rendered: the frame, and the margin from which blur and movement bring light."""
        camera, capture = self.camera, self.capture
        reach = sitter.reach(hypot(self.rigid_error, capture.drift), capture.warp, camera.width)
        if not (reach := hypot(reach, 3 * capture.blur, 3 * capture.scatter)):
            return camera.optics
        return camera.widened(min(ceil(reach * camera.size / camera.width), camera.size // 2) + 2)

    @cached_property
    def _relighter(self) -> Relighter:
        return Relighter()

    def exposed(self, renderer: Renderer, mesh: Mesh, lighting: Lighting) -> Array:
        """The images in the widened frame, with the room's light, at the sensor's exposure."""
        capture, count = self.capture, len(lighting)
        extras = [fill_lamps(capture)] if capture.fill else []
        extras += [_FRONTAL] if capture.metered else []
        series = [lighting]
        for extra in extras:
            if series[-1].distance or series[-1].ambient:  # neither applies to room or meter
                series.append(extra)
            else:
                series[-1] = series[-1].then(extra)
        render = partial(self._relighter.render, renderer, mesh, self.optics)
        images = joined([render(x, capture.effects) for x in series])
        gain = 2**capture.exposure
        if capture.metered:
            gain *= capture.metered / self._level(
                images[-1] + (images[count] if capture.fill else 0)
            )
        if capture.fill:
            strengths = np.zeros((count, 3), np.float32)
            np.add.at(strengths, lighting.image, lighting.colors)
            strengths = strengths if self.camera.color else strengths @ LUMINANCE[:, None]
            room = _planes(images[count])
            for image, strength in zip(map(_planes, images), strengths, strict=False):
                image += strength[:, None, None] * room
        if gain != 1:
            images *= np.float32(gain)
        return images[:count]

    def _level(self, image: Array) -> float:
        """The inner face's mean; in colour, of the brightest channel, which clips first."""
        oval = self.camera.inner_face
        shown = image[np.pad(oval, (len(image) - len(oval)) // 2)]
        shown = shown.max(-1) if self.camera.color else shown
        lit = shown[shown > _DARKEST]
        return float(lit.mean(dtype=float)) if lit.size else 1.0

    def framed(self, images: Array, movements: Sequence[sitter.Movement]) -> Array:
        """Widened images in the camera's own frame, blurred, and each after its movement if any."""
        camera = self.camera
        if self.optics.size == camera.size:
            return images
        from facesim.compute.imaging import blurred  # late, as it loads numba

        optics, blur = camera.optics, self.capture.blur * camera.size / camera.width
        framed = np.empty((len(images), camera.size, camera.size, *images.shape[3:]), np.float32)
        mask = camera.mask.astype(np.float32)
        first = (images.shape[1] - camera.size) // 2
        moved = np.empty((3 if images.ndim == 4 else 1, camera.size, camera.size), np.float32)
        for index, image in enumerate(images):  # one at a time, which keeps each in the cache
            planes = _planes(image)
            planes = blurred(planes, blur) if blur else np.ascontiguousarray(planes)
            if movements:
                movements[index].of_image(planes, optics, moved)
            else:
                moved = planes[:, first : first + camera.size, first : first + camera.size]
            np.multiply(moved, mask, out=_planes(framed[index]))
        return framed


def _planes(image: Array) -> Array:
    """A (C, H, W) view of an (H, W[, 3]) image."""
    return image.transpose(2, 0, 1) if image.ndim == 3 else image[None]


def joined(parts: list[Array]) -> Array:
    """Series of images, one after another."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
