"""From a file's own units and axes to facesim's frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.align import align_eyes
from facesim.faces.landmarks import EYE_CENTRES, NAMES, named
from facesim.faces.meshes.fitting import find_face, fit_face, landmarks_of, resemblance
from facesim.faces.meshes.looking import Similarity
from facesim.faces.meshes.parts import pieces
from facesim.faces.meshes.searching import SIZES, bulk
from facesim.faces.meshes.typical import average_head
from facesim.renderers.scene import Mesh
from facesim.views.camera import EYES

Landmarks = Mapping[str, Array]

_MM = {"mm": 1.0, "cm": 10.0, "in": 25.4, "dm": 100.0, "m": 1000.0}
_AXES = {s + k: v * int(s + "1") for s in "+-" for k, v in zip("xyz", np.eye(3), strict=True)}
# By up and forward: the 24 ways to stand a head.
_ROTATIONS = {
    (u, f): np.array([np.cross(_AXES[u], _AXES[f]), _AXES[u], _AXES[f]])
    for u, f in product(_AXES, _AXES)
    if u[1] != f[1]
}
_SMALLEST = 10  # mm; an unaligned mesh below this is a dot in any packaged camera
_EYE_SPAN = EYES[1, 0] - EYES[0, 0]
_STILL = Similarity(np.eye(3), np.zeros(3))
_ON_A_FACE = 0.2  # the least resemblance under given landmarks, which may be those of a cartoon
_NEAR = 15  # mm from a given eye, within which a fitted one is the same eye


@dataclass(frozen=True)
class Stated:
    """What the user said of the files: `faces.units`, `faces.up` and `faces.forward`."""

    units: str | float | None = None
    up: str | None = None
    forward: str | None = None

    @property
    def scale(self) -> float | None:
        return _MM[self.units] if isinstance(self.units, str) else self.units

    def fits_units(self, move: Similarity) -> bool:
        return not self.scale or 0.6 < move.scale / self.scale < 1.6

    def fits_axes(self, move: Similarity) -> bool:
        """Within 60°."""
        stated = (self.up, move.linear[1]), (self.forward, move.linear[2])
        return all(
            _AXES[name.rjust(2, "+")] @ axis > move.scale / 2 for name, axis in stated if name
        )

    def overrides(self) -> str:
        return " ".join(f"faces.{key}={value}" for key, value in vars(self).items() if value)


@dataclass(frozen=True, eq=False)
class Placement:
    move: Similarity
    landmarks: Landmarks | None = None  # in the file's coordinates; None if it is not aligned

    def apply(self, mesh: Mesh) -> Mesh:
        if self.landmarks is None:
            return self.move.apply(mesh)
        return align_eyes(self.move.apply(replace(mesh, landmarks=self.landmarks)))

    def inferred(self, stated: Stated) -> str:
        """The overrides that would have stated what was inferred, where it is not the usual."""
        found = _described(self.move)
        return Stated(
            None if stated.units or found.units == "mm" else found.units,
            None if stated.up or found.up == "+y" else found.up,
            None if stated.forward or found.forward == "+z" else found.forward,
        ).overrides()


def as_stated(mesh: Mesh, file: Path, stated: Stated) -> Placement:
    """Without alignment, nothing is inferred."""
    if bool(stated.up) != bool(stated.forward):
        raise InputError("With faces.align=none, give both faces.up and faces.forward, or none.")
    rotation = _ROTATIONS[(stated.up or "y").rjust(2, "+"), (stated.forward or "z").rjust(2, "+")]
    if not stated.scale and (extent := np.ptp(mesh.vertices, axis=0).max()) < _SMALLEST:
        raise InputError(f"{file} is only {extent:.3g} long, if in mm: state faces.units.")
    return Placement(Similarity(rotation * (stated.scale or 1), np.zeros(3)))


def place(mesh: Mesh, file: Path, stated: Stated) -> Placement:
    """Aligns by the mesh's own landmarks, and finds those that it lacks from its shape."""
    given = mesh.landmarks
    if given and (given["eye_right"] == given["eye_left"]).all():
        raise InputError(f"{file}: its two eye landmarks are in one place.")
    if not given or (move := _pose(given)) is None:
        landmarks = {**_found(mesh, file, stated), **given}
        return Placement(_pose(landmarks) or _STILL, landmarks)
    _require_order(given, file)
    # Landmarks alone have fixed the pose and the scale, which must not overrule what is stated.
    if not stated.fits_axes(move):
        raise InputError(f"{file}: its landmarks contradict faces.up or faces.forward.")
    if stated.scale and not stated.fits_units(move):
        span = _EYE_SPAN * stated.scale / move.scale
        raise InputError(f"{file}: faces.units={stated.units} puts its eyes {span:.3g} mm apart.")
    if resemblance(Placement(move, given).apply(mesh)) < _ON_A_FACE:
        raise InputError(
            f"{file}: the landmarks do not lie on a face. They must be in the mesh's coordinates, "
            "and right and left are the person's own."
        )
    fit = None if given.keys() >= set(NAMES) else fit_face(mesh, move)
    if fit and _keeps_eyes(fit.move, given):
        return Placement(move, {**named(landmarks_of(mesh, fit)), **given})
    return Placement(move, given)


def _pose(landmarks: Landmarks) -> Similarity | None:
    """The best fit to the average head's landmarks; None unless they are enough to fix a pose."""
    eyes = np.array([landmarks[name] for name in EYE_CENTRES])
    if np.abs(eyes - EYES).max() < 0.01:  # aligned already, as by `facesim heads`
        return _STILL
    _, own, usual = _paired(landmarks)
    if np.ptp(usual[:, 1]) < 25:  # mm: points in a row cannot fix the pitch
        return None
    linear = _rotation(own, usual) * _EYE_SPAN / np.linalg.norm(eyes[1] - eyes[0])
    return Similarity(linear, EYES.mean(0) - linear @ eyes.mean(0))


def _paired(landmarks: Landmarks) -> tuple[list[str], Array, Array]:
    """The names that we know, and their (N, 3) places: here, and on the average head."""
    usual = average_head().landmarks
    names = [name for name in landmarks if name in usual]
    return names, np.array([landmarks[n] for n in names]), np.array([usual[n] for n in names])


def _rotation(own: Array, usual: Array) -> Array:
    left, _, right = np.linalg.svd((usual - usual.mean(0)).T @ (own - own.mean(0)))
    return np.asarray(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right)


def _require_order(landmarks: Landmarks, file: Path) -> None:
    """No two points may lie the other way round from how they do on any face."""
    names, own, usual = _paired(landmarks)
    # A list that runs backwards spoils neither the eyes' centres nor the midline.
    steady = (abs(usual[:, 0]) < 2) | np.isin(names, EYE_CENTRES)
    steady |= np.ptp(usual[steady, 1]) < 25
    own = own @ _rotation(own[steady], usual[steady]).T
    between, expected = own[:, None] - own, usual[:, None] - usual
    apart = np.linalg.norm(expected, axis=2)
    along = (between * expected).sum(2) / np.maximum(np.linalg.norm(between, axis=2), 1e-30)
    backwards = (apart > 15) & (along < -apart / 2)
    if backwards.any():
        one, other = np.unravel_index((apart * backwards).argmax(), apart.shape)
        raise InputError(
            f"{file}: its landmarks {names[one]} and {names[other]} are the wrong way round. Is "
            "a list in reverse order? Right and left are the person's own."
        )


def _keeps_eyes(move: Similarity, given: Landmarks) -> bool:
    if not given:
        return True
    eyes = move.points(np.array([given[name] for name in EYE_CENTRES]))
    return bool(np.linalg.norm(eyes - EYES, axis=1).max() < _NEAR)


def _found(mesh: Mesh, file: Path, stated: Stated) -> Landmarks:
    """All the landmarks of a face that agrees with what is stated, and with any eyes given."""

    def allowed(move: Similarity) -> bool:
        agrees = stated.fits_units(move) and stated.fits_axes(move)
        return agrees and _keeps_eyes(move, mesh.landmarks)

    if fit := find_face(mesh, allowed):
        return named(landmarks_of(mesh, fit))
    size = " × ".join(f"{side:.3g}" for side in np.ptp(bulk(mesh), axis=0))
    about = f"{file} ({size} units, {len(mesh.triangles):,} triangles)"
    if (stated.overrides() or mesh.landmarks) and (fit := find_face(mesh)):
        if not _keeps_eyes(fit.move, mesh.landmarks):
            raise InputError(
                f"{about}: the landmarks are not on its face's eyes. They must be in the mesh's "
                "coordinates, and right and left are the person's own."
            )
        raise InputError(
            f"{about}: its face has {_described(fit.move).overrides()}, which contradicts "
            f"{stated.overrides()}."
        )
    if (piece := _largest_piece(mesh)) and find_face(piece):
        raise InputError(f"{about}: its face is hidden behind other parts of it. Delete those.")
    advice = (
        "a point such as chin to its landmarks"
        if mesh.landmarks
        else f"landmarks in {file.stem}.csv"
    )
    raise InputError(
        f"{about}: no face found from any side, taking it to be from {SIZES[0] / 1000:.1f} to "
        f"{SIZES[1] / 1000:.1f} m across. Add {advice}, or keep its coordinates with "
        "faces.align=none."
    )


def _largest_piece(mesh: Mesh) -> Mesh | None:
    """The connected surface with the most triangles; None if that is all of the mesh."""
    edges = np.array([mesh.triangles.ravel(), np.roll(mesh.triangles, 1, 1).ravel()])
    piece = pieces(edges, len(mesh.vertices))[mesh.triangles[:, 0]]
    own = piece == np.bincount(piece).argmax()
    return None if own.all() else Mesh(mesh.vertices, mesh.triangles[own], mesh.albedo)


def _described(move: Similarity) -> Stated:
    """The units and axes that are nearest to a move."""
    up, forward = max(_ROTATIONS, key=lambda axes: (_ROTATIONS[axes] * move.linear).sum())
    name = min(_MM, key=lambda name: abs(np.log(_MM[name] / move.scale)))
    is_named = 0.7 < _MM[name] / move.scale < 1.4
    return Stated(name if is_named else float(f"{move.scale:.1g}"), up, forward)
