"""Expressions on the built-in heads: the cage moves, with a mouth that opens on teeth."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo.mouth import jaw_colours, with_mouth
from facesim.faces.landmarks import POINTS_68
from facesim.faces.morphable import eyeballs, teeth
from facesim.renderers.scene import Mesh
from facesim.views.expressions import UNITS, Mix

if TYPE_CHECKING:
    from facesim.faces.builtin import BuiltinModel

RIG_ASSET = Path(__file__).parents[1] / "data/expressions.npz"
_BLINKS = [UNITS.index(f"eyeBlink{side}") for side in ("Right", "Left")]


class BuiltinRig:
    """Its heads have the skin's vertices, then those of the eyeballs, then those of the jaws."""

    def __init__(self, model: "BuiltinModel") -> None:
        from scipy.sparse import csr_array

        with np.load(RIG_ASSET) as file:
            baked = dict(file)
        self._model, self._jaws = model, teeth.jaws()
        self._lining, self._modes = baked["cage"], csr_array(baked["modes"].astype(np.float32)).T
        self._units = csr_array(baked["units"].astype(np.float32)).T
        self._jaw, self._gaze = baked["jaw"], baked["gaze"]
        parts = tuple(baked[f"subdivide_{part}"] for part in ("weights", "columns", "starts"))
        self._subdivide = csr_array(parts)
        skin, outside = self._subdivide.shape[0], int(baked["skin_triangles"])
        self._outside = np.unique(baked["triangles"][:outside])
        self._marks = dict(zip(POINTS_68, baked["landmarks"], strict=True))
        self._usual_width = self._mouth_width(
            self._subdivide @ self._cage(np.zeros(model.modes, np.float32))[0]
        )
        units = baked["units"].astype(np.float32).reshape(len(UNITS), -1, 3)
        self._blinks = [
            units[k, rings[-1], 1] for k, rings in zip(_BLINKS, model.lids, strict=True)
        ]

        balls = skin + np.arange(2 * len(model.ball)).reshape(2, -1)
        first = skin + balls.size
        eyes = balls[:, eyeballs.sphere()[1]]
        triangles = [baked["triangles"], *eyes, first + self._jaws.triangles]
        self.template = replace(
            model.template,
            vertices=self._vertices(np.zeros(model.modes, np.float32), {}),
            triangles=np.concatenate(triangles, dtype=np.int32),
            landmarks=baked["landmarks"],
            eyeballs=tuple(balls),
        )
        rows = np.arange(len(self.template.triangles))
        self.lining = (rows >= outside) & (rows < len(baked["triangles"]))
        self.jaws = self.template.triangles[:, 0] >= first
        self._uv = with_mouth(model.uv_of(self.template), self.lining, self.jaws)
        self._albedo = np.ones_like(self.template.vertices)
        self._albedo[first:] = jaw_colours(self._jaws.vertices, self._jaws.enamel)

    def head(self, shape: Array, mix: Mix) -> Mesh:
        mesh = self.template.mesh(self._vertices(shape, mix), 1)
        return replace(mesh, albedo=self._albedo, uv=self._uv)

    def _cage(self, shape: Array) -> tuple[Array, list[Array]]:
        cage, centres = self._model.cage(shape)
        lining = self._lining + (self._modes @ self._model.weights(shape)).reshape(-1, 3)
        return np.concatenate([cage, lining]), centres

    def _mouth_width(self, skin: Array) -> float:
        return float(skin[self._marks["mouth_left"], 0] - skin[self._marks["mouth_right"], 0])

    def _vertices(self, shape: Array, mix: Mix) -> Array:
        from scipy.spatial.transform import Rotation

        model, (cage, centres) = self._model, self._cage(shape)
        resting = self._subdivide @ cage
        weights = np.array([mix.get(unit, 0) for unit in UNITS], np.float32)
        for unit, drops, rings in zip(_BLINKS, self._blinks, model.lids, strict=True):
            # A whole blink shuts this head's eye, however wide that is, and the lids overlap.
            weights[unit] *= (np.ptp(cage[rings[-1], 1]) + 1.3) / np.ptp(drops)
        cage += (self._units @ weights).reshape(-1, 3)
        for eye in zip(centres, model.lids, model.near_eyes, strict=True):
            eyeballs.wrap(cage, *eye)
        gazes = Rotation.from_rotvec(np.einsum("u,uec->ec", weights, self._gaze))
        balls = [gazes[k].apply(model.ball) + centre for k, centre in enumerate(centres)]

        skin, outside = self._subdivide @ cage, self._outside
        size = np.sqrt(self._mouth_width(resting) / self._usual_width)
        seam = resting[[self._marks[f"mouth_inner_{lip}"] for lip in ("top", "bottom")]].mean(0)
        bite = teeth.bite(resting[outside], seam, size)
        turn, shift = np.einsum("u,ukc->kc", weights, self._jaw)
        jaws = np.empty_like(self._jaws.vertices)
        placings = (Rotation.identity(), bite), (Rotation.from_rotvec(turn), bite + shift)
        for lower, (rotation, origin) in zip((False, True), placings, strict=True):
            own = self._jaws.lower == lower
            jaws[own] = origin + size * rotation.apply(self._jaws.vertices[own])
            near = outside[(abs(skin[outside] - origin) < 50).all(1)]
            within = rotation.apply(skin[near] - origin, inverse=True) / size
            skin[near] += size * rotation.apply(teeth.pushed_out(within, lower))
        return np.concatenate([skin, *balls, jaws], dtype=np.float32)
