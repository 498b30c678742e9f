"""The Harvard database's 66 lights (Hallinan 1994), in the subsets of Belhumeur et al. 1997."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from facesim.compute.documented import documented
from facesim.lights.base import Lights, Stage, lights_at


@documented
@dataclass(frozen=True)
class Harvard(Stage):
    """The Harvard database's 66 lights, 15° apart: azimuth 0 to 75 × elevation −75 to 75.

    Subsets 1 to 5 end where the larger of azimuth and elevation is 15°, 30°, 45°, 60° and 75°. Its
    own split trains on subset 1, as `split=frontal` does.
    """

    def layout(self, seed: int) -> Lights:
        angles = np.array(list(product(range(0, 76, 15), range(-75, 76, 15))))
        subset = np.maximum(np.abs(angles).max(1) // 15, 1)
        return replace(lights_at(angles), subset=subset, own_training=subset == 1, last_bin=75)
