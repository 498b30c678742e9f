"""Lights listed by the user: single directions, and named conditions of several lamps.

lights=list lights.directions=[[0,0],[45,15]]
lights=list 'lights.conditions={both:[{direction:[-45,0]},{direction:[45,0],intensity:0.5}]}'
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.lights import geometry
from facesim.lights.base import MAX_LIGHTS, Lights, Stage, lights_at, most_frontal, usual_training
from facesim.renderers.scene import LUMINANCE, Lighting

_Level = Annotated[float, Meta(ge=0, le=1e3)]


class Lamp(Struct, frozen=True, forbid_unknown_fields=True):
    direction: geometry.Direction
    intensity: _Level = 1.0
    color: tuple[_Level, _Level, _Level] = (1.0, 1.0, 1.0)  # linear RGB


@documented
@dataclass(frozen=True)
class Listed(Stage):
    """Your own directions, and conditions of several lamps.

    A condition has its own name, and the direction of its lamps' luminance-weighted sum. Beside
    point lights it is in no subset, and the default split does not train on it.
    """

    directions: Annotated[
        tuple[geometry.Direction, ...],
        Meta(max_length=MAX_LIGHTS, description="[[azimuth, elevation], …], one image each"),
    ] = ()
    conditions: Annotated[
        dict[str, Annotated[tuple[Lamp, ...], Meta(min_length=1)]] | None,
        Meta(description="{name: [{direction, intensity, color}, …]}: lamps lit together"),
    ] = None

    def layout(self, seed: int) -> Lights:
        single = geometry.canonical(np.array(self.directions))
        named = self.conditions or {}
        conditions = [*((Lamp((az, el)),) for az, el in single), *named.values()]
        if not conditions:
            raise InputError("lights=list needs lights.directions=[[azimuth,elevation],…].")
        lamps = [lamp for condition in conditions for lamp in condition]
        lighting = Lighting(
            geometry.unit_vectors(np.array([lamp.direction for lamp in lamps])),
            np.array([np.multiply(lamp.color, lamp.intensity) for lamp in lamps]),
            np.repeat(np.arange(len(conditions)), [len(condition) for condition in conditions]),
        )
        total = np.zeros((len(conditions), 3))
        np.add.at(
            total, lighting.image, lighting.directions * (lighting.colors @ LUMINANCE)[:, None]
        )
        # Rounded so that lamps that cancel give (0, 0), not the direction of the rounding error.
        summed = geometry.angles_of(np.round(total[len(single) :], 9) + 0.0)
        labels = [*(geometry.label(*direction) for direction in single), *named]
        lights = replace(lights_at(np.concatenate([single, summed]), labels), lighting=lighting)
        return trained_on_single_lamps(lights, np.bincount(lighting.image) > 1)


def trained_on_single_lamps(lights: Lights, several: Array) -> Lights:
    """Keeps the conditions of several lamps, (L,) bool, out of the own split and the subsets.

    Lamps on opposite sides sum to a frontal direction, but their image is not a frontal light's.
    """
    if several.all() or not several.any():
        return lights
    count = min(usual_training(len(lights)), int((~several).sum()))
    frontal = most_frontal(np.where(several, np.inf, lights.eccentricity), count)
    return replace(lights, own_training=frontal, subset=np.where(several, 0, lights.subset))
