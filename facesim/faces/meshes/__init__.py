"""A folder of OBJ, PLY, GLB or STL heads, as scanners and Blender write them.

faces=meshes faces.path=scans [faces.units=m faces.up=+z faces.forward=-y]
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from unicodedata import normalize

from msgspec import Meta

from facesim.errors import InputError
from facesim.faces.base import Albedo, Align, FileCount, Heads, Location, first
from facesim.io.files import existing

Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z", "x", "y", "z"]
Units = Literal["mm", "cm", "in", "dm", "m"] | Annotated[float, Meta(ge=1e-6, le=1e6)]

_SUFFIXES = (".obj", ".ply", ".glb", ".gltf", ".stl")
_CREASE = 50.0  # degrees: a hexagonal prism has hard edges, and an octagonal one is round


@dataclass(frozen=True)
class Meshes:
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

        folder = existing(self.path, "faces.path")
        found = _mesh_files(folder)
        labels = tuple(first(list(found), self.count, folder))
        aligned = self.align == "eyes"
        crease = (180 if aligned else _CREASE) if self.crease is None else self.crease
        stated = self.units, self.up, self.forward
        loader = Loader([found[label] for label in labels], self.albedo, crease, stated, aligned)
        return Heads(labels, loader, aligned, sampled=False, digest=loader.digest)


def _mesh_files(place: Path) -> dict[str, Path]:
    """By label: the folder's mesh files or, if it has none, those in its subfolders."""
    for candidates in ([place], place.glob("*"), place.glob("*/*")):
        files = sorted(
            (f for f in candidates if f.suffix.lower() in _SUFFIXES and not f.name.startswith(".")),
            key=Path.as_posix,
        )
        if files := [file for file in files if file.is_file()]:
            break
    else:
        raise InputError(f"faces.path: {place} holds no OBJ, PLY, GLB or STL file.")
    names = [file.stem for file in files]
    if len(set(names)) < len(names) == len({file.parent for file in files}):
        names = [file.parent.name for file in files]  # a scanner's NAME/model.obj
    [(name, times)] = Counter(names).most_common(1)
    if times > 1:
        raise InputError(f"faces.path: {place} holds {times} meshes named {name}: keep one.")
    return {normalize("NFC", name): file for name, file in zip(names, files, strict=True)}
