"""The files that a mesh file names, and what its pictures say of colour and opacity."""

from glob import escape
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

import numpy as np
from PIL import Image

from facesim.compute.arrays import Array
from facesim.io.pictures import SUFFIXES, linear_picture, read_picture
from facesim.io.srgb import Encoding

_LARGEST_SIDE = 4096  # pixels; finer than any frame can show
# Where a triangle's opacity is read, as weights of its corners.
_PROBES = (
    np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4], [1, 2, 3], [2, 3, 1], [3, 1, 2]]) / 6
)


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


def read_paint(file: Path) -> Array:
    """(H, W, 3) linear, from a picture that is sRGB unless it is a PNG with a gamma of its own."""
    values, gamma = read_picture(file), None
    if file.suffix.lower() == ".png":
        with Image.open(file) as image:
            if not {"srgb", "icc_profile"} & image.info.keys():
                gamma = image.info.get("gamma")
    # Programs write 1/2.2 for sRGB.
    return paint_of(values, 1 / gamma if gamma and abs(gamma - 1 / 2.2) > 0.01 else None)


def paint_of(values: Array, encoding: Encoding | None = None) -> Array:
    """A picture's stored (H, W, C) values → (H, W, 3) linear. Alpha is ignored."""
    linear = linear_picture(values[..., : 1 if values.shape[2] < 3 else 3], encoding)
    linear = reduced(linear, _LARGEST_SIDE)
    return np.ascontiguousarray(np.broadcast_to(linear, (*linear.shape[:2], 3)))


def alpha_of(values: Array) -> Array:
    """(H, W) 0–1 from a picture's stored (H, W, C) values; one texel of 1 if it has no alpha."""
    if values.shape[2] in (1, 3):
        return np.ones((1, 1))
    return linear_picture(values[..., -1:], "linear")[..., 0]


def sampled(plane: Array, uv: Array) -> Array:
    """The nearest texels of an (H, W) picture that repeats, at (..., 2) uv."""
    places = np.where((uv >= 0) & (uv <= 1), uv, np.nan_to_num(uv) % 1) * plane.shape[::-1]
    column, row = np.moveaxis(
        np.minimum(places.astype(int), np.array(plane.shape[::-1]) - 1), -1, 0
    )
    return np.asarray(plane[::-1][row, column])


def opaque(
    alpha: Array, cutoff: float, cover: Array | None = None, uv: Array | None = None
) -> Array:
    """(T,) bool: most of the triangle is at least this opaque.

    The opacity is `alpha` (T, 3) at the corners, times the picture `cover` at `uv` (T, 3, 2).
    """
    probed = alpha @ _PROBES.T
    if cover is not None and uv is not None:
        probed *= sampled(cover, _PROBES @ uv)
    return np.asarray((probed >= cutoff - 1e-6).mean(1) > 0.5)


def reduced(linear: Array, side: int) -> Array:
    """An (H, W, C) picture, divided by the least whole number that makes it fit this side."""
    if (step := -(-max(linear.shape[:2]) // side)) == 1:
        return linear
    planes = (Image.fromarray(plane).reduce(step) for plane in np.moveaxis(linear, -1, 0))
    return np.stack([np.asarray(plane) for plane in planes], -1)
