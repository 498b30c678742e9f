"""glTF files, through trimesh, which gives grey for a texture that it cannot load."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.exchange.gltf import load_glb, load_gltf
from trimesh.scene.transforms import SceneGraph

from facesim.compute.arrays import Array
from facesim.faces.meshes.parts import Part, plain
from facesim.faces.meshes.textures import beside, paint_of
from facesim.faces.morphable.model import PLAIN_SKIN

_UNREAD = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_texture_transform"}


def gltf_files(file: Path) -> list[Path]:
    """The colour textures that a .gltf file keeps beside it."""
    header = _plain_header(file.read_bytes())
    return [beside(file, unquote(image["uri"])) for image in _color_images(header)]


def gltf_parts(file: Path, painted: bool) -> list[Part]:
    """Base colour factor × texture × vertex colour, of which only the texture is sRGB."""
    data, binary = file.read_bytes(), file.suffix.lower() == ".glb"
    end = 20 + int.from_bytes(data[12:16], "little")
    header = _plain_header(data[20:end] if binary else data)
    files = {
        entry["uri"]: beside(file, unquote(entry["uri"])).read_bytes()
        for entry in [
            *filter(_is_file, header.get("buffers", ())),
            *_color_images(header) * painted,
        ]
    }
    text = json.dumps(header).encode()
    if binary:
        text += b" " * (-len(text) % 4)
        lengths = np.array([20 + len(text) + len(data) - end, len(text)], "<u4").tobytes()
        text = data[:8] + lengths + data[16:20] + text + data[end:]
    scene = (load_glb if binary else load_gltf)(BytesIO(text), resolver=files)
    graph = SceneGraph(scene["base_frame"])
    for node in scene["graph"]:
        graph.update(**node)
    paints: dict[int, Array] = {}
    parts = []
    for node in graph.nodes_geometry:
        placement, name = graph[node]
        shape = scene["geometry"][name]
        visual = shape.get("visual")
        material: Any = getattr(visual, "material", None)
        factor = getattr(material, "baseColorFactor", None)
        factor = np.ones(4) if factor is None else factor / 255
        if "faces" not in shape or (factor[3] < 0.5 and material.alphaMode in ("BLEND", "MASK")):
            continue
        colors = shape.get("vertex_colors", visual and visual.vertex_attributes.get("color"))
        if colors is not None:
            colors = colors[:, :3] / (np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else 1)
        paint, uv = plain(PLAIN_SKIN if material is None and colors is None else factor[:3]), None
        if painted and (image := getattr(material, "baseColorTexture", None)) is not None:
            if visual.uv is None:
                raise ValueError(f"its textured part {name} has no uv")
            if id(material) not in paints:
                paints[id(material)] = paint * paint_of(np.asarray(image.convert("RGB")))
            paint, uv = paints[id(material)], visual.uv[shape["faces"]]
        vertices = trimesh.transform_points(shape["vertices"], placement)
        parts.append(Part(vertices, shape["faces"], paint, uv, colors))
    if painted:
        _require_textures(header, scene["geometry"].values())
    return parts


def _plain_header(text: bytes) -> dict[str, Any]:
    """With all colour as base colour on the first uv set, as trimesh reads no other."""
    header: dict[str, Any] = json.loads(text)
    if unread := _UNREAD.intersection(header.get("extensionsUsed", ())):
        raise ValueError(f"it uses {min(unread)}: export it without")
    meshes, materials = header.get("meshes", []), header.get("materials", [])
    if any(any(owner.get("weights", ())) for owner in (*meshes, *header.get("nodes", ()))):
        raise ValueError("it has a shape key that is not at 0: apply it, or export it as OBJ")
    for material in materials:
        base = material.setdefault("pbrMetallicRoughness", {})
        if "emissiveTexture" in material and "baseColorTexture" not in base:  # a shadeless scan
            base["baseColorTexture"] = material["emissiveTexture"]
            base["baseColorFactor"] = [*material.get("emissiveFactor", (1, 1, 1)), 1]
        glass = material.get("extensions", {}).get("KHR_materials_transmission", {})
        if glass.get("transmissionFactor", 0) > 0.5 and "transmissionTexture" not in glass:
            material["alphaMode"], base["baseColorFactor"] = "BLEND", [1.0, 1.0, 1.0, 0.0]
        for other in ("normalTexture", "occlusionTexture", "emissiveTexture"):
            material.pop(other, None)
        base.pop("metallicRoughnessTexture", None)
    for piece in (p for mesh in meshes for p in mesh["primitives"] if "material" in p):
        texture = materials[piece["material"]]["pbrMetallicRoughness"].get("baseColorTexture", {})
        if uv_set := texture.get("texCoord"):
            piece["attributes"]["TEXCOORD_0"] = piece["attributes"][f"TEXCOORD_{uv_set}"]
    return header


def _is_file(entry: dict[str, Any]) -> bool:
    return not entry.get("uri", "data:").startswith("data:")


def _color_images(header: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that are files of their own."""
    uses = []
    for material in header.get("materials", ()):
        glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
        uses += [
            material["pbrMetallicRoughness"].get("baseColorTexture"),
            glossy.get("diffuseTexture"),
        ]
    textures = [header["textures"][use["index"]] for use in uses if use]
    return list(
        filter(_is_file, (header["images"][t["source"]] for t in textures if "source" in t))
    )


def _require_textures(header: dict[str, Any], shapes: Any) -> None:
    materials = [m.get("pbrMetallicRoughness", {}) for m in header.get("materials", ())]
    pieces = [piece for mesh in header.get("meshes", ()) for piece in mesh["primitives"]]
    named = sum("baseColorTexture" in materials[p["material"]] for p in pieces if "material" in p)
    loaded = (getattr(shape.get("visual"), "material", None) for shape in shapes)
    if sum(getattr(m, "baseColorTexture", None) is not None for m in loaded) < named:
        files = [i["uri"] for i in header.get("images", ()) if i.get("uri", "data:")[:5] != "data:"]
        raise ValueError(f"a texture is missing or unreadable {files or ''}".strip())
