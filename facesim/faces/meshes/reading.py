"""A mesh file and its landmarks, in the file's own coordinates."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path

from facesim.errors import naming
from facesim.faces.meshes.gltf import gltf_parts
from facesim.faces.meshes.landmark_table import read_landmarks
from facesim.faces.meshes.obj import obj_parts, obj_textures
from facesim.faces.meshes.parts import Part, join, plain
from facesim.faces.meshes.ply import ply_parts, ply_textures
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.io.files import refuse_pointer
from facesim.renderers.scene import Mesh

_HEADER_BYTES = 2**16


def require_companions(file: Path, painted: bool) -> None:
    """A quick look for what is most often wrong: missing textures, and faulty landmarks."""
    read_landmarks(file)
    with naming(file):
        refuse_pointer(file)
        match file.suffix.lower() if painted else "":
            case ".obj":
                obj_textures(file)
            case ".ply":
                with file.open("rb") as stream:
                    ply_textures(file, stream.read(_HEADER_BYTES))


def read_mesh(file: Path, albedo: float | None, materials: bool = True) -> Mesh:
    """With an `albedo`, the head is that grey. Then, or without `materials`, none need be there."""
    with naming(file):
        parts = _parts(file, painted=albedo is None and materials)
        if albedo is not None:
            parts = [Part(part.vertices, part.triangles, plain(albedo)) for part in parts]
        mesh = join(parts)
        if not mesh.albedo.any() or (mesh.texture is not None and not mesh.texture.any()):
            raise ValueError("its colour is black all over (faces.albedo=0.7 paints it grey)")
    return replace(mesh, landmarks=read_landmarks(file))


def _parts(file: Path, painted: bool) -> list[Part]:
    match file.suffix.lower():
        case ".obj":
            return obj_parts(file, painted)
        case ".ply":
            return ply_parts(file, painted)
        case ".stl":
            return _stl_parts(file.read_bytes())
    return gltf_parts(file, painted)


def _stl_parts(data: bytes) -> list[Part]:
    import trimesh  # slow to import

    if len(data) != 84 + 50 * int.from_bytes(data[80:84], "little"):  # text, not binary
        if b"endsolid" not in data.lower():
            raise ValueError("it is cut short or damaged")
        data = data.decode("ascii", "ignore").encode()  # trimesh would guess a name's encoding
    mesh = trimesh.load_mesh(BytesIO(data), "stl", process=False)
    return [Part(mesh.vertices, mesh.faces, plain(PLAIN_SKIN))]
