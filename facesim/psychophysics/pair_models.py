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
from facesim.faces.photos.framing import Framing
from facesim.images.base import ImageSet
from facesim.images.photographed import Photographed
from facesim.io.pictures import read_picture
from facesim.jobs.settings import Settings
from facesim.lights.base import lights_at
from facesim.psychophysics.pair_table import PAIR
from facesim.tasks.examiner import Examiner
from facesim.views.camera import CameraSettings
from facesim.views.poses import Poses

_BLOCK = 128  # pictures; the features of two blocks are kept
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

    see = lru_cache(2 * _BLOCK)(matcher.see)
    firsts, seconds = (pd.Index(files).get_indexer(items[column]) for column in PAIR)
    found = np.empty((len(items), len(settings.models)))
    for rows in _batches(firsts, seconds, len(files)):
        seen = [see(second) for second in seconds[rows].tolist()]
        found[rows] = matcher.similarities(see(int(firsts[rows[0]])), _ONLY_VIEW, seen)[0, 0].T
    failures = dict(matcher.trained.failures)
    table = pd.DataFrame(found, items.index, list(settings.models))
    return table.drop(columns=list(failures)), failures


def _batches(firsts: Array, seconds: Array, pictures: int) -> list[Array]:
    """The rows of pairs with one first picture, in an order that seldom needs a picture again.

    Paired pictures are put near each other, and then two blocks of them are taken at a time.
    """
    from scipy.sparse import csgraph, csr_array

    paired = csr_array((np.ones(len(firsts)), (firsts, seconds)), (pictures, pictures))
    place = np.argsort(csgraph.reverse_cuthill_mckee(paired))
    keys = np.stack([place[firsts], place[seconds] // _BLOCK, place[firsts] // _BLOCK])
    order = np.lexsort(keys)
    return np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(0)) + 1)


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
        return Framing.centred(size, camera, camera.width).framed(values, None, camera)

    unknown = ["as pictured"]
    poses = Poses(tuple(unknown), np.full((1, 3), np.nan))
    lights, present = lights_at(np.full((1, 2), np.nan), unknown), np.ones((len(paths), 1, 1), bool)
    source = Photographs(tuple(files), poses, lights, present, camera, like.mask, read)
    return Photographed.of(source, like.seed)
