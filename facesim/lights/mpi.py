"""The cross of lights, 10° apart, in chapter 3 of Jackson's thesis (2002)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.documented import documented
from facesim.lights.base import Lights, Stage, lights_at


@documented
@dataclass(frozen=True)
class Mpi(Stage):
    """The 18 lights of chapter 3 of Jackson's thesis: a row and a column through (10, 10).

    They are azimuths −20 to 70 at elevation 10, and elevations −30 to 50 at azimuth 10. Its own
    split trains as that chapter's experiment 1 does.
    """

    def layout(self, seed: int) -> Lights:
        row = {(azimuth, 10) for azimuth in range(-20, 71, 10)}
        column = {(10, elevation) for elevation in range(-30, 51, 10)}
        lights = lights_at(np.array(sorted(row | column)))
        return replace(lights, step=10.0, own_training=lights.among([(10, 10), (50, 10)], "mpi"))
