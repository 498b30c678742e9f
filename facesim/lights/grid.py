"""A regular grid in azimuth and elevation."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.lights.base import MAX_LIGHTS, Lights, Stage, lights_at
from facesim.lights.geometry import canonical

_Azimuth = Annotated[float, Meta(ge=-180, le=180)]
_Elevation = Annotated[float, Meta(ge=-90, le=90)]


@documented
@dataclass(frozen=True)
class Grid(Stage):
    """A regular grid in azimuth and elevation."""

    azimuth: Annotated[tuple[_Azimuth, _Azimuth], Meta(description="[first, last]")] = (-90, 90)
    elevation: Annotated[tuple[_Elevation, _Elevation], Meta(description="[first, last]")] = (
        -60,
        60,
    )
    step: Annotated[float, Meta(ge=0.5, le=180, description="degrees between lights")] = 15.0

    def layout(self, seed: int) -> Lights:
        axes = [
            np.arange(min(ends), max(ends) + 1e-6, self.step)
            for ends in (self.azimuth, self.elevation)
        ]
        if (count := len(axes[0]) * len(axes[1])) > MAX_LIGHTS:
            raise InputError(f"lights.step gives {count} lights; the limit is {MAX_LIGHTS}.")
        angles = np.unique(canonical(np.array(list(product(*axes)))), axis=0)  # −180 is 180
        return replace(lights_at(angles), step=self.step)
