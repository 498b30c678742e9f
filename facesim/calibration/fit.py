"""The capture under which built-in heads have the image statistics of a set of photographs."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from facesim.calibration import statistics
from facesim.calibration.statistics import FRONTAL, Sample
from facesim.capture.settings import Capture
from facesim.compute import threads
from facesim.compute.arrays import Array, evenly_spaced
from facesim.compute.imaging import resized
from facesim.errors import InputError
from facesim.faces.base import Heads
from facesim.faces.builtin import Builtin
from facesim.images.base import ImageSet
from facesim.images.stand_ins import stand_ins
from facesim.lights.geometry import unit_vectors
from facesim.renderers.native import Native
from facesim.renderers.scene import LUMINANCE

FEWEST_LIGHTS = 3
_MOST_LIGHTS, _MOST_PEOPLE = 96, 40  # of a larger set, an even spread is used
_COARSE = 32  # pixels along a side, for the statistics of shading
_PRIOR = 0.01  # the pull of a first guess, per step: it decides only what the images leave open
_REACHES = (3, 6, 12, 12)  # the most steps that a key moves in each round


class Range(NamedTuple):
    guess: float
    step: float  # a change that the statistics show clearly
    least: float
    most: float


RANGES = {
    "gloss": Range(0.028, 0.007, 0.002, 0.08),
    "roughness": Range(0.6, 0.05, 0.45, 0.8),
    "scatter": Range(0.8, 0.25, 0, 4),
    "relief": Range(0.04, 0.015, 0, 0.2),
    "fill": Range(0.05, 0.015, 0, 3),
    "fill_focus": Range(1, 0.4, 0, 10),
    "fill_azimuth": Range(0, 15, -90, 90),
    "fill_elevation": Range(0, 15, -75, 75),
    "lamp_gain": Range(0.05, 0.03, 0, 1),
    "lamp_error": Range(1, 0.5, 0, 15),
    "seat_back": Range(0, 0.04, -0.4, 0.4),
    "seat_up": Range(0, 0.04, -0.4, 0.4),
    "blur": Range(0.5, 0.15, 0, 5),
    "shot_noise": Range(0.005, 0.002, 0, 0.2),
    "read_noise": Range(0.001, 0.0005, 0, 0.1),
    "posture": Range(3, 1.5, 0, 15),
    "sway": Range(0.1, 0.05, 0, 3),
    "drift": Range(0.2, 0.1, 0, 3),
    "warp": Range(0.05, 0.03, 0, 2),
}


@dataclass(frozen=True)
class FitStage:
    """Keys that one statistic decides."""

    keys: tuple[str, ...]
    statistic: Callable[[Sample], Array]
    lights: Callable[[int], Array]  # which of so many, counted from the most frontal
    heads: int
    rigs: int = 1  # draws of the lamps' faults, which share the heads
    coarse: bool = True
    fewest_lights: int = FEWEST_LIGHTS
    fewest_people: int = 1
    names: tuple[str, ...] = ()  # of the statistic's values, if they are worth printing


def _frontal_third(count: int) -> Array:
    return np.arange(min(max(count // 3, 12), count))


def _frontal_and_middling(count: int) -> Array:
    return np.append(
        np.arange(FRONTAL), evenly_spaced(np.arange(FRONTAL, max(2 * count // 3, 8)), 12)
    )


def _frontal_and_oblique(count: int) -> Array:
    oblique = np.linspace(count // 2, count - 1, FRONTAL).astype(int)
    return np.union1d(np.arange(min(FRONTAL, count)), oblique)


_ROOM = (
    "fill",
    "fill_focus",
    "fill_azimuth",
    "fill_elevation",
    "seat_back",
    "seat_up",
    "gloss",
    "roughness",
)
_FINE = ("relief", "scatter", "blur", "shot_noise", "read_noise", "sway", "warp")
_FAULTS = ("lamp_gain", "lamp_error")
STAGES = (
    FitStage(_ROOM, statistics.shading, np.arange, heads=16),
    FitStage(
        ("posture",),
        statistics.facing,
        np.arange,
        heads=32,
        fewest_lights=8,
        fewest_people=3,
        names=("differences in yaw", "differences in pitch"),
    ),
    FitStage(
        _FAULTS,
        statistics.lamp_faults,
        _frontal_third,
        heads=24,
        rigs=8,
        fewest_lights=10,
        names=("unevenness of strengths", "unevenness of directions"),
    ),
    FitStage(
        ("drift",),
        statistics.drifting,
        _frontal_and_middling,
        heads=12,
        coarse=False,
        fewest_lights=8,
        fewest_people=3,
        names=("drift between subsets (mm)",),
    ),
    FitStage(
        _FINE,
        statistics.detail,
        _frontal_and_oblique,
        heads=10,
        coarse=False,
        names=statistics.DETAILS,
    ),
)


class Calibration:
    """Holds the photographs, and renders heads to match. `pose` is the most frontal one."""

    def __init__(self, photographs: ImageSet, seed: int) -> None:
        self.photographs, self.seed = photographs, seed
        views = photographs.views
        turned = np.abs(np.nan_to_num(views.poses.angles)).sum(1)
        usable = (views.places()["pose"] == turned.argmin()) & photographs.present.any(0)
        usable &= views.scenes() == views.scenes()[usable.argmax()]
        ordered = np.flatnonzero(usable)[
            np.argsort(views.column("eccentricity")[usable], stable=True)
        ]
        heads = Builtin(count=max(stage.heads for stage in STAGES)).heads(seed)
        self.heads: Heads = replace(heads, mesh=cache(heads.mesh))
        self.renders(Capture())  # which refuses lights of unknown direction
        if len(ordered) < FEWEST_LIGHTS:
            raise InputError(f"Calibration needs {FEWEST_LIGHTS} lights in one pose, and these "
                             f"photographs have {len(ordered)}.")  # fmt: skip
        self.views = np.append(
            ordered[:FRONTAL], evenly_spaced(ordered[FRONTAL:], _MOST_LIGHTS - FRONTAL)
        )
        lit = photographs.present[:, self.views[:FRONTAL]].any(1)
        self.people = evenly_spaced(np.flatnonzero(lit), _MOST_PEOPLE)
        self._pixels = grey_images(photographs, self.people, self.views)
        if not (self._photographed(STAGES[-1]).levels > 0).all():
            raise InputError("A face is black under the most frontal lights: check faces.path.")

    def renders(self, capture: Capture, rig: int = 0) -> ImageSet:
        return stand_ins(self.photographs, self.heads, Native(), capture, self.seed + rig)

    def can_fit(self, stage: FitStage) -> bool:
        return len(self.views) >= stage.fewest_lights and len(self.people) >= stage.fewest_people

    def undecided(self) -> list[str]:
        """The keys that so few people or lights cannot decide, which keep their first guesses."""
        keys = [key for stage in STAGES if not self.can_fit(stage) for key in stage.keys]
        keys += ["shot_noise", "sway", "warp"] if len(self.views) < 5 else []
        return keys + (["relief", "scatter"] if len(self.views) <= FRONTAL else [])

    def fit(self, held: Mapping[str, Any]) -> Iterator[Capture]:
        """The capture after each stage. The keys in `held` keep those values."""
        guesses: dict[str, Any] = {name: own.guess for name, own in RANGES.items()}
        level = float(np.median(self._photographed(STAGES[-1]).levels))
        measured: dict[str, Any] = {"bounces": 1, "bits": self._bits(), "metered": level}
        capture = Capture(**guesses | measured | dict(held))
        for stage in STAGES:
            free = [key for key in stage.keys if key not in (*held, *self.undecided())]
            capture = self._fitted(capture, stage, free)
            yield capture

    def _bits(self) -> int:
        """The coarsest usual depth whose rounding is no noisier than the photographs' shadows."""
        noise = statistics.dark_noise(self._photographed(STAGES[-1]))
        return next((bits for bits in (8, 10, 12) if 2**-bits / 12**0.5 <= noise), 16)

    def _fitted(self, capture: Capture, stage: FitStage, keys: Collection[str]) -> Capture:
        if not keys:
            return capture
        guess, step, least, most = np.transpose([RANGES[key] for key in keys])
        target = self.of_photographs(stage)

        def at(steps: Array) -> Capture:
            values = (guess + step * steps).tolist()
            return replace(capture, **dict(zip(keys, values, strict=True)))

        def misfit(steps: Array) -> Array:
            found = np.nan_to_num(self.of_renders(stage, at(steps)) - target)
            return np.append(found, _PRIOR * steps)

        start = (np.array([getattr(capture, key) for key in keys]) - guess) / step
        return at(_descended(misfit, start, (least - guess) / step, (most - guess) / step))

    def of_photographs(self, stage: FitStage) -> Array:
        return _measured(stage, self._photographed(stage))

    def of_renders(self, stage: FitStage, capture: Capture) -> Array:
        views = self.views[stage.lights(len(self.views))]
        if stage.coarse:
            capture = replace(capture, **_TOO_FINE)
        if stage.rigs == 1:  # one draw of the lamps' faults would only add error
            capture = replace(capture, lamp_gain=0, lamp_error=0)
        found = []
        for rig, faces in enumerate(np.split(np.arange(stage.heads), stage.rigs)):
            images = self.renders(capture, rig)
            if stage.coarse:
                camera = replace(images.camera, size=_COARSE, color=False)
                images = replace(images, camera=camera, mask=camera.mask)
            found.append(_measured(stage, self._sample(grey_images(images, faces, views), views)))
        return np.asarray(np.mean(found, 0))

    def _photographed(self, stage: FitStage) -> Sample:
        chosen = stage.lights(len(self.views))
        pixels = self._pixels[:, chosen]
        return self._sample(
            resized(pixels, (_COARSE,) * 2) if stage.coarse else pixels, self.views[chosen]
        )

    def _sample(self, pixels: Array, views: Array) -> Sample:
        photographs = self.photographs
        mask = resized(photographs.mask.astype(np.float32), pixels.shape[-2:]) > 0.99
        angles = photographs.lights.angles[photographs.views.places(views)["light"]]
        return Sample(pixels, mask, unit_vectors(angles), photographs.camera.width / len(mask))


_TOO_FINE: dict[str, Any] = dict.fromkeys(_FINE, 0.0) | {"bits": None, "drift": 0.0}


def grey_images(images: ImageSet, faces: Array, views: Array) -> Array:
    """(faces, views, H, W), for views in any order."""
    ascending, back = np.unique(views, return_inverse=True)
    pixels = np.stack(threads.each(lambda face: images.images(face, ascending)[back], faces))
    return np.asarray(pixels @ LUMINANCE) if images.camera.color else pixels


def _measured(stage: FitStage, sample: Sample) -> Array:
    with warnings.catch_warnings():  # what a small set cannot show is NaN, and is left out
        warnings.filterwarnings("ignore", "All-NaN slice")
        return stage.statistic(sample)


def _descended(misfit: Callable[[Array], Array], start: Array, least: Array, most: Array) -> Array:
    """Gauss-Newton within bounds, with slopes taken over whole steps.

    Shadows and rounding make the statistics rough on a small scale, where a general solver stalls.
    """
    here, off = start, misfit(start)
    for reach in _REACHES:
        slopes = np.transpose([misfit(here + step) - off for step in np.eye(len(here))])
        bounds = np.maximum(least - here, -reach), np.minimum(most - here, reach)
        move = lsq_linear(slopes, -off, bounds).x
        for tried in (here + move, here + move / 3):
            if np.linalg.norm(found := misfit(tried)) < np.linalg.norm(off):
                here, off = tried, found
                break
        else:
            break
        if np.abs(move).max() < 0.3:
            break
    return here
