"""The scene and the materials of a glTF file, as the glTF 2.0 specification draws them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.meshes.gltf_data import Entry, Gltf, extension
from facesim.faces.meshes.parts import Part, plain
from facesim.faces.meshes.polygons import stripped, triangulated
from facesim.faces.meshes.textures import alpha_of, opaque, paint_of, sampled
from facesim.faces.morphable.model import PLAIN_SKIN

_TRIANGLES, _STRIP, _FAN = 4, 5, 6  # the lower modes are points and lines
_CLAMP, _MIRROR = 33071, 33648
_GLOSSY = "KHR_materials_pbrSpecularGlossiness"
# Of the extensions that a file may require, those that we read or that change no matte image.
_KNOWN = (
    *("KHR_materials_", "KHR_lights_", "KHR_texture_", "EXT_texture_webp", "EXT_texture_avif"),
    *("KHR_mesh_quantization", "KHR_draco_", "EXT_meshopt_", "KHR_meshopt_"),
)


def gltf_parts(file: Path, painted: bool) -> list[Part]:
    """Base colour factor × texture × vertex colour, of which only the texture is sRGB."""
    gltf = Gltf(file)
    header = gltf.header
    if unread := [n for n in header.get("extensionsRequired", ()) if not n.startswith(_KNOWN)]:
        raise ValueError(f"it needs {unread[0]}: export it without")
    nodes = header.get("nodes", [])
    parents = {child: k for k, node in enumerate(nodes) for child in node.get("children", ())}

    @cache
    def world_from(node: int) -> Array:
        own = _matrix(nodes[node])
        return world_from(parents[node]) @ own if node in parents else own

    if header.get("scenes"):
        roots = header["scenes"][header.get("scene", 0)].get("nodes", [])
    else:
        roots = [k for k in range(len(nodes)) if k not in parents]
    materials, parts = _Materials(gltf, painted), []
    for number in _descendants(nodes, roots):
        node = nodes[number]
        mesh = header["meshes"][node["mesh"]] if "mesh" in node else {}
        for primitive in mesh.get("primitives", ()):
            mode = primitive.get("mode", _TRIANGLES)
            if mode < _TRIANGLES or "POSITION" not in primitive["attributes"]:
                continue
            attributes, corners = gltf.primitive(primitive)
            points = attributes["POSITION"].astype(float)
            keys = node.get("weights", mesh.get("weights", ()))
            for weight, target in zip(keys, primitive.get("targets", ()), strict=False):
                if weight and "POSITION" in target:
                    points += weight * gltf.array(target["POSITION"])
            if "skin" in node:  # its joints place it, and its node does not
                place = _skinning(gltf, header["skins"][node["skin"]], attributes, world_from)
            else:
                place = world_from(number)
            points = (place[..., :3, :3] @ points[..., None])[..., 0] + place[..., :3, 3]
            if mode == _STRIP:
                triangles = stripped(corners)
            elif mode == _FAN:
                triangles = corners[triangulated(points, corners, np.array([len(corners)]))]
            else:
                triangles = corners.reshape(-1, 3)
            if len(triangles):
                parts.append(materials.part(primitive, attributes, points, triangles))
    return parts


def _descendants(nodes: list[Entry], roots: list[int]) -> Iterator[int]:
    for root in roots:
        yield root
        yield from _descendants(nodes, nodes[root].get("children", []))


def _matrix(node: Entry) -> Array:
    """(4, 4) from a node's frame to its parent's."""
    from scipy.spatial.transform import Rotation

    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    turn = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
    matrix[:3, :3], matrix[:3, 3] = turn * node.get("scale", 1), node.get("translation", 0)
    return matrix


def _skinning(
    gltf: Gltf, skin: Entry, attributes: dict[str, Array], world_from: Callable[[int], Array]
) -> Array:
    """(V, 4, 4) each vertex's blend of its joints' moves."""
    joints = np.array([world_from(joint) for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        bound = gltf.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4)[: len(joints)]
        joints = joints @ bound.transpose(0, 2, 1)
    sets = [name.removeprefix("JOINTS") for name in attributes if name.startswith("JOINTS_")]
    if not sets:
        return np.eye(4)
    numbers, weights = (np.hstack([attributes[k + n] for n in sets]) for k in ("JOINTS", "WEIGHTS"))
    blend = np.einsum("vj,vjab->vab", weights, joints[numbers])
    total = blend[:, 3:, 3:]  # of the weights, which rounding leaves a little off 1
    return np.where(total > 0, blend / np.maximum(total, 1e-9), np.eye(4))


class _Materials:
    """Paints a file's primitives, and decodes each picture once."""

    def __init__(self, gltf: Gltf, painted: bool) -> None:
        self._header, self._painted = gltf.header, painted
        self._picture = cache(gltf.picture)
        self._paint = cache(self._new_paint)

    def part(
        self, primitive: Entry, attributes: dict[str, Array], points: Array, triangles: Array
    ) -> Part:
        """Without the triangles that one would see through."""
        material = (
            self._header["materials"][primitive["material"]] if "material" in primitive else {}
        )
        colors = attributes.get("COLOR_0")
        if colors is not None and colors.dtype.kind == "u":
            colors = colors / np.iinfo(colors.dtype).max
        factor, use = _base_color(material)
        if "material" not in primitive and colors is None:
            factor[:3] = PLAIN_SKIN
        glass = extension(material, "KHR_materials_transmission")
        if glass.get("transmissionFactor", 0) > 0.5 and "transmissionTexture" not in glass:
            triangles = triangles[:0]
        elif (mode := material.get("alphaMode", "OPAQUE")) != "OPAQUE":
            alpha = np.full(triangles.shape, factor[3])
            if colors is not None and colors.shape[1] == 4:
                alpha *= colors[triangles, 3]
            cutoff = material.get("alphaCutoff", 0.5) if mode == "MASK" else 0.5
            shown = opaque(alpha, cutoff)
            with suppress(ValueError):  # a missing texture is an error below, if it is painted
                if use:
                    cover, uv = alpha_of(self._picture(use["index"])), _uv(use, attributes)
                    shown = opaque(alpha, cutoff, cover, uv[triangles])
            triangles = triangles[shown]
        colors = None if colors is None else colors[:, :3]
        if not self._painted or not len(triangles):
            return Part(points, triangles, plain(factor[:3]))
        roughness = self._roughness(material, attributes)
        if not use:
            return Part(points, triangles, plain(factor[:3]), None, colors, roughness)
        paint, uv = self._wrapped(use["index"], tuple(factor[:3]), _uv(use, attributes)[triangles])
        return Part(points, triangles, paint, uv, colors, roughness)

    def _roughness(self, material: Entry, attributes: dict[str, Array]) -> Array | float | None:
        """At each vertex; None unless the material states it."""
        if glossy := extension(material, _GLOSSY):
            factor, use = glossy.get("glossinessFactor"), glossy.get("specularGlossinessTexture")
        else:
            base = material.get("pbrMetallicRoughness", {})
            factor, use = base.get("roughnessFactor"), base.get("metallicRoughnessTexture")
        if use:
            with suppress(ValueError):  # no matte image needs it
                values = self._picture(use["index"])
                green = values[..., 1 if values.shape[2] > 2 else 0] / np.iinfo(values.dtype).max
                stored = sampled(alpha_of(values) if glossy else green, _uv(use, attributes))
                factor = stored * (1 if factor is None else factor)
        return 1 - factor if glossy and factor is not None else factor

    def _wrapped(self, texture: int, factor: tuple[float, ...], uv: Array) -> tuple[Array, Array]:
        """A paint and uv that show by repeating what the sampler shows by clamping or mirroring."""
        entry = self._header["textures"][texture]
        sampler = self._header["samplers"][entry["sampler"]] if "sampler" in entry else {}
        margins = []
        for axis, key in enumerate(("wrapS", "wrapT")):
            size, places = self._paint(texture, factor).shape[1 - axis], uv[..., axis]
            beyond = max(-places.min(), places.max() - 1)
            if sampler.get(key) == _MIRROR and beyond > 0:
                margins.append((size // 2, size - size // 2, "symmetric"))
            elif sampler.get(key) in (_CLAMP, _MIRROR):
                margin = 1 + int(np.ceil(np.clip(beyond, 0, 1) * size))
                margins.append((margin, margin, "edge"))
                places = np.clip(places, -1, 2)
            else:
                margins.append((0, 0, "wrap"))
            before, after, _ = margins[-1]
            uv[..., axis] = (places * size + before) / (size + before + after)
        return self._paint(texture, factor, *margins), uv

    def _new_paint(
        self, texture: int, factor: tuple[float, ...], *margins: tuple[int, int, Any]
    ) -> Array:
        """`margins` are texels before and after, and NumPy's way to fill them: along u, then v."""
        if not margins:
            return paint_of(self._picture(texture)) * np.array(factor, np.float32)
        paint = self._paint(texture, factor)
        (left, right, across), (below, above, upwards) = margins
        if left:
            paint = np.pad(paint, ((0, 0), (left, right), (0, 0)), across)
        if below:
            paint = np.pad(paint, ((above, below), (0, 0), (0, 0)), upwards)
        return paint


def _base_color(material: Entry) -> tuple[Array, Entry | None]:
    """The RGBA factor, and the use of a texture if there is one."""
    base = material.get("pbrMetallicRoughness", {})
    factor, use = base.get("baseColorFactor", [1] * 4), base.get("baseColorTexture")
    if glossy := extension(material, _GLOSSY):
        factor, use = glossy.get("diffuseFactor", [1] * 4), glossy.get("diffuseTexture")
    if not use and "emissiveTexture" in material:  # a shadeless scan
        factor, use = [*material.get("emissiveFactor", [1] * 3), 1], material["emissiveTexture"]
    return np.array(factor, float), use


def _uv(use: Entry, attributes: dict[str, Array]) -> Array:
    """(V, 2) where a texture lies, with v upwards."""
    move = extension(use, "KHR_texture_transform")
    name = f"TEXCOORD_{move.get('texCoord', use.get('texCoord', 0))}"
    if name not in attributes:
        raise ValueError("a textured part has no uv")
    cos, sin = np.cos(move.get("rotation", 0)), np.sin(move.get("rotation", 0))
    scaled = attributes[name].astype(float) * move.get("scale", 1)
    return np.asarray(
        (scaled @ [[cos, -sin], [sin, cos]] + move.get("offset", 0)) * [1, -1] + [0, 1]
    )
