"""Reading a folder's meshes: all at the start, so that no fault shows after long work."""

import logging
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from facesim.compute import threads
from facesim.faces.meshes.creases import creased
from facesim.faces.meshes.placing import Placement, place
from facesim.faces.meshes.reading import read_mesh, require_companions
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.io.digest import digest
from facesim.renderers.scene import Mesh

_KEPT_BYTES = 2**30  # of meshes and textures; the files beyond it are read again when needed
_warn = logging.getLogger("facesim").warning


def _off_centre(mesh: Mesh) -> bool:
    return any(side.min() > 0 or side.max() < 0 for side in mesh.vertices.T[:2])


class Loader:
    """Gives the mesh of a file's number, ready to render."""

    def __init__(
        self,
        files: Sequence[Path],
        albedo: float | None,
        crease: float,
        stated: tuple[str | float | None, str | None, str | None],
        aligned: bool,
    ) -> None:
        """`stated` is the units, up and forward."""
        self._files, self._albedo, self._crease = files, albedo, crease
        self._kept: dict[int, Mesh] = {}
        self._digests = [""] * len(files)
        for file in files:
            require_companions(file, albedo)
        colorless: set[Path] = set()
        unmarked: set[Path] = set()
        astray: set[Path] = set()
        room, lock = _KEPT_BYTES, Lock()

        def survey(index: int) -> Placement:
            nonlocal room
            mesh = read_mesh(files[index], albedo)
            self._digests[index] = digest(mesh)
            placement = place(mesh, files[index], *stated, aligned=aligned)
            if mesh.texture is None and (mesh.albedo == np.float32(PLAIN_SKIN)).all():
                colorless.add(files[index])
            if aligned and not mesh.landmarks:
                unmarked.add(files[index])
            if not aligned and _off_centre(placement.apply(mesh)):
                astray.add(files[index])
            arrays = mesh.vertices, mesh.triangles, mesh.albedo, mesh.uv, mesh.texture
            with lock:
                room -= sum(array.nbytes for array in arrays if array is not None)
                fits = room >= 0
            if fits:
                self._kept[index] = self._finished(mesh, placement)
            return placement

        self._placements = threads.each(survey, range(len(files)))
        told = {""}
        for file, placement in zip(files, self._placements, strict=True):
            if placement.inferred not in told:
                told.add(placement.inferred)
                _warn("Inferred for %s, and any like it: %s", file.name, placement.inferred)
        if astray:
            _warn("%s lies to one side of the origin, so it may be out of the frame.", min(astray))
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
        return self._finished(read_mesh(self._files[index], self._albedo), self._placements[index])

    def digest(self) -> str:
        """Of the meshes as read, so of their textures and landmarks too, wherever those lie."""
        return digest(self._digests)

    def __getstate__(self) -> dict[str, Any]:
        """A worker on another machine reads the files itself."""
        return self.__dict__ | {"_kept": {}}

    def _finished(self, mesh: Mesh, placement: Placement) -> Mesh:
        mesh = placement.apply(mesh)
        return mesh if self._crease == 180 else creased(mesh, self._crease)
