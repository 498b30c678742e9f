"""The files that a mesh file names."""

from glob import escape
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

import numpy as np
from PIL import Image

from facesim.compute.arrays import Array
from facesim.io.pictures import SUFFIXES, linear_picture

_LARGEST_SIDE = 4096  # pixels; finer than any frame can show


def beside(file: Path, name: str) -> Path:
    """A file that `file` names, as another system may have spelt it. ValueError if missing."""
    written = PureWindowsPath(name.strip().strip('"'))
    if (exact := file.parent / written.as_posix()).is_file():
        return exact
    wanted = normalize("NFC", written.name).casefold()
    for folder in (exact.parent, file.parent):
        for found in folder.glob("*"):
            if normalize("NFC", found.name).casefold() == wanted:
                return found
    raise ValueError(f"{name}, which {file.name} names, is missing (faces.albedo=0.7 does without)")


def namesakes(file: Path) -> list[Path]:
    """The pictures beside a file that have its stem."""
    found = file.parent.glob(escape(file.stem) + ".*")
    return sorted(f for f in found if f.stem == file.stem and f.suffix.lower() in SUFFIXES)


def paint_of(values: Array) -> Array:
    """A picture's stored (H, W, C) values → (H, W, 3) linear. Alpha is ignored."""
    linear = linear_picture(values[..., : 1 if values.shape[2] < 3 else 3], None)
    linear = reduced(linear, _LARGEST_SIDE)
    return np.ascontiguousarray(np.broadcast_to(linear, (*linear.shape[:2], 3)))


def reduced(linear: Array, side: int) -> Array:
    """An (H, W, C) picture, divided by the least whole number that makes it fit this side."""
    if (step := -(-max(linear.shape[:2]) // side)) == 1:
        return linear
    planes = (Image.fromarray(plane).reduce(step) for plane in np.moveaxis(linear, -1, 0))
    return np.stack([np.asarray(plane) for plane in planes], -1)
