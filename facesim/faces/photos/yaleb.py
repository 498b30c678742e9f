"""The cropped Extended Yale Face Database B, as distributed. Its pixels are taken as linear."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.base import FileCount, Location, Photographs, first
from facesim.faces.photos.framing import Placement, the_way_up
from facesim.io.digest import digest, file_digest
from facesim.io.files import existing
from facesim.io.pictures import read_picture
from facesim.lights.geometry import label
from facesim.lights.yaleb import YaleB as YaleLights
from facesim.views.camera import CameraSettings
from facesim.views.poses import poses_at

_NAME = re.compile(r"(yaleB\d+)_P00A([+-]\d+)E([+-]\d+)\.pgm", re.IGNORECASE)
_CROP = (168, 192)  # width and height, pixels
_EYES = (36.25 + 44j, 131.75 + 44j)  # column + row × i, from the crop's top left corner


@dataclass(frozen=True)
class YaleB:
    path: Location = None
    count: FileCount = None

    def photographs(self, camera: CameraSettings) -> Photographs:
        folder = existing(self.path, "faces.path")
        lights = YaleLights().layout(seed=0)
        files: dict[tuple[str, str], Path] = {}
        for file in sorted(folder.rglob("*")):
            if name := _NAME.fullmatch(file.name):
                # Yale's positive azimuth lights the image's left; ours lights its right.
                files[name[1], label(-int(name[2]), int(name[3]))] = file
        if not files:
            raise InputError(f"faces.path: {folder} holds no yaleB…_P00A…E….pgm image.")
        people = tuple(first(sorted({person for person, _ in files}), self.count, folder))
        present = np.array([[[(p, light) in files for light in lights.labels]] for p in people])
        placement = Placement.by_eyes(_EYES, _CROP, camera)

        def read(face: int, pose: int, light: int) -> Array:
            file = files[people[face], lights.labels[light]]
            crop = read_picture(file)
            if crop.shape[1::-1] != _CROP:
                raise InputError(f"{file} is not a 168 × 192 crop.")
            return placement.framed(crop, "linear", camera)

        def contents() -> str:
            return digest(
                {key: file_digest(file) for key, file in files.items() if key[0] in people}
            )

        frontal, mask = poses_at(np.zeros(3)), placement.covered(camera.size) & camera.mask
        return the_way_up(
            Photographs(people, frontal, lights, present, camera, mask, read, digest=contents)
        )
