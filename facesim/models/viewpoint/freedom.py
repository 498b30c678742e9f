"""The projections that a model allows of one face. Each here is the (2, 3) part without a shift."""

from typing import NamedTuple

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import cross, dot, kernel, row


class Freedom(NamedTuple):
    rigid: bool  # any turn at any size; if not, whatever the projectors leave alone
    projectors: Array  # (2, 3, 3) onto what x may be, and what y may be


RIGID = Freedom(True, np.zeros((2, 3, 3)))


@kernel
def constrain(freedom: Freedom, projection: Array) -> None:
    """Moves a (2, 4) projection to the nearest that is allowed."""
    x, y = row(projection, 0), row(projection, 1)
    if freedom.rigid:  # the mean singular value times UVᵀ, which has a closed form for two rows
        area = np.sqrt(dot(cross(x, y), cross(x, y)))
        for k in range(3):
            projection[0, k] = (x[k] + (dot(y, y) * x[k] - dot(x, y) * y[k]) / area) / 2
            projection[1, k] = (y[k] + (dot(x, x) * y[k] - dot(x, y) * x[k]) / area) / 2
    else:
        for k in range(3):
            projection[0, k] = dot(x, row(freedom.projectors[0], k))
            projection[1, k] = dot(y, row(freedom.projectors[1], k))


@kernel
def directions(freedom: Freedom, projection: Array) -> Array:
    """(6, 2, 4) changes that span those allowed of a (2, 4) projection, but for its shifts."""
    changes = np.zeros((6, 2, 4))
    x, y = row(projection, 0), row(projection, 1)
    size = np.sqrt(dot(x, x) + dot(y, y))
    for axis in range(2):
        for k in range(3):
            if freedom.rigid:  # a small turn about each axis, and a change of size
                second, third = (k + 1) % 3, (k + 2) % 3
                changes[k, axis, second] = -projection[axis, third] / size
                changes[k, axis, third] = projection[axis, second] / size
                changes[3, axis, k] = projection[axis, k] / size
            else:
                for j in range(3):
                    changes[3 * axis + k, axis, j] = freedom.projectors[axis, k, j]
    return changes
