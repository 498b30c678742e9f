"""The 64 lights of the Yale Face Database B (Georghiades, Belhumeur & Kriegman 2001)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.documented import documented
from facesim.lights.base import Lights, Stage, lights_at

# The rig is symmetric, so this is one side of it: azimuth → elevations.
_ELEVATIONS = {
    0: (-35, -20, 0, 20, 45, 90),
    5: (-10, 10),
    10: (-20, 0),
    15: (20,),
    20: (-40, -10, 10),
    25: (0,),
    35: (-20, 15, 40, 65),
    50: (-40, 0),
    60: (-20, 20),
    70: (-35, 0, 45),
    85: (-20, 20),
    95: (0,),
    110: (-20, 15, 40, 65),
    120: (0,),
    130: (20,),
}


@documented
@dataclass(frozen=True)
class YaleB(Stage):
    """Yale B's 64 lights, out to azimuth ±130.

    The five subsets hold 7, 12, 12, 14 and 19 lights, and its own split trains on the first.
    """

    def layout(self, seed: int) -> Lights:
        angles = {
            (side * azimuth, elevation)
            for azimuth, elevations in _ELEVATIONS.items()
            for elevation in elevations
            for side in (-1, 1)
        }
        lights = lights_at(np.array(sorted(angles)))
        return replace(lights, own_training=lights.subset == 1)
