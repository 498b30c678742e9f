"""Fitting the typical face to a mesh, coarse to fine, which gives the mesh its 68 landmarks.

Pose and shape are moved until the depth, normals and shade at the model's points are those that
faces have there. The model's points always count alike, so shrinking the mesh gains nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.meshes.looking import Similarity, View
from facesim.faces.meshes.searching import guesses
from facesim.faces.meshes.typical import NOISE, Level, typical
from facesim.renderers.scene import Mesh
from facesim.renderers.surface import vertex_normals
from facesim.views.camera import OVAL

_SURE = 0.8  # the likeness at which to look no further
_TOUCHING = 2.5  # mm between the model and the mesh
# After a first coarse fit: the level, the slack, and the resemblance that it takes to go on.
_STAGES = (0, 2.0, 0.35), (1, 1.5, 0.55), (1, 1.0, 0.6)
_REACH = 12  # mm from a landmark to the nearest vertex, beyond which the surface is missing
_TRIES = 8  # of each batch of guesses
_POSE = 7  # parameters: turn, growth and shift
_WEIGHT = 0.06  # of a point against the prior: neighbours' errors are far from independent
_ROUNDS = 8
_SETTLED = 0.05  # mm of pose, or SD of a mode


@dataclass(frozen=True, eq=False)
class FaceFit:
    move: Similarity  # from the mesh to the model's frame
    shape: Array  # the weights of the modes
    resemblance: float = 0.0  # the correlation of the mesh's relief with the typical one
    symmetry: float = 0.0  # and with its own mirror image
    contact: float = 0.0  # the share of the upper face that lies on the fitted model

    @property
    def likeness(self) -> float:
        """A lump of an animal may have one of the two, but hardly both."""
        return self.resemblance * max(self.symmetry, 0)

    @property
    def is_face(self) -> bool:
        return self.resemblance > 0.72 and self.likeness > 0.65 and self.contact > 0.7


def find_face(mesh: Mesh, allowed: Callable[[Similarity], bool] = lambda _: True) -> FaceFit | None:
    """The most face-like fit among the moves that are allowed; None if there is no face."""
    fits: list[FaceFit] = []
    for number, batch in enumerate(guesses(mesh)):
        for guess in islice(filter(allowed, batch), _TRIES):
            if (fit := fit_face(mesh, guess)) and allowed(fit.move):
                if fit.likeness > _SURE:
                    return fit
                fits.append(fit)
        if fits and number > 0:  # the first batch is for heads alone, and this may be a body
            return max(fits, key=lambda fit: fit.likeness)
    return None


def fit_face(mesh: Mesh, move: Similarity) -> FaceFit | None:
    """From a move that is within about 15°, 15% and 10 mm. None if no face is there."""
    coarse, middle, fine = typical().levels
    fit = _refined(mesh, FaceFit(move, np.zeros(0)), coarse, slack=4)
    for level, slack, least in _STAGES:
        if fit.resemblance < least:
            return None
        fit = _refined(mesh, fit, (coarse, middle)[level], slack)
    if not fit.is_face:
        return None
    final = _refined(mesh, fit, fine, slack=1)
    return replace(fit, move=final.move, shape=final.shape)


def resemblance(aligned: Mesh) -> float:
    """How like a face an aligned mesh is as it lies, from −1 to 1."""
    level = typical().levels[0]
    seen, _, present = View(aligned, level.blur).at(level.points)
    return _correlation(level, seen, level.looks, present)


def landmarks_of(mesh: Mesh, fit: FaceFit) -> Array:
    """(68, 3) in the mesh's own coordinates: the model's, each moved onto a surface if near it."""
    from scipy.spatial import KDTree

    model, aligned = typical(), fit.move.apply(mesh)
    points = model.landmarks + model.landmark_modes @ fit.shape
    head = np.flatnonzero((abs(aligned.vertices) < 130).all(1))
    distance, nearest = KDTree(aligned.vertices[head], balanced_tree=False).query(points)
    normals = vertex_normals(aligned)[head[nearest]] * (distance < _REACH)[:, None]
    above = ((points - aligned.vertices[head[nearest]]) * normals).sum(1, keepdims=True)
    return fit.move.inverse().points(points - above * normals)


def _refined(mesh: Mesh, fit: FaceFit, level: Level, slack: float) -> FaceFit:
    """Robust Gauss-Newton on one view. Errors of `slack` times the usual are not yet outliers."""
    from scipy.spatial.transform import Rotation

    view = View(fit.move.apply(mesh), level.blur)
    count = level.modes.shape[2]
    shape = np.pad(fit.shape, (0, count - len(fit.shape)))
    rest = level.points + level.modes @ shape
    normals = np.column_stack(
        [level.looks[:, 1:3], np.sqrt(np.maximum(1 - (level.looks[:, 1:3] ** 2).sum(1), 0))]
    )
    # What each parameter does to the points, and to the normals' x and y.
    moves = np.dstack(
        [_turns(rest), rest / 50, np.broadcast_to(np.eye(3), (len(rest), 3, 3)), level.modes]
    ).astype(np.float32)
    # And what it does to the looks expected: a turn tilts the normals.
    tilts = np.pad(_turns(normals)[:, :2], ((0, 0), (1, 1), (0, 0)))
    spread = np.hypot(level.spread, NOISE) * slack
    moving, looking = moves.shape[2], level.look_modes.shape[2]
    prior = np.diag([0.01] * _POSE + [1.0] * (count + looking))
    start = np.pad(shape, (_POSE, looking))
    step = np.zeros(moving + looking, np.float32)
    for _ in range(_ROUNDS):
        points = rest + moves @ step[:moving]
        seen, slopes, present = view.at(points)
        errors = seen - level.looks - tilts @ step[:3] - level.look_modes @ step[moving:]
        errors[:, 0] -= points[:, 2]
        weights = np.sqrt(_WEIGHT * present[:, None] / (spread**2 + errors**2 / 4))
        by_place = np.dstack([slopes, np.broadcast_to([-1, 0, 0, 0], seen.shape)])
        rows = np.dstack([by_place.astype(np.float32) @ moves, -level.look_modes])
        rows[..., :3] -= tilts
        rows *= weights[..., None].astype(np.float32)
        rows = rows.reshape(-1, len(step))
        gradient = (errors * weights).astype(np.float32).ravel() @ rows + prior @ (start + step)
        change = np.linalg.solve(rows.T @ rows + prior, gradient)
        step -= change
        if abs(change).max() < _SETTLED:
            break
    turn = Rotation.from_rotvec(step[:3] / 50).as_matrix()
    posed = Similarity(turn * np.exp(np.clip(step[3] / 50, -0.3, 0.3)), step[4:_POSE])
    resembles = _correlation(level, seen, level.looks, present) * min(1, present.mean() / 0.5)
    mirrored, _, opposite = view.at(posed.points(posed.inverse().points(points) * [-1, 1, 1]))
    symmetry = _correlation(level, seen, mirrored * [1, -1, 1, 1], present * opposite)
    upper = present * (level.points[:, 1] > -22) * (abs(level.points[:, 0]) < OVAL[0])
    contact = upper @ (abs(errors[:, 0]) < _TOUCHING) / max(upper.sum(), 1)
    move, shape = fit.move.then(posed.inverse()), (start + step)[_POSE:moving]
    return FaceFit(move, shape, resembles, symmetry, float(contact))


def _turns(vectors: Array) -> Array:
    """(N, 3, 3) how vectors change with a turn about each axis that moves 50 mm by 1."""
    return np.tensordot(vectors, np.cross(np.eye(3), np.eye(3)[:, None]), 1).swapaxes(1, 2) / 50


def _correlation(level: Level, one: Array, other: Array, present: Array) -> float:
    """Of the normals in two (N, 4) looks, less their linear trend, which any egg shape has.

    It is taken over the inner face, whose lower part counts little, as a beard may hide it.
    """
    x, y, _ = level.points.T
    inner = np.hypot(x / OVAL[0], y / OVAL[1]) < 1
    weight = np.sqrt(present * inner * np.where(y > -22, 1, 0.1))[:, None]
    trend = np.column_stack([x, y, np.ones(len(x))]) * weight
    both = np.hstack([one[:, 1:3], other[:, 1:3]]) * weight
    one, other = np.hsplit(both - trend @ np.linalg.lstsq(trend, both)[0], 2)
    return float((one * other).sum() / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-9))
