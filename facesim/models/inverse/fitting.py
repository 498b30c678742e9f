"""The most probable head, poses and lights, by Gauss-Newton steps (after Blanz & Vetter 1999)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.inverse import shading
from facesim.models.inverse.picture import TOE, Picture
from facesim.models.inverse.prior import ALBEDO_MODES, SHAPE_MODES, FaceGrid, prior
from facesim.models.inverse.search import FirstGuesser, Placing
from facesim.models.inverse.shading import AMBIENT, FILL, GLOSS, OWN, PLACING, SHADOW

CODE = SHAPE_MODES + ALBEDO_MODES  # a head's standard normal weights: shape, then albedo

_GUESSES = 3
_STEPS = (4, 5, 6)  # for each guess, and for the best on the coarse chart and on the fine one
_BLUR = 0.5  # SD of the picture's blur, in node spacings
_PATCH = 64.0  # mm² over which misfits are alike, and count as one measurement
_LEAST_MISFIT = 0.015  # SD of lightness
_OUTLIER = 2.0  # SDs at which a misfit has half its weight
_OUTLINE_SD, _OUTLINE_LENGTH = 1.5, 8.0  # mm: of the outline's place, and of one measurement
TO_CAMERA = np.array([0, 0, 1], np.float32)
# An image's own unknowns: the SD of one step, and the mean and SD of the light.
_STRIDE = np.array([0.1, 0.1, 0.1, 5, 5, 0.05, 0.5, 0.5, 0.5, 0.2, 0.2, 0.1, 0.3])
_USUAL_LIGHT = np.array([0, 0, 0, 0, 0, 0, 1.0])
_LIGHT_SD = np.array([10, 10, 10, 0.2, 0.03, 0.05, 0.25])


@dataclass(frozen=True, eq=False)
class Scene:
    """What is particular to one image."""

    picture: Picture
    placing: Placing
    light: Array  # (LIGHT,), as `shading` lays it out

    @property
    def lamp(self) -> Array:
        """(3,) unit vector towards the light."""
        lamp = self.light[:3] + 1e-9 * TO_CAMERA
        return np.asarray(lamp / np.linalg.norm(lamp), np.float32)

    def stepped(self, step: Array) -> "Scene":
        """After this (OWN,) change."""
        from scipy.spatial.transform import Rotation

        old, step = self.placing, np.clip(step, -3 * _STRIDE, 3 * _STRIDE)
        rotation = Rotation.from_rotvec(step[:3]).as_matrix() @ old.rotation
        placing = Placing(rotation, old.centre + step[3:5] / old.width, old.width / np.exp(step[5]))
        light = self.light + step[PLACING:]
        light[[AMBIENT, FILL, GLOSS, SHADOW]] = light[[AMBIENT, FILL, GLOSS, SHADOW]].clip(0, 1)
        return Scene(self.picture, placing, light)


@dataclass(frozen=True, eq=False)
class Sight:
    """A head in a scene, beside the picture, at each of a chart's M nodes."""

    chart: FaceGrid
    scene: Scene
    surface: Array  # (M, 6) in the camera's frame
    seen: Array  # (M, 4) of `Picture.lightness`
    shade: Array  # (M, 5 + LIGHT) of `shading.shaded`
    area: Array  # (M,) mm² of the picture that each node stands for; 0 if it is hidden

    @classmethod
    def of(
        cls, chart: FaceGrid, surface: Array, albedo: Array, scene: Scene, planes: Array
    ) -> "Sight":
        """`surface` and `albedo` are the head's, and `planes` the picture's `lightness`."""
        placing = scene.placing
        surface = shading.turned(surface, placing.rotation.astype(np.float32))
        seen = shading.sampled(planes, surface, placing.centre, placing.width)
        lit, shown = (shading.exposed(surface, to, chart.spacing) for to in (scene.lamp, TO_CAMERA))
        shade = shading.shaded(surface, albedo, lit, scene.light.astype(np.float32))
        area = chart.area * shown * seen[:, 3] * np.maximum(surface[:, 5] - 0.15, 0)
        return cls(chart, scene, surface, seen, shade, area)

    @property
    def misfit(self) -> Array:
        return np.asarray(self.seen[:, 0] - self.shade[:, 0])

    @property
    def spread(self) -> float:
        """The SD of the misfit, judged so that outliers count little."""
        typical = self.area @ np.sqrt(np.abs(self.misfit)) / (self.area.sum() + 1e-9)
        return float(np.hypot(1.48 * typical**2, _LEAST_MISFIT))

    def rows(self) -> Array:
        """`shading.equations` for the picture's values and its outline, in units of their SDs."""
        misfit, spread, scene = self.misfit, self.spread, self.scene
        weights = self.area / (_PATCH * (spread**2 + (misfit / _OUTLIER) ** 2))
        slopes = self.seen[:, 1:3] * np.float32(len(scene.picture.values) / scene.placing.width)
        inner = self._equations(np.flatnonzero(weights), weights, misfit, slopes, self.shade)
        return np.concatenate([inner, self._outline_rows()])

    def _outline_rows(self) -> Array:
        picture, placing, chart = self.scene.picture, self.scene.placing, self.chart
        nodes = shading.outline(self.surface, chart.spacing)
        nodes = nodes[nodes >= 0]
        found = shading.sampled(picture.outside, self.surface[nodes], placing.centre, placing.width)
        beyond = found[:, 0] * placing.width / len(picture.values)
        trust = found[:, 3] * ~chart.rim[nodes] / (_OUTLINE_SD**2 + (beyond / _OUTLIER) ** 2)
        trust *= np.exp(-((beyond / 15) ** 2))
        if not picture.on_white:  # an unlit edge may lie anywhere in the black
            trust *= np.clip((self.shade[nodes, 0] ** 2 - TOE - 0.1) / 0.1, 0, 1)
        weights, misfit, *slopes = np.zeros((4, len(self.surface)), np.float32)
        weights[nodes], misfit[nodes] = trust * chart.spacing / _OUTLINE_LENGTH, beyond
        slopes[0][nodes], slopes[1][nodes] = found[:, 1:3].T
        return self._equations(
            nodes, weights, misfit, np.stack(slopes, 1), np.zeros_like(self.shade)
        )

    def _equations(
        self, nodes: Array, weights: Array, misfit: Array, slopes: Array, shade: Array
    ) -> Array:
        rotation, chart = self.scene.placing.rotation.astype(np.float32), self.chart
        rest = self.surface, rotation, chart.shape_modes, chart.albedo_modes
        return shading.equations(nodes, weights, misfit, slopes, shade, *rest)


@dataclass(frozen=True, eq=False)
class Fit:
    """One head in one or more scenes."""

    code: Array  # (CODE,)
    scenes: list[Scene]
    information: Array  # (CODE, CODE) what the pictures add to the prior's precision

    def sights(self, chart: FaceGrid, planes: list[Array] | None = None) -> list[Sight]:
        surface = chart.surface_of(self.code[:SHAPE_MODES])
        albedo = chart.albedo_of(self.code[SHAPE_MODES:])
        return [
            Sight.of(chart, surface, albedo, scene, own)
            for scene, own in zip(self.scenes, planes or self.planes(chart), strict=True)
        ]

    def planes(self, chart: FaceGrid) -> list[Array]:
        return [s.picture.lightness(_BLUR * chart.spacing / s.placing.width) for s in self.scenes]

    def refined(self, chart: FaceGrid, steps: int, stiffness: float = 1.0) -> "Fit":
        """After so many steps, under a prior that is this many times as precise as the true one."""
        fit, planes = self, self.planes(chart)
        for _ in range(steps):
            fit = fit._stepped(fit.sights(chart, planes), stiffness)
        return fit

    def _stepped(self, sights: list[Sight], stiffness: float) -> "Fit":
        """Each image's own unknowns are eliminated, which leaves one system for the head."""
        shared, responses = np.zeros((CODE + 1, CODE + 1)), []
        for sight in sights:
            rows = sight.rows()
            normal = (rows.T @ rows).astype(float)
            own, coupling = normal[:OWN, :OWN] + np.diag(_STRIDE**-2), normal[:OWN, OWN:]
            own[PLACING:, PLACING:] += np.diag(_LIGHT_SD**-2)
            coupling[PLACING:, -1] += (_USUAL_LIGHT - sight.scene.light) / _LIGHT_SD**2
            responses.append(np.linalg.solve(own, coupling))
            shared += normal[OWN:, OWN:] - coupling.T @ responses[-1]
        information, pull = shared[:-1, :-1], shared[:-1, -1] - stiffness * self.code
        step = np.linalg.solve(information + stiffness * np.eye(CODE), pull)
        scenes = [
            scene.stepped(response[:, -1] - response[:, :-1] @ step)
            for scene, response in zip(self.scenes, responses, strict=True)
        ]
        return Fit(self.code + step, scenes, information)


def rough_fit(picture: Picture, search: FirstGuesser) -> Fit:
    """The best of a few first guesses, each followed for a few steps on the coarse chart."""
    chart = prior().coarse
    trials: list[tuple[float, Fit]] = []
    for match, placing in search.guesses(picture, _GUESSES):
        if trials and match < 0.85 * trials[0][0]:
            break
        start = Fit(np.zeros(CODE), [_first_light(picture, placing)], np.zeros((CODE, CODE)))
        fit = start.refined(chart, _STEPS[0], stiffness=5)
        trials.append((match, fit))
    best = max(trials, key=lambda t: t[0] * _explained(t[1].sights(chart)[0]))[1]
    return best.refined(chart, _STEPS[1])


def fitted(pictures: list[Picture], search: FirstGuesser) -> Fit:
    """The head that these pictures show."""
    rough = [rough_fit(picture, search) for picture in pictures]
    fit = rough[0]
    if len(rough) > 1:
        code, scenes = np.mean([own.code for own in rough], 0), [own.scenes[0] for own in rough]
        fit = replace(fit, code=code, scenes=scenes).refined(prior().coarse, _STEPS[1])
    return fit.refined(prior().fine, _STEPS[2])


def _first_light(picture: Picture, placing: Placing) -> Scene:
    """The scene with the lamp that best explains the mean head's brighter nodes."""
    chart, scene = prior().coarse, Scene(picture, placing, _USUAL_LIGHT)
    [sight] = Fit(np.zeros(CODE), [scene], np.zeros(0)).sights(chart)
    values, normals = sight.seen[:, 0] ** 2 - TOE, sight.surface[:, 3:]
    weighted = normals.T * (sight.area * np.clip(5 * values, 0.05, 1))
    lamp = np.linalg.solve(weighted @ normals + np.eye(3), weighted @ values)
    return replace(scene, light=np.r_[lamp, _USUAL_LIGHT[3:]])


def _explained(sight: Sight) -> float:
    """From 0 to 1: how much smaller the misfit is than the picture's own variation."""
    share = sight.area / (sight.area.sum() + 1e-9)
    variation = share @ np.abs(sight.seen[:, 0] - share @ sight.seen[:, 0])
    return float(variation / (variation + 3 * share @ np.abs(sight.misfit) + 1e-9))
