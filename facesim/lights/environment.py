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
from facesim.lights import geometry
from facesim.lights.base import MAX_LIGHTS, Lights, lights_at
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
    """One light for each map and turn. docs/natural_light.md has the maps' layout."""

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
        frontal = np.argsort(lights.eccentricity, kind="stable")[: min(6, (len(lights) + 1) // 2)]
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
        files = map_files(Path(self.path).expanduser()) if self.path else []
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
