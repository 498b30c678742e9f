"""Where each point of a head lies in its texture.

The skin is projected onto an upright cylinder, so chart coordinates are close to millimetres on
the face: x from the midline, y from the eyes. Texels are small over the face and large elsewhere.
Below the skin lies a strip for the eyeballs, which are projected along the line of sight, and at
the strip's bottom right a ramp of colours for the nostrils and the seam of the lips. Between
them lies a white swatch, for parts that are coloured by their vertices.
"""

from collections.abc import Mapping

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import Mesh

WIDTH, SKIN_ROWS, EYE_ROWS = 640, 480, 64
EYE_COLUMNS, EYE_TEXEL = 128, 0.23  # mm
RAMP_ROWS, RAMP_COLUMNS = 8, 32
SWATCH = slice(SKIN_ROWS + 24, SKIN_ROWS + 40), slice(312, 328)
SWATCH_UV = 0.5, EYE_ROWS / 2 / (SKIN_ROWS + EYE_ROWS)
CAVITY_UV = 1 - 1.5 / WIDTH, RAMP_ROWS / 2 / (SKIN_ROWS + EYE_ROWS)  # the ramp's dark end
_AXIS, _RADIUS = 85.0, 90.0  # mm: how far the cylinder's axis is behind the eyes, and its size

_ACROSS = (np.arange(WIDTH) + 0.5) * 2 / WIDTH - 1
_UP = 1 - (np.arange(SKIN_ROWS) + 0.5) * 2 / SKIN_ROWS
X = (86 * _ACROSS + 197 * _ACROSS**11).astype(np.float32)  # of each column's centre
Y = (-32 + 86 * _UP + 110 * _UP**21).astype(np.float32)  # of each row's centre, descending


def column(x: Array) -> Array:
    return np.asarray(np.interp(x, X, np.arange(WIDTH)))


def row(y: Array) -> Array:
    return np.asarray(np.interp(-y, -Y, np.arange(SKIN_ROWS)))


class Chart:
    def __init__(self, landmarks: Mapping[str, Array]) -> None:
        """From the landmarks of a model's average head."""
        self._origin = (landmarks["eye_right"] + landmarks["eye_left"]) / 2
        self.marks = {name: self.place(point) for name, point in landmarks.items()}

    def place(self, points: Array) -> Array:
        """(..., 3) mm → (..., 2) chart coordinates."""
        x, y, z = np.moveaxis(points - self._origin, -1, 0)
        return np.stack([_RADIUS * np.arctan2(x, z + _AXIS), y], -1)

    def uv(self, head: Mesh, eyes: list[tuple[Array, Array]], cavities: Array) -> Array:
        """(T, 3, 2) for `Mesh.uv`. Each eye is its eyeball's vertices and its pupil's position."""
        vertices, triangles = head.vertices, head.triangles
        x, y = self.place(vertices).T
        texels = np.stack([column(x), row(y)], 1)
        size = np.array([EYE_COLUMNS, EYE_ROWS])
        for ball, pupil in eyes:
            inside = (vertices[ball] - pupil)[:, :2] * [1, -1] / EYE_TEXEL + (size - 1) / 2
            texels[ball] = np.clip(inside, 1, size - 2) + np.array([0, SKIN_ROWS])
        corners = texels[triangles]
        # A triangle across the seam at the back of the head is kept to one side of it.
        across = np.ptp(corners[..., 0], axis=1) > WIDTH / 2
        corners[across, :, 0] = np.minimum(corners[across, :, 0], WIDTH - 1 - corners[across, :, 0])
        inside = (cavities[triangles] > 0).all(1)
        corners[inside, :, 0] = WIDTH - 2 - (1 - cavities[triangles[inside]]) * (RAMP_COLUMNS - 3)
        corners[inside, :, 1] = SKIN_ROWS + EYE_ROWS - RAMP_ROWS / 2
        uv = (corners + 0.5) / [WIDTH, -(SKIN_ROWS + EYE_ROWS)] + [0, 1]
        return np.asarray(uv, np.float32)
