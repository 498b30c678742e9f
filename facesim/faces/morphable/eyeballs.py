"""Spherical eyeballs for the built-in heads, and lids that stay on any head's eyeballs."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel

RADIUS = 14.0  # mm: flatter than a real eyeball, because this one has no corneal bulge
_LID = 1.1  # mm from the eyeball to the lid's outer edge
_SECTORS = 28
_RINGS = np.radians([6, 12, 18, 24, 31, 38, 46, 54, 63, 73, 85, 110])  # from the line of sight


def sphere() -> tuple[Array, Array]:
    """Vertices and triangles of an eyeball about the origin. The first vertex is the pupil."""
    turn = np.exp(2j * np.pi * np.arange(_SECTORS) / _SECTORS)
    across = np.outer(np.sin(_RINGS), turn).ravel()
    rings = np.stack([across.real, across.imag, np.repeat(np.cos(_RINGS), _SECTORS)], 1)
    vertices = RADIUS * np.vstack([[0, 0, 1], rings, [0, 0, -1]])
    grid = np.pad(
        np.arange(1, len(rings) + 1).reshape(-1, _SECTORS),
        ((1, 1), (0, 0)),
        constant_values=((0, len(vertices) - 1), (0, 0)),
    )
    beside = np.roll(grid, -1, 1)
    outer = np.stack([grid[:-1], grid[1:], beside[1:]], -1)[:-1]
    inner = np.stack([grid[:-1], beside[1:], beside[:-1]], -1)[1:]
    return vertices.astype(np.float32), np.concatenate([outer, inner]).reshape(-1, 3)


def seat(cage: Array, guess: Array, rings: Array, near: Array) -> Array:
    """Finds an eyeball's centre, and moves the points of the cage so that the lids lie on it.

    `rings` are three rings of points, from the depth of the socket out to the lids' margin.
    `near` are all the points that the eyeball could reach.
    """
    margin = cage[rings[-1]].astype(float)
    x, y = guess[0], (margin[:, 1].max() + margin[:, 1].min()) / 2 + 1.2
    off_axis = (margin[:, 0] - x) ** 2 + (margin[:, 1] - y) ** 2
    central = np.argsort(off_axis)[:10]
    height = np.sqrt(np.maximum((RADIUS + _LID) ** 2 - off_axis[central], 0))
    centre = np.array([x, y, (margin[central, 2] - height).mean()], np.float32)
    wrap(cage, centre, rings, near)
    return centre


def wrap(cage: Array, centre: Array, rings: Array, near: Array) -> None:
    """Moves the points of the cage so that the lids lie on the eyeball with this centre."""
    _hold(cage, near, centre, RADIUS + 0.8, np.inf)
    _hold(cage, rings[1], centre, RADIUS - 0.3, RADIUS + 0.1)
    _hold(cage, rings[0], centre, RADIUS - 3, RADIUS - 2)


def keep_outside(moved: Array, resting: Array, ball: Array, skin: Array) -> None:
    """Lifts the `skin` vertices that an expression has pressed into any round eyeball."""

    def heights(vertices: Array, points: Array) -> tuple[Array, Array]:
        """Of the points above the eyeball, and their directions from its middle."""
        middle = resting[ball].mean(0)
        surface, offsets = vertices[ball] - middle, vertices[points] - middle
        radii, distances = np.linalg.norm(surface, axis=1), np.linalg.norm(offsets, axis=1)
        beneath = np.einsum("pc,sc->ps", offsets, surface / radii[:, None]).argmax(1)
        return distances - radii[beneath], offsets / distances[:, None]

    near = skin[np.linalg.norm(moved[skin] - resting[ball].mean(0), axis=1) < 1.5 * RADIUS]
    (before, _), (after, outward) = heights(resting, near), heights(moved, near)
    moved[near] += np.maximum(np.minimum(before, _LID) - after, 0)[:, None] * outward


@kernel
def _hold(cage: Array, points: Array, centre: Array, least: float, most: float) -> None:
    """Moves points along their radii until they are this far from the centre."""
    for p in points:
        x, y, z = cage[p, 0] - centre[0], cage[p, 1] - centre[1], cage[p, 2] - centre[2]
        distance = np.sqrt(x * x + y * y + z * z)
        growth = min(max(distance, least), most) / distance - 1
        cage[p, 0] += growth * x
        cage[p, 1] += growth * y
        cage[p, 2] += growth * z
