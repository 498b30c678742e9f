"""Teeth, gums and a tongue for the built-in heads, and lips that stay outside them.

The jaws are built about the point where the front teeth meet: x across, y up, z forwards, in mm.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo.masks import step

_HALF_WIDTH, _DEPTH = 28.0, 38.0  # of the half ellipse that the outside of the upper teeth follows
_OVERJET = 2.2  # how far inside it the lower teeth stand
_GUM = 14.0  # from the biting edge to the gum's end
_CLEARANCE = 0.04  # between teeth and lips, as a share of the ellipse

# The width, height and thickness of each crown, from the midline back.
_UPPER = ((8.6, 10.5, 4), (6.6, 9.4, 4), (7.6, 10, 6), (7, 8.6, 8), (6.8, 8, 8), (10, 7.5, 9))
_LOWER = ((5.3, 9, 4), (5.8, 9, 4), (6.8, 10, 6), (7, 8.5, 7), (7, 8, 8), (11, 7.5, 9))


@dataclass(frozen=True, eq=False)
class Jaws:
    vertices: Array  # (V, 3) float32
    triangles: Array  # (T, 3) int32
    lower: Array  # (V,) bool: moves with the lower jaw
    enamel: Array  # (V,) bool: of a tooth


@cache
def jaws() -> Jaws:
    parts = []
    for lower, crowns in enumerate((_UPPER, _LOWER)):
        up, inset = (-1, _OVERJET) if lower else (1, 0)
        ends = np.cumsum([width for width, *_ in crowns])
        for (width, height, thickness), end in zip(crowns, ends, strict=True):
            for side in (-1, 1):
                x, y, z = _rounded(0.4, 0.55).transpose(2, 0, 1)
                along = side * (end - width / 2) + x * width / 2 * (1.14 - 0.12 * (up * y + 1))
                rise = y * height / 2 + up * (height / 2 - 0.8)
                parts.append((_bent(along, rise, (z - 1) * thickness / 2, inset), lower, True))
        x, y, z = _rounded(0.25, 0.5, 48).transpose(2, 0, 1)
        gum = _bent(x * (ends[-1] + 1), y * 4.5 + up * (_GUM - 4.5), 3.5 * z - 4, inset)
        parts.append((gum, lower, False))
    parts.append((_rounded(0.9, 0.9, 20) * [19, 7, 22] + [0, -7.5, -31], 1, False))
    sizes = [grid.shape[0] * grid.shape[1] for grid, *_ in parts]
    starts = np.cumsum(sizes) - sizes
    triangles = [
        start + _stitched(*part[0].shape[:2]) for part, start in zip(parts, starts, strict=True)
    ]
    return Jaws(
        np.concatenate([grid.reshape(-1, 3) for grid, *_ in parts], dtype=np.float32),
        np.concatenate(triangles, dtype=np.int32),
        np.repeat([bool(lower) for _, lower, _ in parts], sizes),
        np.repeat([enamel for *_, enamel in parts], sizes),
    )


def _rounded(upright: float, level: float, sectors: int = 12) -> Array:
    """(rings, sectors, 3) on a box from -1 to 1, whose corners sharpen as the powers near 0."""

    def power(values: Array, exponent: float) -> Array:
        return np.asarray(np.sign(values) * np.abs(values.round(9)) ** exponent)

    rise = np.radians([-89.9, -70, -40, -12, 12, 40, 70, 89.9])[:, None]
    turn = 2 * np.pi * (np.arange(sectors) + 0.5) / sectors
    ring, y = power(np.cos(rise), upright), power(np.sin(rise), upright)
    # A long part is to be bent, so its points are spread along it.
    x = np.sin(turn) if sectors > 12 else power(np.sin(turn), level)
    return np.stack(np.broadcast_arrays(ring * x, y, ring * power(np.cos(turn), level)), -1)


def _stitched(rings: int, sectors: int) -> Array:
    grid = np.arange(rings * sectors).reshape(rings, sectors)
    beside = np.roll(grid, -1, 1)
    corners = [grid[:-1], beside[:-1], beside[1:], grid[:-1], beside[1:], grid[1:]]
    return np.stack(corners, -1).reshape(-1, 3)


def _bent(along: Array, y: Array, outward: Array, inset: float) -> Array:
    """Points by their distance along the arch from the midline, and outward from it."""
    wide, deep = _HALF_WIDTH - inset, _DEPTH - inset
    angles = np.linspace(0, 2, 200)
    arc = np.cumsum(np.hypot(wide * np.cos(angles), deep * np.sin(angles))) * angles[1]
    angle = np.sign(along) * np.interp(abs(along), arc - arc[0], angles)
    x, z = (wide + outward) * np.sin(angle), (deep + outward) * np.cos(angle) - _DEPTH
    return np.stack([x, y, z], -1)


def bite(lips: Array, seam: Array, size: float) -> Array:
    """Where the front teeth of jaws of this size meet: at the seam, just behind the (N, 3) lips."""
    x, y, z = ((lips - seam) / size).T
    across = x / (_HALF_WIDTH * (1 + _CLEARANCE))
    near = (abs(across) < 1) & (abs(y) < _GUM + 4) & (z > -_DEPTH)
    front = z[near] + _DEPTH * (1 - (1 + _CLEARANCE) * np.sqrt(1 - across[near] ** 2))
    return np.asarray(seam + size * np.array([0, -1.4, front.min()]))


def pushed_out(points: Array, lower: bool) -> Array:
    """How far (N, 3) points of skin, in one jaw's own frame, must move to clear its teeth."""
    offsets = (points + np.array([0, 0, _DEPTH])) * [1, 0, 1]
    inset = _OVERJET if lower else 0
    reach = np.hypot(offsets[:, 0] / (_HALF_WIDTH - inset), offsets[:, 2] / (_DEPTH - inset))
    middle = -_GUM / 2 if lower else _GUM / 2
    level = step(_GUM / 2 + 5 - abs(points[:, 1] - middle), 3)
    return np.asarray(offsets * (level * np.maximum((1 + _CLEARANCE) / reach - 1, 0))[:, None])
