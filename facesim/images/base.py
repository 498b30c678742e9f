"""The image set that every later stage reads."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from threading import RLock

import numpy as np

from facesim.capture.sensor import Sensor
from facesim.capture.settings import IDEAL
from facesim.compute import parallel
from facesim.compute.arrays import Array
from facesim.faces.left_out import LeftOut
from facesim.io.digest import digest
from facesim.lights.base import Lights
from facesim.seeds import stream
from facesim.views.camera import CameraSettings
from facesim.views.matching import Averages, equated
from facesim.views.poses import Poses
from facesim.views.table import Views

HELD_BYTES = 256 * 2**20
BATCH_BYTES = 64 * 2**20  # of images, or of their scores, that a worker has in memory at once
_AVERAGED = 32  # faces, whose average `camera.match` gives to all
_AVERAGING = RLock()  # so that threads wait for one average, and do not each make it


class _Held:
    def __init__(self) -> None:
        self.on = False
        self.faces: dict[int, Array] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Held, ()  # a copy sent to another machine carries no images


@dataclass(frozen=True, eq=False)
class ImageSet(ABC):
    """F faces under V views."""

    faces: tuple[str, ...]
    attributes: Mapping[str, Array]  # each (F,)
    views: Views
    present: Array  # (F, V) bool
    camera: CameraSettings
    mask: Array  # (H, W) bool: the pixels that show something, the way up that they are shown
    seed: int
    _held: _Held = field(default_factory=_Held, init=False, repr=False)

    @property
    def poses(self) -> Poses:
        return self.views.poses

    @property
    def lights(self) -> Lights:
        return self.views.lights

    @property
    def same_people(self) -> bool:
        """Whether a face's label means one person under every seed."""
        return True

    @property
    def keeps_linear(self) -> bool:
        """Whether an image is the sum of the images of its single lamps."""
        return self.camera.keeps_linear

    @property
    def left_out(self) -> LeftOut:
        """The user's files that are not in the set."""
        return {}

    @property
    def sensor(self) -> Sensor:
        """What is added to the images; photographs have been through a real one already."""
        return Sensor.of(self.camera, IDEAL)

    @property
    def moves(self) -> bool:
        """Whether the head is put in a slightly different place in each image."""
        return False

    @property
    def working_bytes(self) -> int:
        """What making one face's images takes, beside the images."""
        return 0

    @property
    def image_shape(self) -> tuple[int, ...]:
        return (*self.mask.shape, 3) if self.camera.color else self.mask.shape

    @property
    def image_bytes(self) -> int:
        return 4 * prod(self.image_shape)

    @property
    def batch_length(self) -> int:
        """How many images a worker takes at once."""
        return max(1, BATCH_BYTES // self.image_bytes)

    @property
    def held_bytes(self) -> int:
        return len(self._held.faces) * len(self.views) * self.image_bytes

    def hold(self) -> None:
        """From now on, makes each face's images once and keeps them, if the set is small."""
        self._held.on = len(self.faces) * len(self.views) * self.image_bytes <= HELD_BYTES

    @abstractmethod
    def noiseless(self, face: int, views: Array) -> Array:
        """(len(views), H, W[, 3]) float32 before the sensor, for ascending views.

        Pixels outside the mask are 0, and a missing image is NaN throughout.
        """

    def coverages(self, face: int, views: Array) -> list[Array]:
        """For each view, the (H, W) share of each pixel that shows the face, before inversion."""
        return [self.camera.turned(self.mask).astype(np.float32)] * len(views)

    @abstractmethod
    def source_digest(self) -> str | None:
        """Of what the face source read, if it keeps track of that."""

    @cached_property
    def digest(self) -> str | None:
        """Of the source's files and of how they are labelled."""
        contents = self.source_digest()
        labelled = self.faces, dict(self.attributes), self.views, self.mask
        return contents and digest(contents, self.present, *labelled)

    def images(self, face: int, views: Array | None = None) -> Array:
        """As `noiseless`, through the sensor; all views by default. Do not write to the result."""
        if not self._held.on:
            return self._sensed(face, np.arange(len(self.views)) if views is None else views)
        if (images := self._held.faces.get(face)) is None:
            images = self._held.faces[face] = self._sensed(face, np.arange(len(self.views)))
            images.flags.writeable = False
        return images if views is None or len(views) == len(self.views) else images[views]

    def stacked(self) -> Array:
        """(F, V, H, W[, 3]) all the images.

        A face's long series is made in batches, as memory is slow to touch for the first time.
        """
        count, step = len(self.views), self.batch_length
        stack = np.empty((len(self.faces), count, *self.image_shape), np.float32)
        starts = range(0, count, step)
        places = [own[start : start + step] for own in stack for start in starts]
        batches = product(range(len(stack)), np.split(np.arange(count), starts[1:]))
        parallel.fill(places, lambda batch: self.images(*batch), batches, together=len(starts))
        return stack

    def _sensed(self, face: int, views: Array) -> Array:
        images = self.noiseless(face, views)
        camera, sensor = self.camera, self.sensor
        if sensor.perfect and not (camera.inverted or camera.retouches):
            return images
        mask = camera.turned(self.mask[..., None] if camera.color else self.mask)
        shown = self.coverages(face, views) if camera.retouches else []
        sensed = np.empty(images.shape, np.float32)
        mask = np.full(self.image_shape, mask, np.float32)  # broadcasting over colours is slow
        sensed[~self.present[face, views]] = np.nan
        for k in np.flatnonzero(self.present[face, views]):
            image = camera.retouch(images[k], shown[k]) if shown else images[k]
            if camera.match:
                with _AVERAGING:
                    target = self._averages.of(int(views[k]))
                image = equated(image, shown[k], camera.match, target, camera.luminance)
            image = sensor.record(image, self.random("noise", face, int(views[k])))
            np.multiply(image, mask, out=camera.turned(sensed[k]))
        return sensed

    @cached_property
    def _averages(self) -> Averages:
        """For each view, over the first faces that have it."""
        camera, taken = self.camera, np.zeros(len(self.views), int)
        averages, step = Averages(camera.match, camera.match_views), self.batch_length
        for face, present in enumerate(self.present):
            wanted = np.flatnonzero(present & (taken < _AVERAGED))
            taken[wanted] += 1
            for start in range(0, len(wanted), step):
                views = wanted[start : start + step]
                images, shown = self.noiseless(face, views), self.coverages(face, views)
                for view, image, coverage in zip(views.tolist(), images, shown, strict=True):
                    averages.add(view, camera.retouch(image, coverage), coverage)
        return averages

    def random(self, purpose: str, face: int, view: int) -> np.random.Generator:
        """The stream of one image, which no other face, pose or light in the set affects."""
        return stream(self.seed, purpose, self.faces[face], *self.views.identity(view))
