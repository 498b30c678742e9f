"""What a light set is, and the keys that all of them share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Protocol

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.lights import geometry
from facesim.renderers.scene import Lighting

MAX_LIGHTS = 10_000
_SUBSET_EDGES = (15, 30, 55, 80)  # eccentricities that give Yale B's published subsets
_POINT_LIKE = 0.01  # the diffuseness of a disc 11° in radius


@dataclass(frozen=True, eq=False)
class Lights:
    """L labelled lighting conditions."""

    labels: tuple[str, ...]
    angles: Array  # (L, 2) azimuth and elevation; NaN for photographs that state none
    subset: Array  # (L,) from 1, growing away from the camera
    own_training: Array  # (L,) bool: what is trained when no split is chosen
    step: float = 15.0  # width of a distance bin, degrees
    last_bin: float = np.inf  # larger distances fall in this bin
    lighting: Lighting | None = None  # None for photographs
    traits: Mapping[str, Array] = field(default_factory=dict)  # further coordinates, each (L,)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def eccentricity(self) -> Array:
        return geometry.great_circle(self.angles, np.zeros((1, 2)))[:, 0]

    @property
    def coordinates(self) -> dict[str, Array]:
        angles = dict(zip(("azimuth", "elevation"), self.angles.T, strict=True))
        return {**angles, "eccentricity": self.eccentricity, "subset": self.subset, **self.traits}

    @property
    def diffuse(self) -> Array:
        """(L,) bool: true of natural light that is too spread out to count as one lamp."""
        return np.asarray(self.traits.get("diffuseness", np.zeros(len(self))) > _POINT_LIKE)

    def among(self, directions: Sequence[tuple[float, float]], key: str) -> Array:
        """(L,) bool, true at these directions. Each must be in the set; `key` names the setting."""
        chosen = np.zeros(len(self), bool)
        for direction in geometry.canonical(np.array(directions)):
            # A condition of several lamps can point the same way as the single light that is meant.
            here = np.array(self.labels) == geometry.label(*direction)
            here = here if here.any() else (self.angles == direction).all(1)
            if not here.any():
                azimuth, elevation = direction
                raise InputError(f"{key} needs the light ({azimuth:g}, {elevation:g}), which is "
                                 "not in this light set.")  # fmt: skip
            chosen |= here
        return chosen


def lights_at(angles: Array, labels: Sequence[str] | None = None) -> Lights:
    """Lights at (L, 2) directions, trained by default on the six most frontal and their ties."""
    angles = geometry.canonical(angles)
    labels = tuple(labels or (geometry.label(*direction) for direction in angles))
    [(commonest, times)] = Counter(labels).most_common(1)
    if times > 1:
        raise InputError(f"The light {commonest} is listed twice.")
    eccentricity = geometry.great_circle(angles, np.zeros((1, 2)))[:, 0]
    subset = np.digitize(eccentricity, _SUBSET_EDGES, right=True) + 1
    return Lights(labels, angles, subset, most_frontal(eccentricity, usual_training(len(angles))))


def usual_training(lights: int) -> int:
    """How many of so many lights are trained unless a split says: six, or half of a small set."""
    return min(6, (lights + 1) // 2)


def most_frontal(eccentricity: Array, count: int) -> Array:
    """(L,) bool: so many of the lights nearest the camera, and their ties. NaN is farthest."""
    return np.asarray(eccentricity <= np.sort(eccentricity)[count - 1])


class LightSet(Protocol):
    def lights(self, seed: int) -> Lights: ...


@dataclass(frozen=True, kw_only=True)
class Stage:
    """What the sets of point lights share. A subclass gives `layout`.

    With `distance`, the intensity is that at the origin, which is on the face, and a lamp inside
    the head is refused. With `radius`, each source is a disc with soft shadows. It is made of
    `radius_samples` point lamps, and costs as much.

    Unless a set has subsets of its own, they end at 15°, 30°, 55° and 80° from the camera, which
    gives Yale B's published subsets. Unless it has a split of its own, it trains on the six most
    frontal lights and their ties, or on half of a smaller set.
    """

    distance: Annotated[
        Annotated[float, Meta(ge=1, le=1e6)] | None,
        Meta(description="mm from the origin, with inverse-square fall-off; null is infinity"),
    ] = None
    intensity: Annotated[float, Meta(gt=0, le=1e3, description="irradiance at the origin")] = 1.0
    radius: Annotated[
        float, Meta(ge=0, le=90, description="angular radius of each source in degrees")
    ] = 0.0
    radius_samples: Annotated[
        int, Meta(ge=2, le=1024, description="point lamps that stand for a source with a radius")
    ] = 64
    ambient: Annotated[
        float, Meta(ge=0, le=1e3, description="adds albedo × ambient, unshadowed")
    ] = 0.0

    def layout(self, seed: int) -> Lights:
        """The conditions. Without a `lighting`, each is one white lamp at its direction."""
        raise NotImplementedError

    def lights(self, seed: int) -> Lights:
        lights = self.layout(seed)
        lamps = lights.lighting or Lighting.white(geometry.unit_vectors(lights.angles))
        if self.radius > 0:
            lamps = extended(lamps, self.radius, self.radius_samples)
        colors = lamps.colors * self.intensity
        lamps = replace(lamps, colors=colors, distance=self.distance, ambient=self.ambient)
        return replace(lights, lighting=lamps)


def extended(lamps: Lighting, radius: float, samples: int) -> Lighting:
    """Spreads each lamp evenly over a disc. A surface that faces it stays as bright."""
    disc = geometry.spiral(samples, radius)
    return replace(
        lamps,
        directions=(disc @ frames_about(lamps.directions)).reshape(-1, 3),
        colors=np.repeat(lamps.colors / disc[:, 2].sum(), samples, 0),
        image=np.repeat(lamps.image, samples),
    )


def frames_about(directions: Array) -> Array:
    """(N, 3, 3): for each unit vector, the ways in which azimuth and elevation grow, and itself."""
    azimuth = geometry.angles_of(directions)[:, 0]
    right = geometry.unit_vectors(np.stack([azimuth + 90, 0 * azimuth], -1))
    return np.stack([right, np.cross(directions, right), directions], 1)
