"""PLY files, as text or binary.

trimesh cannot read a binary file that mixes triangles and quads, as Blender's do, finds no faces
in triangle strips, and drops the colours of a file that also has uv.
tests/faces/test_mesh_libraries.py has such files.
"""

import re
from os import fsdecode
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
from facesim.faces.meshes.parts import Part, faceted, is_blank, plain
from facesim.faces.meshes.polygons import stripped, triangulated
from facesim.faces.meshes.textures import beside, namesakes, read_paint
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.io.srgb import linear_from_srgb

Element = dict[str, Array]  # by property; a list's items are end to end, its lengths under "#NAME"

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_UV_NAMES = ("texture_u", "texture_v"), ("u", "v"), ("s", "t")
_COLOR_NAMES = ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), "rgb"


def ply_textures(file: Path, data: bytes) -> list[Path]:
    """`data` is the file, or enough of it to hold the header."""
    names = re.findall(rb"(?im)^comment TextureFile (.*\S)", data.partition(b"end_header")[0])
    return [beside(file, fsdecode(name)) for name in names]


def ply_parts(file: Path, painted: bool) -> list[Part]:
    """Colours are sRGB. A texture overrides the vertices' colours, and they the faces'."""
    data = file.read_bytes()
    elements = _elements(data)
    vertex, face = elements.get("vertex", {}), elements.get("face", {})
    key = "vertex_indices" if "vertex_indices" in face else "vertex_index"
    if strips := elements.get("tristrips"):  # as Cyberware's scanners write them
        ends = np.cumsum(strips["#vertex_indices"])
        triangles = stripped(np.insert(strips["vertex_indices"].astype(int), ends, -1))
        key, face = (
            "corners",
            {"corners": triangles.ravel(), "#corners": np.full(len(triangles), 3)},
        )
    if not len(face.get(key, ())):
        return []
    vertices, sides = np.column_stack([vertex[axis] for axis in "xyz"]), face[f"#{key}"]
    if sides.min() < 3:
        raise ValueError("a face has fewer than three corners")
    corners = face[key].astype(np.int32)
    places = triangulated(vertices, corners, sides)
    triangles, polygon = corners[places], np.repeat(np.arange(len(sides)), sides - 2)
    names = next((pair for pair in _UV_NAMES if set(pair) <= vertex.keys()), None)
    colors, face_colors = _colors(vertex), _colors(face)
    textures = ply_textures(file, data) if painted else []
    if painted and not textures and colors is None and (names or "texcoord" in face):
        textures = namesakes(file)[:1]  # Blender writes the uv, but not the picture's name
    if textures:
        if np.array_equal(face.get("#texcoord", 0), 2 * sides):
            uv = face["texcoord"].reshape(-1, 2)[places]
        elif names:
            uv = np.column_stack([vertex[name] for name in names])[triangles]
        else:
            raise ValueError("it names a texture, but has no uv")
        numbers = face.get("texnumber", np.zeros(len(sides)))[polygon]
        if numbers.min() < 0 or numbers.max() >= len(textures):
            raise ValueError("a face has a texnumber that no TextureFile goes with")
        return [
            Part(vertices, triangles[own], read_paint(texture), uv[own])
            for number, texture in enumerate(textures)
            if (own := numbers == number).any()
        ]
    if face_colors is not None and (colors is None or is_blank(colors)):
        return [faceted(vertices, triangles, face_colors[polygon])]
    return [Part(vertices, triangles, plain(PLAIN_SKIN if colors is None else 1), colors=colors)]


def _colors(element: Element) -> Array | None:
    for names in _COLOR_NAMES:
        if set(names) <= element.keys():
            stored = np.column_stack([element[name] for name in names])
            is_float = stored.dtype.kind == "f" and stored.max() <= 1.5
            return linear_from_srgb(
                stored / (1 if is_float else 255 if stored.max() < 256 else 65535)
            )
    return None


def _elements(data: bytes) -> dict[str, Element]:
    found = re.match(rb"(?s)(?:\xef\xbb\xbf)?ply\s.*?format (\w+)(.*?)end_header[ \r]*\n", data)
    if not found:
        raise ValueError("it has no PLY header")
    text, big_endian = found[1] == b"ascii", found[1] == b"binary_big_endian"
    # Text becomes one number a cell, and binary is one byte a cell.
    body = data[found.end() :]
    cells = np.fromstring(body, sep=" ") if text else np.frombuffer(body, np.uint8)
    cells.flags.writeable = False
    elements, at = {}, 0
    for block in re.split(r"(?m)^element ", found[2].decode("latin-1"))[1:]:
        name, count = block.split()[:2]
        fields = re.findall(r"(?m)^property\s+(?:list\s+(\w+)\s+)?(\w+)\s+(\S+)", block)
        if fields:
            elements[name], at = _element(cells, at, int(count), fields, big_endian)
    return elements


def _element(
    cells: Array, at: int, count: int, fields: list[tuple[str, str, str]], big_endian: bool
) -> tuple[Element, int]:
    """The entries that start at a cell, and their end. A field is (length's type, type, name)."""
    binary = cells.dtype == np.uint8

    def width(kind: str) -> int:
        return np.dtype(_TYPES.get(kind, kind)).itemsize if kind and binary else int(bool(kind))

    sizes = np.array([[width(counter), width(kind)] for counter, kind, _ in fields])
    starts, end = _walk(cells, at, min(count, len(cells) + 1), sizes, big_endian)
    if end < 0:
        raise ValueError("it is cut short or damaged")
    element = {}
    for k, (_, kind, name) in enumerate(fields):
        (head, size), places, dtype = sizes[k], starts[k], np.dtype(_TYPES.get(kind, kind))
        if head:
            element[f"#{name}"] = lengths = (starts[k + 1] - places - head) // size
            places = np.repeat(places + head - size * (np.cumsum(lengths) - lengths), lengths)
            places += size * np.arange(len(places))
        values = cells
        if binary:  # a view with a value starting at every byte
            stored = dtype.newbyteorder(">" if big_endian else "<")
            values = np.ndarray(max(len(cells) - size + 1, 0), stored, cells, strides=(1,))
        element[name] = values[places].astype(dtype)
    return element, end


@kernel
def _walk(cells: Array, at: int, count: int, sizes: Array, big_endian: bool) -> tuple[Array, int]:
    """Where each entry's fields start, (fields + 1, count), and the end: −1 if past the file's.

    `sizes` (fields, 2) are the cells of a list's length, or 0, and those of one item.
    """
    starts = np.empty((len(sizes) + 1, count), np.int64)
    for entry in range(count):
        for field in range(len(sizes)):
            starts[field, entry] = at
            head, length = sizes[field, 0], 0.0 if sizes[field, 0] else 1.0
            if at + head > len(cells):
                return starts, -1
            for k in range(head):
                length = 256 * length + cells[at + (k if big_endian else head - 1 - k)]
            if not 0 <= length * sizes[field, 1] <= len(cells) - at - head:
                return starts, -1
            at += head + int(length) * sizes[field, 1]
        starts[len(sizes), entry] = at
    return starts, at
