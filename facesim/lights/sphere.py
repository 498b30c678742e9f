"""Lights over the whole sphere, or over a cap around the camera."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.documented import documented
from facesim.lights import geometry
from facesim.lights.base import MAX_LIGHTS, Lights, Stage, lights_at
from facesim.seeds import stream


@documented
@dataclass(frozen=True)
class Sphere(Stage):
    """Even or random lights over the sphere or a cap."""

    count: Annotated[int, Meta(ge=1, le=MAX_LIGHTS, description="number of lights")] = 128
    cap: Annotated[float, Meta(ge=1, le=180, description="largest angle from the camera")] = 180.0
    sampling: Annotated[
        Literal["even", "random"], Meta(description="a Fibonacci lattice, or drawn from the seed")
    ] = "even"

    def layout(self, seed: int) -> Lights:
        if self.sampling == "even":
            return lights_at(geometry.angles_of(geometry.spiral(self.count, self.cap)))
        # Twice the draws, so that the rare two that round to one label can be dropped.
        area, turn = stream(seed, "lights").random((2 * self.count, 2)).T
        angles = geometry.canonical(geometry.angles_of(geometry.on_cap(area, turn, self.cap)))
        distinct = list(dict.fromkeys(map(tuple, angles)))
        return lights_at(np.array(distinct[: self.count]))
