"""Each model's similarity for pairs of picture files."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.base import Photographs
from facesim.faces.photos.framing import Placement
from facesim.images.base import ImageSet
from facesim.images.photographed import Photographed
from facesim.io.pictures import read_picture
from facesim.jobs.settings import Settings
from facesim.lights.base import lights_at
from facesim.tasks.examiner import Examiner
from facesim.views.camera import CameraSettings
from facesim.views.poses import Poses

_REMEMBERED = 256  # pictures whose features are kept
_ONLY_VIEW = np.array([0])


def similarities(
    settings: Settings, items: pd.DataFrame, files: Mapping[str, Path]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A column for each model that can compare two pictures, and the reason for each that cannot.

    Models learn from the settings' last `task.distractors` faces, and never from the pictures.
    """
    _require_each_picture_alone(settings.camera)
    others = settings.image_set()
    everything = np.ones((len(settings.models), len(others.views)), bool)
    examiner = Examiner(others, settings.normalizer, settings.models, everything)
    learnt_from = range(len(others.faces))[-settings.task.distractors :]
    pictures = _pictures(files, others, settings.camera.inverted)
    from facesim.tasks.matcher import Matcher  # which loads numba

    matcher = Matcher.of(examiner, learnt_from).on(pictures)

    see, place = lru_cache(_REMEMBERED)(matcher.see), {name: k for k, name in enumerate(files)}
    found = pd.DataFrame(np.nan, items.index, list(settings.models))
    for first, own in items.groupby("file_1"):
        for start in range(0, len(own), _REMEMBERED):
            seconds = own["file_2"].iloc[start : start + _REMEMBERED]
            seen = [see(place[name]) for name in seconds]
            alike = matcher.similarities(see(place[first]), _ONLY_VIEW, seen)
            found.loc[seconds.index] = alike[0, 0].T.astype(float)
    failures = dict(matcher.trained.failures)
    return found.drop(columns=list(failures)), failures


def _require_each_picture_alone(camera: CameraSettings) -> None:
    """Refuses what would tie a picture to the others, or would seem to alter it and not do so."""
    if camera.match:
        raise InputError("camera.match would make a pair depend on the table's other pictures. "
                         "Use camera.luminance and camera.contrast.")  # fmt: skip
    for key in ("jitter", "cutout", "depth"):
        if getattr(camera, key) != getattr(CameraSettings, key):
            raise InputError(f"camera.{key} needs a 3D head, so it cannot change these pictures.")


def _pictures(files: Mapping[str, Path], like: ImageSet, inverted: bool) -> ImageSet:
    """Each whole picture as a face with one view, in the frame of the images that models learnt."""
    camera, paths = replace(like.camera, inverted=inverted), list(files.values())

    def read(face: int, pose: int, light: int) -> Array:
        values = read_picture(paths[face])
        size = values.shape[1], values.shape[0]
        return Placement.centred(size, camera, camera.width).framed(values, None, camera)

    unknown = ["as pictured"]
    poses = Poses(tuple(unknown), np.full((1, 3), np.nan))
    lights, present = lights_at(np.full((1, 2), np.nan), unknown), np.ones((len(paths), 1, 1), bool)
    source = Photographs(tuple(files), poses, lights, present, camera, like.mask, read)
    return Photographed.of(source, like.seed)
