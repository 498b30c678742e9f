"""The built-in head as a model to fit: how its face varies, and what a View shows at its points."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.align import align_eyes
from facesim.faces.builtin import Builtin, builtin_model
from facesim.faces.landmarks import POINTS_68, named
from facesim.faces.meshes.looking import View
from facesim.faces.meshes.remembering import learnt_once
from facesim.faces.morphable.model_cache import Arrays
from facesim.renderers.scene import Mesh
from facesim.views.camera import EYES

# How far a real face's depth (mm), normals and shade stray from the model's, beyond its spread.
NOISE = np.array([1.0, 0.05, 0.05, 0.05])
_SEED = -7  # of no experiment
_SHAPES, _MODES = 400, 80
_RENDERED, _LOOK_MODES = 48, 24
# Coarse to fine: the blur of the view and the spacing of the points in mm, and the modes fitted.
_LEVELS = (4.0, 6.0, 16), (2.0, 3.5, 40), (0.8, 1.6, 80)
# Real faces differ in ways that the built-in ones do not: smooth warps, by reach and SD in mm.
_WARPS = (40.0, 2.2), (10.0, 0.5)


@dataclass(frozen=True, eq=False)
class Level:
    """N points of the aligned face. A face is `points + modes @ z`, with z standard normal."""

    blur: float
    points: Array  # (N, 3)
    modes: Array  # (N, 3, K)
    looks: Array  # (N, 4) the mean of a View there, with depth taken from the point's own
    look_modes: Array  # (N, 4, M) how that varies between faces, per SD
    spread: Array  # (N, 4) the SD of what those leave


@dataclass(frozen=True, eq=False)
class Typical:
    levels: list[Level]
    landmarks: Array  # (68, 3)
    landmark_modes: Array  # (68, 3, K)


def typical() -> Typical:
    learnt = learnt_once("typical-face", _learn)
    levels = [
        Level(
            blur,
            *(
                learnt[f"{name}{k}"]
                for name in ("points", "modes", "looks", "look_modes", "spread")
            ),
        )
        for k, (blur, _, _) in enumerate(_LEVELS)
    ]
    return Typical(levels, learnt["landmarks"], learnt["landmark_modes"])


@cache
def average_head() -> Mesh:
    """Grey and aligned, with its landmarks."""
    return Builtin(count=1, distinctiveness=0, albedo=1.0).heads(_SEED).mesh(0)


def _learn() -> Arrays:
    model, average = builtin_model(), average_head()
    chosen = [_spaced(average, spacing) for _, spacing, _ in _LEVELS]
    used = np.concatenate([model.template.landmarks, *chosen])
    parts = np.split(np.arange(len(used)), np.cumsum([len(POINTS_68), *map(len, chosen)])[:-1])
    shapes = np.array([model.vertices(model.shape(_SEED, k))[used] for k in range(_SHAPES)])
    random = np.random.default_rng(0)
    for reach, size in _WARPS:
        shapes += size * _warps(average.vertices[used], reach, random)
    shapes = np.array([_aligned(shape) for shape in shapes])
    mean = shapes.mean(0)
    apart = (shapes - mean).reshape(_SHAPES, -1)
    # The modes are chosen to keep the detail about the eyes, by which heads are aligned.
    from_eye = np.hypot(abs(mean[:, 0]) - EYES[1, 0], mean[:, 1] - EYES[1, 1])
    stressed = apart * np.repeat(np.where(from_eye < 20, 4, 1), 3)
    weights = np.linalg.eigh(stressed @ stressed.T)[1][:, : -_MODES - 1 : -1]
    modes = (apart.T @ weights).reshape(-1, 3, _MODES) / np.float32(np.sqrt(_SHAPES))
    learnt = {"landmarks": mean[parts[0]], "landmark_modes": modes[parts[0]]}

    heads = Builtin(count=_RENDERED).heads(_SEED)
    looks: list[list[Array]] = [[] for _ in _LEVELS]
    for head in map(heads.mesh, range(_RENDERED)):
        for (blur, _, _), own, seen in zip(_LEVELS, chosen, looks, strict=True):
            points = head.vertices[own]
            seen.append(View(head, blur).at(points)[0] - np.outer(points[:, 2], [1, 0, 0, 0]))
    for k, ((_, _, count), own) in enumerate(zip(_LEVELS, parts[1:], strict=True)):
        learnt |= {f"points{k}": mean[own], f"modes{k}": modes[own, :, :count]}
        usual = np.mean(looks[k], 0)
        apart = (looks[k] - usual) / np.sqrt(_RENDERED)
        scaled = (apart / NOISE).reshape(_RENDERED, -1)
        weights = np.linalg.eigh(scaled @ scaled.T)[1][:, ::-1]
        varied = np.tensordot(apart, weights, (0, 0)).astype(np.float32)
        learnt |= {f"looks{k}": usual, f"look_modes{k}": varied[..., :_LOOK_MODES]}
        learnt[f"spread{k}"] = np.linalg.norm(varied[..., _LOOK_MODES:], axis=2)
    return learnt


def _spaced(head: Mesh, spacing: float) -> Array:
    """Vertices of the face that the front shows, one at most in each square of this side."""
    x, y, z = head.vertices.T
    seen, _, present = View(head, 0.7).at(head.vertices)
    inside = np.hypot(x / 66, (y + 6) / 74) < 1
    facing = np.hypot(seen[:, 1], seen[:, 2]) < 0.92
    shown = np.flatnonzero(inside & facing & (present > 0.9) & (abs(seen[:, 0] - z) < 0.8))
    cells = np.round(head.vertices[shown, :2] / spacing)
    central = np.argsort(np.hypot(*(head.vertices[shown, :2] / spacing - cells).T), kind="stable")
    return np.asarray(shown[central[np.unique(cells[central], axis=0, return_index=True)[1]]])


def _warps(points: Array, reach: float, random: np.random.Generator) -> Array:
    """(_SHAPES, N, 3) random smooth shifts of SD 1, the same on both sides of the face."""
    waves = 256
    folded = np.column_stack([abs(points[:, 0]), points[:, 1:]])
    phases = folded @ random.normal(0, 1 / reach, (3, waves)) + random.uniform(0, 2 * np.pi, waves)
    shifts = np.cos(phases) @ random.normal(0, np.sqrt(2 / waves), (waves, _SHAPES * 3))
    shifts = shifts.reshape(-1, _SHAPES, 3).swapaxes(0, 1)
    shifts[..., 0] *= np.tanh(points[:, 0] / reach)
    return np.asarray(shifts)


def _aligned(points: Array) -> Array:
    """Points that start with the 68 landmarks."""
    unjoined = Mesh(points, np.empty((0, 3)), points, landmarks=named(points[: len(POINTS_68)]))
    return align_eyes(unjoined).vertices
