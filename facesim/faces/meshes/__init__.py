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
    """A folder of OBJ, PLY, GLB or STL heads."""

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
