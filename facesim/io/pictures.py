"""Image files as arrays: 8-bit, 16-bit or float; grey or colour; with or without alpha."""

import re
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from facesim.compute.arrays import Array
from facesim.errors import naming
from facesim.io.files import refuse_pointer
from facesim.io.srgb import Encoding, decode

SUFFIXES = {
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".tif",
    ".tiff",
    ".pgm",
    ".ppm",
    ".pnm",
    ".pbm",
    ".bmp",
    ".gif",
    ".webp",
}
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
# How the other formats begin: PNG, JPEG, GIF, WebP, Netpbm and BMP.
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|P[1-6]\s+[#\d]|BM....\0\0\0\0", re.DOTALL
)
_PNG_DEPTH = 24  # the place in a PNG file of its bits per sample


def is_picture(file: Path) -> bool:
    """Whether a file's extension or, failing that, its first bytes say that it is a picture."""
    if file.suffix.lower() in SUFFIXES:
        return True
    head = _head(file)
    return bool(_PICTURE.match(head) or _TIFF.match(head))


def picture_size(file: Path) -> tuple[int, int]:
    """Width and height, as a viewer shows the picture."""
    if _TIFF.match(_head(file)):
        height, width = read_picture(file).shape[:2]
        return width, height
    with naming(file), Image.open(file) as image:
        return (image.height, image.width) if _orientation(image) > 4 else image.size


def read_picture(file: Path) -> Array:
    """(H, W, C) stored values as uint8, uint16 or float32. C: grey, grey + alpha, RGB or RGBA."""
    head = _head(file)
    with naming(file):
        deep_png = head.startswith(b"\x89PNG") and head[_PNG_DEPTH:] == b"\x10"
        if _TIFF.match(head):
            values = _read_tiff(file)
        else:
            values = _read_deep_png(file) if deep_png else _read_with_pillow(file)
        if values.ndim > 2 and values.shape[2:] not in [(1,), (2,), (3,), (4,)]:
            raise ValueError(f"its shape is {values.shape}, which is not grey or colour")
        if values.dtype.kind == "f":
            values = values.astype(np.float32, copy=False)
            if not np.isfinite(values).all():
                raise ValueError("it has pixels that are NaN or infinite")
        elif values.dtype not in (np.uint8, np.uint16):
            raise ValueError(f"its pixels are {values.dtype}, not 8-bit, 16-bit or float")
        return np.atleast_3d(values)


def linear_picture(values: Array, encoding: Encoding | None) -> Array:
    """(H, W, 1 or 3) float32 over black. With no encoding, integers are sRGB and floats linear."""
    has_alpha = values.shape[-1] in (2, 4)
    colors = values[..., :-1] if has_alpha else values
    if values.dtype.kind == "f":
        top, linear = 1, decode(colors, encoding or "linear")
    else:
        top = np.iinfo(values.dtype).max
        linear = _levels(top, encoding or "srgb").take(colors)
    return linear * (values[..., -1:] / np.float32(top)) if has_alpha else linear


def _head(file: Path) -> bytes:
    with naming(file), file.open("rb") as stream:
        head = stream.read(_PNG_DEPTH + 1)
    if head.startswith(b"version"):
        refuse_pointer(file)
    return head


@cache
def _levels(top: int, encoding: Encoding) -> Array:
    return decode(np.arange(top + 1) / top, encoding).astype(np.float32)


def _orientation(image: Image.Image) -> int:
    # The base class's method reads the header alone, where PNG's would decode the pixels.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


def _upright(values: Array, orientation: int) -> Array:
    """Stored pixels as a viewer shows them, by EXIF's and TIFF's orientation (1–8)."""
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    values = values[:, ::-1] if orientation in (2, 3, 6, 7) else values
    return values[::-1] if orientation in (3, 4, 7, 8) else values


def _refuse_several(frames: int) -> None:
    if frames > 1:
        raise ValueError(f"it holds {frames} pictures, and each needs a file of its own")


def _read_deep_png(file: Path) -> Array:
    """Pillow would cut 16-bit colour to 8 bits."""
    from imagecodecs import png_decode

    with Image.open(file) as image:
        return _upright(png_decode(file.read_bytes()), _orientation(image))


def _read_with_pillow(file: Path) -> Array:
    # Given a path, Pillow maps a plain TIFF into memory, and scrambles one that lies sideways.
    with file.open("rb") as stream, Image.open(stream) as image:
        if image.format in ("GIF", "PNG", "WEBP"):  # a JPEG's further frames are previews
            _refuse_several(getattr(image, "n_frames", 1))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # a deep PGM, which Pillow scales to 16 bits
            return np.asarray(image).astype(np.uint16)
        if image.mode == "F":
            return np.asarray(image)
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        return np.asarray(image.convert(f"{mode}A" if image.has_transparency_data else mode))


def _read_tiff(file: Path) -> Array:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        _refuse_several(sum(other.shape == page.shape for other in tiff.pages))
        if page.bitspersample <= 8:
            return _read_with_pillow(file)
        if page.photometric not in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB):
            kind = tifffile.PHOTOMETRIC(page.photometric).name
            raise ValueError(f"its colours are stored as {kind}, not as plain grey or RGB")
        values = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        return _upright(values, page.tags.valueof("Orientation", 1))
