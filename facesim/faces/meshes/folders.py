"""Which files under a folder are meshes, and what each face is called."""

import logging
from collections import Counter
from pathlib import Path
from unicodedata import normalize

from facesim.errors import InputError
from facesim.io.digest import files_in

_SUFFIXES = {".obj", ".ply", ".glb", ".gltf", ".stl"}
_UNREAD = {".3ds", ".3mf", ".abc", ".blend", ".dae", ".fbx", ".off", ".usd", ".usda", ".usdc"}
_UNREAD |= {".usdz", ".vrm", ".vrml", ".vtk", ".vtp", ".wrl", ".x3d", ".7z", ".gz", ".zip"}


def mesh_files(place: Path) -> dict[str, Path]:
    """By label: the mesh files at any depth under a folder, or the one file that is named."""
    everything = [place] if place.is_file() else sorted(files_in(place), key=Path.as_posix)
    files = [file for file in everything if file.suffix.lower() in _SUFFIXES]
    for link in place.rglob("[!.]*"):
        if link.suffix.lower() in _SUFFIXES and not link.exists():
            raise InputError(f"faces.path: {link} is a link to a file that does not exist.")
    stems = {file.stem for file in files}
    unread = [f for f in everything if f.suffix.lower() in _UNREAD and f.stem not in stems]
    if not files:
        advice = f" Unpack or convert {unread[0].name}." if unread else ""
        raise InputError(f"faces.path: {place} holds no OBJ, PLY, GLB or STL file.{advice}")
    if unread:
        logging.getLogger("facesim").warning(
            "Left out %d files that are not OBJ, PLY, glTF or STL: first %s", len(unread), unread[0]
        )
    found: dict[str, Path] = {}
    for name, file in zip(_names(files, place), files, strict=True):
        if (other := found.setdefault(normalize("NFC", name), file)) != file:
            raise InputError(
                f"faces.path: {place} holds 2 meshes named {name}, {other.relative_to(place)} and "
                f"{file.relative_to(place)}: keep one, or rename one if they are two people."
            )
    return found


def _names(files: list[Path], place: Path) -> list[str]:
    """The stems, unless a scanner wrote NAME/model.obj for each: then those folders' names."""
    above = {file: file.relative_to(place).parents[:-1] for file in files}
    meshes_in = Counter(folder for folders in above.values() for folder in folders)
    homes = {
        file: own[-1].name
        for file, folders in above.items()
        if (own := [folder for folder in folders if meshes_in[folder] == 1])
    }
    if len({file.stem for file in homes}) == len(homes):
        homes = {}
    return [homes.get(file, file.stem) for file in files]
