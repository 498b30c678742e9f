"""What a model may ask to be told beyond the training images. The cube's `knows` lists it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.errors import CannotTrain, InputError, suggest
from facesim.images.base import ImageSet
from facesim.images.rendered import Rendered
from facesim.lights.geometry import unit_vectors
from facesim.models import geometry_given

_MOST_BYTES = 4 * 2**30  # of images that one model may hold


@dataclass(frozen=True, eq=False)
class Provenance:
    """Where N training images came from."""

    images: ImageSet
    faces: Array  # (N,) index into the image set
    views: Array  # (N,)


@dataclass(frozen=True, eq=False)
class TrueHeads:
    """Every head of the experiment in every view, as the sensor receives it."""

    images: Array  # (heads, views, pixels in the mask × channels) float32
    elevations: Array  # (views,) of each view's light, degrees
    studied: Array  # (F,) the head that each label stands for
    first_recorded: Array  # the first training image, as it was before any normalizer


def _stated_lights(source: Provenance) -> Array:
    """(N, 3) unit vectors towards each training image's light; NaN where none is stated.

    Natural light states none, as a model would take its dominant direction for a lamp.
    They turn over with an inverted image, so they fit its pixels and do not give its way up away.
    """
    views = source.images.views
    angles = np.where(views.lights.diffuse[:, None], np.nan, views.lights.angles)
    directions = unit_vectors(angles[views.places(source.views)["light"]])
    return directions * [1, -1, 1] if source.images.camera.inverted else directions


def _training_lights(source: Provenance) -> Array:
    """As `stated_lights`, but every image must have one."""
    views = source.images.views
    if views.lights.diffuse[views.places(source.views)["light"]].any():
        raise CannotTrain("needs the direction of each training image's lamp, and natural light "
                          "comes from all round")  # fmt: skip
    if np.isnan(directions := _stated_lights(source)).any():
        raise CannotTrain("needs the training lights' directions, which these photographs lack")
    return directions


def _training_poses(source: Provenance) -> Array:
    """(N, 3) yaw, pitch and roll in degrees. A photograph that states none counts as frontal."""
    views = source.images.views
    angles: Array = views.poses.angles[views.places(source.views)["pose"]]
    return np.nan_to_num(angles)


def _true_heads(source: Provenance) -> TrueHeads:
    images, camera = source.images, source.images.camera
    if not isinstance(images, Rendered):
        raise CannotTrain("needs the true heads, which photographs lack")
    if images.moves or images.sensor.bits or images.sensor.shot_noise:
        raise CannotTrain("needs Gaussian noise alone, without camera.jitter or camera.bits, or "
                          "a capture's sway, drift, warp, shot_noise or bits")  # fmt: skip
    shape = (
        len(images.faces),
        len(images.views),
        int(images.mask.sum()) * (3 if camera.color else 1),
    )
    if (needed := 4 * np.prod(shape, dtype=float)) > _MOST_BYTES:
        raise CannotTrain(f"would hold {needed / 2**30:.1f} GiB, and the limit is "
                          f"{_MOST_BYTES // 2**30}: lower camera.size")  # fmt: skip
    quiet = replace(camera, noise=0.0), replace(images.capture, read_noise=0.0)
    clean, truth = replace(images, camera=quiet[0], capture=quiet[1]), np.empty(shape, np.float32)

    def fill(face: int) -> None:
        truth[face] = clean.images(face)[:, images.mask].reshape(shape[1:])

    threads.each(fill, range(len(truth)))
    elevations = np.nan_to_num(images.views.column("elevation"))  # even light is level
    studied = np.array(list(dict.fromkeys(source.faces)))
    first = images.images(source.faces[0], source.views[:1])[0]
    return TrueHeads(truth, elevations, studied, first)


class _Known(dict[str, Callable[[Provenance], Any]]):
    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"A model's knows cannot name {name}. {suggest(name, self)}")


KNOWLEDGE = _Known(
    {
        "training_lights": _training_lights,
        "stated_lights": _stated_lights,
        "training_poses": _training_poses,
        "training_landmarks": lambda s: geometry_given.landmarks(s.images, s.faces, s.views),
        "true_shape": lambda s: geometry_given.surfaces(s.images, s.faces, s.views),
        "true_heads": _true_heads,
        "noise": lambda source: source.images.sensor.noise,
        "orientation": lambda source: source.images.camera.inverted,
        "face_class": lambda source: None,  # only declared: the model renders other heads itself
    }
)
