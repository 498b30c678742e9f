"""The cropped Extended Yale Face Database B, as distributed. Its pixels are taken as linear."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.faces.base import FileCount, Location, Photographs, first
from facesim.faces.left_out import LeftOut
from facesim.faces.photos.copies import without_copies
from facesim.faces.photos.folders import NO_PICTURE, bare, pictures_in
from facesim.faces.photos.framing import Framing
from facesim.faces.photos.table import Shot
from facesim.io.digest import digest, file_digest
from facesim.io.files import existing
from facesim.io.pictures import read_picture
from facesim.lights.geometry import label
from facesim.lights.yaleb import YaleB as YaleLights
from facesim.views.camera import CameraSettings
from facesim.views.poses import poses_at

_NAME = re.compile(r"yaleB(\d+)_P00A([+-]\d+)E([+-]\d+)", re.IGNORECASE)
_CROP = (168, 192)  # width and height, pixels
_EYES = (36.25 + 44j, 131.75 + 44j)  # column + row × i, from the crop's top left corner


@documented
@dataclass(frozen=True)
class YaleB:
    """The crops in the folder `path` and below it, of the first `count` people.

    The 168 × 192 crops are placed so that the eyes fall where a rendered head has them, and their
    pixels are taken as linear. The ambient shots and the files marked `.bad` are left out. Two
    different files with one name are refused.
    """

    path: Location = None
    count: FileCount = None

    def photographs(self, camera: CameraSettings) -> Photographs:
        folder = existing(self.path, "faces.path")
        lights = YaleLights().layout(seed=0)
        shots, left_out = _shots(folder, set(lights.labels))
        if not shots:
            raise InputError(f"faces.path: {folder} holds no yaleB…_P00A…E….pgm image.")
        chosen = first(sorted({shot.face for shot in shots}), self.count, folder)
        shots, copies = without_copies(shots, set(chosen), folder)
        files = _files([shot for shot in shots if shot.face in chosen])
        people = tuple(sorted({person for person, _ in files}))
        present = np.array([[[(p, light) in files for light in lights.labels]] for p in people])
        framing = Framing.by_eyes(_EYES, _CROP, camera)

        def read(face: int, pose: int, light: int) -> Array:
            file = files[people[face], lights.labels[light]]
            crop = read_picture(file)
            if crop.shape[1::-1] != _CROP:
                raise InputError(f"{file} is not a 168 × 192 crop.")
            return framing.framed(crop, "linear", camera)

        def contents() -> str:
            return digest({key: file_digest(file) for key, file in files.items()})

        frontal, mask = poses_at(np.zeros(3)), framing.covered(camera.size) & camera.mask
        found = Photographs(people, frontal, lights, present, camera, mask, read, digest=contents)
        return replace(found, left_out=left_out | copies)


def _shots(folder: Path, lights: Collection[str]) -> tuple[list[Shot], LeftOut]:
    """The frontal crops, and the other pictures but for the ambient shots."""
    pictures, others = pictures_in(folder)
    left_out = {reason: names for reason, names in others.items() if reason != NO_PICTURE}
    shots = []
    for name in sorted(pictures, key=lambda name: len(name.parts)):
        # Yale's positive azimuth lights the image's left; ours lights its right.
        match = _NAME.fullmatch(bare(name).name)
        if match and (light := label(-int(match[2]), int(match[3]))) in lights:
            file, direction = folder / name, (-int(match[2]), int(match[3]))
            shots.append(Shot(str(file), file, f"yaleB{match[1]}", "", None, light, direction))
        elif "ambient" not in name.name.lower():
            left_out.setdefault("not named as a frontal crop", []).append(str(name))
    return shots, left_out


def _files(shots: Sequence[Shot]) -> dict[tuple[str, str], Path]:
    """By person and light."""
    files: dict[tuple[str, str], Path] = {}
    for shot in shots:
        other = files.setdefault((shot.face, shot.light), shot.file)
        if file_digest(other) != file_digest(shot.file):
            raise InputError(f"{other} and {shot.file} are different pictures under one name: "
                             "move one out of faces.path.")  # fmt: skip
    return files
