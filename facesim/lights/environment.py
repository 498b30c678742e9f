"""Natural light: maps of all the surroundings, each turned about the head.

lights=environment lights.path=sky.hdr lights.rotations=12
lights=environment lights.skies=[sunny,overcast] lights.rotations=[-30,0,30]
"""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.io.digest import file_digest
from facesim.io.files import existing
from facesim.lights import geometry
from facesim.lights.base import MAX_LIGHTS, Lights, lights_at, usual_training
from facesim.lights.maps import map_files, read_map
from facesim.lights.skies import SkyName, generated
from facesim.lights.sky import Sky
from facesim.renderers.dome import DomeLighting

_USUAL: tuple[SkyName, ...] = ("overcast", "sunny", "sunset", "shade", "window", "office")
_EVEN = 1e-3  # light whose mean direction is shorter than this comes from no side
_Turn = Annotated[float, Meta(ge=-360, le=360)]


@documented
@dataclass(frozen=True, kw_only=True)
class Environment:
    """Natural light: one light for each map of the surroundings, and each turn of it.

    The generated skies are plausible scenes, not measurements, and `uniform` is white all round.
    docs/rendering.md has the maps' format.

    Each map is scaled so that a white matte surface, turned to catch the most light, has a
    luminance of `intensity`. So a uniform map gives a convex object its albedo, and one bright
    pixel is an ordinary point light. `scale=file` keeps the files' own levels instead, where a
    radiance of 1 all round gives the albedo.

    A light's `azimuth` and `elevation` are its dominant direction: the mean of all directions,
    weighted by luminance, or NaN for even light. Its `diffuseness` is 1 minus the length of that
    mean: 0 for a point, 0.5 for a hemisphere and 1 for even light. Its `subset` is 0. The set's own
    split trains on the six lights whose dominant direction is most frontal, or on half of a smaller
    set, with ties going to the first. No model is told that a sky is a lamp. With
    `known_lights=true` and a diffuseness above 0.01, `class_prior` estimates the light, and models
    that need its direction record a `failure`.

    Pixels over eight times as bright as the rest of the map become up to 32 lamps in their own
    places, so a sun casts a sharp shadow. The remaining light is shared among a fixed dome of
    `lamps` lamps. A head is rendered once under each of these, with shadows, in each pose. Every
    further map or turn is a weighted sum of those images, plus its own few lamps. A worker keeps up
    to 320 MiB of them. At 512 pixels some may not fit, and are rendered again for each batch.

    All three renderers work, but only `native` is fast. A capture's skin, bounces, sensor and
    sitter apply as usual. The map is the room, so the capture's `fill`, `lamp_*` and `seat_*` keys
    are off, and typing one is refused. A glossy eye mirrors the dome as a faint mottle, which more
    `lamps` smooth.
    """

    path: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="an equirectangular .hdr or .exr map, or a folder of them"),
    ] = None
    skies: Annotated[
        tuple[SkyName, ...],
        Meta(description="generated skies; with none and no path, all but uniform"),
    ] = ()
    rotations: Annotated[
        Annotated[int, Meta(ge=1, le=3600)] | Annotated[tuple[_Turn, ...], Meta(min_length=1)],
        Meta(description="even turns of each map about the vertical, or a list of degrees"),
    ] = 1
    scale: Annotated[
        Literal["brightest", "file"],
        Meta(description="brightest gives the best-lit surface irradiance 1; file keeps its units"),
    ] = "brightest"
    intensity: Annotated[float, Meta(gt=0, le=1e3, description="multiplies every map")] = 1.0
    lamps: Annotated[
        int, Meta(ge=128, le=4096, description="in the dome that carries all but bright sources")
    ] = 256

    is_the_room = True  # so a capture adds no room light, and has no lamps to put askew

    def lights(self, seed: int) -> Lights:
        turns = self._turns()
        names, skies = self._skies(len(turns))
        conditions = list(product(names, turns))
        flows = np.repeat([sky.flow() for sky in skies], len(turns), 0)
        directedness = np.linalg.norm(flows, axis=1)
        angles = geometry.angles_of(np.round(flows, 6) + 0.0)
        angles[:, 0] += np.tile(turns, len(skies))
        angles[directedness < _EVEN] = np.nan
        lights = lights_at(angles, [f"{name}_turn{geometry.signed(by)}" for name, by in conditions])
        # Ties are not trained: an overcast sky is as frontal in one turn as in all the others.
        frontal = np.argsort(lights.eccentricity, kind="stable")[: usual_training(len(lights))]
        return replace(
            lights,
            subset=np.zeros(len(lights), int),
            own_training=np.isin(np.arange(len(lights)), frontal),
            lighting=self._lighting(skies, turns),
            traits={
                "sky": np.repeat(names, len(turns)),
                "rotation": np.tile(turns, len(skies)),
                "diffuseness": np.round(1 - directedness, 4) + 0.0,
            },
        )

    def _turns(self) -> Array:
        if isinstance(self.rotations, int):
            return np.round(np.arange(self.rotations) * 360 / self.rotations, 2)
        turns = np.round(np.array(self.rotations, float), 2)
        if len(np.unique(np.round(turns % 360, 2))) < len(turns):
            raise InputError("lights.rotations has the same turn twice.")
        return turns

    def _skies(self, turns: int) -> tuple[list[str], list[Sky]]:
        files = map_files(existing(self.path, "lights.path")) if self.path else []
        made = self.skies if self.skies or files else _USUAL
        names = [*(file.stem for file in files), *made]
        if (count := len(names) * turns) > MAX_LIGHTS:
            raise InputError(f"{len(names)} maps in {turns} turns are {count} lights; the limit is "
                             f"{MAX_LIGHTS}.")  # fmt: skip
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two maps are named {twice[0]}: rename or remove one.")
        return names, [*(_read(file, file_digest(file)) for file in files), *map(_generated, made)]

    def _lighting(self, skies: list[Sky], turns: Array) -> DomeLighting:
        directions, colors = [], []
        weights = np.empty((len(skies), len(turns), self.lamps, 3), np.float32)
        for sky, own in zip(skies, weights, strict=True):
            gain = self.intensity / (sky.brightest() if self.scale == "brightest" else 1)
            own[...] = [gain * sky.turned_weights(turn, self.lamps) for turn in turns]
            if len(sky.colors):
                directions += [sky.turned_lamps(turn) for turn in turns]
                colors += [gain * sky.colors] * len(turns)
            else:  # every image needs a lamp of its own, if only a dark one
                directions += [np.array([[0.0, 0, 1]])] * len(turns)
                colors += [np.zeros((1, 3))] * len(turns)
        return DomeLighting(
            np.concatenate(directions),
            np.concatenate(colors),
            np.repeat(np.arange(len(colors)), list(map(len, colors))),
            dome=geometry.spiral(self.lamps),
            weights=weights.reshape(-1, self.lamps, 3),
        )


@lru_cache(maxsize=256)
def _read(file: Path, digest: str) -> Sky:
    """The digest is here so that an edited file is read again."""
    return Sky.of(read_map(file))


@cache
def _generated(name: SkyName) -> Sky:
    return Sky.of(generated(name))
