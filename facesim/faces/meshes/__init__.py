"""A folder of OBJ, PLY, GLB or STL heads, as scanners and Blender write them.

faces=meshes faces.path=scans [faces.units=m faces.up=+z faces.forward=-y]
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.faces.base import Albedo, Align, FileCount, Heads, Location, first
from facesim.faces.meshes.folders import mesh_files
from facesim.io.files import existing

Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z", "x", "y", "z"]
Units = Literal["mm", "cm", "in", "dm", "m"] | Annotated[float, Meta(ge=1e-6, le=1e6)]

_CREASE = 50.0  # degrees: a hexagonal prism has hard edges, and an octagonal one is round


@documented
@dataclass(frozen=True)
class Meshes:
    """A folder of OBJ, PLY, GLB, glTF or STL heads.

    Each file, at any depth, is a face, named by its stem. Where stems repeat, `anna/model.obj` is
    named `anna`. Every file is read and aligned before any is rendered.

    Parts are joined, polygons and strips are cut into triangles, and vertices at one place are
    merged, so seams make no creases. Any winding will do. Normals are computed afresh, and normal
    maps are ignored. A triangle that is mostly transparent, such as a cornea or a lash card, is
    left out, and the rest are opaque. Textures are reduced to 4,096 pixels a side. A PNG's own
    gamma counts, except in glTF.

    Landmarks that are not given are found from the mesh, so every head has all 68. The mesh is
    drawn from up to 26 sides, a face is sought at every size from a mask to a whole body, and the
    built-in head is fitted to its depth, normals and texture. A mesh with two faces gives one of
    them. If you state `units`, `up` or `forward`, a face that contradicts them is an error. Found
    faces and parsed OBJ text are cached by their content.

    `align=none` keeps a mesh's coordinates, with the camera centred on the origin. It applies the
    units and axes that you state, and infers none. A mesh under 10 units long then needs `units`.
    """

    path: Location = None
    count: FileCount = None
    units: Annotated[
        Units | None, Meta(description="of the files, or mm per unit; null infers them")
    ] = None
    up: Annotated[Axis | None, Meta(description="the axis to the crown; null infers it")] = None
    forward: Annotated[Axis | None, Meta(description="the axis the nose is on; null infers it")] = (
        None
    )
    align: Align = "eyes"
    albedo: Albedo = None
    crease: Annotated[
        Annotated[float, Meta(ge=0, le=180)] | None,
        Meta(description="edges that bend more are hard; null is 180, or 50 with align=none"),
    ] = None

    def __post_init__(self) -> None:
        if self.up and self.forward and self.up[-1] == self.forward[-1]:
            raise InputError("faces.up and faces.forward must be different axes.")

    def heads(self, seed: int) -> Heads:
        from facesim.faces.meshes.loading import Loader
        from facesim.faces.meshes.placing import Stated

        folder = existing(self.path, "faces.path")
        found = mesh_files(folder)
        labels = tuple(first(list(found), self.count, folder))
        aligned = self.align == "eyes"
        crease = (180 if aligned else _CREASE) if self.crease is None else self.crease
        stated = Stated(self.units, self.up, self.forward)
        loader = Loader([found[label] for label in labels], self.albedo, crease, stated, aligned)
        return Heads(labels, loader, aligned, sampled=False, digest=loader.digest)
