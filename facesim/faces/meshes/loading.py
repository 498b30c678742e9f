"""Reading a folder's meshes: all at the start, so that no fault shows after long work."""

import logging
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from facesim.compute import threads
from facesim.faces.meshes.creases import creased
from facesim.faces.meshes.landmark_table import table_beside
from facesim.faces.meshes.looking import Similarity
from facesim.faces.meshes.obj import lacks_materials
from facesim.faces.meshes.placing import Placement, Stated, as_stated, place
from facesim.faces.meshes.reading import read_mesh, require_companions
from facesim.faces.meshes.remembering import remembered
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.faces.morphable.model_cache import Arrays
from facesim.io.digest import digest
from facesim.renderers.scene import Mesh

_KEPT_BYTES = 2**30  # of meshes and textures; the files beyond it are read again when needed
_warn = logging.getLogger("facesim").warning


def _off_centre(mesh: Mesh) -> bool:
    return any(side.min() > 0 or side.max() < 0 for side in mesh.vertices.T[:2])


def _placed_once(mesh: Mesh, content: str, file: Path, stated: Stated) -> Placement:
    """`content` is the mesh's digest."""

    def work() -> Arrays:
        placement = place(mesh, file, stated)
        names, points = zip(*(placement.landmarks or {}).items(), strict=True)
        return {"names": np.array(names), "points": np.array(points), **vars(placement.move)}

    kept = remembered("placement", work, content, stated)
    landmarks = dict(zip(kept["names"].tolist(), kept["points"], strict=True))
    return Placement(Similarity(kept["linear"], kept["shift"]), landmarks)


class Loader:
    """Gives the mesh of a file's number, ready to render."""

    def __init__(
        self,
        files: Sequence[Path],
        albedo: float | None,
        crease: float,
        stated: Stated,
        aligned: bool,
    ) -> None:
        self._files, self._albedo, self._crease = files, albedo, crease
        self._kept: dict[int, Mesh] = {}
        self._digests = [""] * len(files)
        # One file without its materials would stand out from the rest, but all are still alike.
        self._materials = albedo is not None or not all(map(lacks_materials, files))
        if not self._materials:
            _warn(
                "The MTL file that each mesh names is missing, so all are painted grey, unless "
                "their vertices have colours: first %s",
                files[0],
            )
        for file in files:
            require_companions(file, painted=albedo is None and self._materials)
        colorless: set[Path] = set()
        unmarked: set[Path] = set()
        astray: set[Path] = set()
        room, lock = _KEPT_BYTES, Lock()

        def survey(index: int) -> Placement:
            nonlocal room
            file, mesh = files[index], self._read(index)
            self._digests[index] = digest(mesh)
            if aligned:
                placement = _placed_once(mesh, self._digests[index], file, stated)
                if not mesh.landmarks:
                    unmarked.add(file)
            else:
                placement = as_stated(mesh, file, stated)
                if _off_centre(placement.apply(mesh)):
                    astray.add(file)
            if mesh.texture is None and (mesh.albedo == np.float32(PLAIN_SKIN)).all():
                colorless.add(file)
            arrays = mesh.vertices, mesh.triangles, mesh.albedo, mesh.uv, mesh.texture
            with lock:
                room -= sum(array.nbytes for array in arrays if array is not None)
                fits = room >= 0
            if fits:
                self._kept[index] = self._finished(mesh, placement)
            return placement

        self._placements = threads.each_without_blas_threads(survey, range(len(files)))
        told = {""}
        for file, placement in zip(files, self._placements, strict=True):
            if aligned and (inferred := placement.inferred(stated)) not in told:
                told.add(inferred)
                _warn("Inferred for %s, and any like it: %s", file.name, inferred)
        if astray:
            _warn("%s lies to one side of the origin, so it may be out of the frame.", min(astray))
        if tables := sorted(filter(None, map(table_beside, unmarked))):
            _warn(
                "%s is not a table of landmarks (name, x, y, z, with names such as eye_right), so "
                "its mesh, and any like it, is aligned by shape.",
                tables[0],
            )
        # Either would set some faces apart by how their files were saved.
        for odd, lack in (
            (colorless, "no colours, and are grey (faces.albedo=0.7 paints all alike)"),
            (unmarked, "no landmark table, and are aligned less exactly"),
        ):
            if 0 < len(odd) < len(files):
                _warn("%d of the %d meshes have %s: first %s", len(odd), len(files), lack, min(odd))

    def __call__(self, index: int) -> Mesh:
        if index in self._kept:
            return self._kept[index]
        return self._finished(self._read(index), self._placements[index])

    def digest(self) -> str:
        """Of the meshes as read, so of their textures and landmarks too, wherever those lie."""
        return digest(self._digests)

    def __getstate__(self) -> dict[str, Any]:
        """A worker on another machine reads the files itself."""
        return self.__dict__ | {"_kept": {}}

    def _read(self, index: int) -> Mesh:
        return read_mesh(self._files[index], self._albedo, self._materials)

    def _finished(self, mesh: Mesh, placement: Placement) -> Mesh:
        mesh = placement.apply(mesh)
        return mesh if self._crease == 180 else creased(mesh, self._crease)
