"""OBJ files with their MTL materials.

trimesh reads only the first library, and gives no texture, and no error, for one that is missing
or has options. tests/faces/test_mesh_libraries.py has such files.
"""

import re
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from os import fsdecode
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.meshes.parts import Part, is_blank, plain
from facesim.faces.meshes.remembering import remembered
from facesim.faces.meshes.textures import alpha_of, beside, opaque, paint_of, read_paint, sampled
from facesim.faces.meshes.wavefront import Wavefront, read_wavefront
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.faces.morphable.model_cache import Arrays
from facesim.io.digest import file_digest
from facesim.io.pictures import read_picture
from facesim.io.srgb import linear_from_srgb

_UNASSIGNED = ("", "(null)", "None")  # what exporters call no material
_SPACE_BETWEEN = re.compile(r"(?i)(?<=\.mtl)\s+")
_MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz])(?=\s))+)\s+")


@dataclass(frozen=True)
class _Map:
    """A picture that a material names, and how it lies."""

    library: Path
    name: str
    scale: tuple[float, ...]
    offset: tuple[float, ...]

    @property
    def file(self) -> Path:
        return beside(self.library, self.name)

    def placed(self, uv: Array) -> Array:
        return np.asarray(uv * self.scale + self.offset, np.float32)

    def plane(self) -> Array:
        """(H, W) 0–1: its alpha or, if that is 1 all over, its grey level."""
        values = read_picture(self.file)
        if (alpha := alpha_of(values)).min() < 1:
            return alpha
        return np.asarray(paint_of(values, "linear").mean(2))


@dataclass
class _Material:
    color: list[float] = field(default_factory=lambda: [PLAIN_SKIN])
    dissolve: float | None = None
    transparency: float | None = None
    maya_opacity: float = 1.0
    illum: str = ""
    roughness: float | None = None
    maps: dict[str, _Map] = field(default_factory=dict)  # by keyword, in lower case

    @property
    def texture(self) -> _Map | None:
        """A shadeless scan has its colours as emission."""
        return self.maps.get("map_kd") or self.maps.get("map_ke")

    def opacity(self, tr_is_opacity: bool = False) -> float:
        """Maya writes no `d`, but illum 4 and its opacity as `Tf`."""
        if self.dissolve is not None:
            return self.dissolve
        if self.transparency is not None:
            return self.transparency if tr_is_opacity else 1 - self.transparency
        return self.maya_opacity if self.illum == "4" else 1.0


def obj_textures(file: Path) -> list[Path]:
    """The textures in use, found without reading the geometry."""
    libraries, used = _named(file, b"mtllib", b"usemtl")
    materials = [m for name in libraries for k, m in _library(file, name).items() if k in used]
    return [m.texture.file for m in materials if m.texture and m.opacity() >= 0.5]


def lacks_materials(file: Path) -> bool:
    """Whether it is an OBJ file that names MTL files, of which none is there."""
    [libraries] = _named(file, b"mtllib") if file.suffix.lower() == ".obj" else [set()]
    for name in (one for names in libraries for one in _SPACE_BETWEEN.split(names)):
        with suppress(ValueError):
            beside(file, name)
            return False
    return bool(libraries)


def obj_parts(file: Path, painted: bool) -> list[Part]:
    """A texture overrides vertex colours, and they override Kd, as in Blender and MeshLab."""
    obj = _geometry(file)
    materials: dict[str, _Material] = {}
    for library in obj.libraries:
        with _needed_if(painted):
            materials |= _library(file, library)
    colors = None
    if not np.isnan(obj.colors).all():
        stored = np.nan_to_num(obj.colors, nan=float(np.nanmean(obj.colors)))
        colors = linear_from_srgb(stored / 255 if stored.max() > 1.5 else stored)
        if len(obj.materials) > 1 and is_blank(colors):
            colors = None
    if list(obj.materials) == [""] and len(materials) == 1:  # with no usemtl, that one is meant
        [materials[""]] = materials.values()
    # Some programs write opacity as Tr. They give themselves away by hiding most of the mesh.
    main = materials.get(max(obj.materials, key=lambda n: len(obj.materials[n]), default=""))
    tr_is_opacity = main is not None and main.transparency == 1
    paint, parts = cache(read_paint), []
    for name, own in obj.materials.items():
        if painted and obj.libraries and name not in (*materials, *_UNASSIGNED):
            raise ValueError(f"its material {name} is not in {obj.libraries[0]}")
        material = materials.get(name) or _Material()
        triangles, texels = obj.corners[own, :, 0], obj.corners[own, :, 1]
        if (opacity := material.opacity(tr_is_opacity)) < 0.5:
            continue  # corneas, tear films and the like would hide what they cover
        uv = obj.uv[texels] if texels.min() >= 0 and texels.max() < len(obj.uv) else None
        roughness: Array | float | None = material.roughness
        if uv is not None and (cover := material.maps.get("map_d")):
            with _needed_if(painted):
                shown = opaque(np.full(uv.shape[:2], opacity), 0.5, cover.plane(), cover.placed(uv))
                triangles, uv = triangles[shown], uv[shown]
        if painted and uv is not None and (rough := material.maps.get("map_pr")):
            with suppress(ValueError):  # no matte image needs it
                at_corners = sampled(rough.plane(), rough.placed(uv))
                roughness = np.zeros(len(obj.vertices))
                np.put(roughness, triangles, at_corners)
        if painted and (texture := material.texture):
            if uv is None:
                raise ValueError(f"a face with the textured material {name} has no uv")
            uv = texture.placed(uv)
            parts.append(Part(obj.vertices, triangles, paint(texture.file), uv, None, roughness))
        else:
            color = plain(material.color if colors is None else 1.0)
            parts.append(Part(obj.vertices, triangles, color, None, colors, roughness))
    return parts


def _needed_if(painted: bool) -> AbstractContextManager[None]:
    """A head that is to be grey does without a library or a picture that cannot be read."""
    return nullcontext() if painted else suppress(ValueError)


def _geometry(file: Path) -> Wavefront:
    """Parsed once for its content, as that takes longer than rendering it under many lights."""

    def parse() -> Arrays:
        obj = read_wavefront(file)
        arrays = {name: getattr(obj, name) for name in ("vertices", "colors", "uv", "corners")}
        arrays |= {f"usemtl {k}": own for k, own in enumerate(obj.materials.values())}
        return arrays | {"names": np.array([*obj.materials]), "libraries": np.array(obj.libraries)}

    kept = remembered("obj", parse, file_digest(file))
    materials = {name: kept[f"usemtl {k}"] for k, name in enumerate(kept["names"].tolist())}
    geometry = kept["vertices"], kept["colors"], kept["uv"], kept["corners"]
    return Wavefront(*geometry, materials, kept["libraries"].tolist())


def _named(file: Path, *keywords: bytes) -> list[set[str]]:
    """What follows each keyword, wherever the file has it."""
    data = b"\n" + file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    return [
        {fsdecode(name).strip() for name in re.findall(rb"\n%b[ \t]([^\r\n]*)" % keyword, data)}
        for keyword in keywords
    ]


def _library(file: Path, name: str) -> dict[str, _Material]:
    """An mtllib statement names one file, which may have spaces, or several."""
    names = _SPACE_BETWEEN.split(name)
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
            case "tr":
                material.transparency = float(rest.split()[-1])
            case "pr":
                material.roughness = float(rest.split()[0])
            case "map_kd" | "map_ke" | "map_d" | "map_pr" as kind if rest:
                options: dict[str, list[float]] = {"s": [1], "o": [0]}
                while option := _MAP_OPTION.match(rest):
                    if option[1] in options:
                        options[option[1]] = list(map(float, option[2].split()))
                    rest = rest[option.end() :]
                scale, offset = (*options["s"], 1)[:2], (*options["o"], 0)[:2]
                material.maps[kind] = _Map(library, rest, scale, offset)
    return materials
