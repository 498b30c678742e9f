"""Equirectangular maps of radiance: their layout, and reading them from HDR and EXR files.

A map is (H, 2H, 3) linear RGB, and shows the surroundings as the head sees them: the camera is in
the middle, the zenith on top, and positive azimuth (the image's right) in the left half.
"""

import re
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError, naming
from facesim.io.digest import files_in
from facesim.io.pictures import is_picture

MAX_WIDTH = 16_384
_SUFFIXES = (".hdr", ".exr")
_DAMAGED = "it is cut short or damaged"
_EXR = b"v/1\x01"
_SRGB = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)  # x and y of red, green, blue and white
_ROUNDING = 0.01  # negative light up to this share of the whole is lossy compression's


def pixel_angles(height: int, rows: Array, columns: Array) -> Array:
    """(..., 2) azimuth and elevation of the centres of these pixels."""
    step = 180 / height
    return np.stack([180 - (columns + 0.5) * step, 90 - (rows + 0.5) * step], -1)


def all_angles(height: int) -> Array:
    """(H, 2H, 2) azimuth and elevation of every pixel."""
    return pixel_angles(height, *np.indices((height, 2 * height)))


def row_edges(height: int) -> Array:
    """(H + 1,) the share of the sphere that lies above each row, and above the map's bottom."""
    return np.asarray((1 - np.cos(np.linspace(0, np.pi, height + 1))) / 2)


def map_files(path: Path) -> list[Path]:
    """The file itself, or a folder's maps. Other files there, such as previews, are passed over."""
    if not path.is_dir():
        return [path]
    if files := [file for file in files_in(path) if file.suffix.lower() in _SUFFIXES]:
        return files
    raise InputError(f"lights.path: {path} holds no .hdr or .exr file.")


def read_map(file: Path) -> Array:
    """(H, 2H, 3) float32 radiance."""
    with naming(file):
        with file.open("rb") as stream:
            head = stream.read(4)
        if head == _EXR:
            try:
                radiance = _read_exr(file)
            except RuntimeError:  # whose message says only where the library stopped
                raise ValueError(_DAMAGED) from None
        elif head.startswith(b"#?"):
            radiance = _read_hdr(file.read_bytes())
        elif is_picture(file):
            raise InputError(f"{file} is an ordinary picture, in which the sun and lamps are "
                             "clipped to white. A map must be an HDR or EXR file.")  # fmt: skip
        else:
            raise ValueError("it is neither a Radiance HDR nor an OpenEXR file")
        if not np.isfinite(radiance).all():
            raise ValueError("it has pixels that are NaN or infinite")
        net = radiance.sum(dtype=float)
        light = np.maximum(radiance, 0, out=radiance).sum(dtype=float)
        if light - net > _ROUNDING * light:
            raise ValueError("it has negative pixels, so it is not a map of light")
        if light == 0:
            raise ValueError("it is black all over")
    return radiance


def _check_size(width: int, height: int) -> None:
    if width != 2 * height:
        raise ValueError(f"it is {width} × {height} pixels, and a map of the whole sphere "
                         "(equirectangular) is twice as wide as it is high")  # fmt: skip
    if width > MAX_WIDTH:
        raise ValueError(f"it is {width} pixels wide, and the limit is {MAX_WIDTH}")


def _read_hdr(data: bytes) -> Array:
    from imagecodecs import RgbeError, rgbe_decode

    found = re.match(rb"(.*?)\r?\n\r?\n([-+][XY]) +(\d+) +([-+][XY]) +(\d+)\r?\n", data, re.DOTALL)
    if not found:
        raise ValueError("its header is cut short or damaged")
    header, down, height, across, width = found.groups()
    if b"FORMAT=32-bit_rle_xyze" in header:
        raise ValueError("its colours are XYZ, not RGB")
    if (down, across) != (b"-Y", b"+X"):
        raise ValueError("its pixels are not stored in the usual order, -Y +X")
    _check_size(int(width), int(height))
    # The decoder knows only the plainest header.
    plain = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %b +X %b\n" % (height, width)
    try:
        radiance: Array = rgbe_decode(plain + data[found.end() :])
    except (RgbeError, ValueError):
        raise ValueError(_DAMAGED) from None
    for exposure in re.findall(rb"^EXPOSURE=(.+)", header, re.MULTILINE):
        radiance /= float(exposure)
    return radiance


def _read_exr(file: Path) -> Array:
    import OpenEXR

    header = OpenEXR.File(str(file), header_only=True).header()
    first, last = header["dataWindow"]
    if not np.array_equal(header["displayWindow"], (first, last)):
        raise ValueError("its pixels do not fill its frame")
    _check_size(*(int(side) for side in last - first + 1))
    if not np.allclose(header.get("chromaticities", _SRGB), _SRGB, atol=0.02):
        raise ValueError("its primaries are not sRGB's (Rec. 709): convert it")
    if not (parts := OpenEXR.File(str(file), separate_channels=True).parts):
        raise ValueError(_DAMAGED)
    channels = parts[0].channels
    names = "YYY" if channels.keys() - {"A"} == {"Y"} else "RGB"
    if not channels.keys() >= set(names):
        raise ValueError(f"its channels are {', '.join(channels)}, not R, G and B, or Y")
    return np.stack([channels[name].pixels for name in names], -1, dtype=np.float32)
