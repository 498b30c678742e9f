"""The colours inside an open mouth, which are the same for every head."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo import chart

_ENAMEL, _FLESH = np.array([0.66, 0.56, 0.44]), np.array([0.3, 0.09, 0.085])  # linear RGB
_FADING = 22.0  # mm; ambient light casts no shadow, so the dark of the mouth is painted


def with_mouth(uv: Array, lining: Array, jaws: Array) -> Array:
    """`Mesh.uv`, given masks of the triangles of the lining, and of teeth, gums and tongue."""
    uv = uv.copy()
    uv[lining], uv[jaws] = chart.CAVITY_UV, chart.SWATCH_UV
    return uv


def jaw_colours(points: Array, enamel: Array) -> Array:
    """(N, 3) albedo of the vertices of teeth, gums and tongue."""
    fading = np.exp((points[:, 2:] - points[:, 2].max()) / _FADING)
    return np.asarray(np.where(enamel[:, None], _ENAMEL, _FLESH) * fading, np.float32)
