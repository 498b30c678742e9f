"""The geometry of a Wavefront OBJ file: its statements are picked out, and NumPy reads the numbers.

trimesh's reader gives wrong triangles, without an error, for relative indices in a file of several
objects and for concave polygons. tests/faces/test_mesh_libraries.py has such files.
"""

import re
from dataclasses import dataclass
from io import BytesIO
from os import fsdecode
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.meshes.polygons import triangulated


@dataclass(frozen=True, eq=False)
class Wavefront:
    vertices: Array  # (V, 3)
    colors: Array  # (V, 3) as stored; NaN for a vertex with none
    uv: Array  # (U, 2)
    corners: Array  # (T, 3, 2): each corner's vertex and uv, which is −1 if it has none
    materials: dict[str, Array]  # the triangles of each; "" for those before any
    libraries: list[str]  # the MTL files named


def read_wavefront(file: Path) -> Wavefront:
    """Polygons are cut into triangles. Raises ValueError for a statement that cannot be read."""
    text = b"\n" + file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\\\n", b" ")
    points, uv = _numbers(_statements(text, b"v"), 6), _numbers(_statements(text, b"vt"), 2)
    first, *rest = re.split(rb"\n[ \t]*usemtl\b([^\n]*)", text)
    names = ["", *(fsdecode(name.strip()) for name in rest[::2])]
    runs = [_statements(run, b"f") for run in (first, *rest[1::2])]
    corners, sides = _polygons([face for run in runs for face in run], text)
    material = np.repeat(np.repeat(np.arange(len(runs)), [len(run) for run in runs]), sides - 2)
    materials = {
        name: np.flatnonzero((np.array(names) == name)[material])
        for name in dict.fromkeys(name for name, run in zip(names, runs, strict=True) if run)
    }
    corners = corners.take(triangulated(points[:, :3], corners[:, 0], sides), 0)
    libraries = [fsdecode(name.strip()) for name in re.findall(rb"\n[ \t]*mtllib\b([^\n]*)", text)]
    return Wavefront(points[:, :3], points[:, 3:], uv, corners, materials, libraries)


def _statements(text: bytes, keyword: bytes) -> list[bytes]:
    """What follows the keyword on each of its lines, up to any comment."""
    return re.findall(rb"\n[ \t]*%b[ \t]([^\n#]*)" % keyword, text)


def _numbers(lines: list[bytes], columns: int) -> Array:
    """(lines, columns) float32: the first numbers of each line, and NaN where it has fewer."""
    padding = b" nan" * columns + b"\n"
    text = BytesIO(padding.join([*lines, b"", b""]))  # the last row spares NumPy an empty table
    return np.loadtxt(text, np.float32, usecols=range(columns), ndmin=2)[:-1]


def _polygons(faces: list[bytes], text: bytes) -> tuple[Array, Array]:
    """(C, 2) every corner's vertex and uv from 0, polygon after polygon, and (P,) their sides."""
    sides = np.fromiter(map(len, map(bytes.split, faces)), int, len(faces))
    if (sides < 3).any():
        raise ValueError(f"the face '{fsdecode(faces[sides.argmin()])}' has under three corners")
    table = b"/0\n".join([*b" ".join(faces).split(), b"0", b""]).replace(b"//", b"/0/")
    indices = np.loadtxt(BytesIO(table), np.int32, delimiter="/", usecols=(0, 1), ndmin=2)[:-1]
    if (indices < 0).any():  # counted back from the last one before the face
        kinds = np.array(re.findall(rb"\n[ \t]*(v|vt|f)[ \t]", text))
        before = np.cumsum(kinds[:, None] == [b"v", b"vt"], 0)[kinds == b"f"]
        indices += (indices < 0) * (np.repeat(before, sides, 0) + 1)
    return indices - 1, sides
