"""OBJ files with their MTL materials.

trimesh reads only the first library, and gives no texture, and no error, for one that is missing
or has options. tests/faces/test_mesh_libraries.py has such files.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from os import fsdecode
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.meshes.parts import Part, is_blank, plain
from facesim.faces.meshes.textures import beside, paint_of
from facesim.faces.meshes.wavefront import read_wavefront
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.io.pictures import read_picture
from facesim.io.srgb import linear_from_srgb

_UNASSIGNED = ("", "(null)", "None")  # what exporters call no material
_MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off)(?=\s))+)\s+")


@dataclass
class _Material:
    color: list[float] = field(default_factory=lambda: [PLAIN_SKIN])
    dissolve: float | None = None
    maya_opacity: float = 1.0
    illum: str = ""
    texture: tuple[Path, str] | None = None  # the MTL file, and the name in it
    uv_options: dict[str, list[float]] = field(default_factory=dict)

    @property
    def opacity(self) -> float:
        """Maya writes no `d`, but illum 4 and its opacity as `Tf`."""
        if self.dissolve is not None:
            return self.dissolve
        return self.maya_opacity if self.illum == "4" else 1.0


def obj_textures(file: Path) -> list[Path]:
    """The textures in use, found without reading the geometry."""
    data = b"\n" + file.read_bytes()
    libraries, used = (
        {fsdecode(name).strip() for name in re.findall(rb"\n%b[ \t]([^\r\n]*)" % keyword, data)}
        for keyword in (b"mtllib", b"usemtl")
    )
    materials = [m for name in libraries for k, m in _library(file, name).items() if k in used]
    return [beside(*m.texture) for m in materials if m.texture and m.opacity >= 0.5]


def obj_parts(file: Path, painted: bool) -> list[Part]:
    """A texture overrides vertex colours, and they override Kd, as in Blender and MeshLab."""
    obj = read_wavefront(file)
    materials: dict[str, _Material] = {}
    for library in obj.libraries:
        try:
            materials |= _library(file, library)
        except ValueError:
            if painted:
                raise
    colors = None
    if not np.isnan(obj.colors).all():
        stored = np.nan_to_num(obj.colors, nan=float(np.nanmean(obj.colors)))
        colors = linear_from_srgb(stored / 255 if stored.max() > 1.5 else stored)
        if len(obj.materials) > 1 and is_blank(colors):
            colors = None

    @cache
    def paint(library: Path, name: str) -> Array:
        return paint_of(read_picture(beside(library, name)))

    parts = []
    for name, own in obj.materials.items():
        if painted and obj.libraries and name not in (*materials, *_UNASSIGNED):
            raise ValueError(f"its material {name} is not in {obj.libraries[0]}")
        # With no usemtl, a library's only material is meant.
        material = materials.get(name) or _Material()
        if not name and len(obj.materials) == len(materials) == 1:
            [material] = materials.values()
        triangles, texels = obj.corners[own, :, 0], obj.corners[own, :, 1]
        if material.opacity < 0.5:  # corneas, tear films and the like would hide what they cover
            continue
        if painted and material.texture:
            if texels.min() < 0 or texels.max() >= len(obj.uv):
                raise ValueError(f"a face with the textured material {name} has no uv")
            scale, offset = (material.uv_options.get(k, [v, v]) for k, v in (("s", 1), ("o", 0)))
            uv = (obj.uv * [*scale, 1][:2] + [*offset, 0][:2]).astype(np.float32)[texels]
            parts.append(Part(obj.vertices, triangles, paint(*material.texture), uv))
        else:
            color = plain(material.color if colors is None else 1.0)
            parts.append(Part(obj.vertices, triangles, color, colors=colors))
    return parts


def _library(file: Path, name: str) -> dict[str, _Material]:
    """An mtllib statement names one file, which may have spaces, or several."""
    names = re.split(r"(?i)(?<=\.mtl)\s+", name)
    return {k: m for one in names for k, m in _materials(beside(file, one)).items()}


def _materials(library: Path) -> dict[str, _Material]:
    materials, material = {}, _Material()
    text = library.read_bytes()
    from_meshlab = b"Converted by Meshlab" in text  # its Kd are its faces' sRGB colours
    for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
        keyword, rest, *_ = [*fsdecode(line).strip().split(maxsplit=1), "", ""]
        match keyword.lower():
            case "newmtl":
                material = materials[rest] = _Material()
            case "kd":
                material.color = [float(word) for word in rest.split()[:3]]
                if from_meshlab:
                    material.color = linear_from_srgb(np.array(material.color)).tolist()
            case "d":
                material.dissolve = float(rest.split()[-1])
            case "tf":
                material.maya_opacity = float(rest.split()[-1])
            case "illum":
                material.illum = rest
            # A shadeless scan has its colours as emission.
            case "map_kd" | "map_ke" as kind if kind == "map_kd" or not material.texture:
                material.uv_options = {}
                while option := _MAP_OPTION.match(rest):
                    if option[1] in ("s", "o"):
                        material.uv_options[option[1]] = list(map(float, option[2].split()))
                    rest = rest[option.end() :]
                material.texture = library, rest
    return materials
