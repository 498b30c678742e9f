"""From a file's own units and axes to facesim's frame."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.align import align_eyes
from facesim.faces.builtin import mean_head
from facesim.faces.meshes.registration import Similarity, bulk, likeness, register
from facesim.renderers.scene import Mesh
from facesim.views.camera import EYES

_MM = {"mm": 1.0, "cm": 10.0, "in": 25.4, "dm": 100.0, "m": 1000.0}
_AXES = {s + k: v * int(s + "1") for s in "+-" for k, v in zip("xyz", np.eye(3), strict=True)}
_EXTENT = 120, 1200  # mm along a mesh's longest side, from a face mask to a large bust
_SMALLEST = 10  # mm; an unaligned mesh below this is a dot in any packaged camera
_EYE_SPAN = EYES[1, 0] - EYES[0, 0]
template = cache(mean_head)


@dataclass(frozen=True, eq=False)
class Placement:
    move: Similarity
    aligned: bool
    inferred: str = ""  # the overrides that would have stated what was inferred

    def apply(self, mesh: Mesh) -> Mesh:
        mesh = self.move.apply(mesh)
        if not self.aligned:
            return mesh
        if mesh.landmarks:
            return align_eyes(mesh)
        return replace(mesh, landmarks={"eye_right": EYES[0], "eye_left": EYES[1]})


def place(
    mesh: Mesh,
    file: Path,
    units: str | float | None,
    up: str | None,
    forward: str | None,
    aligned: bool,
) -> Placement:
    """What is stated is taken as given. Without alignment, nothing is inferred."""
    readings = {
        (u, f): np.array([np.cross(_AXES[u], _AXES[f]), _AXES[u], _AXES[f]])
        for u, f in product(_AXES, _AXES)
        if u[1] != f[1] and up in (None, u, u.lstrip("+")) and forward in (None, f, f.lstrip("+"))
    }
    scale = _MM[units] if isinstance(units, str) else units
    if not aligned:
        if bool(up) != bool(forward):
            raise InputError(
                "With faces.align=none, give both faces.up and faces.forward, or none."
            )
        rotation = next(iter(readings.values())) if up else np.eye(3)
        if not scale and (extent := np.ptp(mesh.vertices, axis=0).max()) < _SMALLEST:
            raise InputError(f"{file} is only {extent:.3g} long, if in mm: state faces.units.")
        return Placement(Similarity(rotation * (scale or 1), np.zeros(3)), aligned)

    move = _by_landmarks(mesh, file) or _by_shape(mesh, file, list(readings.values()), scale)
    nearest = max(readings, key=lambda axes: (readings[axes] * move.linear).sum())
    unit = min(_MM, key=lambda name: abs(np.log(_MM[name] / move.scale)))
    found = {
        "units": (units, unit, "mm"),
        "up": (up, nearest[0], "+y"),
        "forward": (forward, nearest[1], "+z"),
    }
    said = [
        f"faces.{key}={value}"
        for key, (given, value, usual) in found.items()
        if not given and value != usual
    ]
    placement = Placement(move, aligned, " ".join(said))
    if mesh.landmarks and likeness(placement.apply(mesh)) < 0.2:
        raise InputError(
            f"{file}: the landmarks do not lie on a face. They must be in the mesh's coordinates, "
            "and right and left are the person's own."
        )
    # Landmarks alone may have fixed the pose and the scale, which must not overrule what is stated.
    if (readings[nearest] * move.linear).sum() < 2 * move.scale and (up or forward):  # over 60°
        raise InputError(f"{file}: its landmarks contradict faces.up or faces.forward.")
    if scale and not 0.6 < move.scale / scale < 1.6:
        span = _EYE_SPAN * scale / move.scale
        raise InputError(f"{file}: faces.units={units} puts its eyes {span:.3g} mm apart.")
    return placement


def _by_landmarks(mesh: Mesh, file: Path) -> Similarity | None:
    """The best fit to the template's landmarks; None unless they are enough to fix a pose."""
    if not mesh.landmarks:
        return None
    eyes = np.array([mesh.landmarks["eye_right"], mesh.landmarks["eye_left"]])
    if np.abs(eyes - EYES).max() < 0.01:  # aligned already, as by `facesim heads`
        return Similarity(np.eye(3), np.zeros(3))
    if (eyes[0] == eyes[1]).all():
        raise InputError(f"{file}: its two eye landmarks are in one place.")
    names = [name for name in mesh.landmarks if name in template().landmarks]
    own, typical = (np.array([m.landmarks[name] for name in names]) for m in (mesh, template()))
    if np.ptp(typical[:, 1]) < 25:  # mm: points in a row cannot fix the pitch
        return None
    left, _, right = np.linalg.svd((typical - typical.mean(0)).T @ (own - own.mean(0)))
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return Similarity(rotation * _EYE_SPAN / np.linalg.norm(eyes[1] - eyes[0]), np.zeros(3))


def _by_shape(mesh: Mesh, file: Path, rotations: list[Array], scale: float | None) -> Similarity:
    if mesh.landmarks:
        span = np.linalg.norm(mesh.landmarks["eye_left"] - mesh.landmarks["eye_right"])
        scales = [float(_EYE_SPAN / span)]
    elif scale:
        scales = [scale]
    else:
        extent = np.ptp(bulk(mesh), axis=0).max()
        scales = [mm for mm in _MM.values() if _EXTENT[0] <= mm * extent < _EXTENT[1]]
    for candidate in scales:
        if move := register(mesh, rotations, candidate):
            return move
    raise InputError(
        f"{file}: no face found. State faces.units, faces.up and faces.forward, give landmarks in "
        f"{file.stem}.csv, or keep its coordinates with faces.align=none."
    )
