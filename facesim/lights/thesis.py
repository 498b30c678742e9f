"""The two grids of Jackson's thesis (2002), on which it measures distance as on a flat chart."""

import numpy as np

from facesim.lights.base import Lights
from facesim.lights.harvard import Harvard
from facesim.lights.mpi import Mpi


def is_thesis_grid(lights: Lights) -> bool:
    """Whether the directions are just those of either grid, be they rendered or photographed."""
    stated = np.unique(lights.angles[np.isfinite(lights.angles).all(1)], axis=0)
    grids = (np.unique(grid.layout(seed=0).angles, axis=0) for grid in (Harvard(), Mpi()))
    return any(np.array_equal(stated, grid) for grid in grids)
