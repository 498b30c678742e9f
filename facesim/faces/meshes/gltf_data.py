"""The header, arrays and pictures of a glTF 2.0 or GLB file.

trimesh misreads normalised and sparse arrays, and leaves out skins, shape keys and triangle fans,
all without an error. tests/faces/test_gltf.py has such files.
"""

import json
from base64 import b64decode
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image

from facesim.compute.arrays import Array
from facesim.faces.meshes.textures import beside

Entry = dict[str, Any]  # an object of the header

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def extension(entry: Entry, *names: str) -> Entry:
    """The first of these extensions that the entry has, or an empty one."""
    extensions = entry.get("extensions", {})
    return next((extensions[name] for name in names if name in extensions), {})


class Gltf:
    def __init__(self, file: Path) -> None:
        data = file.read_bytes()
        self._file, self._inside = file, b""
        if data.startswith(b"glTF"):  # whatever its suffix says
            end = 20 + int.from_bytes(data[12:16], "little")
            if len(data) < int.from_bytes(data[8:12], "little"):
                raise ValueError("it is cut short")
            data, self._inside = data[20:end], data[end + 8 :]
        self.header: Entry = json.loads(data.decode("utf-8-sig", "replace"))
        if not str(self.header.get("asset", {}).get("version", 2)).startswith("2"):
            raise ValueError("it is not glTF 2")
        self._buffers: dict[int, bytes] = {}
        self._views: dict[int, bytes] = {}

    def array(self, index: int) -> Array:
        """(count, width) an accessor's values; normalised integers become fractions."""
        accessor = self.header["accessors"][index]
        shape, kind = (accessor["count"], _WIDTHS[accessor["type"]]), accessor["componentType"]
        if "bufferView" in accessor:
            values = self._table(accessor, shape, kind)
        else:
            values = np.zeros(shape, _TYPES[kind])
        if sparse := accessor.get("sparse"):
            count, places = sparse["count"], sparse["indices"]
            rows = self._table(places, (count, 1), places["componentType"])[:, 0]
            values[rows] = self._table(sparse["values"], (count, shape[1]), kind)
        return _fractions(values, accessor)

    def primitive(self, primitive: Entry) -> tuple[dict[str, Array], Array]:
        """Its attributes by name, and its (N,) vertex numbers."""
        attributes = {name: self.array(index) for name, index in primitive["attributes"].items()}
        if draco := extension(primitive, "KHR_draco_mesh_compression"):
            from DracoPy import decode

            mesh = decode(self._view(draco["bufferView"]))
            for name, number in draco["attributes"].items():
                accessor = self.header["accessors"][primitive["attributes"][name]]
                values = mesh.get_attribute_by_unique_id(number)["data"]
                attributes[name] = _fractions(values, accessor)
            return attributes, np.ravel(mesh.faces).astype(int)
        if "indices" in primitive:
            return attributes, self.array(primitive["indices"])[:, 0].astype(int)
        return attributes, np.arange(len(attributes["POSITION"]))

    def picture(self, texture: int) -> Array:
        """(H, W, C) a texture's stored values. glTF ignores a picture's own gamma and turn."""
        from imagecodecs import png_decode

        entry = self.header["textures"][texture]
        if "source" not in entry:
            entry = extension(entry, "EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu")
        image = self.header["images"][entry["source"]]
        data = self._fetch(image["uri"]) if "uri" in image else self._view(image["bufferView"])
        if data.startswith(b"\xabKTX 20"):
            return np.asarray(_gltfpack("opengl_basisu").open(data).transcode("rgba8").data)
        try:
            if data.startswith(b"\x89PNG"):  # Pillow would cut or clip 16 bits
                return np.atleast_3d(png_decode(data))
            with Image.open(BytesIO(data)) as opened:
                return np.asarray(opened.convert("RGBA" if opened.has_transparency_data else "RGB"))
        except (OSError, RuntimeError, ValueError):
            name = image.get("uri", "")[:80] or image.get("name", entry["source"])
            raise ValueError(f"its texture {name} is cut short or is no picture") from None

    def _table(self, place: Entry, shape: tuple[int, int], kind: int) -> Array:
        view, dtype = place["bufferView"], np.dtype(_TYPES[kind])
        stride = self.header["bufferViews"][view].get("byteStride") or shape[1] * dtype.itemsize
        start = place.get("byteOffset", 0)
        return np.ndarray(shape, dtype, self._view(view), start, (stride, dtype.itemsize)).copy()

    def _view(self, index: int) -> bytes:
        if index not in self._views:
            view = self.header["bufferViews"][index]
            if packed := extension(view, "EXT_meshopt_compression", "KHR_meshopt_compression"):
                layout = packed["count"], packed["byteStride"], packed["mode"], packed.get("filter")
                rows = _gltfpack("meshopt").decode_gltf_buffer(self._slice(packed), *layout)
                self._views[index] = rows.tobytes()
            else:
                self._views[index] = self._slice(view)
        return self._views[index]

    def _slice(self, view: Entry) -> bytes:
        if (index := view["buffer"]) not in self._buffers:
            uri = self.header["buffers"][index].get("uri")
            self._buffers[index] = self._fetch(uri) if uri else self._inside
        start = view.get("byteOffset", 0)
        if start + view["byteLength"] > len(self._buffers[index]):
            raise ValueError("its data are cut short")
        return self._buffers[index][start : start + view["byteLength"]]

    def _fetch(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return b64decode(uri.partition(",")[2])
        return beside(self._file, unquote(uri)).read_bytes()


def _fractions(values: Array, accessor: Entry) -> Array:
    if accessor.get("normalized") and values.dtype.kind in "iu":
        return np.maximum(values / np.iinfo(values.dtype).max, -1)
    return values


def _gltfpack(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise ValueError("it is compressed, and needs: pip install 'facesim[gltfpack]'") from None
